package flock

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
)

// A Holder is a process that has a lock.
type Holder struct {
	PID  int
	Name string
	// Stopped is set for a process that Ctrl-Z or SIGSTOP has halted.
	Stopped bool
}

// Holders returns the processes that have any lock on a file, as far as they can be seen.
func Holders(path string) []Holder { return holders(path, Exclusive) }

// A BusyError is ErrBusy, with the processes that are in the way. Those of other
// users, containers and machines cannot be seen, so there may be none.
type BusyError struct {
	Path    string
	Holders []Holder
}

func (e *BusyError) Error() string { return e.Who() + "; try again when it has finished" }
func (e *BusyError) Unwrap() error { return ErrBusy }

// Who says which process holds the lock, a stopped one before any other.
func (e *BusyError) Who() string {
	lock := "the store's " + filepath.Base(e.Path)
	if len(e.Holders) == 0 {
		return "another process holds " + lock
	}
	h := e.Holders[max(slices.IndexFunc(e.Holders, isStopped), 0)]
	if h.Stopped {
		return fmt.Sprintf("process %d (%q) holds %s and is stopped (kill -CONT %[1]d lets it go on)", h.PID, h.Name, lock)
	}
	return fmt.Sprintf("process %d (%q) holds %s", h.PID, h.Name, lock)
}

// HolderStopped reports whether err is about a lock that a stopped process holds.
func HolderStopped(err error) bool {
	busy, ok := errors.AsType[*BusyError](err)
	return ok && slices.ContainsFunc(busy.Holders, isStopped)
}

func isStopped(h Holder) bool { return h.Stopped }
