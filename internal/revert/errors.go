package revert

import (
	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/snap"
)

// These errors carry facts. The words that people read are in ui/text.

// A DamagedSourceError refuses a restore that could only be done in part.
type DamagedSourceError struct {
	Source snap.ID
	// Paths counts the damaged paths, of which First is one.
	Paths int
	First string
}

func (*DamagedSourceError) Error() string { return "the source has lost some paths" }
func (*DamagedSourceError) Unwrap() error { return snap.ErrDamaged }

// An OwnersUnknownError means that damage hides whose the changes in a root are. If
// Forced, it is only a warning, and they are all taken back.
type OwnersUnknownError struct {
	Root   string
	Forced bool
}

func (*OwnersUnknownError) Error() string { return "damage hides whose the changes are" }

// A NotSavedError means that a safety snapshot holds none of the named paths.
type NotSavedError struct {
	Safety snap.ID
	Path   string
}

func (*NotSavedError) Error() string { return "the safety snapshot does not hold the path" }

// An EndNotCoveredError means that the end of a span lacks a root that its start has.
type EndNotCoveredError struct {
	Span  history.Span
	Root  string
	Scope history.Scope
}

func (*EndNotCoveredError) Error() string { return "the end snapshot does not cover the root" }

// A BadDestinationError refuses a place to write a copy to.
type BadDestinationError struct {
	Path          string
	NotADirectory bool
}

func (*BadDestinationError) Error() string { return "a copy cannot be written there" }

// A ThroughSymlinkError means that a directory above a root has become a symlink.
type ThroughSymlinkError struct{ Dir, Target string }

func (*ThroughSymlinkError) Error() string { return "the way to the root leads through a symlink" }

// An UnmountedError means that a root was a mount point, and is none now.
type UnmountedError struct{ Path string }

func (*UnmountedError) Error() string { return "the root's filesystem is not mounted" }

// A SourceDroppedError means that a snapshot was dropped between a plan and its application.
type SourceDroppedError struct{ Snapshot snap.ID }

func (*SourceDroppedError) Error() string { return "a snapshot has been dropped meanwhile" }

// A SourceChangedError means that a snapshot was completed between a plan and its application.
type SourceChangedError struct{ Snapshot snap.ID }

func (*SourceChangedError) Error() string { return "a snapshot has been completed meanwhile" }

// A NothingToRedoError means that no undo or restore in a scope is left to take back.
type NothingToRedoError struct{ Scope history.Scope }

func (*NothingToRedoError) Error() string { return "there is nothing to redo" }

// An UnfinishedError refuses to redo what is not known to have finished, since there
// is then no telling its work from what has been done since.
type UnfinishedError struct{ Safety *snap.Snapshot }

func (*UnfinishedError) Error() string {
	return "the last undo or restore is not known to have finished"
}

// A DetachedError warns that a copy lacks a file that would lead git to the original.
type DetachedError struct{ Path string }

func (*DetachedError) Error() string { return "the copy lacks a link to the original repository" }

// An OutsideUnknownError warns that damage outside the workspace could not be looked for.
type OutsideUnknownError struct{ Err error }

func (e *OutsideUnknownError) Error() string {
	return "cannot look outside the workspace: " + e.Err.Error()
}

// An UnknownRestoresError warns that there is no telling whether a restore was cut off.
type UnknownRestoresError struct{ Err error }

func (e *UnknownRestoresError) Error() string {
	return "unfinished restores are unknown: " + e.Err.Error()
}
