package repo

import (
	"errors"
	"io/fs"
	"syscall"
)

// An UnusableError means that what is at the store's path must not be touched:
// it is not a store, or it is one of a later format.
type UnusableError struct{ Err error }

func (e *UnusableError) Error() string { return e.Err.Error() }
func (e *UnusableError) Unwrap() error { return e.Err }

// An UnwritableError means that this user cannot write to the store.
type UnwritableError struct{ Err error }

func (e *UnwritableError) Error() string { return "cannot write to the store: " + e.Err.Error() }
func (e *UnwritableError) Unwrap() error { return e.Err }

// A LostRecordsError warns that records were damaged in both copies of the catalog.
type LostRecordsError struct{ Count int }

func (e *LostRecordsError) Error() string { return "snapshot records were lost to damage" }

// writeError marks a failure that comes from the store's permissions.
func writeError(err error) error {
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS) {
		return &UnwritableError{Err: err}
	}
	return err
}
