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
			top, err := s.Open(part)
			if err == nil {
				err = needed.add(ctx, top)
			}
			if err != nil && !errors.Is(err, snap.ErrDamaged) {
				return nil, err
			}
		}
	}
	weights := make([]int64, 1+len(groups))
	err := s.packs.Sizes(func(id pack.ID, bytes int64) { weights[needed.blobs[pack.Prefix(id)]] += bytes })
	return weights[1:], err
}
