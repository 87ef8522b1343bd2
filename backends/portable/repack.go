package portable

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"slices"

	"github.com/snapguard/snapguard/backends"
	"github.com/snapguard/snapguard/internal/storage/pack"
	"github.com/snapguard/snapguard/internal/sys/durable"
	"github.com/snapguard/snapguard/internal/sys/flock"
	"github.com/snapguard/snapguard/snap"
)

// fastAfter is how much a capture stores before it turns to the fast codec. So most
// checkpoints leave nothing to repack.
const fastAfter = 8 << 20

// compression chooses the codec for some more bytes of a file. The fast one is for a
// large capture, while the store is less than half as large as it may be.
func (c *capture) compression(length int) pack.Compression {
	if c.copied.Add(int64(length)) > fastAfter && (c.Room == nil || c.Room.Load() > c.halfCapacity()) {
		return pack.Fast
	}
	return pack.Compressed
}

func (c *capture) measureHalfCapacity() int64 {
	used, err := c.store.Size()
	if err != nil {
		return c.Room.Load()
	}
	return (used + c.Room.Load()) / 2
}

// CanRepack reports whether Repack has anything to do.
func (s *Store) CanRepack() bool {
	loose, _ := s.packs.Loose() // Whatever needs the packs reports that they cannot be listed.
	return len(loose) > 0
}

// Repack compresses tightly what was written fast, a pack at a time, for as long as more
// agrees. It deletes no blob, so others go on capturing and reading.
// A damaged pack is set aside as by Verify, and the error then wraps snap.ErrDamaged.
func (s *Store) Repack(ctx context.Context, effort pack.Effort, progress *backends.Progress, more func() bool) error {
	loose, err := s.packs.Loose()
	if err != nil || len(loose) == 0 || !more() {
		return err
	}
	repacker, err := s.packs.NewRepacker(effort)
	if err != nil {
		return err
	}
	// Two processes that are both at it then seldom choose the same pack.
	rand.Shuffle(len(loose), func(i, j int) { loose[i], loose[j] = loose[j], loose[i] })
	for _, p := range loose {
		progress.TotalBytes.Add(p.Size)
	}
	var damage error
	for i, p := range loose {
		move, err := repacker.Prepare(ctx, p)
		if err == nil {
			err = s.withMoves(ctx, func() error { return s.replacePack(ctx, p, move) })
		}
		switch {
		case errors.Is(err, snap.ErrDamaged):
			damage = err
		case err != nil && !errors.Is(err, fs.ErrNotExist): // A pack that is gone has been moved by another process.
			return errors.Join(damage, err)
		}
		progress.Bytes.Add(p.Size)
		if i+1 < len(loose) && !more() {
			break
		}
	}
	_ = s.withMoves(ctx, s.packs.Reindex) // On a full disk the packs' own tables serve.
	return damage
}

// withMoves is lockMoves for work that must not make a store anew after a purge.
func (s *Store) withMoves(ctx context.Context, work func() error) error {
	lock, err := s.notice.Patiently(ctx, s.path(moveLock), flock.Exclusive)
	if err != nil {
		return err
	}
	defer lock.Release()
	s.packs.Refresh()
	return work()
}

func (s *Store) replacePack(ctx context.Context, p pack.Info, move *pack.Move) error {
	before, err := s.packs.Packs()
	// If it has gone, so may have some of its blobs, which must not come back.
	if err != nil || !slices.Contains(before, p) {
		return err
	}
	if err := durable.MkdirAll(s.path(tmpDir)); err != nil {
		return err
	}
	if err := move.Save(ctx, func(pack.ID) bool { return true }); err != nil {
		return err
	}
	if err := move.Finish(); err != nil {
		return err
	}
	if move.MetDamage() {
		return fmt.Errorf("%w: pack %s", snap.ErrDamaged, p.Name)
	}
	s.carryHeads(p)
	if s.packs.Untidy() {
		_ = s.packs.Tidy(ctx) // As in tidy.
	}
	return nil
}

// carryHeads keeps the heads trusted after all of a pack has been moved. Otherwise the
// next capture would do without the journal, and look up every blob.
func (s *Store) carryHeads(moved pack.Info) {
	files, _ := pack.List(s.path(headDir)) // See head.
	for _, file := range files {
		h := s.readHead(file.Name)
		if h == nil {
			continue
		}
		if at := slices.Index(h.packs, moved); at >= 0 && s.packs.Holds(slices.Delete(h.packs, at, at+1)) {
			s.writeHead(h)
		}
	}
}
