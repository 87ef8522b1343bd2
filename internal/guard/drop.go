package guard

import (
	"context"
	"maps"
	"slices"

	"github.com/snapguard/snapguard/internal/storage/catalog"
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
	// Unreleased, after Apply, is why some space has not been given back yet.
	Unreleased error
	g          *Guard
	// refuses reports whether a hold keeps a snapshot from being dropped.
	refuses  func(snap.Hold) bool
	thinning thinning
}

func anyHold(why snap.Hold) bool { return why != "" }

// plan fills in d for dropping ids. The caller holds the shared lock.
func (d *Drop) plan(ctx context.Context, snapshots []snap.Snapshot, ids []snap.ID) error {
	var kept []snap.Snapshot
	d.Snapshots, kept = partition(snapshots, ids)
	if d.Kept = len(kept); len(d.Snapshots) == 0 {
		return nil
	}
	weights, err := d.g.portable.Weigh(ctx, [][]snap.Part{partsOf(kept), partsOf(d.Snapshots)})
	if err == nil {
		d.Frees = weights[1]
	}
	return err
}

// partition returns the snapshots that have one of the ids, and the others.
func partition(snapshots []snap.Snapshot, ids []snap.ID) (named, others []snap.Snapshot) {
	wanted := make(map[snap.ID]bool, len(ids))
	for _, id := range ids {
		wanted[id] = true
	}
	for _, s := range snapshots {
		if wanted[s.ID] {
			named = append(named, s)
		} else {
			others = append(others, s)
		}
	}
	return named, others
}

func idsOf(snapshots []snap.Snapshot) []snap.ID {
	ids := make([]snap.ID, len(snapshots))
	for i := range snapshots {
		ids[i] = snapshots[i].ID
	}
	return ids
}

// Apply drops the snapshots, and gives back the space of all that nothing needs,
// including what killed runs left behind.
func (d *Drop) Apply(ctx context.Context) (err error) {
	g := d.g
	if g.isNew() {
		return nil
	}
	before, err := g.portable.Size()
	if err != nil {
		return err
	}
	g.keepConfig()
	if err := g.noteShortage(d.thinning); err != nil {
		return g.storeError(err)
	}
	planned := len(d.Snapshots)
	if d.Snapshots, err = g.drop(ctx, idsOf(d.Snapshots), d.refuses); err != nil {
		return err
	}
	d.Kept += planned - len(d.Snapshots)
	early, _ := partition(d.Snapshots, d.thinning.ids)
	d.ForRoom = len(early)
	if d.Unreleased = g.storeError(g.sweep(ctx)); ctx.Err() != nil {
		return ctx.Err()
	}
	after, err := g.portable.Size()
	d.Frees = max(before-after, 0)
	return err
}

// drop takes snapshots out of the catalog, and returns them. It looks at their
// holds again under the catalog's lock, since a pin may have come after the plan.
func (g *Guard) drop(ctx context.Context, ids []snap.ID, refuses func(snap.Hold) bool) (dropped []snap.Snapshot, err error) {
	if len(ids) == 0 {
		return nil, nil
	}
	g.store.SpendReserve()
	var left []snap.Snapshot
	remove := func(c *catalog.Contents) (bool, error) {
		if c.Lost > 0 {
			return false, errLostRecords // One of them may have been a pin.
		}
		r, err := g.retention(ctx, c.Snapshots)
		if err != nil {
			return false, err
		}
		held := r.Held
		maps.DeleteFunc(held, func(_ snap.ID, why snap.Hold) bool { return !refuses(why) })
		dropped, c.Snapshots = partition(c.Snapshots, slices.DeleteFunc(slices.Clone(ids), func(id snap.ID) bool { return held[id] != "" }))
		left = c.Snapshots
		return len(dropped) > 0, nil
	}
	// Where the reserve has been spent, what killed runs left may make the room.
	if _, err = g.catalog.Update(ctx, remove); isFull(err) && g.collect(ctx) == nil {
		_, err = g.catalog.Update(ctx, remove)
	}
	if err != nil {
		return nil, g.storeError(err)
	}
	g.noteDaysInUse(dropped, left)
	return dropped, nil
}
