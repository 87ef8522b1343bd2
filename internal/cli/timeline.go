package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/snapguard/snapguard/internal/guard"
	"github.com/snapguard/snapguard/internal/session"
	"github.com/snapguard/snapguard/internal/ui/report"
	"github.com/snapguard/snapguard/internal/ui/term"
	"github.com/snapguard/snapguard/snap"
)

// How much a timeline shows unless all is asked for.
const (
	recentEntries  = 12
	recentSessions = 3
	recentSteps    = 15
	recentTimed    = 3
)

// A timeline is list's text.
type timeline struct {
	g       *guard.Guard
	history *guard.History
	style   term.Style
	all     bool
	text    strings.Builder
	// hidden counts the entries left out.
	hidden   int
	hasSteps bool
}

// An entry is a session, with its oldest snapshot, or a snapshot outside any.
type entry struct {
	*snap.Snapshot
	session *guard.PastSession
}

func (t *timeline) entries() []entry {
	entries, sessions := make([]entry, 0, len(t.history.Snapshots)), t.history.Sessions
	for i := range t.history.Snapshots {
		if s := &t.history.Snapshots[i]; s.Session.ID == "" {
			entries = append(entries, entry{s, nil})
		} else if len(sessions) > 0 && sessions[0].ID == s.Session.ID {
			entries, sessions = append(entries, entry{s, sessions[0]}), sessions[1:]
		}
	}
	if t.all {
		return entries
	}
	here := func(e entry) bool {
		root := e.Root(t.history.Workspace)
		return root != nil && (root.Path == t.history.Workspace || root.Role != snap.Home)
	}
	onlyHere := slices.ContainsFunc(entries, here)
	// Timed snapshots would soon push all else off the screen.
	var recent []entry
	timed := 0
	for i := len(entries) - 1; i >= 0 && len(recent) < recentEntries; i-- {
		e := entries[i]
		if onlyHere && !here(e) {
			continue
		}
		isTimed := e.Trigger == snap.Schedule && !e.Pinned
		if isTimed {
			timed++
		}
		if !isTimed || timed <= recentTimed {
			recent = append(recent, e)
		}
	}
	slices.Reverse(recent)
	t.hidden = len(entries) - len(recent)
	return recent
}

func (t *timeline) line(parts ...string) {
	fmt.Fprintln(&t.text, strings.TrimRight(strings.Join(parts, "  "), " "))
}

func (t *timeline) write(ctx context.Context, entries []entry) {
	if len(entries) == 0 {
		t.line("No snapshots yet. Begin with: snapguard wrap claude, or snapguard snapshot")
		return
	}
	sessions := 0
	for _, e := range entries {
		if e.session != nil {
			sessions++
		}
	}
	for _, e := range entries {
		if e.session == nil {
			t.line(t.style.Bold(string(e.ID)), t.clock(e.Snapshot), t.snapshot(e.Snapshot))
			continue
		}
		t.session(ctx, e.session, t.all || sessions <= recentSessions)
		sessions--
	}
	t.line()
	if t.hidden > 0 {
		t.line("", term.Number(int64(t.hidden))+" more, older, timed or elsewhere: snapguard list --all"+t.g.Flags)
	}
	if t.hasSteps {
		t.line("", "See a step: snapguard diff --step ID"+t.g.Flags, "", "Take one back: snapguard undo ID"+t.g.Flags)
	}
	t.line("", "Go back to a moment: snapguard restore ID"+t.g.Flags)
}

func (t *timeline) clock(s *snap.Snapshot) string { return term.Clock(s.Time, t.g.Now()) }

func (t *timeline) snapshot(s *snap.Snapshot) string {
	what := cmp.Or(map[snap.Trigger]string{snap.Schedule: "timed snapshot", snap.BeforeRestore: "saved before a restore"}[s.Trigger], "snapshot")
	if s.Label != "" {
		what += " @" + term.Quote(s.Label)
	}
	if s.Pinned {
		what += " (pinned)"
	}
	var roots []string
	for _, root := range s.Roots {
		roots = append(roots, term.Path(root.Path, t.g.Home))
	}
	return what + "  " + t.style.Dim(strings.Join(roots, ", "))
}

func (t *timeline) session(ctx context.Context, s *guard.PastSession, withSteps bool) {
	const indent = "    "
	state := map[sessionState]string{sessionRunning: "still running", sessionUnfinished: "has no end snapshot"}[stateOf(s)]
	if s.To != nil {
		state = term.Span(s.To.Time.Sub(s.Began))
	}
	t.line(t.style.Bold(string(s.ID)), t.clock(s.From), "session in "+term.Path(s.Workspace, t.g.Home)+", "+state)
	t.line(clip(t.style, indent+"  $ "+term.Command(s.Command)))
	bounds := []string{"start " + string(s.From.ID)}
	if s.From.Trigger != snap.SessionStart {
		bounds[0] = "start dropped"
	}
	if s.To != nil {
		bounds = append(bounds, "end "+string(s.To.ID))
	}
	if s.Pinned {
		bounds = append(bounds, "pinned")
	}
	t.line(indent, cmp.Or(t.changed(ctx, s.Span), "no changes in the workspace"), t.style.Dim("("+strings.Join(bounds, ", ")+")"))
	steps := s.Steps
	if len(steps) == 1 && steps[0].Tool == "" { // It is the session over again.
		return
	}
	if !withSteps {
		steps = nil
	} else if !t.all {
		steps = steps[max(0, len(steps)-recentSteps):]
	}
	if earlier := len(s.Steps) - len(steps); earlier > 0 {
		t.line(indent, term.Count(int64(earlier), "step")+" not shown: snapguard list "+string(s.ID)+t.g.Flags)
	}
	prompt := ""
	for _, step := range steps {
		changed := t.changed(ctx, step.Span)
		if changed == "" && step.To != nil {
			continue
		}
		if step.Prompt != "" && step.Prompt != prompt {
			prompt = step.Prompt
			t.line(t.style.Yellow(clip(t.style, indent+"  > "+term.Quote(strings.Join(strings.Fields(prompt), " ")))))
		}
		t.step(indent, step, cmp.Or(changed, "nothing so far"))
	}
}

// step puts what changed beside the call, or below it if both are long.
func (t *timeline) step(indent string, step guard.Step, changed string) {
	t.hasSteps = true
	call := "(no tool call)"
	if step.Tool != "" {
		call = report.Call(step.Step)
	}
	if step.Merged {
		changed += "; with later calls"
	}
	if step.Missed > 0 {
		changed += "; checkpoint missed"
	}
	lead := indent + "  " + string(step.From.ID) + "  " + step.From.Time.In(t.g.Now().Location()).Format("15:04") + "  "
	if line := lead + term.Pad(call, 32); term.Width(line+changed)+2 <= t.style.Width {
		t.line(line, t.style.Dim(changed))
		return
	}
	t.line(clip(t.style, lead+call))
	t.line(strings.Repeat(" ", len(lead)), t.style.Dim(changed))
}

// changed says in a few words what a span changed in the workspace.
func (t *timeline) changed(ctx context.Context, span guard.Span) string {
	c, err := t.history.Compare(ctx, span, false)
	if err != nil {
		return "cannot be read (see snapguard verify)"
	}
	changes := session.Describe(ctx, t.g, c)
	if n := len(changes.Flags.Lines); n > 0 {
		return changes.Brief() + "; " + term.Count(int64(n), "flag")
	}
	return changes.Brief()
}
