package text

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/textfmt"
	"github.com/snapguard/snapguard/internal/ui/report"
	"github.com/snapguard/snapguard/snap"
)

// How much list shows unless all is asked for.
const (
	recentEntries = 12
	// recentSessions is how many sessions are shown with their steps.
	recentSessions = 3
	recentSteps    = 15
	// recentTimed is how many timed snapshots are shown. More would soon push all
	// else off the screen.
	recentTimed = 3
)

// A Timeline is the facts on list's page.
type Timeline struct {
	// Snapshots and Sessions are in the order in which they were begun.
	Snapshots []snap.Snapshot
	Sessions  []*history.Session
	// Workspace is the current one.
	Workspace string
	// Open is called once for each session that is shown.
	Open func(*history.Session) SessionFacts
}

// SessionFacts tell of a session and its steps. They are asked only about those that are shown.
type SessionFacts struct {
	// Changes returns what changed in the workspace.
	Changes func(history.Span) (*report.Changes, error)
	Undone  func(history.Work) history.Undone
}

// List is the page of the list command: the recent entries, or all of them.
func (p Page) List(t Timeline, all bool) string {
	entries := t.entries()
	shown := entries
	if !all {
		shown = recent(entries, t.Workspace)
	}
	page := listPage{Page: p, open: t.Open, all: all}
	page.write(shown, len(entries)-len(shown))
	return page.out.String()
}

// ListSession is list's page for one session, with all its steps.
func (p Page) ListSession(t Timeline, s *history.Session) string {
	page := listPage{Page: p, open: t.Open, all: true}
	page.write([]entry{{s.From, s}}, 0)
	return page.out.String()
}

// An entry is a session, with its oldest snapshot, or a snapshot outside any.
type entry struct {
	snapshot *snap.Snapshot
	session  *history.Session
}

func (t Timeline) entries() []entry {
	var entries []entry
	sessionsLeft := t.Sessions
	for i := range t.Snapshots {
		s := &t.Snapshots[i]
		switch {
		case s.Session.ID == "":
			entries = append(entries, entry{snapshot: s})
		case len(sessionsLeft) > 0 && sessionsLeft[0].ID == s.Session.ID:
			entries = append(entries, entry{snapshot: s, session: sessionsLeft[0]})
			sessionsLeft = sessionsLeft[1:]
		}
	}
	return entries
}

// recent returns the last entries of a workspace or, if it has none, of the store.
func recent(entries []entry, workspace string) []entry {
	isHere := func(e entry) bool {
		root := e.snapshot.Root(workspace)
		return root != nil && (root.Path == workspace || root.Role != snap.Home)
	}
	onlyHere := slices.ContainsFunc(entries, isHere)
	var chosen []entry
	timed := 0
	for _, e := range slices.Backward(entries) {
		if len(chosen) == recentEntries {
			break
		}
		if onlyHere && !isHere(e) {
			continue
		}
		if e.snapshot.Trigger == snap.Schedule && !e.snapshot.Pinned {
			timed++
			if timed > recentTimed {
				continue
			}
		}
		chosen = append(chosen, e)
	}
	slices.Reverse(chosen)
	return chosen
}

type listPage struct {
	Page
	open func(*history.Session) SessionFacts
	// facts are those of the session that is being written.
	facts SessionFacts
	all   bool
	out   lines
	// hasSteps is set once a step has been shown.
	hasSteps bool
}

// underSession indents the lines that belong to a session.
const underSession = "      "

// row adds a line of columns.
func (p *listPage) row(columns ...string) {
	p.out.add(strings.TrimRight(strings.Join(columns, "  "), " "))
}

func (p *listPage) write(entries []entry, hidden int) {
	if len(entries) == 0 {
		p.out.addf("No snapshots yet. Begin with: %s, or %s", p.Suggest.Wrap("claude"), p.command("snapshot"))
		return
	}
	sessionsLeft := 0
	for _, e := range entries {
		if e.session != nil {
			sessionsLeft++
		}
	}
	for _, e := range entries {
		if e.session == nil {
			p.snapshot(e.snapshot)
			continue
		}
		p.facts = p.open(e.session)
		p.session(e.session)
		p.steps(e.session, p.all || sessionsLeft <= recentSessions)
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
	if !listed {
		steps = nil
	} else if !p.all {
		steps = steps[max(0, len(steps)-recentSteps):]
	}
	notShown := len(s.Steps()) - len(steps)
	if notShown > 0 {
		p.out.addf("%s%s not shown: %s", underSession, count(notShown, "step"), p.command("list").ID(s.ID))
	}
	prompt := ""
	for _, step := range steps {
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
		own += "; " + count(len(changes.Flags.Lines), "flag")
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
