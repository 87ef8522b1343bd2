package guard

import (
	"context"
	"errors"
	"os"
	"slices"
	"time"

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
