package guard

import "context"

// MakeRoom tries to make room for need more bytes.
func (g *Guard) MakeRoom(ctx context.Context, need int64) error {
	if space, err := g.Space(); err != nil || space.Room() >= need {
		return err
	}
	return g.collect(ctx)
}
