package store

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/snapguard/snapguard/internal/sys/flock"
)

// backlogLock is shared by the sessions that are still reading files for a checkpoint. It
// only spares commands a gap that is about to be filled, so neither side fails without it.
const backlogLock = "backlog.lock"

// HoldBacklog makes AwaitBacklog wait until release is called or the process dies.
func (s Store) HoldBacklog(ctx context.Context) (release func()) {
	lock, err := flock.Briefly(ctx, s.Path(backlogLock), flock.Shared)
	if err != nil {
		return func() {}
	}
	return lock.Release
}

// AwaitBacklog does not wait for a session that is stopped.
func (s Store) AwaitBacklog(ctx context.Context) {
	const longest = 10 * time.Minute
	path := s.Path(backlogLock)
	if _, err := os.Lstat(path); err != nil {
		return
	}
	lock, err := flock.Briefly(ctx, path, flock.Exclusive)
	if errors.Is(err, flock.ErrBusy) && !flock.HolderStopped(err) && ctx.Err() == nil {
		s.Notice.Tell(err)
		lock, err = flock.WhileRunning(ctx, longest, path, flock.Exclusive)
	}
	if err == nil {
		lock.Release()
	}
}
