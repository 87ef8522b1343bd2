package upkeep

import (
	"context"
	"slices"
	"sync"

	"github.com/snapguard/snapguard/internal/env"
	"github.com/snapguard/snapguard/internal/repo"
	"github.com/snapguard/snapguard/snap"
)

// A Demand is the room that is wanted. The zero Demand wants the store within its limits.
type Demand struct {
	// Files are the sizes of the files that did not fit.
	Files []int64
	// Captured are the parts that did, and Stored is what they added to the store.
	Captured []snap.Part
	Stored   int64
	// asked is set if the user asked for a prune, and is shown its plan.
	asked bool
}

// LeastDemand is the demand of a snapshot that got too little room to learn its size.
func LeastDemand(space repo.Space) Demand {
	return Demand{Files: []int64{min(margins.leastRoom, space.Budget/8)}}
}

// A Thinning is a plan to make room.
type Thinning struct {
	// Helps says that the plan is worth carrying out, even if it drops no spare snapshot.
	Helps bool
	// RepackFor, if set, is all of the plan: to repack for this much room, and then plan again.
	RepackFor int64
	// ids are the spare snapshots, and the checkpoints of live sessions, to drop, besides the expired ones.
	ids []snap.ID
	// need is the room that there should then be.
	need int64
	// missing is set if ids share their blocks with the user's files. It is how
	// much their disks lack.
	missing int64
}

// PlanThinning finds the spare snapshots that must go to meet a demand, or as
// much of it as can be met. It plans to drop none in vain.
func PlanThinning(ctx context.Context, e *env.Env, reader *repo.Reader, wanted Demand) (Thinning, error) {
	if err := reader.Complete(); err != nil {
		return Thinning{}, err
	}
	r, err := decide(ctx, e, reader)
	if err != nil {
		return Thinning{}, err
	}
	return r.planThinning(ctx, wanted)
}

func (r *retention) planThinning(ctx context.Context, wanted Demand) (Thinning, error) {
	space, err := Space(r.env)
	if err != nil {
		return Thinning{}, err
	}
	if space.Used < space.Budget {
		if plan := r.planShared(); plan.Helps {
			return plan, nil
		}
	}
	if len(wanted.Files) == 0 && space.Room() >= 0 {
		return Thinning{}, nil
	}
	plan, err := r.planCopied(ctx, wanted, space)
	if err != nil || len(plan.ids) == 0 {
		return plan, err
	}
	// Damage stops collection, so dropping would free nothing.
	if err := r.reader.CheckListable(ctx); err != nil {
		return Thinning{}, err
	}
	return plan, nil
}

// planCopied plans by the bytes that each snapshot takes in the store.
func (r *retention) planCopied(ctx context.Context, wanted Demand, space repo.Space) (Thinning, error) {
	spare := r.Spare
	recent, older := r.splitSpare()
	if len(wanted.Files) > 0 {
		live, err := r.offerLive(ctx, wanted.Captured)
		if err != nil {
			return Thinning{}, err
		}
		byID := indexByID(r.reader.Snapshots)
		spare, older = live.among(spare, byID), live.among(older, byID)
	}
	weights, err := r.weighSpare(ctx, spare, wanted.Captured)
	if err != nil {
		return Thinning{}, err
	}
	recentSnapshots, _ := repo.Partition(r.reader.Snapshots, recent)
	grown := growth(wanted.Captured, recentSnapshots)
	storedMuch := wanted.Stored > Capacity(space)/margins.largeOfStore
	onlyOverdrawn := len(wanted.Files) == 0 && !wanted.asked && isOverdrawn(space)
	weighOlder := sync.OnceValues(func() ([]int64, error) { return r.weighSpare(ctx, older, wanted.Captured) })
	overfilled := overfilledByRestore(r.reader.Snapshots, r.Retention, space)
	for _, need := range needs(wanted.Files) {
		offered, offeredWeights := spare, weights
		if overfilled || storedMuch || onlyOverdrawn || isLarge(need, weights[0], grown, space) {
			offered = older
			offeredWeights, err = weighOlder()
			if err != nil {
				return Thinning{}, err
			}
		}
		need = withNames(need, wanted.Stored)
		count, fits := fewest(offeredWeights, space, need)
		if fits {
			return Thinning{Helps: true, ids: offered[:count], need: need + wanted.Stored}, nil
		}
	}
	if !wanted.asked || overfilled {
		return Thinning{}, nil
	}
	// Whoever asks gets as near to the budget as can be, but loses nothing to a
	// disk that would stay full.
	space.Free, space.Floor = space.Budget+margins.forRecords, 0
	count, _ := fewest(weights, space, 0)
	return Thinning{Helps: true, ids: spare[:count]}, nil
}

// weighSpare returns the weight of all that stays, with what was just captured,
// and then that of each of some spare snapshots, from the last to the first.
func (r *retention) weighSpare(ctx context.Context, spare []snap.ID, captured []snap.Part) ([]int64, error) {
	going, staying := repo.Partition(r.reader.Snapshots, slices.Concat(r.Expired, spare))
	groups := [][]snap.Part{slices.Concat(captured, repo.PartsOf(staying))}
	byID := indexByID(going)
	for _, id := range slices.Backward(spare) {
		groups = append(groups, repo.PartsIn(byID[id].Roots))
	}
	return r.reader.Weigh(ctx, groups)
}

func indexByID(snapshots []snap.Snapshot) map[snap.ID]*snap.Snapshot {
	byID := make(map[snap.ID]*snap.Snapshot, len(snapshots))
	for i := range snapshots {
		byID[snapshots[i].ID] = &snapshots[i]
	}
	return byID
}

// planShared plans for clones and native snapshots on disks that are below
// store.min_free. What those hold on to cannot be weighed, and may be freed only later.
// So there is no knowing that it will help, and the recent sessions are not risked.
func (r *retention) planShared() Thinning {
	lacking := lackingDisks(r.env, r.reader.Snapshots)
	var missing int64
	for _, bytes := range lacking {
		missing = max(missing, bytes)
	}
	onShortDisk := func(part snap.Part) bool { return part.Backend != snap.Copy && lacking[part.Path] > 0 }
	byID := indexByID(r.reader.Snapshots)
	_, older := r.splitSpare()
	var spare []snap.Snapshot
	for _, id := range older {
		if slices.ContainsFunc(repo.PartsIn(byID[id].Roots), onShortDisk) {
			spare = append(spare, *byID[id])
		}
	}
	count := sharedToDrop(spare, missing, shortageNote.Read(r.env.Repo))
	return Thinning{Helps: count > 0, ids: idsOf(spare[:count]), missing: missing}
}

// lackingDisks returns, for the path of each part that shares blocks with the
// user's files, how much its filesystem lacks for another snapshot.
func lackingDisks(e *env.Env, snapshots []snap.Snapshot) map[string]int64 {
	floor := limits(e).MinFree
	lacking := map[string]int64{}
	for _, part := range repo.PartsOf(snapshots) {
		if _, seen := lacking[part.Path]; seen || part.Backend == snap.Copy {
			continue
		}
		lacking[part.Path] = 0
		if total, free, err := diskAt(part.Path); err == nil {
			lacking[part.Path] = max(floor(total)+margins.leastRoom-free, 0)
		}
	}
	return lacking
}
