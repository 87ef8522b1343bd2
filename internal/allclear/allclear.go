// Package allclear decides whether snapguard may say that all is well. Every command
// that could say so gathers what it knows into Facts, and Judge gives the verdict. The
// words for a verdict are in ui/report/allclear.go, and nowhere else.
package allclear

import (
	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/snap"
)

// Facts are all that a command knows against an all-clear.
type Facts struct {
	// Shown counts what the command lists in its own way: the changes of a diff, the
	// paths that a restore skips or keeps, the faults that doctor finds.
	Shown int
	// Retimed counts the files that differ only in their mtimes.
	Retimed int
	// Irreversible counts the commands that reached where no snapshot does.
	Irreversible int
	// Unsaved are changes that stat shows in paths that a snapshot does not hold.
	Unsaved []snap.Change
	// Left are changed paths that could be taken back, and that the command leaves.
	Left []string
	// State are changed paths of applications' own state that the command leaves.
	State []string
	// After is what has happened since a session ended.
	After Aftermath
	// Fuller, if set, is an earlier snapshot with many files that a restore's source lacks.
	Fuller *snap.Snapshot

	// Unchecked are the paths, caches aside, of which nothing could be told.
	Unchecked []snap.Gap
	// SavedLate are those among them that changed while an agent was starting ahead of home.
	SavedLate []snap.Gap
	// Late are the paths that were not compared, since the session's start lacks them.
	Late []history.LateRoot
	// Failed says that some of the facts could not be gathered.
	Failed bool
	// Caches says that home's caches were not looked into, and OnlyWorkspace that
	// nothing outside the workspace was.
	Caches, OnlyWorkspace bool
}

// A Verdict says how far an all-clear is earned. The values are stable codes.
type Verdict string

// The verdicts.
const (
	// Clear: all was looked at, and nothing was found.
	Clear Verdict = "clear"
	// Unchecked: nothing was found, but not all could be looked at.
	Unchecked Verdict = "unchecked"
	// Open: something was found, and stands.
	Open Verdict = "open"
)

// Judge gives the verdict on some facts.
func Judge(f Facts) Verdict {
	changed := f.Shown + f.Retimed + len(f.Unsaved) + len(f.Left) + len(f.State) + len(f.After.Gone) + len(f.After.Changed)
	switch {
	case changed > 0 || f.Irreversible > 0 || f.Fuller != nil:
		return Open
	case len(f.Unchecked) > 0 || len(f.Late) > 0 || len(f.After.Running) > 0 || f.Failed:
		return Unchecked
	default:
		return Clear
	}
}
