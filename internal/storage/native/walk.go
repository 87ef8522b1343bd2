package native

import (
	"context"
	"errors"
	"math"
	"sync/atomic"

	"github.com/snapguard/snapguard/internal/sys/workpool"
	"github.com/snapguard/snapguard/snap"
)

var (
	errDiffers = errors.New("the trees differ")
	errTooMany = errors.New("too many paths to count")
)

// unchanged reports whether a snapshot still is what a capture of the live tree
// would be. It walks both, as far as the first difference, because what the
// filesystems offer instead misses some changes (zfs diff, written) or counts
// reads and excluded paths among them (btrfs generations).
func unchanged(ctx context.Context, old, live snap.Node) bool {
	return compare(ctx, workpool.New(), old, live) == nil
}

// compare returns errDiffers at the first difference, or at any doubt.
func compare(ctx context.Context, workers *workpool.Crew, old, live snap.Node) error {
	switch {
	case old.Gap != live.Gap || old.Kind != live.Kind:
		return errDiffers
	case old.Gap != 0:
		return nil
	case old.Mtime != live.Mtime || !old.SameMetadata(live.Entry):
		return errDiffers
	case old.Kind != snap.Dir:
		same, _ := snap.SameContent(old, live)
		// Another inode means that the file may have other hard links.
		if !same || old.Stamp.Inode != live.Stamp.Inode {
			return errDiffers
		}
		return nil
	}
	before, oldErr := old.List()
	defer before.Close()
	after, liveErr := live.List()
	defer after.Close()
	if snap.GapOf(oldErr) == snap.Unreadable && snap.GapOf(liveErr) == snap.Unreadable {
		return nil
	}
	if errors.Join(oldErr, liveErr, ctx.Err()) != nil || len(before.Entries) != len(after.Entries) {
		return errDiffers
	}
	group := workers.Group()
	for i := range before.Entries {
		x, y := before.At(i), after.At(i)
		markUnreadable(y.In, y.Entry)
		switch {
		case x.Name != y.Name:
			group.Fail(errDiffers)
		case x.Kind == snap.Dir:
			group.Go(func() error { return compare(ctx, workers, x, y) })
		default:
			group.Fail(compare(ctx, workers, x, y))
		}
	}
	return group.Wait()
}

// Count walks a part for the totals that a native capture in a hurry left out.
func Count(ctx context.Context, top snap.Node) (snap.Totals, error) {
	return count(ctx, top, math.MaxInt64)
}

// count gives up once it has seen more than limit paths.
func count(ctx context.Context, top snap.Node, limit int64) (snap.Totals, error) {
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
	workers *workpool.Crew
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
