package upkeep

import (
	"context"
	"errors"
	"slices"

	"github.com/snapguard/snapguard/internal/env"
	"github.com/snapguard/snapguard/internal/paths"
)

// PlanPrune plans to drop what retention no longer keeps, and as much more as
// it takes to bring the store within its limits.
func PlanPrune(ctx context.Context, e *env.Env) (*Drop, error) {
	if err := countAll(ctx, e); err != nil {
		return nil, err
	}
	reader, err := e.Repo.Read(ctx)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	r, err := decide(ctx, e, reader)
	if err != nil {
		return nil, err
	}
	d := &Drop{Repacks: true, env: e, binds: anyHold, KeptConfig: e.Config.Source == nil && paths.MayExist(e.Repo.ConfigCopy())}
	if len(reader.Snapshots) > 0 {
		d.thinning, err = r.planThinning(ctx, Demand{asked: true})
		if err != nil {
			return nil, err
		}
	}
	d.ForRoom = len(d.thinning.ids)
	return d, d.plan(ctx, reader, slices.Concat(r.Expired, d.thinning.ids))
}

// Pruned is what a prune dropped.
type Pruned struct {
	// Expired counts the snapshots that retention no longer kept.
	Expired int
	Thinned Thinned
}

// AutoPrune is prune without a question, for wrap and the daemon. When nothing
// is due it only reads the catalog. Any Reader must be closed first.
func AutoPrune(ctx context.Context, e *env.Env) (Pruned, error) {
	if _, err := e.Repo.Snapshots(); err != nil || e.Repo.IsNew() {
		return Pruned{}, err
	}
	expired, err := expire(ctx, e)
	if err != nil {
		return Pruned{}, err
	}
	var sweepErr error
	if expired > 0 || sweepIsDue(e) {
		sweepErr = sweep(ctx, e)
	}
	RepackAhead(ctx, e)
	thinned, thinErr := Thin(ctx, e)
	return Pruned{Expired: expired, Thinned: thinned}, errors.Join(sweepErr, thinErr)
}

// expire drops what retention no longer keeps, and returns how many that were.
func expire(ctx context.Context, e *env.Env) (int, error) {
	if err := countAll(ctx, e); err != nil {
		return 0, err
	}
	reader, err := e.Repo.Peek()
	if err != nil {
		return 0, err
	}
	r, err := decide(ctx, e, reader)
	if err != nil {
		return 0, err
	}
	r.judge.keepVerdicts()
	dropped, err := drop(ctx, e, r.Expired, anyHold)
	return len(dropped), err
}

// sweep collects, and puts the reserve back if there is room for it again.
func sweep(ctx context.Context, e *env.Env) error { return sweepBy(ctx, e, e.Repo.Collect) }

func sweepBy(ctx context.Context, e *env.Env, collect func(context.Context) error) error {
	collectErr := collect(ctx)
	if space, err := Space(e); err == nil {
		e.Repo.Reserve(space.Floor)
	}
	if collectErr == nil {
		e.Repo.SetLastSweep(e.Now())
	}
	return collectErr
}

func sweepIsDue(e *env.Env) bool {
	last, known := e.Repo.LastSweep()
	return !known || e.Now().Sub(last).Abs() > margins.sweepEvery
}
