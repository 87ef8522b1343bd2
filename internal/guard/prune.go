package guard

import (
	"context"
	"errors"
	"os"
	"slices"
)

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
	r, err := g.retention(ctx, snapshots)
	if err != nil {
		return nil, err
	}
	d := &Drop{g: g, refuses: anyHold, KeptConfig: g.Config.Source == nil && exists(g.store.ConfigCopy())}
	if len(snapshots) > 0 {
		d.thinning, err = g.planThinning(ctx, snapshots, r, demand{asked: true})
		if err != nil {
			return nil, err
		}
	}
	d.ForRoom = len(d.thinning.ids)
	return d, d.plan(ctx, snapshots, slices.Concat(r.Expired, d.thinning.ids))
}

// sweptFile's mtime is when space was last given back.
const sweptFile = "swept"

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

// Pruned is what a prune dropped.
type Pruned struct {
	// Expired counts the snapshots that retention no longer kept.
	Expired int
	Thinned Thinned
}

// AutoPrune is prune without a question, for wrap and the daemon. When nothing
// is due it only reads the catalog. The caller does not hold the shared lock.
func (g *Guard) AutoPrune(ctx context.Context) (pruned Pruned, err error) {
	if _, err := g.Snapshots(); err != nil || g.isNew() {
		return pruned, err
	}
	pruned.Expired, err = g.expire(ctx)
	if err != nil {
		return pruned, err
	}
	if pruned.Expired > 0 || g.sweepIsDue() {
		err = g.sweep(ctx)
	}
	var failure error
	pruned.Thinned, failure = g.Thin(ctx)
	return pruned, errors.Join(err, failure)
}

func (g *Guard) sweepIsDue() bool {
	swept, err := os.Stat(g.store.Path(sweptFile))
	return err != nil || g.Now().Sub(swept.ModTime()).Abs() > margins.sweepEvery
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
	r, err := g.retention(ctx, snapshots)
	if err != nil {
		return 0, err
	}
	g.keepVerdicts(r.judge)
	dropped, err := g.drop(ctx, r.Expired, anyHold)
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
