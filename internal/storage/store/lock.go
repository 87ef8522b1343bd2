package store

import (
	"context"
	"errors"
	"time"

	"github.com/snapguard/snapguard/internal/sys/flock"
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
	gateTurns = 5
)

// Share keeps collection out until the lock is released. Whoever captures holds it.
func (s Store) Share(ctx context.Context) (*flock.Lock, error) {
	gate, err := flock.WhileRunning(ctx, 2*gateTime, s.Path(gateLock), flock.Shared)
	if err == nil {
		defer gate.Release()
	}
	return s.Notice.Patiently(ctx, s.Path(useLock), flock.Shared)
}

// ShareBriefly is Share for a reader, who can do without the lock and does not wait long.
func (s Store) ShareBriefly(ctx context.Context) (*flock.Lock, error) {
	gate, err := flock.Briefly(ctx, s.Path(gateLock), flock.Shared)
	if err == nil {
		defer gate.Release()
	}
	return flock.Briefly(ctx, s.Path(useLock), flock.Shared)
}

// Exclusive shuts out every other user of the store, or gives flock.ErrBusy. It
// does not wait for one that is stopped. The caller must not hold the shared lock.
func (s Store) Exclusive(ctx context.Context) (*flock.Lock, error) {
	for turn := 1; ; turn++ {
		lock, err := s.closeGate(ctx)
		if !errors.Is(err, flock.ErrBusy) || flock.HolderStopped(err) || turn == gateTurns || ctx.Err() != nil {
			return lock, err
		}
		if turn == 1 {
			s.Notice.Tell(err)
		}
		time.Sleep(gateTime / 10)
	}
}

func (s Store) closeGate(ctx context.Context) (*flock.Lock, error) {
	ctx, cancel := context.WithTimeout(ctx, gateTime)
	defer cancel()
	gate, err := flock.WhileRunning(ctx, gateTime, s.Path(gateLock), flock.Exclusive)
	if err != nil {
		return nil, err
	}
	defer gate.Release()
	return flock.WhileRunning(ctx, gateTime, s.Path(useLock), flock.Exclusive)
}
