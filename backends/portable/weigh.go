package portable

import (
	"context"
	"errors"

	"github.com/snapguard/snapguard/internal/storage/pack"
	"github.com/snapguard/snapguard/snap"
)

// Weigh returns, for each group of parts, the bytes that it needs and that no
// group before it does. So dropping the last groups frees the sum of their
// weights. As in Size, clones weigh nothing, and so do other backends' parts.
func (s *Store) Weigh(ctx context.Context, groups [][]snap.Part) ([]int64, error) {
	needed := newMarks()
	for i, parts := range groups {
		needed.round = uint32(i + 1)
		for _, part := range parts {
			if !holds(part) {
				continue
			}
			err := s.markPart(ctx, needed, part)
			if err != nil && !errors.Is(err, snap.ErrDamaged) {
				return nil, err
			}
		}
	}
	weights := make([]int64, 1+len(groups))
	err := s.packs.Sizes(func(id pack.ID, bytes int64) { weights[needed.blobs[pack.Prefix(id)]] += bytes })
	return weights[1:], err
}

// Unlistable returns the positions of the groups that have a directory which
// cannot be read. Collect deletes nothing while one of those is recorded.
func (s *Store) Unlistable(ctx context.Context, groups [][]snap.Part) ([]int, error) {
	s.packs.Refresh()
	seen := newMarks()
	var damaged []int
	for i, parts := range groups {
		for _, part := range parts {
			if !holds(part) {
				continue
			}
			err := s.markPart(ctx, seen, part)
			if errors.Is(err, snap.ErrDamaged) {
				damaged = append(damaged, i)
				break
			}
			if err != nil {
				return nil, err
			}
		}
	}
	return damaged, nil
}

// BlobsOf returns a key for each blob that holds a stored file's data or a directory's
// node. Clones, and the entries of other backends, have none.
func BlobsOf(e *snap.Entry) ([]uint64, error) {
	if !e.Present() || !e.Digest.Known() {
		return nil, nil
	}
	l, err := layoutOf(e)
	keys := make([]uint64, len(l.chunks))
	for i, c := range l.chunks {
		keys[i] = pack.Prefix(c.id)
	}
	return keys, err
}

// BlobSizes calls visit with the key of every blob in every pack, and the bytes that it takes there.
func (s *Store) BlobSizes(visit func(key uint64, bytes int64)) error {
	return s.packs.Sizes(func(id pack.ID, bytes int64) { visit(pack.Prefix(id), bytes) })
}
