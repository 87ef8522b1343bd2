package session

import (
	"context"
	"slices"

	"github.com/snapguard/snapguard/internal/agents"
	"github.com/snapguard/snapguard/internal/env"
	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/paths"
	"github.com/snapguard/snapguard/internal/revert"
	"github.com/snapguard/snapguard/internal/risks"
	"github.com/snapguard/snapguard/internal/session/hook"
	"github.com/snapguard/snapguard/internal/storage/store"
	"github.com/snapguard/snapguard/internal/ui/suggest"
	"github.com/snapguard/snapguard/internal/ui/text"
	"github.com/snapguard/snapguard/snap"
)

// A teller looks at each step of a live session once, for what it has lost.
type teller struct {
	env     *env.Env
	session snap.ID
	watch   risks.Watch
	// next is the number of the first step that has not been looked at.
	next int
	// unread has, by step, the large files that were still to be read when it was looked at.
	unread map[int][]string
}

// newTeller returns nil if the user wants to be told nothing.
func newTeller(e *env.Env, session snap.Session) hook.Teller {
	if !e.Config.Agents.Tell {
		return nil
	}
	t := &teller{env: e, session: session.ID, watch: risks.Watch{Agents: e.Agents, Began: session.Began}, unread: map[int][]string{}}
	return t.tell
}

func (t *teller) tell(ctx context.Context, current int) (agents.Notice, error) {
	if current <= t.next {
		return agents.Notice{}, nil
	}
	first := t.next
	t.next = current // A step that is too slow to look at must not hold up every later call.
	past, err := history.OpenAround(ctx, t.env, t.session)
	if err != nil {
		return agents.Notice{}, err
	}
	defer past.Close()
	session, err := past.FindSession(string(t.session))
	if err != nil {
		return agents.Notice{}, err
	}
	lost := text.Lost{Workspace: session.Workspace}
	for _, step := range session.AllSteps() {
		if step.Number < first && t.unread[step.Number] == nil || step.To == nil {
			continue
		}
		losses, stepErr := t.lossesOf(ctx, past, session, step)
		if len(losses) > 0 {
			lost.Steps, lost.Losses = append(lost.Steps, step.From.ID), append(lost.Losses, losses...)
		}
		if stepErr != nil {
			err = stepErr
		}
	}
	if len(lost.Steps) == 0 {
		return agents.Notice{}, err
	}
	// The command may be pasted into a shell that lacks the agent's environment.
	commands := suggest.Builder{Program: program(t.env), Home: t.env.Home}
	if usual, _ := store.Default(t.env.Home, func(string) string { return "" }); t.env.Repo.Path() != usual {
		commands.Store = t.env.Repo.Path()
	}
	return text.Page{Home: t.env.Home, Suggest: commands}.Lost(lost), err
}

// keepUntold notes a step's unread files for the next time, and then leaves only those in its comparison.
func (t *teller) keepUntold(step int, c *history.Comparison) {
	if unread := t.unread[step]; unread != nil {
		delete(t.unread, step)
		c.Changes = slices.DeleteFunc(c.Changes, func(change snap.Change) bool { return !slices.Contains(unread, change.Path) })
		return
	}
	for _, change := range c.Unsaved {
		if change.Before.Present() && change.After.Gap == snap.Pending {
			t.unread[step] = append(t.unread[step], change.Path)
		}
	}
}

func (t *teller) lossesOf(ctx context.Context, past *history.History, session *history.Session, step history.Step) ([]risks.Loss, error) {
	c, err := past.CompareWorkspace(ctx, step.Span)
	if err != nil {
		return nil, err
	}
	if t.keepUntold(step.Number, c); len(c.Changes) == 0 {
		return nil, nil
	}
	if step.Tool == "" && step.Missed == 0 {
		for _, change := range c.Changes {
			t.watch.ByOthers(change)
		}
		return nil, nil
	}
	ledger, err := revert.OpenLedger(ctx, past, session, step.Span, paths.Outermost(c.Roots))
	if err != nil {
		return nil, err
	}
	split := ledger.Split(step.Span, c.Changes)
	for _, other := range split.Others {
		t.watch.ByOthers(other.Change)
	}
	// A step may cover all of home, where other programs write meanwhile.
	own := slices.DeleteFunc(split.Own, func(change snap.Change) bool {
		mayBeOthers := step.OnlyNamed || change.Type != snap.Deleted && !paths.WithinAny(change.Path, session.OwnPaths())
		if !mayBeOthers || session.Names(change.Path, "/") {
			return false
		}
		t.watch.ByOthers(change)
		return change.OldPath == "" // Without its new name, a moved file would seem deleted.
	})
	return t.watch.ByCall(ctx, step.Call, risks.Input{
		Diff: snap.Diff{Changes: own}, Before: c.Before, After: c.After, Workspace: c.Workspace, Home: t.env.Home, Shared: split.Shared,
	}), ctx.Err()
}
