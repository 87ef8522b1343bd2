package text

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/textfmt"
	"github.com/snapguard/snapguard/internal/ui/report"
	"github.com/snapguard/snapguard/snap"
)

// How much list shows unless all is asked for.
const (
	// recentSessions is how many sessions are shown with their steps.
	recentSessions = 3
	recentSteps    = 15
)

// A Timeline is the facts on list's page.
type Timeline struct {
	history.Listing
	// All asks for every step of every session.
	All bool
	// Open is called once for each session that is shown.
	Open func(*history.Session) SessionFacts
}

// SessionFacts tell of a session and its steps. They are asked only about those that are shown.
type SessionFacts struct {
	// Changes returns what changed in the workspace.
	Changes func(history.Span) (*report.Changes, error)
	Undone  func(history.Work) history.Undone
}

// List writes the page of the list command, each line as soon as it is known. It stops
// when a write fails.
func (p Page) List(w io.Writer, t Timeline) error {
	page := listPage{Page: p, open: t.Open, all: t.All, out: stream{w: w}}
	page.write(t.Entries, t.Hidden)
	return page.out.err
}

// A stream writes lines until one fails.
type stream struct {
	w   io.Writer
	err error
}

func (s *stream) add(line string) {
	if s.err == nil {
		_, s.err = io.WriteString(s.w, line+"\n")
	}
}

func (s *stream) addf(format string, args ...any) { s.add(fmt.Sprintf(format, args...)) }

type listPage struct {
	Page
	open func(*history.Session) SessionFacts
	// facts are those of the session that is being written.
	facts SessionFacts
	all   bool
	out   stream
	// hasSteps is set once a step has been shown.
	hasSteps bool
}

// underSession indents the lines that belong to a session.
const underSession = "      "

// row adds a line of columns.
func (p *listPage) row(columns ...string) {
	p.out.add(strings.TrimRight(strings.Join(columns, "  "), " "))
}

func (p *listPage) write(entries []history.Entry, hidden int) {
	if len(entries) == 0 {
		p.out.addf("No snapshots yet. Begin with: %s, or %s", p.Suggest.Wrap("claude"), p.command("snapshot"))
		return
	}
	sessionsLeft := 0
	for _, e := range entries {
		if e.Session != nil {
			sessionsLeft++
		}
	}
	for _, e := range entries {
		if p.out.err != nil {
			return
		}
		if e.Session == nil {
			p.snapshot(e.Snapshot)
			continue
		}
		p.facts = p.open(e.Session)
		p.session(e.Session)
		p.steps(e.Session, p.all || sessionsLeft <= recentSessions)
		sessionsLeft--
	}
	p.out.add("")
	if hidden > 0 {
		p.out.addf("  %s more, older, timed or elsewhere: %s", number(hidden), p.command("list", "--all"))
	}
	if p.hasSteps {
		p.out.addf("  See a step: %s    Take one back: %s", p.command("diff", "--step", "ID"), p.command("undo", "ID"))
	}
	p.out.addf("  Go back to a moment: %s", p.command("restore", "ID"))
}

func (p *listPage) snapshot(s *snap.Snapshot) {
	what := "snapshot"
	switch s.Trigger {
	case snap.Schedule:
		what = "timed snapshot"
	case snap.BeforeRestore:
		what = savedBefore(s)
	}
	if s.Label != "" {
		what += " @" + textfmt.Quote(s.Label)
	}
	if s.Pinned {
		what += " (pinned)"
	}
	var roots []string
	for _, root := range s.Roots {
		roots = append(roots, p.path(root.Path))
	}
	p.row(p.Style.Bold(string(s.ID)), textfmt.Clock(s.Time, p.Now), what, p.Style.Dim(strings.Join(roots, ", ")))
}

func (p *listPage) session(s *history.Session) {
	state := "has no end snapshot"
	if s.To != nil {
		state = textfmt.Span(s.To.Time.Sub(s.Began))
		if s.To.Ending.Killed {
			state += ", " + p.Style.Yellow("wrap was killed")
		}
	} else if s.Live {
		state = "still running"
	}
	if undone := p.facts.Undone(history.Work{Span: s.Span, Session: s}); undone != "" {
		state += ", " + p.Style.Yellow(undoneWords(undone))
	}
	p.row(p.Style.Bold(string(s.ID)), textfmt.Clock(s.From.Time, p.Now), "session in "+p.path(s.Workspace)+", "+state)
	p.row(p.clip(underSession + "$ " + textfmt.Command(s.Command)))

	var bounds, changed string
	if s.From.Trigger == snap.SessionStart {
		bounds, changed = "start "+string(s.From.ID), p.changedOr(s.Span, &report.NoneInWorkspace)
	} else {
		bounds, changed = "start dropped", cmp.Or(p.changed(s.Span), "what it changed is not known")
	}
	if s.To != nil {
		bounds += ", end " + string(s.To.ID)
	}
	if s.Pinned {
		bounds += ", pinned"
	}
	p.row(underSession+changed, p.Style.Dim("("+bounds+")"))
	for _, note := range irreversibleNotes(s.Irreversibles()) {
		p.row(underSession + p.Style.Yellow(note))
	}
}

// steps shows a session's steps under their prompts or, unless listed, only counts them.
func (p *listPage) steps(s *history.Session, listed bool) {
	steps := s.Steps()
	if len(steps) == 1 && steps[0].Tool == "" {
		return // That one step is the whole session, which has been shown.
	}
	notShown := len(steps)
	if !listed {
		steps = nil
	} else if !p.all {
		steps = steps[max(0, len(steps)-recentSteps):]
	}
	notShown -= len(steps)
	if notShown > 0 {
		p.out.addf("%s%s not shown: %s", underSession, count(notShown, "step"), p.command("list").ID(s.ID))
	}
	prompt := ""
	for _, step := range steps {
		if p.out.err != nil {
			return
		}
		changed := p.changed(step.Span)
		if step.Irreversible != "" {
			changed = strings.TrimSuffix(report.Irreversible+"; "+changed, "; ")
		}
		if changed == "" && step.To != nil {
			continue
		}
		if step.Prompt != "" && step.Prompt != prompt {
			prompt = step.Prompt
			oneLine := strings.Join(strings.Fields(prompt), " ")
			p.row(p.Style.Yellow(p.clip(underSession + "> " + textfmt.Quote(oneLine))))
		}
		changed = cmp.Or(changed, "nothing so far")
		if undone := p.facts.Undone(history.Work{Span: step.Span, Session: s, Step: &step}); undone != "" {
			changed += "; " + undoneWords(undone)
		}
		p.step(step, changed)
	}
}

// step puts what changed beside the call, or below it if both are long.
func (p *listPage) step(step history.Step, changed string) {
	const callColumn = 32
	p.hasSteps = true
	call := noToolCall
	if step.Tool != "" {
		call = report.Call(step.Step)
	}
	if step.Merged {
		changed += "; with later calls"
	}
	if step.Missed > 0 {
		changed += "; checkpoint missed"
	}
	lead := underSession + string(step.From.ID) + "  " + step.From.Time.In(p.Now.Location()).Format("15:04") + "  "
	padded := lead + textfmt.Pad(call, callColumn)
	if textfmt.Width(padded+"  "+changed) <= p.Style.Width {
		p.row(padded, p.Style.Dim(changed))
		return
	}
	p.row(p.clip(lead + call))
	p.row(strings.Repeat(" ", len(lead)), p.Style.Dim(changed))
}

// changed says in a few words what a span changed in the workspace, or "" if nothing.
func (p *listPage) changed(span history.Span) string { return p.changedOr(span, nil) }

// changedOr is changed, with a claim, if there is one, in place of "".
func (p *listPage) changedOr(span history.Span, none *report.Claim) string {
	changes, err := p.facts.Changes(span)
	if err != nil {
		return fmt.Sprintf("cannot be read (see %s)", p.command("verify"))
	}
	own, others := changes.Brief(), changes.OthersBrief()
	if unsaved := len(changes.Known.Unsaved); unsaved > 0 {
		own = strings.TrimPrefix(own+"; "+number(unsaved)+" changed and not saved", "; ")
	}
	if len(changes.Flags.Lines) > 0 {
		own += "; " + count(len(changes.Flags.Lines), "warning")
	}
	if own != "" && others != "" {
		return own + "; " + others
	}
	if own+others == "" && none != nil {
		return none.Say(changes.Facts())
	}
	for _, gap := range changes.Known.Unchecked {
		if own+others == "" && gap.Reason == snap.Changing {
			return "not compared: " + p.path(gap.Path) + " was changing"
		}
	}
	return own + others
}
