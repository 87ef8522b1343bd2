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
