package upkeep

import (
	"context"

	"github.com/snapguard/snapguard/internal/env"
	"github.com/snapguard/snapguard/internal/repo"
	"github.com/snapguard/snapguard/snap"
)

// A Drop is the plan to drop some snapshots, and then its outcome.
type Drop struct {
	// Snapshots are to be dropped, oldest first. Apply leaves those that were.
	Snapshots []snap.Snapshot
	// Held says which of them would never be dropped automatically, and why.
	Held map[snap.ID]snap.Hold
	// ForRoom is how many of them go only because space is short.
	ForRoom int
	// KeptConfig says that the store's copy of the configuration decided, since the file is missing.
	KeptConfig bool
	// Kept is how many others there are.
	Kept int
	// Frees is about how many bytes of Space.Used that gives back. Apply sets it
	// to what it did give back.
	Frees int64
	// Repacks says that Repack is to follow Apply, and Repacked is how many more bytes it gave back.
	Repacks  bool
	Repacked int64
	// Unreleased, after Apply, is why some space has not been given back yet.
	Unreleased error

	env   *env.Env
	binds binding
	// scrub leaves no byte of the snapshots in the store.
	scrub    bool
	thinning Thinning
}

// plan fills in d for dropping ids.
func (d *Drop) plan(ctx context.Context, reader *repo.Reader, ids []snap.ID) error {
	going, kept := repo.Partition(reader.Snapshots, ids)
	d.Snapshots, d.Kept = going, len(kept)
	if len(going) == 0 {
		return nil
	}
	weights, err := reader.Weigh(ctx, [][]snap.Part{repo.PartsOf(kept), repo.PartsOf(going)})
	if err != nil {
		return err
	}
	d.Frees = weights[1]
	return nil
}

// Apply drops the snapshots, and gives back the space of all that nothing needs,
// including what killed runs left behind.
func (d *Drop) Apply(ctx context.Context) error {
	e := d.env
	if e.Repo.IsNew() {
		return nil
	}
	before, err := e.Repo.Used()
	if err != nil {
		return err
	}
	KeepConfig(e)
	if err := noteShortage(e, d.thinning); err != nil {
		return err
	}
	collect := e.Repo.Collect
	if d.scrub {
		collect = e.Repo.Scrub
		e.Repo.OweScrub()
	}
	planned := len(d.Snapshots)
	d.Snapshots, err = drop(ctx, e, idsOf(d.Snapshots), d.binds)
	if err != nil {
		return err
	}
	d.Kept += planned - len(d.Snapshots)
	early, _ := repo.Partition(d.Snapshots, d.thinning.ids)
	d.ForRoom = len(early)
	d.Unreleased = sweepBy(ctx, e, collect)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	after, err := e.Repo.Used()
	d.Frees = max(before-after, 0)
	return err
}

// drop takes snapshots out of the catalog, and returns them. Retention is decided
// once more as they go, and a snapshot with a hold that binds stays.
func drop(ctx context.Context, e *env.Env, ids []snap.ID, binds binding) ([]snap.Snapshot, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	dropped, left, err := e.Repo.Drop(ctx, ids, func(now *repo.Reader) (map[snap.ID]bool, error) {
		r, err := decide(ctx, e, now)
		if err != nil {
			return nil, err
		}
		for _, checkpoint := range r.midSession() {
			r.Held[checkpoint.id] = heldMidSession
		}
		stays := map[snap.ID]bool{}
		for id, hold := range r.Held {
			stays[id] = binds(hold)
		}
		return stays, nil
	})
	if err != nil {
		return nil, err
	}
	noteDaysInUse(e, dropped, left)
	return dropped, nil
}

func idsOf(snapshots []snap.Snapshot) []snap.ID {
	ids := make([]snap.ID, len(snapshots))
	for i := range snapshots {
		ids[i] = snapshots[i].ID
	}
	return ids
}
