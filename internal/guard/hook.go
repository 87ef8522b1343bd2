package guard

import (
	"context"
	"fmt"

	"github.com/snapguard/snapguard/internal/agents"
	"github.com/snapguard/snapguard/internal/config"
)

// Hook returns how an agent reaches this store.
func (g *Guard) Hook() agents.Hook {
	h := agents.Hook{Binary: g.Binary(), Store: g.Store}
	if g.Config.Path != config.Path(g.Getenv) {
		h.Config = g.Config.Path
	}
	return h
}

// PrepareHook makes the store and its copy of snapguard, which a permanent hook runs.
func (g *Guard) PrepareHook(ctx context.Context) error {
	if err := g.Create(ctx); err != nil {
		return err
	}
	_, release, err := g.share(ctx)
	if err != nil {
		return err
	}
	defer release()
	space, err := g.Space()
	if err == nil {
		err = g.store.KeepBinary(space.Floor, true)
	}
	if err == nil && !exists(g.Binary()) {
		err = fmt.Errorf("the hook needs a copy of snapguard in the store: %w", g.noRoom(space))
	}
	return g.storeError(err)
}
