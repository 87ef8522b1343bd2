package guard

import (
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/snapguard/snapguard/internal/sys/flock"
	"github.com/snapguard/snapguard/snap"
)

// MakeRoom tries to make room for need more bytes: first from what nothing needs
// or retention no longer keeps, and then by thinning out. The caller does not
// hold the shared lock.
func (g *Guard) MakeRoom(ctx context.Context, need int64) error {
	if space, err := g.Space(); err != nil || space.Room() >= need {
		return err
	}
	expired, err := g.expire(ctx)
	if err != nil {
		return err
	}
	// A snapshot that cannot be destroyed must not keep the others from going.
	if err = g.collect(ctx); errors.Is(err, flock.ErrBusy) || ctx.Err() != nil {
		return err
	}
	if expired > 0 {
		g.awaitFree(ctx, need)
	}
	thinned, failure := g.thin(ctx, need)
	if thinned > 0 {
		g.awaitFree(ctx, need)
	}
	return errors.Join(err, failure)
}

// awaitFree gives XFS and btrfs, which free deleted blocks in the background, a
// second to show that need bytes fit above the floor.
func (g *Guard) awaitFree(ctx context.Context, need int64) {
	for range 50 {
		if space, err := g.Space(); err != nil || space.Free-space.Floor >= need || ctx.Err() != nil {
			return
		}
		time.Sleep(20 * time.Millisecond)
	}
}

// thin drops spare snapshots until need more bytes fit, unless that is in vain.
func (g *Guard) thin(ctx context.Context, need int64) (dropped int, err error) {
	snapshots, release, err := g.share(ctx)
	if err != nil {
		return 0, err
	}
	ids, helps, err := g.toThin(ctx, snapshots, g.retention(snapshots), need)
	release()
	if err != nil || !helps {
		return 0, err
	}
	gone, err := g.drop(ctx, ids, anyHold)
	if err != nil || len(gone) == 0 {
		return 0, err
	}
	return len(gone), g.collect(ctx)
}

// toThin returns the spare snapshots that must go, besides the expired ones, for
// need more bytes to fit. If helps is false, even all of them would free next to
// nothing of what is missing, as when something else has filled the disk.
func (g *Guard) toThin(ctx context.Context, snapshots []snap.Snapshot, r snap.Retention, need int64) (ids []snap.ID, helps bool, err error) {
	space, err := g.Space()
	if err != nil {
		return nil, false, err
	}
	parts := make(map[snap.ID][]snap.Part, len(snapshots))
	for i := range snapshots {
		parts[snapshots[i].ID] = partsIn(snapshots[i].Roots)
	}
	// What clones and native snapshots hold on to cannot be weighed, and may be
	// freed only later. So a quarter of them goes each time their disk is short.
	short := g.shortDisks(need)
	shared := slices.DeleteFunc(slices.Clone(r.Spare), func(id snap.ID) bool { return !slices.ContainsFunc(parts[id], short) })
	if len(shared) > 0 && space.Budget-space.Used >= need {
		return shared[:(len(shared)+3)/4], true, nil
	}
	if space.Room() >= need || len(r.Spare) == 0 {
		return nil, false, nil
	}
	groups := [][]snap.Part{nil}
	for id := range r.Held {
		groups[0] = append(groups[0], parts[id]...)
	}
	for _, id := range slices.Backward(r.Spare) {
		groups = append(groups, parts[id])
	}
	weights, err := g.portable.Weigh(ctx, groups)
	if err != nil {
		return nil, false, err
	}
	count, helps := fewest(weights, space, need)
	return r.Spare[:count], helps, nil
}

// fewest returns how many of the last weights to give up for need more bytes to
// fit. The first weight is never given up.
func fewest(weights []int64, space Space, need int64) (count int, helps bool) {
	var kept int64
	for _, weight := range weights {
		kept += weight
	}
	// Collection leaves garbage where it is under a twentieth of a pack.
	limit := space.Used + space.Room() - need - min(max(space.Used-kept, 0), kept/19)
	if kept <= limit {
		return 0, false
	}
	// A margin keeps the next few snapshots from having to thin out again. It
	// may cost at most half of the history that would have fitted.
	goal := limit - max(min(space.Budget/20, (limit-weights[0])/2), 0)
	var freed int64
	for i := len(weights) - 1; i > 0 && kept-freed > goal; i-- {
		if freed += weights[i]; weights[i] > 0 {
			count = len(weights) - i
		}
	}
	return count, freed >= (kept-limit)/10
}

// shortDisks returns a test for the parts that share blocks with the user's
// files, on a filesystem where need more bytes would pass store.min_free.
func (g *Guard) shortDisks(need int64) func(snap.Part) bool {
	known := map[string]bool{}
	return func(part snap.Part) bool {
		short, seen := known[part.Path]
		if part.Backend == snap.Copy || seen {
			return short && part.Backend != snap.Copy
		}
		var disk unix.Statfs_t
		if unix.Statfs(part.Path, &disk) == nil {
			block := int64(disk.Frsize) //nolint:unconvert // Its type depends on the architecture.
			short = int64(disk.Bavail)*block-need < g.Config.Store.MinFree.Of(int64(disk.Blocks)*block)
		}
		known[part.Path] = short
		return short
	}
}
