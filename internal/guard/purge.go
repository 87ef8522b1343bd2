package guard

import (
	"context"
	"errors"

	"github.com/snapguard/snapguard/internal/storage/catalog"
	"github.com/snapguard/snapguard/internal/storage/store"
	"github.com/snapguard/snapguard/internal/sys/flock"
	"github.com/snapguard/snapguard/internal/ui/term"
	"github.com/snapguard/snapguard/snap"
)

// A Purge is the plan to remove the whole store.
type Purge struct {
	// Exists is false if there is nothing to remove.
	Exists            bool
	Snapshots, Pinned int
	Bytes             int64
	g                 *Guard
}

// PlanPurge works on a store however damaged it is.
func (g *Guard) PlanPurge() (*Purge, error) {
	contents, _ := g.contents()   // Damage only lowers the figures,
	bytes, _ := g.portable.Size() // here too.
	p := &Purge{Exists: g.store.Exists() || bytes > 0, Snapshots: len(contents.Snapshots), Bytes: bytes, g: g}
	for i := range contents.Snapshots {
		if contents.Snapshots[i].Pinned {
			p.Pinned++
		}
	}
	return p, g.checkIdle()
}

func (g *Guard) checkIdle() error {
	if pid, running := g.Daemon(); running {
		return fail(Busy, "the daemon (process %d) is using the store, so nothing was removed.\n  Stop it first, as with: snapguard service uninstall", pid)
	}
	live, err := g.store.ReadSessions()
	_, unknown := flock.Probe(g.store.Path(daemonDir, daemonLock))
	if err := errors.Join(err, unknown); err != nil {
		return fail(BadStore, "cannot tell whether the store is in use, so nothing was removed: %w", err)
	}
	if len(live) > 0 {
		return fail(Busy, "the store is in use by %s, so nothing was removed; try again when none is running", term.Count(int64(len(live)), "session"))
	}
	return nil
}

// Apply removes the store, with its native snapshots. If one of those cannot be
// destroyed the store stays, empty, since only it knows which are its own.
func (p *Purge) Apply(ctx context.Context) error {
	g := p.g
	state, err := g.store.Check()
	if err != nil {
		return &Error{BadStore, err}
	}
	if state == store.Missing {
		return g.storeError(g.store.Remove()) // An earlier purge was cut off.
	}
	g.store.SpendReserve()
	lock, err := g.store.Exclusive(ctx)
	if err != nil {
		return g.storeError(err)
	}
	defer lock.Release()
	if err := g.checkIdle(); err != nil {
		return err
	}
	// No record may outlive its data. Where this fails, none is read again anyway,
	// unless a native snapshot stays too.
	_, _ = g.catalog.Update(ctx, func(c *catalog.Contents) (bool, error) {
		*c = catalog.Contents{}
		return true, nil
	})
	var failures error
	for _, backend := range g.backends.All {
		if isNative(backend.Name()) {
			failures = errors.Join(failures, backend.Collect(ctx, noRecords{}))
		}
	}
	if failures != nil {
		return fail(Failed, "%w\n  The store stays until its native snapshots are gone; snapguard doctor says how, then run snapguard purge again", failures)
	}
	return g.storeError(g.store.Remove())
}

// noRecords is backends.Records for one who holds the exclusive lock, and needs nothing.
type noRecords struct{}

func (noRecords) Parts() ([]snap.Part, error) { return nil, nil }

func (noRecords) Exclusive(_ context.Context, release func([]snap.Part) error) error {
	return release(nil)
}
