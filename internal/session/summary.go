package session

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/snapguard/snapguard/internal/agents"
	"github.com/snapguard/snapguard/internal/guard"
	"github.com/snapguard/snapguard/internal/risks"
	"github.com/snapguard/snapguard/internal/storage/store"
	"github.com/snapguard/snapguard/internal/ui/report"
	"github.com/snapguard/snapguard/internal/ui/term"
	"github.com/snapguard/snapguard/snap"
)

// Describe flags a comparison's changes, and readies them to be shown.
func Describe(ctx context.Context, g *guard.Guard, c *guard.Comparison) *report.Changes {
	return &report.Changes{
		Diff: c.Diff, Roots: c.Roots, Named: c.Named, Workspace: c.Workspace, Home: g.Home, State: g.AppState(),
		Flags: risks.Check(ctx, risks.Input{
			Diff: c.Diff, Before: c.Before, After: c.After, Workspace: c.Workspace, Home: g.Home, Config: g.Config.Path,
		}, agents.Footprints()),
	}
}

// summarise compares the session's start with its end or, if that is nil, with now.
func (h *helper) summarise(ctx context.Context, k *keeper, end *guard.Taken, style term.Style) (Outcome, error) {
	history, err := h.g.History(ctx)
	if err != nil {
		return Outcome{}, err
	}
	defer history.Close()
	session, err := history.Session(string(k.ID))
	if err != nil || session.From.Trigger != snap.SessionStart {
		return Outcome{}, errors.New("its start snapshot is no longer in the store " + term.Path(h.g.Store, h.g.Home))
	}
	c, err := history.Compare(ctx, session.Span, true)
	if err != nil {
		return Outcome{}, err
	}
	changes := Describe(ctx, h.g, c)
	outcome := Outcome{Session: k.ID, Wiped: h.wiped(changes), Busy: k.Pending()}
	s := report.Summary{
		Session: k.Session.Session, Lasted: h.g.Now().Sub(k.Began), Program: h.program(outcome.Wiped),
		Causes: h.causes(ctx, history, session.Steps, changes.Damage()), Notes: h.remarks(k, end, changes),
	}
	switch {
	case outcome.Wiped:
		s.Hints = []report.Hint{{Label: "Bring it all back", Command: s.Program + " undo " + string(k.ID) + " --all"}}
	case len(changes.Changes) > 0:
		s.Hints = append([]report.Hint{{Label: "See it", Command: s.Program + " diff"}}, changes.UndoHints(s.Program+" undo")...)
	}
	outcome.Summary = changes.Summary(style, s)
	return outcome, nil
}

// program is how printed commands begin: with the store's copy of snapguard if
// the user's is gone, and with the flags that find this store.
func (h *helper) program(wiped bool) string {
	words := []string{"snapguard"}
	own, _ := os.Executable()
	_, ownGone := os.Stat(own)
	if _, noCopy := os.Stat(h.g.Binary()); ownGone != nil && noCopy == nil {
		words[0] = term.ShellPath(h.g.Binary(), h.g.Home)
	} else if _, err := exec.LookPath("snapguard"); ownGone == nil && err != nil {
		words[0] = term.ShellPath(own, h.g.Home)
	}
	if len(h.req.Flags) > 0 {
		words = append(words, term.Command(h.req.Flags))
	}
	// The variable that names the store may have come from a start-up file that is gone.
	usual, _ := store.Default(h.g.Home, func(string) string { return "" })
	if wiped && h.g.Store != usual && !slices.Contains(h.req.Flags, "--store") {
		words = append(words, "--store", term.ShellPath(h.g.Store, h.g.Home))
	}
	return strings.Join(words, " ")
}

// wiped reports a mass deletion that reaches beyond a project's own files. One
// inside the workspace may well have been asked for, and is only flagged.
func (h *helper) wiped(c *report.Changes) bool {
	return slices.ContainsFunc(c.Changes, func(change snap.Change) bool { return change.Path == c.Workspace && change.Type == snap.Deleted }) ||
		slices.ContainsFunc(c.Flags.Lines, func(l risks.Line) bool {
			return l.Rule == risks.MassDeletion && (c.Workspace == c.Home || !snap.Within(l.Path, c.Workspace))
		})
}

// causes returns the few tool calls that did the most of the damage.
func (h *helper) causes(ctx context.Context, history *guard.History, steps []guard.Step, damage []report.Damage) (causes []report.Cause) {
	const named = 3
	type scored struct {
		*guard.Comparison
		step  guard.Step
		score int
	}
	var found []scored
	for _, step := range steps {
		if step.Tool == "" || len(damage) == 0 {
			continue
		}
		c, err := history.Compare(ctx, step.Span, false)
		if err != nil {
			h.warn("step " + string(step.From.ID) + " cannot be read: " + err.Error())
			continue
		}
		if score := harm(c.Changes, damage); score > 0 {
			found = append(found, scored{c, step, score})
			slices.SortStableFunc(found, func(a, b scored) int { return cmp.Compare(b.score, a.score) })
			found = found[:min(len(found), named)]
		}
	}
	for _, f := range found {
		causes = append(causes, report.Cause{ID: f.step.From.ID, Step: f.step.Step, Changed: Describe(ctx, h.g, f.Comparison).Brief()})
	}
	return causes
}

// harm counts a step's share in the damage. A step that only edited what another
// then deleted has none.
func harm(changes []snap.Change, damage []report.Damage) (score int) {
	for _, d := range damage {
		i, _ := snap.Search(changes, d.Path)
		for ; i < len(changes) && snap.Within(changes[i].Path, d.Path); i++ {
			if lost := changes[i].Type == snap.Deleted || changes[i].Type == snap.Retyped; lost || !d.Lost {
				score++
			}
		}
	}
	return score
}

// remarks are what the summary says besides the changes.
func (h *helper) remarks(k *keeper, end *guard.Taken, c *report.Changes) (notes []string) {
	if now, _ := os.ReadFile(h.g.Config.Path); !bytes.Equal(now, h.g.Config.Source) {
		notes = append(notes, "snapguard's configuration, "+term.Path(h.g.Config.Path, h.g.Home)+
			", changed. This session kept the old one; look at it before the next.")
	}
	switch silent := h.agent != nil && k.activity.Calls == 0; {
	case silent && h.attached:
		notes = append(notes, h.agent.Title+" made no hook call, so there are no steps for its tool calls.")
	case silent:
		notes = append(notes, h.agent.Title+" made no hook call. For a step per tool call:\n  snapguard hooks install "+h.agent.Name)
	}
	if missed := k.activity.Missed; len(missed) > 0 {
		notes = append(notes, term.Count(int64(len(missed)), "checkpoint")+" missed, the first before "+term.Clip(term.Quote(missed[0]), 60)+
			". Such a call shares the step before it.")
	}
	if end != nil && len(end.NewGaps) > 0 {
		notes = append(notes, h.gaps("Not in the end snapshot", end.NewGaps))
	}
	if thinned := h.g.TakeThinned(); thinned.Count > 0 {
		notes = append(notes, thinned.Sentence(h.g.Now()))
	}
	if k.Pending() {
		notes = append(notes, "Home is still being saved in the background, and what has not been reached could not be compared.")
	}
	late := slices.DeleteFunc(slices.Clone(c.Gaps), func(gap snap.Gap) bool { return gap.Reason != snap.Changing || gap.Gone })
	if len(late) > 0 && k.Start.Snapshot.Root(late[0].Path).Totals().Pending > 0 {
		notes = append(notes, h.gaps("Changed before it could be saved", late))
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, note := range h.notes {
		notes = append(notes, term.Clean(note))
	}
	return notes
}
