package portable

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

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
)

// Collect implements backends.Backend. It finds what is needed and copies it out
// of wasteful packs while others go on working. It shuts them out only to look
// at what they have recorded meanwhile, and to delete.
//
// If a directory of a recorded part cannot be read, what lies below it is not
// known. Collect then deletes nothing, and its error wraps snap.ErrDamaged.
func (s *Store) Collect(ctx context.Context, records backends.Records) error {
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
	wasteful, err := s.wasteful(needed)
	if err != nil {
		return err
	}
	stale := len(wasteful) > 0
	// The first batch needs no copying, so that a full disk gains room at once.
	for room := int64(0); ; room = s.batchRoom(wasteful) {
		var batch []pack.Info
		for ; len(wasteful) > 0 && wasteful[0].live <= room; wasteful = wasteful[1:] {
			batch, room = append(batch, wasteful[0].Info), room-wasteful[0].live
		}
		if err := s.remove(ctx, records, needed, batch); err != nil {
			return err
		}
		if len(wasteful) == 0 {
			break
		}
	}
	if stale {
		_ = s.packs.Reindex() // On a full disk the packs' own tables serve.
	}
	return s.dropDamaged(needed)
}

// dropDamaged deletes the packs that were set aside, unless a blob is missing.
// They may then hold its only copy.
func (s *Store) dropDamaged(needed *marks) error {
	due, err := s.packs.DamagedDue()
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

type usage struct {
	pack.Info
	live int64
}

// wasteful returns the packs that are worth emptying, the cheapest first.
func (s *Store) wasteful(needed *marks) (found []usage, err error) {
	packs, err := s.packs.Packs()
	if err != nil {
		return nil, err
	}
	for _, p := range packs {
		live, dead, err := s.packs.Live(p, needed.has)
		if err != nil {
			return nil, err
		}
		if dead*wasteShare >= live+dead {
			found = append(found, usage{p, live})
		}
	}
	slices.SortFunc(found, func(a, b usage) int { return cmp.Compare(a.live, b.live) })
	return found, nil
}

// batchRoom is how much the next batch may copy: at least its first pack.
func (s *Store) batchRoom(wasteful []usage) int64 {
	var fs unix.Statfs_t
	_ = unix.Statfs(s.dir, &fs)                                                     // Zero free blocks give the smallest batch.
	return max(wasteful[0].live, min(maxBatch, int64(fs.Bavail)*int64(fs.Bsize)/4)) //nolint:unconvert // Its type depends on the architecture.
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

// marks are the things found to be needed. Blobs go by a prefix of their ID,
// where a chance match only keeps some garbage.
type marks struct {
	// blobs holds the round in which each was first found.
	blobs  map[uint64]uint32
	round  uint32
	nodes  map[pack.ID]bool
	clones map[string]bool
	heads  map[string]bool
}

func newMarks() *marks {
	return &marks{blobs: map[uint64]uint32{}, round: 1, nodes: map[pack.ID]bool{}, clones: map[string]bool{}}
}

func (m *marks) has(id pack.ID) bool   { return m.blobs[pack.Prefix(id)] != 0 }
func (m *marks) isNew(id pack.ID) bool { return m.blobs[pack.Prefix(id)] == m.round }

// mark adds what parts need. A head is kept if it differs from a recorded part
// in nothing but stamps, so it never holds on to the content of a dropped one.
func (s *Store) mark(ctx context.Context, m *marks, parts []snap.Part) error {
	parts = slices.DeleteFunc(slices.Clone(parts), func(p snap.Part) bool { return !holds(p) })
	heads, err := pack.List(s.path(headDir))
	if err != nil {
		return err
	}
	for _, part := range parts {
		if err := s.markPart(ctx, m, part); err != nil {
			return snap.At(part.Path, err)
		}
	}
	m.heads = map[string]bool{}
	for _, file := range heads {
		h := s.readHead(file.Name)
		if h == nil || !slices.ContainsFunc(parts, func(p snap.Part) bool { return p.Digest == h.part.Digest }) {
			continue
		}
		// A head is only a cache, so a damaged one is simply not kept.
		err := s.markPart(ctx, m, h.part)
		if err != nil && !errors.Is(err, snap.ErrDamaged) {
			return err
		}
		m.heads[file.Name] = err == nil
	}
	return nil
}

func (s *Store) markPart(ctx context.Context, m *marks, part snap.Part) error {
	top, err := s.Open(part)
	if err != nil {
		return err
	}
	return m.add(ctx, top)
}

// add marks what n needs. It goes on past a damaged node, so that as much as
// possible is marked, and then returns snap.ErrDamaged.
func (m *marks) add(ctx context.Context, n snap.Node) error {
	if !n.Present() || n.Kind != snap.File && n.Kind != snap.Dir {
		return nil
	}
	l, err := layoutOf(n.Entry)
	if err != nil {
		return err
	}
	m.clones[l.clone] = true
	for _, c := range l.chunks {
		if !m.has(c.id) {
			m.blobs[pack.Prefix(c.id)] = m.round
		}
	}
	if n.Kind == snap.File {
		return nil
	}
	node := pack.Sum([]byte(n.Ref))
	if m.nodes[node] {
		return nil
	}
	list, err := n.List()
	if err != nil {
		return err
	}
	defer list.Close()
	whole := true
	for i := range list.Entries {
		if err := m.add(ctx, list.At(i)); errors.Is(err, snap.ErrDamaged) {
			whole = false
		} else if err != nil {
			return err
		}
	}
	if m.nodes[node] = whole; !whole {
		return snap.ErrDamaged // A capture may yet put the missing node back.
	}
	return ctx.Err()
}
