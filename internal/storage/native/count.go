package native

import (
	"context"
	"errors"
	"math"
	"sync/atomic"

	"github.com/snapguard/snapguard/internal/sys/workpool"
	"github.com/snapguard/snapguard/snap"
)

var errTooMany = errors.New("too many paths to count")

// Count walks a part for the totals that a native capture in a hurry left out.
func Count(ctx context.Context, top snap.Node) (snap.Totals, error) {
	return CountUpTo(ctx, top, math.MaxInt64)
}

// CountUpTo gives up once it has seen more than limit paths.
func CountUpTo(ctx context.Context, top snap.Node, limit int64) (snap.Totals, error) {
	c := counter{workers: workpool.New()}
	c.left.Store(limit)
	e := *top.Entry
	if err := c.dir(ctx, snap.Node{Entry: &e, In: top.In}); err != nil {
		return snap.Totals{}, err
	}
	totals := snap.Totals{Counted: true}
	totals.Add(&e)
	return totals, nil
}

type counter struct {
	workers *workpool.Pool
	// left is how many more paths may be seen.
	left atomic.Int64
}

// dir sets the Totals of a directory, or its Gap.
func (c *counter) dir(ctx context.Context, n snap.Node) error {
	if c.left.Load() < 0 {
		return errTooMany
	}
	list, err := n.List()
	defer list.Close()
	n.Gap = snap.GapOf(err)
	if n.Gap != 0 {
		return nil
	}
	if err := errors.Join(err, ctx.Err()); err != nil {
		return err
	}
	c.left.Add(-int64(len(list.Entries)))
	group := c.workers.Group()
	for i := range list.Entries {
		child := list.At(i)
		if child.IsDir() {
			group.Go(func() error { return c.dir(ctx, child) })
		}
	}
	err = group.Wait()
	for i := range list.Entries {
		n.Totals.Add(&list.Entries[i])
	}
	return err
}
