package store

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/snapguard/snapguard/internal/sys/durable"
	"github.com/snapguard/snapguard/internal/sys/flock"
	"github.com/snapguard/snapguard/snap"
)

// New shared locks overtake a waiting exclusive one, so everyone passes a gate
// first, and a collector closes it while it waits.
const (
	useLock  = "use.lock"
	gateLock = "gate.lock"
	// gateTime is how long the gate may stay closed. A holder that is slow or
	// stopped must not make everyone else wait behind the collector.
	gateTime = 2 * time.Second
	// gateTurns is how often a collector closes the gate before it gives up.
	gateTurns  = 5
	sessionDir = "sessions"
)

// Share keeps collection out until the lock is released. Whoever captures or
// reads holds it.
func (s Store) Share(ctx context.Context) (*flock.Lock, error) {
	brief, cancel := context.WithTimeout(ctx, 2*gateTime)
	defer cancel()
	if gate, err := flock.Wait(brief, s.Path(gateLock), flock.Shared); err == nil {
		defer gate.Release()
	}
	return flock.Patiently(ctx, s.Path(useLock), flock.Shared)
}

// Exclusive shuts out every other user of the store, or gives flock.ErrBusy.
// The caller must not hold the shared lock.
func (s Store) Exclusive(ctx context.Context) (*flock.Lock, error) {
	for turn := 1; ; turn++ {
		lock, err := s.closeGate(ctx)
		if !errors.Is(err, flock.ErrBusy) || turn == gateTurns || ctx.Err() != nil {
			return lock, err
		}
		time.Sleep(gateTime / 10)
	}
}

func (s Store) closeGate(ctx context.Context) (*flock.Lock, error) {
	ctx, cancel := context.WithTimeout(ctx, gateTime)
	defer cancel()
	gate, err := flock.Wait(ctx, s.Path(gateLock), flock.Exclusive)
	if err != nil {
		return nil, err
	}
	defer gate.Release()
	return flock.Wait(ctx, s.Path(useLock), flock.Exclusive)
}

// HoldSession marks a session as live, until release is called or the process
// dies. The caller holds the shared lock.
func (s Store) HoldSession(ctx context.Context, id snap.ID) (release func(), err error) {
	if err := durable.MkdirAll(s.Path(sessionDir)); err != nil {
		return nil, err
	}
	path := s.Path(sessionDir, string(id))
	lock, err := flock.Patiently(ctx, path, flock.Exclusive)
	if err != nil {
		return nil, err
	}
	return func() {
		_ = os.Remove(path) // SweepSessions takes what stays.
		lock.Release()
	}, nil
}

// LiveSessions returns the sessions that a process is holding.
func (s Store) LiveSessions() map[snap.ID]bool {
	live := map[snap.ID]bool{}
	files, _ := os.ReadDir(s.Path(sessionDir)) // With no directory there are none.
	for _, f := range files {
		if flock.Held(s.Path(sessionDir, f.Name())) {
			live[snap.ID(f.Name())] = true
		}
	}
	return live
}

// SweepSessions removes the files of sessions that died. The caller holds the
// exclusive lock.
func (s Store) SweepSessions() {
	files, _ := os.ReadDir(s.Path(sessionDir)) // With no directory there are none.
	for _, f := range files {
		if path := s.Path(sessionDir, f.Name()); !flock.Held(path) {
			_ = os.Remove(path) // The next collection tries again.
		}
	}
}
