package session

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"os"
	"slices"

	"github.com/snapguard/snapguard/internal/allclear"
	"github.com/snapguard/snapguard/internal/capture"
	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/revert"
	"github.com/snapguard/snapguard/internal/risks"
	"github.com/snapguard/snapguard/internal/storage/store"
	"github.com/snapguard/snapguard/internal/textfmt"
	"github.com/snapguard/snapguard/internal/ui/report"
	"github.com/snapguard/snapguard/internal/ui/term"
	"github.com/snapguard/snapguard/internal/ui/text"
	"github.com/snapguard/snapguard/internal/upkeep"
	"github.com/snapguard/snapguard/snap"
)

// summarise compares the session's start with its end or, if that is nil, with now.
func (h *helper) summarise(ctx context.Context, k *sessionRunner, end *capture.Taken, style term.Style) (Outcome, error) {
	past, err := history.OpenReadOnly(ctx, h.env)
	if err != nil {
		return Outcome{}, err
	}
	defer past.Close()
	session, err := past.FindSession(string(k.ID))
	if err != nil || !session.HasStart() {
		return Outcome{}, errors.New("its start snapshot is no longer in the store " + textfmt.Path(h.env.Repo.Path(), h.env.Home))
	}
	c, err := past.CompareAll(ctx, session.Span)
	if err != nil {
		return Outcome{}, err
	}
	changes, err := DescribeWork(ctx, past, session, c)
	if err != nil {
		h.warn(h.page().OwnersUnknown(err))
		changes = Describe(ctx, h.env, c)
	}
	if k.Ending.Outlived { // Looked for again, since a helper of the agent's may only have been slow to exit.
		changes.Known.After.Running = allclear.Outliving(k.ID, h.wrapPID)
	}
	irreversible := session.Irreversibles()
	changes.Known.Irreversible = len(irreversible)
	steps := StepsOf(past, session)
	location := history.Location{Dir: session.Workspace, Workspace: session.Workspace}
	summary := text.Summary{
		Session: k.Session.Session, Changes: changes, Wiped: h.wiped(changes),
		Causes: h.causes(ctx, steps, changes.Damage()), BetweenCalls: h.betweenCalls(ctx, steps, changes),
		Irreversible: irreversible,
		Overtaken:    past.LastSession(location.Scope()) != session,
	}
	h.addRemarks(&summary, k, end)

	page := h.page()
	page.Style = style
	// After a wipe, the start-up file that set SNAPGUARD_STORE may be gone too.
	usualStore, _ := store.Default(h.env.Home, func(string) string { return "" })
	if summary.Wiped && h.env.Repo.Path() != usualStore {
		page.Suggest.Store = h.env.Repo.Path()
	}
	return Outcome{Session: k.ID, Summary: page.Summary(summary), Wiped: summary.Wiped, Busy: summary.HomePending}, nil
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
func (h *helper) causes(ctx context.Context, steps *Steps, damage []report.Damage) (causes []report.Cause) {
	const named = 3
	type scored struct {
		*history.Comparison
		split revert.Split
		step  history.Step
		score int
	}
	var found []scored
	for _, step := range steps.session.Steps() {
		if step.Tool == "" || len(damage) == 0 {
			continue
		}
		c, split, err := steps.split(ctx, step.Span)
		if err != nil {
			h.warn(h.page().StepUnreadable(step.From.ID, err))
			continue
		}
		if score := harm(split.Own, damage); score > 0 {
			found = append(found, scored{c, split, step, score})
			slices.SortStableFunc(found, func(a, b scored) int { return cmp.Compare(b.score, a.score) })
			found = found[:min(len(found), named)]
		}
	}
	for _, f := range found {
		causes = append(causes, report.Cause{ID: f.step.From.ID, Step: f.step.Step, Changed: describe(ctx, h.env, f.Comparison, f.split, nil, &steps.cache).Brief()})
	}
	return causes
}

// betweenCalls counts the session's changed files that changed while no tool call
// ran. Git's own do not count, since undo keeps such changes anyway.
func (h *helper) betweenCalls(ctx context.Context, steps *Steps, all *report.Changes) int {
	if !steps.session.Hooked() {
		return 0
	}
	changed := map[string]bool{}
	for _, step := range steps.session.Steps() {
		if !step.IsPause() || step.Missed > 0 {
			continue
		}
		_, split, err := steps.split(ctx, step.Span)
		if err != nil {
			h.warn(h.page().StepUnreadable(step.From.ID, err))
		}
		for _, change := range split.Own {
			_, lasted := snap.Search(all.Changes, change.Path)
			_, isState := h.env.AppState.Owner(change.Path)
			if lasted && !isState && change.Kind() != snap.Dir && revert.GitDirOf(steps.session, change.Path) == "" {
				changed[change.Path] = true
			}
		}
	}
	return len(changed)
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

// addRemarks adds what the summary tells besides the changes.
func (h *helper) addRemarks(s *text.Summary, k *sessionRunner, end *capture.Taken) {
	configNow, _ := os.ReadFile(h.env.Config.Path) // A missing file counts as an empty one.
	if !bytes.Equal(configNow, h.env.Config.Source) {
		s.ChangedConfig = h.env.Config.Path
	}
	if k.activity.Calls == 0 {
		s.SilentAgent, s.HookAttached = h.agent, h.attached
	}
	s.MissedCalls = k.activity.Missed
	if end != nil {
		s.EndGaps = end.NewGaps
	}
	s.Thinned = upkeep.TakeThinned(h.env)
	s.Rescue = k.Rescue()
	for _, gap := range s.Changes.Gaps { // The session knows of moves that a comparison can only guess.
		if to := s.Rescue.MovedTo[gap.Path]; gap.Gone && to != "" {
			s.Changes.MovedTo[gap.Path] = to
		}
	}
	s.HomePending = k.Pending()

	var changing []snap.Gap
	for _, gap := range s.Changes.Gaps {
		if gap.Reason == snap.Changing && !gap.Gone {
			changing = append(changing, gap)
		}
	}
	s.EarlyHome = k.SavedBeforeFirstCall()
	if len(changing) > 0 {
		root := k.Start.Snapshot.Root(changing[0].Path)
		if root != nil && root.Role == snap.Home && s.EarlyHome != nil {
			root = &s.EarlyHome.Snapshot.Roots[0]
		}
		if root != nil && root.Totals().Pending > 0 {
			s.SavedTooLate = changing
		}
	}

	h.mu.Lock()
	defer h.mu.Unlock()
	s.HeldMessages = slices.Clone(h.notes)
}
