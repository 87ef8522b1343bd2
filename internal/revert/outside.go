package revert

import (
	"context"
	"slices"

	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/paths"
	"github.com/snapguard/snapguard/internal/risks"
	"github.com/snapguard/snapguard/restore"
	"github.com/snapguard/snapguard/snap"
)

// Outside is the damage outside the workspace that a plan leaves alone.
type Outside struct {
	// Items are what would be brought back or reverted, applications' state aside.
	Items []restore.Item
	// ID names what takes it back. If ByUndo is set, that is undo --all of a
	// session or a step, and otherwise restore --all --missing of a snapshot.
	ID     snap.ID
	ByUndo bool

	jobs []*job
}

// lookOutside sets p.Outside if there is damage. It only adds advice, so a failure
// is a warning.
func (p *Plan) lookOutside(ctx context.Context, span history.Span) {
	jobs, err := p.outsideJobs(ctx, span)
	if err == nil {
		err = planJobs(ctx, jobs)
	}
	if err != nil {
		p.history.Env.Warn(&OutsideUnknownError{Err: err})
		return
	}
	planned := reportOf(jobs)
	items := slices.DeleteFunc(slices.Concat(planned.Written, planned.Removed), func(item restore.Item) bool {
		_, isState := p.history.Env.AppState.Owner(item.Path)
		return isState
	})
	if len(items) == 0 {
		return
	}
	p.Outside = &Outside{Items: items, ID: span.From.ID, jobs: jobs}
	switch {
	case p.Undone != nil:
		p.Outside.ID, p.Outside.ByUndo = p.Undone.ID(), true
	case span.From.Trigger == snap.SessionStart:
		p.Outside.ID, p.Outside.ByUndo = span.From.Session.ID, true
	}
}

// IncludeOutside adds the damage outside the workspace to what is taken back.
func (p *Plan) IncludeOutside() {
	p.add(p.Outside.jobs)
	p.Outside = nil
}

// outsideJobs bring back what was deleted outside the workspace during a span, and
// revert what is flagged. The user's other programs write there too, so every
// other change stays.
func (p *Plan) outsideJobs(ctx context.Context, span history.Span) ([]*job, error) {
	workspace := p.scope.Workspace
	if p.Undone != nil {
		workspace = p.Undone.Session.Workspace
	}
	own, others := splitRoots(span, workspace)
	if len(others) == 0 {
		return nil, nil
	}
	c, err := p.history.Compare(ctx, span, others)
	if err != nil {
		return nil, err
	}
	c.Changes = slices.DeleteFunc(c.Changes, func(change snap.Change) bool { return paths.WithinAny(change.Path, own) })
	e := p.history.Env
	flagged := risks.Check(ctx, risks.Input{
		Diff: c.Diff, Before: c.Before, After: c.After, Workspace: workspace, Home: e.Home, Config: e.Config.Path,
	}, e.Agents)
	forState := statePolicy(e.AppState, nil)
	policy := func(path string) restore.Policy {
		switch {
		case slices.Contains(own, path):
			return restore.Leave
		case forState(path) != restore.Inherit:
			return forState(path)
		case len(flagged.Of(path)) > 0:
			return restore.Exact
		default:
			return restore.IfMissing
		}
	}

	// What these jobs leave out is not the main plan's to list.
	outside := &Plan{history: p.history, scope: p.scope, opts: p.opts, Paths: others, Earlier: p.Earlier}
	jobs, err := outside.undoJobs(ctx, span, others)
	p.needed = append(p.needed, outside.needed...)
	jobs = slices.DeleteFunc(jobs, func(j *job) bool { return slices.Contains(own, j.root.Path) })
	for _, j := range jobs {
		j.policy = policy
	}
	return jobs, err
}

// splitRoots returns the workspace with its repository, and the other roots that
// both ends of a span have.
func splitRoots(span history.Span, workspace string) (own, others []string) {
	own = []string{workspace}
	for _, root := range span.From.Roots {
		switch {
		case root.Role == snap.GitCommon:
			own = append(own, root.Path)
		case !snap.Within(root.Path, workspace) && (span.To == nil || span.To.Root(root.Path) != nil):
			others = append(others, root.Path)
		}
	}
	return own, paths.Outermost(others)
}
