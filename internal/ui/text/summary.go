package text

import (
	"fmt"

	"github.com/snapguard/snapguard/internal/agents"
	"github.com/snapguard/snapguard/internal/capture"
	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/textfmt"
	"github.com/snapguard/snapguard/internal/ui/report"
	"github.com/snapguard/snapguard/internal/upkeep"
	"github.com/snapguard/snapguard/snap"
)

// A Summary is the facts that wrap tells when a session has ended.
type Summary struct {
	Session snap.Session
	Changes *report.Changes
	// Causes are the steps behind the damage, the worst first.
	Causes []report.Cause
	// Irreversible are the commands that reached where no snapshot does.
	Irreversible []history.Irreversible
	// BetweenCalls counts the files that changed while no tool call ran.
	BetweenCalls int
	// Overtaken is set if another session has begun in the workspace since, so that
	// commands must name this one.
	Overtaken bool
	// Wiped is set after a mass deletion that reaches beyond a project's own files.
	Wiped bool
	// ChangedConfig is the path of snapguard's configuration, if that changed.
	ChangedConfig string
	// SilentAgent is set if an agent was expected to call the hook, and never did.
	// HookAttached says whether wrap itself had given it the hook.
	SilentAgent  *agents.Agent
	HookAttached bool
	// MissedCalls are the tool calls that went ahead without a checkpoint.
	MissedCalls []string
	// EndGaps are what the end snapshot lacks, and the one before it did not.
	EndGaps []snap.Gap
	// Thinned tells of the snapshots that were dropped early, for space.
	Thinned upkeep.Thinned
	// Rescue tells of the files that were too large to copy, and were deleted.
	Rescue capture.Rescue
	// HomePending is set if home is still being saved.
	HomePending bool
	// SavedTooLate are paths that changed before the capture of home reached them.
	SavedTooLate []snap.Gap
	// EarlyHome, if the command started ahead of home, is what was saved of it before the first call.
	EarlyHome *capture.Taken
	// HeldMessages were kept back while the command had the terminal.
	HeldMessages []string
}

// Summary is the page that wrap ends with.
func (p Page) Summary(s Summary) string {
	diff, undo := p.command("diff"), p.command("undo")
	if s.Overtaken {
		diff, undo = diff.ID(s.Session.ID), undo.ID(s.Session.ID)
	}
	var hints []report.Hint
	switch {
	case s.Wiped:
		hints = append(hints, report.Hint{Label: "Bring it all back", Command: p.command("undo").ID(s.Session.ID).Words("--all").String()})
	case len(s.Changes.Changes)+len(s.Changes.Reversible())+len(s.Changes.Known.After.Running) > 0:
		hints = append(hints, report.Hint{Label: "See it", Command: diff.String()})
		hints = append(hints, undoHints(s.Changes, s.Changes.Undoable(), undo)...)
		if s.BetweenCalls > 0 {
			label := "Keep " + count(s.BetweenCalls, "file") + " changed while no tool call ran"
			hints = append(hints, report.Hint{Label: label, Command: undo.Words("--agent-only").String()})
		}
	}
	return s.Changes.Summary(p.Style, report.Summary{
		Session: s.Session, Lasted: p.Now.Sub(s.Session.Began), Suggest: p.Suggest,
		Causes: s.Causes, Notes: p.summaryNotes(s), Hints: hints,
	})
}

// summaryNotes are what the summary says besides the changes.
func (p Page) summaryNotes(s Summary) []string {
	notes := irreversibleNotes(s.Irreversible)
	if running := s.Changes.Known.After.Running; len(running) > 0 {
		notes = append(notes, report.StillRunning(running))
	}
	if s.ChangedConfig != "" {
		notes = append(notes, "snapguard's configuration, "+p.path(s.ChangedConfig)+
			", changed. This session kept the old one; look at it before the next.")
	}
	switch {
	case s.SilentAgent == nil:
	case s.HookAttached:
		notes = append(notes, s.SilentAgent.Title+" made no hook call, so there are no steps for its tool calls.")
	default:
		install := p.command("hooks", "install", s.SilentAgent.Name)
		notes = append(notes, s.SilentAgent.Title+" made no hook call. For a step per tool call:\n  "+install.String())
	}
	if len(s.MissedCalls) > 0 {
		notes = append(notes, fmt.Sprintf("%s missed, the first before %s. Such a call shares the step before it.",
			count(len(s.MissedCalls), "checkpoint"), textfmt.Clip(textfmt.Quote(s.MissedCalls[0]), 60)))
	}
	if len(s.EndGaps) > 0 {
		notes = append(notes, p.gapsInBrief("Not in the end snapshot", s.EndGaps))
	}
	notes = append(notes, p.rescueNotes(s.Rescue)...)
	if s.Thinned.Count > 0 {
		notes = append(notes, p.Thinned(s.Thinned))
	}
	if s.EarlyHome != nil {
		notes = append(notes, p.earlyHomeNotes(s.EarlyHome)...)
	}
	if s.HomePending {
		notes = append(notes, "Home is still being saved in the background, and what has not been reached could not be compared.")
	}
	if len(s.SavedTooLate) > 0 {
		notes = append(notes, p.gapsInBrief("Changed before it could be saved", s.SavedTooLate))
	}
	for _, message := range s.HeldMessages {
		notes = append(notes, textfmt.Clean(message))
	}
	return notes
}
