package guard

import (
	"context"
	"slices"

	"github.com/snapguard/snapguard/internal/storage/catalog"
	"github.com/snapguard/snapguard/snap"
)

// named returns the snapshots that WHENs stand for. A session's id stands for
// all that are left of it.
func (g *Guard) named(snapshots []snap.Snapshot, whens []string) (ids []snap.ID, err error) {
	sc, err := g.scope(snapshots, nil)
	if err != nil {
		return nil, err
	}
	for _, text := range whens {
		if when, err := snap.ParseWhen(text, g.Now()); err == nil && when.Kind == snap.ByID {
			// A session that has lost its start is found, but with an error.
			if span, isSession, err := g.byID(sc, when.Text); isSession && (err == nil || Explain(err).Failure == NotFound) {
				ids = append(ids, idsOf(slices.DeleteFunc(slices.Clone(snapshots), func(s snap.Snapshot) bool { return s.Session.ID != span.From.Session.ID }))...)
				continue
			}
		}
		m, err := g.resolveSnapshot(sc, text)
		if err != nil {
			return nil, err
		}
		ids = append(ids, m.Snapshot.ID)
	}
	return ids, nil
}

// Pin pins or unpins the snapshots that WHENs stand for, and returns them.
func (g *Guard) Pin(ctx context.Context, whens []string, pinned bool) (changed []snap.Snapshot, err error) {
	snapshots, release, err := g.share(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	ids, err := g.named(snapshots, whens)
	if err != nil {
		return nil, err
	}
	g.store.SpendReserve()
	_, err = g.catalog.Update(ctx, func(c *catalog.Contents) (bool, error) {
		for _, id := range ids {
			i := slices.IndexFunc(c.Snapshots, func(s snap.Snapshot) bool { return s.ID == id })
			if i < 0 {
				return false, fail(NotFound, "snapshot %s has just been dropped; snapguard list shows those that are left", id)
			}
			c.Snapshots[i].Pinned = pinned
		}
		changed, _ = partition(c.Snapshots, ids)
		return true, nil
	})
	return changed, g.storeError(err)
}

// PlanDelete plans to drop the snapshots that WHENs stand for. It refuses those
// that are pinned, or that a running session needs.
func (g *Guard) PlanDelete(ctx context.Context, whens []string) (*Drop, error) {
	snapshots, release, err := g.share(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	ids, err := g.named(snapshots, whens)
	if err != nil {
		return nil, err
	}
	r, err := g.retention(ctx, snapshots)
	if err != nil {
		return nil, err
	}
	d := &Drop{g: g, Held: r.Held, refuses: func(why snap.Hold) bool { return why == snap.HeldPinned || why == snap.HeldLive }}
	for _, id := range ids {
		switch d.Held[id] {
		case snap.HeldPinned:
			return nil, fail(Pinned, "snapshot %s is pinned, so nothing was deleted.\n  Release it first with: snapguard unpin %[1]s%s", id, g.Flags)
		case snap.HeldLive:
			return nil, fail(Busy, "snapshot %s belongs to a session that is running, so nothing was deleted; try again when it has ended", id)
		}
	}
	return d, d.plan(ctx, snapshots, ids)
}
