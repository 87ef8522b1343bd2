package guard

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/snapguard/snapguard/internal/sys/flock"
	"github.com/snapguard/snapguard/internal/ui/term"
	"github.com/snapguard/snapguard/snap"
)

// Thinned is what was dropped only because space was short.
type Thinned struct {
	Count int
	// Oldest and Newest are when the first and the last of them were taken.
	Oldest, Newest time.Time
}

func (t Thinned) plus(other Thinned) Thinned {
	if t.Count == 0 || other.Count > 0 && other.Oldest.Before(t.Oldest) {
		t.Oldest = other.Oldest
	}
	if other.Newest.After(t.Newest) {
		t.Newest = other.Newest
	}
	t.Count += other.Count
	return t
}

// Sentence says what went, in the same words wherever it is told.
func (t Thinned) Sentence(now time.Time) string {
	when := term.Moment(t.Oldest, now)
	if newest := term.Moment(t.Newest, now); newest != when {
		when += " to " + newest
	}
	return fmt.Sprintf("Space was short, so snapguard dropped %s early, from %s. To keep more, raise store.max_size or free disk space.",
		term.Count(int64(t.Count), "snapshot"), when)
}

// A demand is the room that is wanted. The zero demand wants the store within its limits.
type demand struct {
	// files are the sizes of the files that did not fit.
	files []int64
	// captured are the parts that did, and stored is what they added to the store.
	captured []snap.Part
	stored   int64
	// asked is set if the user asked for a prune, and is shown its plan.
	asked bool
}

// A thinning is a plan to make room.
type thinning struct {
	// helps says that the plan is worth carrying out, even if ids is empty.
	helps bool
	// ids are the spare snapshots to drop, besides the expired ones.
	ids []snap.ID
	// need is the room that there should then be.
	need int64
	// missing is set if ids share their blocks with the user's files. It is how
	// much their disks lack.
	missing int64
}

// Thin brings the store within its limits, if dropping spare snapshots can. The
// caller does not hold the shared lock.
func (g *Guard) Thin(ctx context.Context) (Thinned, error) {
	snapshots, release, err := g.share(ctx)
	if err != nil {
		return Thinned{}, err
	}
	var plan thinning
	r, err := g.retention(ctx, snapshots)
	if err == nil {
		plan, err = g.planThinning(ctx, snapshots, r, demand{})
	}
	release()
	if err != nil {
		return Thinned{}, err
	}
	if len(plan.ids) == 0 {
		return Thinned{}, g.noteShortage(plan)
	}
	return g.makeRoom(ctx, plan)
}

// makeRoom frees what nothing needs or retention no longer keeps, and then thins
// out as planned. The caller does not hold the shared lock.
func (g *Guard) makeRoom(ctx context.Context, plan thinning) (thinned Thinned, err error) {
	expired, err := g.expire(ctx)
	if err != nil {
		return thinned, err
	}
	// Where collection cannot run, dropping would free nothing. But one native
	// snapshot that cannot be destroyed must not keep the others from going.
	err = g.collect(ctx)
	if errors.Is(err, flock.ErrBusy) || errors.Is(err, snap.ErrDamaged) || ctx.Err() != nil {
		return thinned, err
	}
	if len(plan.ids) == 0 {
		if expired > 0 {
			g.awaitFree(ctx, plan.need)
		}
		return thinned, err
	}
	if err := g.noteShortage(plan); err != nil {
		return thinned, err
	}
	dropped, err := g.drop(ctx, plan.ids, anyHold)
	if err != nil || len(dropped) == 0 {
		return thinned, err
	}
	for i := range dropped {
		thinned = thinned.plus(Thinned{1, dropped[i].Time, dropped[i].Time})
	}
	g.noteThinned(thinned)
	err = g.collect(ctx)
	g.awaitFree(ctx, plan.need)
	return thinned, err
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

// planThinning finds the spare snapshots that must go to meet a demand, or as
// much of it as can be met. It plans to drop none in vain.
func (g *Guard) planThinning(ctx context.Context, snapshots []snap.Snapshot, r retention, wanted demand) (thinning, error) {
	space, err := g.Space()
	if err != nil {
		return thinning{}, err
	}
	if space.Used < space.Budget {
		if plan := g.planShared(snapshots, r); plan.helps {
			return plan, nil
		}
	}
	if len(wanted.files) == 0 && space.Room() >= 0 {
		return thinning{}, nil
	}
	plan, err := g.planCopied(ctx, snapshots, r, wanted, space)
	if err != nil || len(plan.ids) == 0 {
		return plan, err
	}
	// Damage stops collection, so dropping would free nothing.
	if err := g.checkListable(ctx, snapshots); err != nil {
		return thinning{}, err
	}
	return plan, nil
}

// planCopied plans by the bytes that each snapshot takes in the store.
func (g *Guard) planCopied(ctx context.Context, snapshots []snap.Snapshot, r retention, wanted demand, space Space) (thinning, error) {
	weights, err := g.weighSpare(ctx, snapshots, r.Expired, r.Spare, wanted.captured)
	if err != nil {
		return thinning{}, err
	}
	recent := recentSessions(snapshots, r.Retention)
	older := slices.DeleteFunc(slices.Clone(r.Spare), func(id snap.ID) bool { return recent[id] })
	weighOlder := sync.OnceValues(func() ([]int64, error) {
		return g.weighSpare(ctx, snapshots, r.Expired, older, wanted.captured)
	})
	overfilled := overfilledByRestore(snapshots, r.Retention, space)
	for _, need := range needs(wanted.files) {
		offered, offeredWeights := r.Spare, weights
		if overfilled || isLarge(need, weights[0], space) {
			offered = older
			offeredWeights, err = weighOlder()
			if err != nil {
				return thinning{}, err
			}
		}
		need = withNames(need, wanted.stored)
		count, fits := fewest(offeredWeights, space, need)
		if fits {
			return thinning{helps: true, ids: offered[:count], need: need + wanted.stored}, nil
		}
	}
	if !wanted.asked || overfilled {
		return thinning{}, nil
	}
	// Whoever asks gets as near to the budget as can be, but loses nothing to a
	// disk that would stay full.
	space.Free, space.Floor = space.Budget+margins.forRecords, 0
	count, _ := fewest(weights, space, 0)
	return thinning{helps: true, ids: r.Spare[:count]}, nil
}

// weighSpare returns the weight of all that stays, with what was just captured,
// and then that of each spare snapshot, from the last to the first.
func (g *Guard) weighSpare(ctx context.Context, snapshots []snap.Snapshot, expired, spare []snap.ID, captured []snap.Part) ([]int64, error) {
	going, staying := partition(snapshots, slices.Concat(expired, spare))
	parts := make(map[snap.ID][]snap.Part, len(going))
	for i := range going {
		parts[going[i].ID] = partsIn(going[i].Roots)
	}
	groups := [][]snap.Part{slices.Concat(captured, partsOf(staying))}
	for _, id := range slices.Backward(spare) {
		groups = append(groups, parts[id])
	}
	return g.portable.Weigh(ctx, groups)
}

// planShared plans for clones and native snapshots on disks that are below
// store.min_free. What those hold on to cannot be weighed, and may be freed only later.
func (g *Guard) planShared(snapshots []snap.Snapshot, r retention) thinning {
	lacking := g.lackingDisks(snapshots)
	var missing int64
	for _, bytes := range lacking {
		missing = max(missing, bytes)
	}
	byID := make(map[snap.ID]*snap.Snapshot, len(snapshots))
	for i := range snapshots {
		byID[snapshots[i].ID] = &snapshots[i]
	}
	onShortDisk := func(part snap.Part) bool { return part.Backend != snap.Copy && lacking[part.Path] > 0 }
	var spare []snap.Snapshot
	for _, id := range r.Spare {
		if slices.ContainsFunc(partsIn(byID[id].Roots), onShortDisk) {
			spare = append(spare, *byID[id])
		}
	}
	count := sharedToDrop(spare, missing, g.lastShortage())
	return thinning{helps: count > 0, ids: idsOf(spare[:count]), missing: missing}
}

// lackingDisks returns, for the path of each part that shares blocks with the
// user's files, how much its filesystem lacks for another snapshot.
func (g *Guard) lackingDisks(snapshots []snap.Snapshot) map[string]int64 {
	floor := g.limits().MinFree
	lacking := map[string]int64{}
	for _, part := range partsOf(snapshots) {
		if _, seen := lacking[part.Path]; seen || part.Backend == snap.Copy {
			continue
		}
		lacking[part.Path] = 0
		var disk unix.Statfs_t
		if unix.Statfs(part.Path, &disk) == nil {
			block := int64(disk.Frsize) //nolint:unconvert // Its type depends on the architecture.
			lacking[part.Path] = max(floor.Of(int64(disk.Blocks)*block)+margins.leastRoom-int64(disk.Bavail)*block, 0)
		}
	}
	return lacking
}
