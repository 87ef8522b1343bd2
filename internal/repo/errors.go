package repo

import (
	"errors"
	"io/fs"
	"syscall"

	"github.com/snapguard/snapguard/backends"
	"github.com/snapguard/snapguard/internal/storage/catalog"
	"github.com/snapguard/snapguard/internal/sys/flock"
	"github.com/snapguard/snapguard/snap"
)

// These errors carry facts. The words that people read are in ui/text.

var errNotLocked = errors.New("a write to the store was tried without its lock")

// An UnusableError means that what is at the store's path must not be touched:
// it is not a store, or it is one of a later format.
type UnusableError struct{ Err error }

func (e *UnusableError) Error() string { return e.Err.Error() }
func (e *UnusableError) Unwrap() error { return e.Err }

// An UnwritableError means that this user cannot write to the store.
type UnwritableError struct{ Err error }

func (e *UnwritableError) Error() string { return "cannot write to the store: " + e.Err.Error() }
func (e *UnwritableError) Unwrap() error { return e.Err }

// A CreateError means that no store can be made, or sealed, at the path.
type CreateError struct{ Err error }

func (e *CreateError) Error() string { return "cannot make the store: " + e.Err.Error() }
func (e *CreateError) Unwrap() error { return e.Err }

// A GoneError means that the store was moved or removed while it was in use.
type GoneError struct{}

func (*GoneError) Error() string { return "the store has gone" }

// A CatalogGoneError means that both copies of the catalog are unreadable.
type CatalogGoneError struct{}

func (*CatalogGoneError) Error() string { return catalog.ErrGone.Error() }
func (*CatalogGoneError) Unwrap() error { return catalog.ErrGone }

// A LostRecordsError warns that records were damaged in both copies of the catalog.
type LostRecordsError struct{ Count int }

func (*LostRecordsError) Error() string { return "snapshot records were lost to damage" }

// An UnverifiedLossError refuses to delete anything until Verify has dealt with
// lost records. One of them may have been a pin.
type UnverifiedLossError struct{}

func (*UnverifiedLossError) Error() string { return "some records in the store are damaged" }

// An UnlistableError names the snapshots that stop every collection, since it
// cannot be told what they need.
type UnlistableError struct{ Snapshots []snap.Snapshot }

func (*UnlistableError) Error() string { return "some snapshots cannot be listed" }
func (*UnlistableError) Unwrap() error { return snap.ErrDamaged }

// A NeverHeldError refuses to forget a path that no snapshot knows of, which is most
// likely a typing error.
type NeverHeldError struct{ Path string }

func (*NeverHeldError) Error() string { return "no snapshot holds the path" }

// A DroppedError means that a snapshot was dropped before its record could be changed.
type DroppedError struct{ Snapshot snap.ID }

func (*DroppedError) Error() string { return "the snapshot has been dropped" }

// A DaemonRunningError refuses a second daemon. PID is zero if it cannot be told.
type DaemonRunningError struct{ PID int }

func (*DaemonRunningError) Error() string { return "the store has a daemon already" }

// An InUseError refuses to purge a store that a daemon or sessions are using.
type InUseError struct {
	Daemon    bool
	DaemonPID int
	Sessions  int
}

func (*InUseError) Error() string { return "the store is in use" }

// A UseUnknownError refuses to purge a store that may be in use.
type UseUnknownError struct{ Err error }

func (e *UseUnknownError) Error() string { return "the store may be in use: " + e.Err.Error() }
func (e *UseUnknownError) Unwrap() error { return e.Err }

// A NativeLeftError means that a purge could not destroy every native snapshot.
type NativeLeftError struct{ Err error }

func (e *NativeLeftError) Error() string { return "native snapshots are left: " + e.Err.Error() }
func (e *NativeLeftError) Unwrap() error { return e.Err }

// A LockWaitError warns that a lock is being waited for. Notice says who holds it.
type LockWaitError struct{ Notice string }

func (e *LockWaitError) Error() string { return e.Notice }

// A ReadUnlockedError warns that reading goes on without the shared lock.
type ReadUnlockedError struct{ Busy *flock.BusyError }

func (*ReadUnlockedError) Error() string { return "reading goes on without the lock" }

// IsFull reports whether an error comes from a lack of room.
func IsFull(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) || errors.Is(err, backends.ErrNoRoom)
}

// IsBusy reports whether an error comes from a lock that another process holds.
func IsBusy(err error) bool { return errors.Is(err, flock.ErrBusy) }

// writeError marks a failure that comes from the store's permissions.
func writeError(err error) error {
	_, marked := errors.AsType[*UnwritableError](err)
	if !marked && (errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS)) {
		return &UnwritableError{Err: err}
	}
	return err
}
