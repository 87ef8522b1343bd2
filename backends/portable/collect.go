package portable

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/snapguard/snapguard/backends"
	"github.com/snapguard/snapguard/internal/storage/pack"
	"github.com/snapguard/snapguard/internal/sys/durable"
	"github.com/snapguard/snapguard/internal/sys/flock"
	"github.com/snapguard/snapguard/snap"
)

const (
	// A pack is rewritten once one part in wasteShare of it is garbage.
	wasteShare = 20
	// maxBatch is the most that is copied before the old copies are deleted.
	maxBatch = 256 << 20
	// keepDamaged is how long a damaged pack stays set aside, unless it is scrubbed.
	keepDamaged = 7 * 24 * time.Hour
)

// Collect implements backends.Backend. It finds what is needed and copies it out
// of wasteful packs while others go on working. It shuts them out only to look
// at what they have recorded meanwhile, and to delete.
//
// If a directory of a recorded part cannot be read, what lies below it is not
// known. Collect then deletes nothing, and its error wraps snap.ErrDamaged.
func (s *Store) Collect(ctx context.Context, records backends.Records) error {
	return s.collect(ctx, records, false)
}

// Scrub is a Collect that leaves no byte of what nothing needs, however much it must
// copy for that. Only damaged packs stay, and only while some data is missing.
func (s *Store) Scrub(ctx context.Context, records backends.Records) error {
	if err := s.collect(ctx, records, true); err != nil {
		return err
	}
	// No power cut may bring back what is gone.
	failures := s.packs.Sync()
	for _, dir := range []string{tmpDir, cloneDir, headDir} {
		if err := durable.SyncDir(s.path(dir)); !errors.Is(err, fs.ErrNotExist) {
			failures = errors.Join(failures, err)
		}
	}
	return failures
}

// DamagedPacks returns the files that were set aside as damaged. They may hold anything
// that was ever captured.
func (s *Store) DamagedPacks() ([]string, error) { return s.packs.SetAside(0) }

func (s *Store) collect(ctx context.Context, records backends.Records, scrub bool) error {
	lock, err := s.lockMoves(ctx)
	if err != nil {
		return err
	}
	defer lock.Release()
	parts, err := records.Parts()
	if err != nil {
		return err
	}
	needed := newMarks()
	if err := s.mark(ctx, needed, parts); err != nil {
		return err
	}
	wasteful, err := s.wasteful(needed.has, scrub)
	if err != nil {
		return err
	}
	indexIsStale := len(wasteful) > 0
	// The first batch needs no copying, so that a full disk gains room at once.
	var room int64
	for {
		var batch []pack.Info
		batch, wasteful = nextBatch(wasteful, room)
		if err := s.remove(ctx, records, needed, batch); err != nil {
			return err
		}
		if len(wasteful) == 0 {
			break
		}
		room = s.batchRoom(wasteful)
	}
	if scrub {
		// An index has the hash of each blob, from which a short one can be guessed.
		return errors.Join(s.packs.Reindex(), s.dropDamaged(needed, 0))
	}
	if indexIsStale {
		_ = s.packs.Reindex() // On a full disk the packs' own tables serve.
	}
	return s.dropDamaged(needed, keepDamaged)
}

// dropDamaged deletes the packs that were set aside, unless a blob is missing.
// They may then hold its only copy.
func (s *Store) dropDamaged(needed *marks, after time.Duration) error {
	due, err := s.packs.SetAside(after)
	if err != nil || len(due) == 0 {
		return err
	}
	missing := maps.Clone(needed.blobs)
	err = s.packs.Sizes(func(id pack.ID, _ int64) { delete(missing, pack.Prefix(id)) })
	if err != nil || len(missing) > 0 {
		return err
	}
	for _, path := range due {
		err = errors.Join(err, durable.Remove(path))
	}
	return err
}

func (s *Store) lockMoves(ctx context.Context) (*flock.Lock, error) {
	if err := durable.MkdirAll(s.path(tmpDir)); err != nil {
		return nil, err
	}
	lock, err := s.notice.Patiently(ctx, s.path(moveLock), flock.Exclusive)
	s.packs.Refresh()
	return lock, err
}

// A usage is a pack, and how many of its bytes are needed.
type usage struct {
	pack.Info
	live int64
}

// wasteful returns the packs that are worth emptying, the cheapest first. To scrub, all
// others that may hold any garbage follow, since by then there is room to copy them.
func (s *Store) wasteful(needed func(pack.ID) bool, scrub bool) (found []usage, err error) {
	var others []usage
	packs, err := s.packs.Packs()
	if err != nil {
		return nil, err
	}
	for _, p := range packs {
		live, dead, err := s.packs.Live(p, needed)
		if err != nil {
			return nil, err
		}
		if dead*wasteShare >= live+dead {
			found = append(found, usage{p, live})
		} else if scrub && (dead > 0 || !s.packs.HasTable(p)) {
			others = append(others, usage{p, live})
		}
	}
	slices.SortFunc(found, func(a, b usage) int { return cmp.Compare(a.live, b.live) })
	return append(found, others...), nil
}

// nextBatch takes packs from the front of wasteful while what is live in them fits into room.
func nextBatch(wasteful []usage, room int64) (batch []pack.Info, rest []usage) {
	for len(wasteful) > 0 && wasteful[0].live <= room {
		batch = append(batch, wasteful[0].Info)
		room -= wasteful[0].live
		wasteful = wasteful[1:]
	}
	return batch, wasteful
}

// batchRoom is how much the next batch may copy: at least its first pack.
func (s *Store) batchRoom(wasteful []usage) int64 {
	var disk unix.Statfs_t
	_ = unix.Statfs(s.dir, &disk)                                                       // Zero free blocks give the smallest batch.
	return max(wasteful[0].live, min(maxBatch, int64(disk.Bavail)*int64(disk.Bsize)/4)) //nolint:unconvert // Its type depends on the architecture.
}

// remove deletes a batch of packs, and all else that nothing needs.
func (s *Store) remove(ctx context.Context, records backends.Records, needed *marks, batch []pack.Info) error {
	move := s.packs.NewMove(batch)
	if err := move.Save(ctx, needed.has); err != nil {
		return err
	}
	return records.Exclusive(ctx, func(parts []snap.Part) error {
		s.packs.Refresh()
		needed.round++
		if err := s.mark(ctx, needed, parts); err != nil {
			return err
		}
		failures := errors.Join(s.sweep(tmpDir, nil), s.sweep(cloneDir, needed.clones), s.sweep(headDir, needed.heads))
		if err := move.Save(ctx, needed.isNew); err != nil {
			return err
		}
		return errors.Join(failures, move.Finish())
	})
}

// sweep deletes the files in one of the store's directories, but those to keep.
func (s *Store) sweep(dir string, keep map[string]bool) error {
	files, failures := pack.List(s.path(dir))
	for _, f := range files {
		if !keep[f.Name] {
			failures = errors.Join(failures, durable.Remove(s.path(dir, f.Name)))
		}
	}
	return failures
}
