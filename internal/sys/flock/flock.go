// Package flock takes locks that die with their process, so that none is ever
// left to clear. Of snapguard it imports only proc.
package flock

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// A Mode says whom a lock is shared with.
type Mode int

// The modes.
const (
	Shared    Mode = unix.LOCK_SH
	Exclusive Mode = unix.LOCK_EX
)

// ErrBusy means that another process holds the lock.
var ErrBusy = errors.New("another snapguard process is using the store")

// A Lock is held until Release.
type Lock struct{ file *os.File }

// Try takes the lock on a file, which it makes if need be, or returns ErrBusy.
func Try(path string, mode Mode) (*Lock, error) {
	file, err := open(path, mode)
	if err != nil {
		return nil, err
	}
	err = unix.Flock(int(file.Fd()), int(mode)|unix.LOCK_NB)
	if err == nil {
		return &Lock{file}, nil
	}
	file.Close()
	if errors.Is(err, unix.EWOULDBLOCK) || errors.Is(err, unix.EINTR) {
		return nil, ErrBusy
	}
	return nil, &fs.PathError{Op: "lock", Path: path, Err: err}
}

// open opens a file for writing if the lock is exclusive, because NFS grants one
// on no other descriptor. A local filesystem also locks a file that is read-only.
func open(path string, mode Mode) (*os.File, error) {
	if mode == Exclusive {
		file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
		if !errors.Is(err, fs.ErrPermission) {
			return file, err
		}
	}
	return os.OpenFile(path, os.O_RDONLY|os.O_CREATE, 0o600)
}

// Wait takes the lock on a file, or returns a *BusyError once ctx has ended.
func Wait(ctx context.Context, path string, mode Mode) (*Lock, error) {
	// Polling, because a blocked flock cannot be cancelled.
	for pause := time.Millisecond / 2; ; pause = min(2*pause, 20*time.Millisecond) {
		lock, err := Try(path, mode)
		if !errors.Is(err, ErrBusy) {
			return lock, err
		}
		select {
		case <-ctx.Done():
			return nil, &BusyError{Path: path, Holders: holders(path, mode)}
		case <-time.After(pause):
		}
	}
}

const (
	// glance is how long a wait lasts before it looks at who holds the lock.
	glance = 100 * time.Millisecond
	// usualWait is how long a holder that is running may take without being named.
	usualWait = time.Second
	// patience is long enough for any holder that is running, and not stopped.
	patience = 30 * time.Second
)

func waitFor(ctx context.Context, limit time.Duration, path string, mode Mode) (*Lock, error) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	return Wait(ctx, path, mode)
}

// WhileRunning waits up to limit, but not for a holder that is stopped.
func WhileRunning(ctx context.Context, limit time.Duration, path string, mode Mode) (*Lock, error) {
	lock, err := waitFor(ctx, glance, path, mode)
	if !errors.Is(err, ErrBusy) || HolderStopped(err) {
		return lock, err
	}
	return waitFor(ctx, limit-glance, path, mode)
}

// Briefly waits only as long as ordinary contention lasts.
func Briefly(ctx context.Context, path string, mode Mode) (*Lock, error) {
	return WhileRunning(ctx, usualWait, path, mode)
}

// A Notice is told, in words for the user, whom a wait is for. It may be nil.
type Notice func(message string)

// Tell passes on whom err, if it is a *BusyError, says that the wait is for.
func (n Notice) Tell(err error) {
	if busy, ok := errors.AsType[*BusyError](err); ok && n != nil {
		n("waiting, because " + busy.Who())
	}
}

// Patiently is Wait with a limit of its own. It tells n if the wait is not brief.
func (n Notice) Patiently(ctx context.Context, path string, mode Mode) (*Lock, error) {
	lock, err := Briefly(ctx, path, mode)
	if !errors.Is(err, ErrBusy) || ctx.Err() != nil {
		return lock, err
	}
	n.Tell(err)
	return waitFor(ctx, patience, path, mode)
}

// Patiently is Notice.Patiently with no one to tell.
func Patiently(ctx context.Context, path string, mode Mode) (*Lock, error) {
	return Notice(nil).Patiently(ctx, path, mode)
}

// Release gives the lock up. It unlocks before it closes, since a child that
// is just being started shares the descriptor until it execs.
func (l *Lock) Release() {
	_ = unix.Flock(int(l.file.Fd()), unix.LOCK_UN) // Closing unlocks too.
	l.file.Close()
}
