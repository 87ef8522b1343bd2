package report

import (
	"fmt"
	"strings"

	"github.com/snapguard/snapguard/internal/allclear"
	"github.com/snapguard/snapguard/internal/textfmt"
)

// A Claim is something that a command says when it has nothing else to show. It has
// words for each verdict, and these are the only all-clears that snapguard has.
type Claim struct{ clear, unchecked, open string }

// The claims.
var (
	nothingChanged = Claim{"Nothing changed", "No change was seen", "It changed no file's contents"}
	noChanges      = Claim{"No changes", "No change was seen", "No file's contents changed in that time"}

	// Idle is said of a session that hides an earlier one, and the next two in list and review.
	Idle            = Claim{"changed nothing", "was not seen to change anything", "was not seen to change your work"}
	NoneInWorkspace = Claim{"no changes in the workspace", "no change was seen in the workspace", "no contents changed in the workspace"}
	NoneInStep      = Claim{"no changes", "no change was seen", "no change that can be taken back"}

	// AsItWas ends a restore that has nothing to do, and the next two an undo.
	AsItWas     = Claim{"it is all as it was", "no difference was seen", notItsToDo}
	NothingLeft = Claim{"nothing that it changed is left to take back", "no change of its was seen", notItsToDo}
	UndoneSoFar = Claim{"it has been taken back already", "what was seen has been taken back already", "all else has been taken back already"}
	// NothingMissing ends a restore --missing.
	NothingMissing = Claim{"nothing is missing" + changesStay, "nothing is seen to be missing" + changesStay, "that snapshot has nothing that is missing" + changesStay}
	// Protected ends doctor's page, if that has no problem on it.
	Protected = Claim{"Snapshots and restores work", "Snapshots and restores work, but not all could be checked",
		"Snapshots and restores work, but you are NOT fully protected: see the advice above"}
)

const (
	notItsToDo  = "what is left is not this command's to take back"
	changesStay = ". What has changed is left as it is"
)

// Say words a claim as far as the facts bear it out. It adds no full stop.
func (c Claim) Say(f allclear.Facts) string {
	switch verdict := allclear.Judge(f); {
	case f.Fuller != nil:
		return "that snapshot lacks the same files"
	case verdict == allclear.Open:
		return c.open
	case verdict == allclear.Unchecked:
		return c.unchecked
	case f.OnlyWorkspace && (c == nothingChanged || c == noChanges || c == NothingLeft): // The other pages name their places.
		return c.clear + " in the workspace"
	case f.Caches && c == nothingChanged:
		return c.clear + ", caches aside"
	default:
		return c.clear
	}
}

// Facts returns all that is known against saying that nothing changed.
func (c *Changes) Facts() allclear.Facts {
	facts := c.Known
	facts.Shown = len(c.Changes)
	for _, others := range c.Others {
		facts.Shown += len(others.Changes)
	}
	return facts
}

// sayUnchanged words a claim for a page that has no path of the session's own to show.
func (c *Changes) sayUnchanged(claim Claim) string {
	own := c.Known
	switch {
	case own.Retimed > 0:
		return "Only the times of " + textfmt.Count(int64(own.Retimed), "file") + " changed."
	case len(c.Others) > 0 && claim == nothingChanged && allclear.Judge(own) == allclear.Clear:
		return "It changed nothing."
	case len(c.Others) > 0:
		return "No change of its own was seen."
	}
	return claim.Say(c.Facts()) + "."
}

// StillRunning is the sentence about the processes that have outlived a session.
func StillRunning(processes []allclear.Process) string {
	const named = 3
	names := mapped(processes[:min(len(processes), named)], func(p allclear.Process) string {
		return fmt.Sprintf("%s (pid %d)", textfmt.Quote(p.Name), p.PID)
	})
	if len(processes) > named {
		names = append(names, textfmt.Number(int64(len(processes)-named))+" more")
	}
	lead := "A process that it started is still running"
	if len(processes) > 1 {
		lead = "Processes that it started are still running"
	}
	return lead + ", and may change more: " + strings.Join(names, ", ") + "."
}
