package nativefs

import (
	"context"
	"errors"

	"github.com/snapguard/snapguard/internal/sys/workpool"
	"github.com/snapguard/snapguard/snap"
)

var errDiffers = errors.New("the trees differ")

// unchanged reports whether a snapshot still is what a capture of the live tree
// would be. It walks both, as far as the first difference, because what the
// filesystems offer instead misses some changes (zfs diff, written) or counts
// reads and excluded paths among them (btrfs generations).
func unchanged(ctx context.Context, old, live snap.Node) bool {
	return compare(ctx, workpool.New(), old, live) == nil
}

// compare returns errDiffers at the first difference, or at any doubt.
func compare(ctx context.Context, workers *workpool.Pool, old, live snap.Node) error {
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
