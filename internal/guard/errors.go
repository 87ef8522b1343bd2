package guard

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/sys/unix"

	"github.com/snapguard/snapguard/backends"
	"github.com/snapguard/snapguard/internal/sys/flock"
	"github.com/snapguard/snapguard/snap"
)

// A Failure is the stable code of an error, as the JSON output gives it.
type Failure string

// The failures. Usage is the only one that means wrong usage.
const (
	Usage        Failure = "usage"
	BadConfig    Failure = "config"
	NotFound     Failure = "not-found"
	Ambiguous    Failure = "ambiguous"
	NotCovered   Failure = "not-covered"
	BadWorkspace Failure = "workspace"
	BadStore     Failure = "store"
	NewerStore   Failure = "newer-store"
	BadBackend   Failure = "backend"
	Damaged      Failure = "damaged"
	NoSpace      Failure = "no-space"
	Busy         Failure = "busy"
	Pinned       Failure = "pinned"
	Declined     Failure = "declined"
	Interrupted  Failure = "interrupted"
	Failed       Failure = "failed"
)

// An Error is a failure whose message says what to do about it.
type Error struct {
	Failure Failure
	Err     error
}

func (e *Error) Error() string { return e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }

// fail is fmt.Errorf for an Error.
func fail(failure Failure, format string, args ...any) error {
	return &Error{failure, fmt.Errorf(format, args...)}
}

// Explain returns any error as an Error.
func Explain(err error) *Error {
	if known, ok := errors.AsType[*Error](err); ok {
		return &Error{known.Failure, err}
	}
	switch {
	case errors.Is(err, snap.ErrDamaged):
		return &Error{Damaged, fmt.Errorf("%w\n  See what is affected with: snapguard verify", err)}
	case errors.Is(err, flock.ErrBusy):
		return &Error{Busy, err}
	case errors.Is(err, backends.ErrUnsupported):
		return &Error{BadBackend, fmt.Errorf("%w\n  Leave out --backend to get the best one that works; snapguard doctor says more", err)}
	case errors.Is(err, context.Canceled):
		return &Error{Interrupted, errors.New("interrupted; run the same command again to finish")}
	case errors.Is(err, unix.EMFILE):
		return &Error{Failed, fmt.Errorf("%w\n  Each level of directories takes a descriptor; raise the hard limit, which ulimit -Hn shows", err)}
	case isFull(err):
		return &Error{NoSpace, fmt.Errorf("%w\n  Free some space, or drop old snapshots with: snapguard prune", err)}
	}
	return &Error{Failed, err}
}

func isFull(err error) bool {
	return errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT) || errors.Is(err, backends.ErrNoRoom)
}

func (g *Guard) unwritable(err error) error {
	if isFull(err) || errors.Is(err, flock.ErrBusy) {
		return err
	}
	return fail(BadStore, "cannot keep the store in %s: %w\n  Name a directory that is yours, and new or empty, with --store or SNAPGUARD_STORE", g.show(g.Store), err)
}

// storeError names the store in a failure to write to it.
func (g *Guard) storeError(err error) error {
	if errors.Is(err, unix.EACCES) || errors.Is(err, unix.EROFS) || errors.Is(err, unix.EPERM) {
		return fail(BadStore, "cannot write to the store %s: %w\n  Make it writable, or name another with --store", g.show(g.Store), err)
	}
	return err
}
