package history

import (
	"github.com/snapguard/snapguard/snap"
)

// These errors carry facts. The words that people read are in ui/text.

// A NowError refuses "now" where a snapshot is needed.
type NowError struct{}

func (*NowError) Error() string { return "now is not a snapshot" }

// A NoSnapshotError means that no snapshot covers a scope.
type NoSnapshotError struct {
	Scope Scope
	// Inside, if set, is a root within the scope that has snapshots.
	Inside string
	// HasOthers is set if the store has any snapshot at all.
	HasOthers bool
	// Covered is set if some have a root around the scope, but lack its directory.
	Covered bool
}

func (*NoSnapshotError) Error() string { return "no snapshot covers the paths" }

// A NoneSoOldError means that a time is before the scope's oldest snapshot.
type NoneSoOldError struct {
	Scope  Scope
	When   When
	Oldest *snap.Snapshot
}

func (*NoneSoOldError) Error() string { return "no snapshot is that old" }

// A NoLabelError means that no snapshot has a label.
type NoLabelError struct{ Label string }

func (*NoLabelError) Error() string { return "no snapshot has the label" }

// A NoIDError means that no id begins with a prefix.
type NoIDError struct {
	Prefix string
	// OfSession is set if only a session's id would do.
	OfSession bool
}

func (*NoIDError) Error() string { return "nothing has the id" }

// An AmbiguousIDError means that several ids begin with a prefix.
type AmbiguousIDError struct {
	Prefix string
	IDs    []snap.ID
}

func (*AmbiguousIDError) Error() string { return "the id is ambiguous" }

// A NoSessionError means that a scope has snapshots, but none of a session.
type NoSessionError struct {
	Scope Scope
	// Inside, if set, is the last session whose workspace lies below the scope's.
	Inside *Session
}

func (*NoSessionError) Error() string { return "no session has run there" }

// A NoEndError means that a session is still running, or was killed. Step is set
// if it was the end of its last step that was asked for.
type NoEndError struct{ Session, Step snap.ID }

func (*NoEndError) Error() string { return "the session has no end" }

// A StartDroppedError means that a session has lost its start snapshot.
type StartDroppedError struct{ Session, Oldest snap.ID }

func (*StartDroppedError) Error() string { return "the start of the session has been dropped" }

// A NoStepError means that a snapshot is no part of any step.
type NoStepError struct{ Snapshot snap.ID }

func (*NoStepError) Error() string { return "no step begins with the snapshot" }

// A NotCoveredError means that a path lies in none of a snapshot's roots.
type NotCoveredError struct {
	Snapshot *snap.Snapshot
	Path     string
}

func (*NotCoveredError) Error() string { return "the snapshot does not cover the path" }

// A NothingInCommonError means that two snapshots share no root at the paths compared.
type NothingInCommonError struct{ From, To snap.ID }

func (*NothingInCommonError) Error() string { return "the snapshots have nothing in common" }

// An InStoreError refuses a path in the store, which is never captured.
type InStoreError struct{ Path string }

func (*InStoreError) Error() string { return "the path is part of the store" }

// A NoSuchPathError means that a path is neither in the snapshots at hand nor on disk.
type NoSuchPathError struct{ Path string }

func (*NoSuchPathError) Error() string { return "the path is neither in the snapshot nor on disk" }

// A NeverSeenError means that a path is in no snapshot at all, and not on disk.
type NeverSeenError struct{ Path string }

func (*NeverSeenError) Error() string { return "the path is in no snapshot, and not on disk" }

// A NoFileError means that a snapshot has no bytes for a path. Entry says what it has.
type NoFileError struct {
	Snapshot *snap.Snapshot
	Path     string
	Entry    *snap.Entry
}

func (*NoFileError) Error() string { return "the snapshot holds no such file" }

// A MergedStepError warns that a step also holds later changes, since checkpoints have been dropped.
type MergedStepError struct{ Step snap.ID }

func (*MergedStepError) Error() string { return "the step also holds later changes" }

// A MissedCheckpointError warns that a step may hold the changes of more than one call.
type MissedCheckpointError struct{ Step snap.ID }

func (*MissedCheckpointError) Error() string { return "a checkpoint was missed in the step" }

// A PassedOverError warns that a damaged snapshot was not looked at.
type PassedOverError struct {
	Snapshot snap.ID
	Err      error
}

func (e *PassedOverError) Error() string { return "a snapshot is passed over: " + e.Err.Error() }

// An UnknownSessionsError warns that there is no telling which sessions are running.
type UnknownSessionsError struct{ Err error }

func (e *UnknownSessionsError) Error() string {
	return "running sessions are unknown: " + e.Err.Error()
}

// A LacksDirectoryError refuses to go back to a snapshot that lacks the directory
// that the user is working in.
type LacksDirectoryError struct {
	Snapshot snap.ID
	Path     string
}

func (*LacksDirectoryError) Error() string { return "the snapshot lacks the directory" }

// A TornError warns that a file was changing while it was captured.
type TornError struct{ Path string }

func (*TornError) Error() string { return "the file was changing while it was captured" }

// A CutShortError means that output from snapshots is incomplete. Either Dropped
// names one that went while it was being read, or Err says what is damaged.
type CutShortError struct {
	Dropped snap.ID
	Err     error
}

func (*CutShortError) Error() string   { return "the output is incomplete" }
func (e *CutShortError) Unwrap() error { return e.Err }

// A StepDroppedError means that a step has lost a snapshot since it was shown.
type StepDroppedError struct{ Step snap.ID }

func (*StepDroppedError) Error() string { return "a snapshot of the step has been dropped" }
