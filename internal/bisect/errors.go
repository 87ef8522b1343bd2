package bisect

import (
	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/snap"
)

// These errors carry facts. The words that people read are in ui/text.

// A NoStepsError means that a session is not known to have changed its workspace.
type NoStepsError struct{ Session snap.ID }

func (*NoStepsError) Error() string { return "the session has no steps" }

// A StartFailsError means that the command fails before the first step.
type StartFailsError struct {
	Session snap.ID
	Status  int
}

func (*StartFailsError) Error() string { return "the command already fails at the start" }

// An EndPassesError means that the command passes after the last step.
type EndPassesError struct{ Session snap.ID }

func (*EndPassesError) Error() string { return "the command passes at the end" }

// An UndecidedError means that skipped states hide which of some steps it is.
type UndecidedError struct {
	Session                snap.ID
	Steps                  []history.Step
	NonePassed, NoneFailed bool
}

func (*UndecidedError) Error() string { return "skipped steps hide the answer" }

// An AbortedError means that the command exited with 128 or more, or died of a signal.
type AbortedError struct{ Status int }

func (*AbortedError) Error() string { return "the command ended the search" }

// A ScratchError means that the copy cannot be made in Dir. Err is nil if that is
// because Dir is in the workspace or the store.
type ScratchError struct {
	Dir string
	Err error
}

func (*ScratchError) Error() string { return "the scratch copy cannot be made" }

// A LeftBehindError warns that the copy could not be removed.
type LeftBehindError struct {
	Path string
	Err  error
}

func (*LeftBehindError) Error() string { return "the scratch copy is left behind" }

// A LacksError warns that the copy lacks a path.
type LacksError struct{ snap.Gap }

func (*LacksError) Error() string { return "the scratch copy lacks a path" }

// A BorrowedError warns that the copy has a directory as it is now, not as it was.
type BorrowedError struct{ Path string }

func (*BorrowedError) Error() string { return "a directory is copied as it is now" }

// A NamesWorkspaceError warns that the command is given a path in the workspace itself.
type NamesWorkspaceError struct{ Workspace string }

func (*NamesWorkspaceError) Error() string { return "the command names the workspace" }
