package guard

import (
	"context"
	"errors"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/snapguard/snapguard/internal/catalog"
	"github.com/snapguard/snapguard/snap"
)

// HeldRestore is for the source of a restore that has not finished.
const HeldRestore snap.Hold = "unfinished-restore"

// retention applies the configuration to snapshots.
func (g *Guard) retention(snapshots []snap.Snapshot) snap.Retention {
	live := g.LiveSessions()
	r := g.Config.Keep.Apply(snapshots, func(id snap.ID) bool { return live[id] })
	for _, id := range g.unfinishedSources() {
		if r.Held[id] == "" {
			r.Held[id] = HeldRestore
		}
	}
	held := func(id snap.ID) bool { return r.Held[id] != "" }
	r.Expired, r.Spare = slices.DeleteFunc(r.Expired, held), slices.DeleteFunc(r.Spare, held)
	return r
}

// A Drop is the plan to drop some snapshots, and then its outcome.
type Drop struct {
	// Snapshots are to be dropped, oldest first. Apply leaves those that were.
	Snapshots []snap.Snapshot
	// Held says which of them would never be dropped automatically, and why.
	Held map[snap.ID]snap.Hold
	// ForRoom is how many of them go only because space is short.
	ForRoom int
	// Kept is how many others there are.
	Kept int
	// Frees is about how many bytes of Space.Used that gives back. Apply sets it
	// to what it did give back.
	Frees int64
	// Unreleased, after Apply, is why some space has not been given back yet.
	Unreleased error
	g          *Guard
	// refuses reports whether a hold keeps a snapshot from being dropped.
	refuses func(snap.Hold) bool
}

func anyHold(why snap.Hold) bool { return why != "" }

// PlanPrune plans to drop what retention no longer keeps, and as much more as
// it takes to bring the store within its limits.
func (g *Guard) PlanPrune(ctx context.Context) (*Drop, error) {
	if err := g.countFirst(ctx); err != nil {
		return nil, err
	}
	snapshots, release, err := g.share(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	r := g.retention(snapshots)
	var thinned []snap.ID
	if len(snapshots) > 0 {
		if thinned, _, err = g.toThin(ctx, snapshots, r, 0); err != nil {
			return nil, err
		}
	}
	d := &Drop{g: g, refuses: anyHold, ForRoom: len(thinned)}
	return d, d.plan(ctx, snapshots, slices.Concat(r.Expired, thinned))
}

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
	planned := len(d.Snapshots)
	if d.Snapshots, err = g.drop(ctx, idsOf(d.Snapshots), d.refuses); err != nil {
		return err
	}
	d.Kept += planned - len(d.Snapshots)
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
	remove := func(c *catalog.Contents) (bool, error) {
		held := g.retention(c.Snapshots).Held
		maps.DeleteFunc(held, func(_ snap.ID, why snap.Hold) bool { return !refuses(why) })
		dropped, c.Snapshots = partition(c.Snapshots, slices.DeleteFunc(slices.Clone(ids), func(id snap.ID) bool { return held[id] != "" }))
		return len(dropped) > 0, nil
	}
	// Where the reserve has been spent, what killed runs left may make the room.
	if _, err = g.catalog.Update(ctx, remove); isFull(err) && g.collect(ctx) == nil {
		_, err = g.catalog.Update(ctx, remove)
	}
	return dropped, g.storeError(err)
}

const (
	// sweptFile's mtime is when space was last given back.
	sweptFile = "swept"
	// sweepEvery is how long what killed runs left may lie while nothing expires.
	sweepEvery = time.Hour
)

// sweep collects, and puts the reserve back if there is room for it again.
func (g *Guard) sweep(ctx context.Context) error {
	err := g.collect(ctx)
	if space, unknown := g.Space(); unknown == nil {
		g.store.Reserve(space.Floor)
	}
	if path, now := g.store.Path(sweptFile), g.Now(); err == nil && os.WriteFile(path, nil, 0o600) == nil {
		_ = os.Chtimes(path, now, now) // At worst the next sweep comes early.
	}
	return err
}

// AutoPrune is prune without a question, for wrap and the daemon. When nothing
// is due it only reads the catalog. The caller does not hold the shared lock.
func (g *Guard) AutoPrune(ctx context.Context) (dropped int, err error) {
	snapshots, err := g.Snapshots()
	if err != nil || g.isNew() || g.lostConfig(snapshots) {
		return 0, err
	}
	expired, err := g.expire(ctx)
	if err != nil {
		return 0, err
	}
	if swept, never := os.Stat(g.store.Path(sweptFile)); expired > 0 || never != nil || g.Now().Sub(swept.ModTime()).Abs() > sweepEvery {
		err = g.sweep(ctx)
	}
	thinned, failure := g.thin(ctx, 0)
	return expired + thinned, errors.Join(err, failure)
}

// expire drops what retention no longer keeps, and returns how many that were.
func (g *Guard) expire(ctx context.Context) (int, error) {
	if err := g.countFirst(ctx); err != nil {
		return 0, err
	}
	snapshots, err := g.Snapshots()
	if err != nil {
		return 0, err
	}
	dropped, err := g.drop(ctx, g.retention(snapshots).Expired, anyHold)
	return len(dropped), err
}

// countFirst counts the files of native snapshots, without which retention
// would miss a mass deletion in them. The counts are written to the catalog.
func (g *Guard) countFirst(ctx context.Context) error {
	err := g.count(ctx)
	if isFull(err) {
		g.store.SpendReserve()
		err = g.count(ctx)
	}
	return g.storeError(err)
}

// lostConfig reports whether the configuration seems to have gone with the rest
// of home. The defaults might then drop what the user has asked to keep.
func (g *Guard) lostConfig(snapshots []snap.Snapshot) bool {
	return g.Config.Source == nil && exists(g.store.ConfigCopy()) &&
		slices.ContainsFunc(unmended(snapshots), func(d snap.MassDeletion) bool { return d.Root == g.Home })
}

// unmended returns the last mass deletion of each root that has not got at least
// half as many files back.
func unmended(snapshots []snap.Snapshot) (deletions []snap.MassDeletion) {
	seen := map[string]bool{}
	for _, d := range slices.Backward(snap.MassDeletions(snapshots)) {
		if seen[d.Root] {
			continue
		}
		seen[d.Root] = true
		before := lastRoot(snapshots, d.Root, func(s *snap.Snapshot) bool { return s.ID == d.Before })
		now := lastRoot(snapshots, d.Root, func(s *snap.Snapshot) bool {
			totals := s.Root(d.Root).Totals()
			return totals.Counted && totals.Pending == 0
		})
		if now.Totals().Files < before.Totals().Files-d.Files/2 {
			deletions = append(deletions, d)
		}
	}
	return deletions
}
