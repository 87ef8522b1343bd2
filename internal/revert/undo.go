package revert

import (
	"context"
	"maps"
	"slices"

	"github.com/snapguard/snapguard/backends/dirtree"
	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/paths"
	"github.com/snapguard/snapguard/restore"
	"github.com/snapguard/snapguard/snap"
)

// An UndoRequest asks for some of one session's work to be taken back.
type UndoRequest struct {
	Options
	Scope history.Scope
	// Picks are the session, or some of its steps. There is at least one.
	Picks []Pick
	// AgentOnly keeps what changed while no tool call ran.
	AgentOnly bool
	// Markers writes a file whose lines conflict, with git's conflict markers.
	Markers bool
}

// PlanUndo works out an undo, and changes nothing. The caller closes the result.
func PlanUndo(ctx context.Context, h *history.History, req UndoRequest) (*Plan, error) {
	req.Picks = slices.Clone(req.Picks)
	slices.SortStableFunc(req.Picks, func(a, b Pick) int { return h.Position(a.From) - h.Position(b.From) })
	sel, err := newSelection(h, req.Picks)
	if err != nil {
		return nil, err
	}
	return build(ctx, h, req.Scope, req.Options, func(p *Plan) error {
		if err := p.chooseUndone(req, sel); err != nil {
			return err
		}
		p.intent.Command = undoKey(p.Undone, p.Paths, req.All)
		p.resume()
		history.WarnOfMoves(sel.span(), h.Env.Warn)
		jobs, err := p.undoJobs(ctx, sel, sel.span(), p.Paths, req, nil)
		if err != nil {
			return err
		}
		p.add(jobs)
		if p.scope.Named || p.Picked {
			return nil
		}
		return p.addOutside(ctx, sel, req)
	})
}

// chooseUndone sets Undone, Source and Paths, and what the safety snapshot will record.
func (p *Plan) chooseUndone(req UndoRequest, sel *selection) error {
	span := sel.span()
	p.Source.Snapshot, p.Picked = span.From, len(sel.partial) > 0
	p.reversal = snap.Reversal{Kind: snap.ByUndo, Source: span.From.ID, Partial: p.Picked || p.scope.Named, AgentOnly: req.AgentOnly}
	for _, pick := range req.Picks {
		p.Undone = history.AppendWorks(p.Undone, pick.Work)
		p.reversal.Hunks = p.reversal.Hunks || len(pick.Hunks) > 0
	}
	for _, work := range p.Undone {
		p.reversal.Undone = append(p.reversal.Undone, work.ID())
	}
	if !p.scope.Named {
		p.Paths = pickedRoots(sel)
		return nil
	}
	var err error
	p.Paths, err = p.history.PathsIn(span.From, p.scope, false)
	if err != nil {
		return err
	}
	if err := p.history.CheckHolds(p.scope, span.From); err != nil {
		return err
	}
	return p.checkNamed(span.From)
}

// pickedRoots returns the workspace, and whatever is picked outside it.
func pickedRoots(sel *selection) []string {
	wanted := []string{sel.session.Workspace}
	for _, pick := range sel.partial {
		for _, path := range slices.Concat(slices.Collect(maps.Keys(pick.paths)), slices.Collect(maps.Keys(pick.hunks))) {
			if !paths.WithinAny(path, sel.session.OwnPaths()) {
				wanted = append(wanted, path)
			}
		}
	}
	return paths.Outermost(wanted)
}

// undoJobs returns the jobs that take back a span at and below the wanted paths. If
// policy is set, it says how far each path may be changed. With no selection, all
// that changed is taken for the undone work's.
func (p *Plan) undoJobs(ctx context.Context, sel *selection, span history.Span, wanted []string, req UndoRequest, policy func(string) restore.Policy) ([]*job, error) {
	candidates, err := p.newJobs(span.From, wanted)
	if err != nil {
		return nil, err
	}
	var jobs []*job
	for _, j := range candidates {
		if span.To != nil && history.RootAt(span.To, j.root.Path) == nil {
			if p.scope.Named {
				return nil, &EndNotCoveredError{Span: span, Root: j.root.Path, Scope: p.scope}
			}
			continue
		}
		if policy != nil {
			j.policy = policy
		}
		if j.policyFor(j.root.Path) == restore.Leave {
			continue
		}
		if err := p.openUndo(j, span); err != nil {
			return nil, err
		}
		if j.root.Role == snap.GitCommon {
			if err := planJobs(ctx, jobs); err != nil {
				return nil, err
			}
			j.workTreeStays = len(skippedBy(jobs)) > 0
		}
		if sel != nil {
			if err := p.decideRoot(ctx, j, sel, span, req); err != nil {
				return nil, err
			}
		}
		jobs = append(jobs, j)
	}
	return jobs, nil
}

// openUndo opens a job's root at both ends of a span.
func (p *Plan) openUndo(j *job, span history.Span) error {
	if err := p.openInPlace(j); err != nil {
		return err
	}
	var left snap.Node
	var err error
	if span.To == nil {
		j.untilNow = true
		left, err = dirtree.Open(j.live)
	} else {
		j.request.SinceTime = span.To.Time
		p.needed = append(p.needed, span.To)
		left, err = p.history.Reader.Open(span.To.Root(j.root.Path).Parts)
	}
	j.since = newOverlay(j.root.Path, left)
	return err
}
