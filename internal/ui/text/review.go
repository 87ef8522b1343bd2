package text

import (
	"fmt"
	"strings"

	"github.com/snapguard/snapguard/internal/history"
)

// WholeSession labels the first row of the review screen.
const WholeSession = "the whole session"

const noToolCall = "(no tool call)"

// ReviewTitle heads the review screen of a session.
func (p Page) ReviewTitle(whole history.Span) string {
	title := "Session " + p.sessionName(whole) + " in " + p.path(whole.From.Session.Workspace)
	if whole.To == nil {
		title += ", up to now"
	}
	return title
}

// ReviewStep labels a step's row. The screen makes it safe to print.
func ReviewStep(step history.Step) string {
	call := noToolCall
	if step.Tool != "" {
		call = strings.TrimSuffix(step.Tool+": "+step.Call, ": ")
	}
	if step.Merged || step.Missed > 0 {
		call = "(with other calls) " + call
	}
	return call
}

// ReviewNeedsATerminal says what to use where the screen cannot be shown.
func (p Page) ReviewNeedsATerminal() string {
	return fmt.Sprintf("review needs a terminal, and has no JSON.\n  Without one, see the changes with %s, and take them back with %s",
		p.command("diff"), p.command("undo"))
}
