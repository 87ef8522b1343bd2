// Package flock takes locks that die with their process, so that none is ever
// left to clear. It imports no other part of snapguard.
package flock

import (
	"context"
	"errors"
	"fmt"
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
	done, cancel := context.WithCancel(context.Background())
	cancel()
	return Wait(done, path, mode)
}

// patience is long enough for any holder that is running, and not stopped.
const patience = 30 * time.Second

// Patiently is Wait with a limit of its own.
func Patiently(ctx context.Context, path string, mode Mode) (*Lock, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return Wait(ctx, path, mode)
}

// Wait takes the lock on a file, or returns ErrBusy once ctx has ended.
func Wait(ctx context.Context, path string, mode Mode) (*Lock, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	// Polling, because a blocked flock cannot be cancelled.
	for pause := time.Millisecond / 2; ; pause = min(2*pause, 20*time.Millisecond) {
		err := unix.Flock(int(file.Fd()), int(mode)|unix.LOCK_NB)
		if err == nil {
			return &Lock{file}, nil
		}
		if !errors.Is(err, unix.EWOULDBLOCK) && !errors.Is(err, unix.EINTR) {
			file.Close()
			return nil, &fs.PathError{Op: "lock", Path: path, Err: err}
		}
		select {
		case <-ctx.Done():
			file.Close()
			return nil, fmt.Errorf("%w; try again when it has finished", ErrBusy)
		case <-time.After(pause):
		}
	}
}

// Release gives the lock up. It unlocks before it closes, since a child that
// is just being started shares the descriptor until it execs.
func (l *Lock) Release() {
	_ = unix.Flock(int(l.file.Fd()), unix.LOCK_UN) // Closing unlocks too.
	l.file.Close()
}
