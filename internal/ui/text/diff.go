package text

import (
	"fmt"
	"slices"
	"strings"

	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/textfmt"
	"github.com/snapguard/snapguard/internal/ui/report"
	"github.com/snapguard/snapguard/internal/ui/suggest"
	"github.com/snapguard/snapguard/snap"
)

// A Diff is the facts on diff's page.
type Diff struct {
	Comparison *history.Comparison
	Changes    *report.Changes
	// IsStep is set if one step was asked for.
	IsStep bool
	// Running is set if the comparison is of a session that has not ended yet.
	Running bool
	// Undone is the mark of the session or the step, and Left are those of its
	// changes that have not been taken back.
	Undone history.Undone
	Left   []snap.Change
}

// OwnNetChanges returns how the paths that the session changed differ between the
// comparison's ends, with whatever others did to those same paths.
func (d Diff) OwnNetChanges() []snap.Change {
	return slices.DeleteFunc(slices.Clone(d.Comparison.Changes), func(change snap.Change) bool {
		_, isOwn := snap.Search(d.Changes.Changes, change.Path)
		return !isOwn
	})
}

// Diff is the page of the diff command. Unless full, it is folded to fit the screen.
func (p Page) Diff(d Diff, full bool) string {
	return d.Changes.Text(report.TextOptions{
		Style: p.Style, Suggest: p.Suggest, Title: p.DiffTitle(d), Hints: p.diffHints(d), Full: full,
		Notes: p.aftermath(d.Changes.Known.After),
	})
}

// DiffTitle says what was compared, and what else the user may have meant.
func (p Page) DiffTitle(d Diff) string {
	c := d.Comparison
	var title []string
	switch {
	case c.Work.IsSession():
		title = append(title, p.sessionDiffTitle(c.Span, d.Running))
	case d.IsStep:
		title = append(title, "During step "+p.describe(c.From)+":")
		if c.From.Step.Tool != "" {
			title = append(title, "  "+textfmt.Clip(report.Call(c.From.Step), 300))
		}
	case c.To == nil:
		title = append(title, "From snapshot "+p.describe(c.From)+" to now:")
	default:
		title = append(title, "From snapshot "+p.describe(c.From)+" to snapshot "+p.describe(c.To)+":")
	}
	switch d.Undone {
	case history.WhollyUndone:
		title = append(title, p.Style.Yellow("What it did in the workspace has since been undone."))
	case history.PartlyUndone:
		title = append(title, p.Style.Yellow("It has since been partly undone."))
	}
	if c.Work != nil {
		title = append(title, irreversibleNotes(history.Irreversibles(*c.Work))...)
	}
	for _, m := range c.Moments {
		title = append(title, p.alternatives(m, c.Named)...)
	}
	if note := p.SessionStarts(c); note != "" {
		title = append(title, note)
	}
	return strings.Join(title, "\n")
}

// SessionStarts says, of a diff between two sessions' ids, that it is of their
// starts, and how to compare their ends. For any other diff it is empty.
func (p Page) SessionStarts(c *history.Comparison) string {
	if len(c.Moments) < 2 || c.Moments[1].StartOf == nil {
		return ""
	}
	first, second := c.Moments[0].StartOf, c.Moments[1].StartOf
	diffToEnd := func(from string) suggest.Command {
		return p.command("diff", from, endOf(second)).PathsAfterDashes(c.Named...)
	}
	if first == nil || first == second {
		return fmt.Sprintf("This compares with the start of session %s. For its end:\n  %s", second.ID, diffToEnd(string(c.From.ID)))
	}
	return fmt.Sprintf("This compares the starts of the two sessions. For their ends:\n  %s", diffToEnd(endOf(first)))
}

// endOf returns the WHEN for a session's end or, if it has none, for its last snapshot.
func endOf(session *history.Session) string {
	if session.To == nil {
		return string(session.Snapshots[len(session.Snapshots)-1].ID)
	}
	return string(session.ID) + ":end"
}

func (p Page) sessionDiffTitle(span history.Span, running bool) string {
	name, begun := p.sessionName(span), textfmt.Clock(span.From.Time, p.Now)
	switch {
	case span.To != nil:
		return fmt.Sprintf("During session %s, begun %s:", name, begun)
	case running:
		return fmt.Sprintf("So far in session %s, begun %s:", name, begun)
	}
	return fmt.Sprintf("Session %s, begun %s, has no end snapshot. From its start to now:", name, begun)
}

// sessionName names a session with how long it lasted, or has lasted so far.
func (p Page) sessionName(whole history.Span) string {
	until := p.Now
	if whole.To != nil {
		until = whole.To.Time
	}
	return report.SessionName(whole.From.Session, until.Sub(whole.From.Session.Began))
}

func (p Page) diffHints(d Diff) []report.Hint {
	c := d.Comparison
	if len(d.Changes.Changes)+len(d.Changes.Reversible()) == 0 {
		return nil
	}
	if !c.Work.IsSession() && !d.IsStep {
		if !c.CanGoBack {
			return nil
		}
		return []report.Hint{{Label: "Go back", Command: p.command("restore").ID(c.From.ID).Paths(c.Named...).String()}}
	}
	id := c.From.ID
	if c.Work.IsSession() {
		id = c.From.Session.ID
	}
	undo := p.command("undo").ID(id)
	if len(d.Left) == 0 {
		return nil
	}
	if len(c.Named) > 0 {
		return []report.Hint{{Label: "Take it back", Command: undo.PathsAfterDashes(c.Named...).String()}}
	}
	return undoHints(d.Changes, d.Left, undo)
}

// undoHints returns the ways to take back those of some changes that are left.
func undoHints(c *report.Changes, left []snap.Change, undo suggest.Command) []report.Hint {
	isLeft := func(dir string) bool {
		first, _ := snap.Search(left, dir)
		return first < len(left) && snap.Within(left[first].Path, dir)
	}
	var hints []report.Hint
	if isLeft(c.Workspace) {
		hints = append(hints, report.Hint{Label: "Take it back", Command: undo.String()})
	}
	isOutside := func(d report.Damage) bool { return !snap.Within(d.Path, c.Workspace) && isLeft(d.Path) }
	if slices.ContainsFunc(c.Damage(), isOutside) {
		hints = append(hints, report.Hint{Label: "Take back the damage outside the workspace too", Command: undo.Words("--all").String()})
	} else if unflagged := slices.DeleteFunc(c.Mendable(), func(path string) bool { return !isLeft(path) }); len(unflagged) > 0 {
		hints = append(hints, report.Hint{Label: "Take back what was overwritten", Command: undo.PathsAfterDashes(fewDirs(unflagged)...).String()})
	}
	return hints
}

// LeftOut is the changed paths that a patch does not hold.
type LeftOut struct {
	// Outside are those that are not in Base, the directory that the patch is for.
	Base    string
	Outside []string
	Secrets []string
	// Others are those that were changed meanwhile, and not by the session.
	Others []string
	// Unsaved are those that a snapshot does not hold.
	Unsaved []snap.Change
	// Omitted are those that have a comment in the patch in their place.
	Omitted []string
}

// Add notes what one of several patches has left out. Each path counts once.
func (l *LeftOut) Add(patcher *report.Patcher) {
	union := func(a, b []string) []string { return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b)))) }
	l.Secrets, l.Omitted = union(l.Secrets, patcher.Hidden), union(l.Omitted, patcher.Omitted)
}

// PatchLeavesOut returns a message for each kind of path that a patch lacks.
func (p Page) PatchLeavesOut(left LeftOut) []string {
	var messages []string
	add := func(paths []string, why string) {
		if len(paths) == 0 {
			return
		}
		what := p.path(paths[0])
		if len(paths) > 1 {
			what += " and " + number(len(paths)-1) + " more"
		}
		messages = append(messages, "the patch leaves out "+what+": "+why)
	}
	add(left.Outside, "not in "+p.path(left.Base)+"; name such a path after --")
	add(left.Others, "changed meanwhile, and not by this session")
	add(pathsOf(left.Unsaved), "changed, and not saved in both snapshots")
	add(left.Secrets, "secrets are shown only with --secrets")
	add(left.Omitted, "a comment in the patch says why")
	return messages
}
