package upkeep

// These operations work on snapshots that the user has named.

import (
	"context"

	"github.com/snapguard/snapguard/internal/env"
	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/snap"
)

// Pin pins or unpins the snapshots that some Whens stand for, and returns them.
func Pin(ctx context.Context, e *env.Env, at history.Location, whens []history.When, pinned bool) ([]snap.Snapshot, error) {
	h, err := history.Open(ctx, e)
	if err != nil {
		return nil, err
	}
	defer h.Close()
	ids, err := h.ResolveAll(at.Scope(), whens)
	if err != nil {
		return nil, err
	}
	return h.Reader.Pin(ctx, ids, pinned)
}

// PlanDelete plans to drop the snapshots that some Whens stand for. It refuses
// those that are pinned, or that a running session needs.
func PlanDelete(ctx context.Context, e *env.Env, at history.Location, whens []history.When) (*Drop, error) {
	h, err := history.Open(ctx, e)
	if err != nil {
		return nil, err
	}
	defer h.Close()
	ids, err := h.ResolveAll(at.Scope(), whens)
	if err != nil {
		return nil, err
	}
	r, err := decide(ctx, e, h.Reader)
	if err != nil {
		return nil, err
	}
	for _, id := range ids {
		if hold := r.Held[id]; pinnedOrLive(hold) {
			return nil, &HeldError{Snapshot: id, Hold: hold}
		}
	}
	d := &Drop{Held: r.Held, env: e, binds: pinnedOrLive, scrub: true}
	return d, d.plan(ctx, h.Reader, ids)
}
