package guard

import (
	"context"
	"fmt"
	"slices"

	"github.com/snapguard/snapguard/internal/agents"
	"github.com/snapguard/snapguard/internal/risks"
	"github.com/snapguard/snapguard/restore"
	"github.com/snapguard/snapguard/snap"
)

// An UndoRequest is the arguments of undo, as the user typed them.
type UndoRequest struct {
	// ID names a session or a step. Without it, the last session is meant.
	ID                string
	Paths             []string
	All, Touch, Force bool
}

// PlanUndo works out an undo, and changes nothing. The caller closes the result.
func (g *Guard) PlanUndo(ctx context.Context, req UndoRequest) (*Restoration, error) {
	return g.plan(ctx, req.Paths, func(r *Restoration) (err error) {
		r.force, r.touch, r.all = req.Force, req.Touch, req.All
		if r.Undone, r.IsSession, err = g.spanOf(r.scope, req.ID); err != nil {
			return err
		}
		from := r.Undone.From
		r.Source.Snapshot, r.Paths = from, []string{from.Session.Workspace}
		if r.scope.named {
			if r.Paths, err = g.pathsIn(r.scope, from, false); err != nil {
				return err
			}
			if err := g.checkHolds(r.scope, from); err != nil {
				return err
			}
		}
		r.intent.Command = fmt.Sprintf("undo %s %t %q %t", from.ID, r.IsSession, r.Paths, req.All)
		r.resume()
		if err := r.addUndoJobs(ctx, r.Undone, r.Paths, nil); err != nil || r.scope.named {
			return err
		}
		if !req.All {
			r.lookOutside(ctx, r.Undone)
			return nil
		}
		outside, err := r.outsideJobs(ctx, r.Undone)
		r.addOutside(outside)
		return err
	})
}

// addUndoJobs adds the jobs that take back a span at and below paths.
func (r *Restoration) addUndoJobs(ctx context.Context, span Span, paths []string, customise func(*job)) error {
	contested, err := r.contested(ctx, span)
	if err != nil {
		return err
	}
	return r.addJobs(span.From, paths, func(j *job) error {
		j.request.Contested = func(path string) bool { return contested[path] }
		if customise != nil {
			customise(j)
		}
		if span.To == nil {
			j.untilNow = true
			return nil
		}
		end := span.To.Root(j.root.Path)
		if end == nil || end.Path != j.root.Path {
			if r.scope.named {
				return fail(NotCovered, "snapshot %s does not cover %s, so what changed there is not known.\n  Go back instead with: snapguard restore %s%s",
					span.To.ID, r.g.show(j.root.Path), span.From.ID, r.g.args(r.scope))
			}
			j.request.Paths = nil
			return nil
		}
		since, err := r.g.backends.Open(end.Parts)
		j.request.Since, j.request.SinceTime = &since, span.To.Time
		return err
	})
}

// contested returns the paths that changed while another session shared the
// workspace. There is no telling whose work they are.
func (r *Restoration) contested(ctx context.Context, span Span) (map[string]bool, error) {
	sc, own := r.scope, span.From.Session
	position := map[*snap.Snapshot]int{nil: len(sc.snapshots)}
	for i := range sc.snapshots {
		position[&sc.snapshots[i]] = i
	}
	live := r.g.LiveSessions()
	paths := map[string]bool{}
	for i := range sc.snapshots[:position[span.To]] {
		start := &sc.snapshots[i]
		other := start.Session
		if r.force || own.ID == "" || start.Trigger != snap.SessionStart || other.ID == own.ID || !overlap([]string{other.Workspace}, []string{own.Workspace}) {
			continue
		}
		shared := Span{From: start}
		if !live[other.ID] {
			shared.To = sc.last(func(s *snap.Snapshot) bool { return s.Session.ID == other.ID })
		}
		if position[span.From] > i {
			shared.From = span.From
		}
		if position[span.To] < position[shared.To] {
			shared.To = span.To
		}
		if position[shared.From] >= position[shared.To] {
			continue
		}
		c := &Comparison{Span: shared}
		if err := r.g.compare(ctx, c, []string{max(own.Workspace, other.Workspace)}, sc.snapshots); err != nil {
			return nil, err
		}
		for _, change := range c.Changes {
			paths[change.Path] = true
		}
		for _, gap := range c.Gaps {
			if gap.Reason == snap.TooLarge || gap.Reason == snap.NoSpace {
				paths[gap.Path] = true
			}
		}
	}
	return paths, nil
}

// Outside is the damage outside the workspace during a session or step.
type Outside struct {
	// Command takes it back.
	Command string
	// Items are what that would bring back or revert, applications' state aside.
	Items  []restore.Item
	jobs   []*job
	source *snap.Snapshot
}

// lookOutside sets r.Outside if there is damage. It only adds advice, so a
// failure is a warning.
func (r *Restoration) lookOutside(ctx context.Context, span Span) {
	jobs, err := r.outsideJobs(ctx, span)
	if err == nil {
		err = makePlans(ctx, jobs)
	}
	if err != nil {
		r.g.Warn("could not look for damage outside the workspace: " + err.Error())
		return
	}
	state, planned := r.g.AppState(), reportOf(jobs)
	items := slices.DeleteFunc(append(planned.Written, planned.Removed...), func(item restore.Item) bool {
		_, isState := state.Owner(item.Path)
		return isState
	})
	id := span.From.ID
	if span.From.Trigger == snap.SessionStart && (r.IsSession || r.Undone.From == nil) {
		id = span.From.Session.ID
	}
	command := "snapguard undo --all " + string(id)
	if span.From.Session.ID == "" || span.From.Trigger != snap.SessionStart && r.Undone.From == nil {
		command = "snapguard restore --all --missing " + string(id)
	}
	if len(items) > 0 {
		r.Outside = &Outside{Command: command + r.g.Flags, Items: items, jobs: jobs, source: span.From}
	}
}

// IncludeOutside adds the damage outside the workspace to what is taken back.
func (r *Restoration) IncludeOutside() {
	r.addOutside(r.Outside.jobs)
	r.needed = append(r.needed, r.Outside.source)
	r.Outside = nil
}

// addOutside puts outer roots first, so that they make the workspace's ancestors.
func (r *Restoration) addOutside(jobs []*job) { r.jobs = append(jobs, r.jobs...) }

// outsideJobs bring back what was deleted outside the workspace during a span,
// and revert what is flagged. The user's other programs write there too, so
// every other change stays.
func (r *Restoration) outsideJobs(ctx context.Context, span Span) ([]*job, error) {
	from := span.From
	workspace := r.scope.workspace
	if r.Undone.From != nil {
		workspace = from.Session.Workspace
	}
	own, others := []string{workspace}, []string(nil)
	for _, root := range from.Roots {
		if root.Role == snap.GitCommon {
			own = append(own, root.Path)
		} else if !snap.Within(root.Path, workspace) && (span.To == nil || span.To.Root(root.Path) != nil) {
			others = append(others, root.Path)
		}
	}
	if others = outermost(others); len(others) == 0 {
		return nil, nil
	}
	c := &Comparison{Span: span}
	if err := r.g.compare(ctx, c, others, r.scope.snapshots); err != nil {
		return nil, err
	}
	c.Changes = slices.DeleteFunc(c.Changes, func(change snap.Change) bool { return innermost(own, change.Path) != "" })
	flagged := risks.Check(ctx, risks.Input{Diff: c.Diff, Before: c.Before, After: c.After, Workspace: workspace, Home: r.g.Home, Config: r.g.Config.Path}, agents.Footprints())
	state := r.g.statePolicy(nil)
	policy := func(path string) restore.Policy {
		switch {
		case slices.Contains(own, path):
			return restore.Leave
		case state(path) != restore.Inherit:
			return state(path)
		case len(flagged.Of(path)) > 0:
			return restore.Exact
		}
		return restore.IfMissing
	}
	outside := &Restoration{g: r.g, scope: r.scope, force: r.force, touch: r.touch, Paths: others, Earlier: r.Earlier}
	err := outside.addUndoJobs(ctx, span, others, func(j *job) {
		if j.request.Policy = policy; slices.Contains(own, j.root.Path) {
			j.request.Paths = nil
		}
	})
	return outside.jobs, err
}
