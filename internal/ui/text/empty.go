package text

import (
	"fmt"

	"github.com/snapguard/snapguard/internal/allclear"
	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/textfmt"
	"github.com/snapguard/snapguard/internal/ui/report"
	"github.com/snapguard/snapguard/snap"
)

// A Hidden is the last session that changed something, behind a later one that did not.
type Hidden struct {
	Session *history.Session
	Undone  history.Undone
	// Empty is the later session, and Facts are what is known of it.
	Empty snap.ID
	Facts allclear.Facts
}

// AskToShowHidden is diff's question after an empty session.
const AskToShowHidden = "Show that session? [y/N]"

// Hidden names the last session that changed something.
func (p Page) Hidden(h Hidden) string {
	var out lines
	out.addf("Session %s %s. The last one that did:", h.Empty, report.Idle.Say(h.Facts))
	line := fmt.Sprintf("  %s, begun %s", p.sessionName(h.Session.Span), textfmt.Clock(h.Session.From.Time, p.Now))
	if h.Undone != "" {
		line += ", " + undoneWords(h.Undone)
	}
	out.add(line)
	return out.String()
}

// SeeHidden gives the command that shows that session, with diff's flags.
func (p Page) SeeHidden(h Hidden, flags []string) string {
	return "  See it: " + p.Style.Bold(p.command("diff").ID(h.Session.ID).Words(flags...).String()) + "\n"
}

// UndoHidden gives the command that takes that session back, with undo's flags.
func (p Page) UndoHidden(h Hidden, flags, paths []string) string {
	return "  Take it back: " + p.Style.Bold(p.command("undo").ID(h.Session.ID).Words(flags...).PathsAfterDashes(paths...).String()) + "\n"
}

// undoneWords is the mark of a session or a step, or "".
func undoneWords(undone history.Undone) string {
	switch undone {
	case history.WhollyUndone:
		return "undone"
	case history.PartlyUndone:
		return "partly undone"
	default:
		return ""
	}
}
