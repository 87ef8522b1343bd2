package capture

import (
	"github.com/snapguard/snapguard/internal/upkeep"
	"github.com/snapguard/snapguard/snap"
)

// These errors carry facts. The words that people read are in ui/text.

// A SystemDirError refuses a directory that holds no one's work.
type SystemDirError struct{ Path string }

func (*SystemDirError) Error() string { return "it is a system directory" }

// An InStoreError refuses a directory in the store.
type InStoreError struct{ Path string }

func (*InStoreError) Error() string { return "it is part of the store" }

// A MissingDirError means that a directory to capture does not exist.
type MissingDirError struct{ Path string }

func (*MissingDirError) Error() string { return "the directory does not exist" }

// An UnreadableDirError means that a directory to capture cannot be opened.
type UnreadableDirError struct {
	Path string
	Err  error
}

func (e *UnreadableDirError) Error() string { return "cannot open the directory: " + e.Err.Error() }
func (e *UnreadableDirError) Unwrap() error { return e.Err }

// A BadRootError warns that a root in the configuration cannot be captured.
type BadRootError struct{ Err error }

func (e *BadRootError) Error() string { return "a configured root is left out: " + e.Err.Error() }

// A NoHomeError warns that the user has no home to protect.
type NoHomeError struct{}

func (*NoHomeError) Error() string { return "there is no home" }

// An UnprotectedError warns that the capture of an optional root has failed.
type UnprotectedError struct {
	Path string
	Err  error
}

func (e *UnprotectedError) Error() string { return "a root is not protected: " + e.Err.Error() }

// A ThinnedError warns of what was dropped for a snapshot that then failed.
type ThinnedError struct{ Thinned upkeep.Thinned }

func (*ThinnedError) Error() string { return "snapshots were dropped early" }

// A FillError means that the capture of home in the background has stopped.
type FillError struct{ Err error }

func (e *FillError) Error() string { return "the capture of home stopped: " + e.Err.Error() }

// A TooManyToHoldError warns that some large files would be lost if they were deleted.
type TooManyToHoldError struct {
	Held, Left int
	// CanBeRaised says that the limit on open files is what stops more being held.
	CanBeRaised bool
}

func (*TooManyToHoldError) Error() string { return "not all large files can be held open" }

// A NotSavedError warns that some of what a tool call may remove or overwrite was
// not captured before the call ran.
type NotSavedError struct{ Gaps []snap.Gap }

func (*NotSavedError) Error() string { return "a call's targets were not all saved" }

// A TooManyLinksError warns that a linked directory is left out, with any that follow.
type TooManyLinksError struct {
	Path  string
	Limit int
}

func (*TooManyLinksError) Error() string { return "the workspace links to too many directories" }
