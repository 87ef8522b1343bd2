package repo

import (
	"context"
	"errors"
	"sync"

	"github.com/snapguard/snapguard/backends"
	"github.com/snapguard/snapguard/internal/storage/catalog"
	"github.com/snapguard/snapguard/internal/storage/store"
	"github.com/snapguard/snapguard/internal/sys/flock"
	"github.com/snapguard/snapguard/snap"
)

// An Inventory is what a store holds, as far as damage lets that be seen.
type Inventory struct {
	// Exists is false if there is nothing to remove.
	Exists            bool
	Snapshots, Pinned int
	Bytes             int64
}

// Inventory works on a store however damaged it is. Damage only lowers the figures.
func (r *Repo) Inventory() Inventory {
	contents, _ := r.contents()
	bytes, _ := r.Used()
	found := Inventory{Exists: r.store.Exists() || bytes > 0, Snapshots: len(contents.Snapshots), Bytes: bytes}
	for i := range contents.Snapshots {
		if contents.Snapshots[i].Pinned {
			found.Pinned++
		}
	}
	return found
}

// CheckIdle fails unless it is known that no daemon and no session uses the store.
func (r *Repo) CheckIdle() error {
	if pid, running := r.Daemon(); running {
		return &InUseError{Daemon: true, DaemonPID: pid}
	}
	live, sessionsErr := r.LiveSessions()
	_, daemonErr := flock.Probe(r.daemonLock())
	if err := errors.Join(sessionsErr, daemonErr); err != nil {
		return &UseUnknownError{Err: err}
	}
	if len(live) > 0 {
		return &InUseError{Sessions: len(live)}
	}
	return nil
}

// Purge removes the store, with its native snapshots. If one of those cannot be
// destroyed the store stays, empty, since only it knows which are its own.
func (r *Repo) Purge(ctx context.Context) error {
	state, err := r.store.Check()
	if err != nil {
		return &UnusableError{Err: err}
	}
	if state == store.Missing {
		return writeError(r.store.Remove(func() {})) // An earlier purge was cut off, and its lock is gone.
	}
	r.store.SpendReserve()
	lock, err := r.store.Exclusive(ctx)
	if err != nil {
		return writeError(err)
	}
	unlock := sync.OnceFunc(lock.Release)
	defer unlock()
	if err := r.CheckIdle(); err != nil {
		return err
	}
	// No record may outlive its data. Where this fails, none is read again anyway,
	// unless a native snapshot stays too.
	_, _ = r.catalog.Update(ctx, func(c *catalog.Contents) (bool, error) {
		*c = catalog.Contents{}
		return true, nil
	})
	if err := r.collectNative(ctx, noRecords{}); err != nil {
		return &NativeLeftError{Err: err}
	}
	return writeError(r.store.Remove(unlock))
}

func (r *Repo) collectNative(ctx context.Context, needed backends.Records) error {
	var failures error
	for _, backend := range r.backends.All {
		if IsNative(backend.Name()) {
			failures = errors.Join(failures, backend.Collect(ctx, needed))
		}
	}
	return failures
}

// noRecords is backends.Records for Purge, which has the exclusive lock and needs nothing.
type noRecords struct{}

func (noRecords) Parts() ([]snap.Part, error) { return nil, nil }

func (noRecords) Exclusive(_ context.Context, release func([]snap.Part) error) error {
	return release(nil)
}
