package upkeep

import (
	"context"

	"github.com/snapguard/snapguard/internal/env"
	"github.com/snapguard/snapguard/internal/repo"
)

// A Purge is the plan to remove the whole store.
type Purge struct {
	repo.Inventory
	env *env.Env
}

// PlanPurge works on a store however damaged it is, but refuses one that is in use.
func PlanPurge(e *env.Env) (*Purge, error) {
	return &Purge{Inventory: e.Repo.Inventory(), env: e}, e.Repo.CheckIdle()
}

// Apply removes the store, with its native snapshots.
func (p *Purge) Apply(ctx context.Context) error { return p.env.Repo.Purge(ctx) }
