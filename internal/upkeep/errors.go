package upkeep

import (
	"github.com/snapguard/snapguard/backends"
	"github.com/snapguard/snapguard/internal/repo"
	"github.com/snapguard/snapguard/snap"
)

// These errors carry facts. The words that people read are in ui/text.

// A NoConfigError means that nothing is dropped, because the configuration file
// is missing or faulty and the store has no good copy of it.
type NoConfigError struct{ Path string }

func (*NoConfigError) Error() string { return "there is no sound configuration" }

// An UnknownSessionsError means that nothing is dropped, because there is no
// telling which sessions are running.
type UnknownSessionsError struct{ Err error }

func (e *UnknownSessionsError) Error() string { return "sessions are unknown: " + e.Err.Error() }
func (e *UnknownSessionsError) Unwrap() error { return e.Err }

// An UnknownRestoresError means that nothing is dropped, because there is no
// telling which restores are unfinished.
type UnknownRestoresError struct{ Err error }

func (e *UnknownRestoresError) Error() string { return "restores are unknown: " + e.Err.Error() }
func (e *UnknownRestoresError) Unwrap() error { return e.Err }

// A HeldError refuses to delete a snapshot that is pinned, or that a running session needs.
type HeldError struct {
	Snapshot snap.ID
	Hold     snap.Hold
}

func (*HeldError) Error() string { return "the snapshot is held" }

// A NoRoomError means that the store is at one of its limits.
type NoRoomError struct {
	Space repo.Space
	// Holders say what takes the room, if that could be found out.
	Holders []RoomHolder
}

func (*NoRoomError) Error() string { return backends.ErrNoRoom.Error() }
func (*NoRoomError) Unwrap() error { return backends.ErrNoRoom }

// A NoRoomMadeError warns that room was needed, and could not be made.
type NoRoomMadeError struct{ Err error }

func (e *NoRoomMadeError) Error() string { return "no room could be made: " + e.Err.Error() }

// A NotRepackedError warns that the store could not all be packed tight.
type NotRepackedError struct{ Err error }

func (e *NotRepackedError) Error() string { return "repacking failed: " + e.Err.Error() }

// A Copy is something that the store keeps a copy of.
type Copy uint8

// The copies. BothCopies is for their renewal.
const (
	BinaryCopy Copy = iota
	ConfigCopy
	BothCopies
)

// A NoCopyError warns that the store's copy of something could not be written.
type NoCopyError struct {
	Copy Copy
	Err  error
}

func (e *NoCopyError) Error() string { return "a copy could not be kept: " + e.Err.Error() }

// A NoHookCopyError means that there is no room for the copy of snapguard that hooks run.
type NoHookCopyError struct{ Err error }

func (e *NoHookCopyError) Error() string { return "the hook has no program: " + e.Err.Error() }
func (e *NoHookCopyError) Unwrap() error { return e.Err }

// A LostRulesError warns that the roots and exclusions of a configuration file no
// longer apply, because the file is gone.
type LostRulesError struct{ Path, Copy string }

func (*LostRulesError) Error() string {
	return "the configuration is gone, with its roots and exclusions"
}
