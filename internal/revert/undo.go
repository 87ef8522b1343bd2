package revert

import (
	"context"

	"github.com/snapguard/snapguard/backends/dirtree"
	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/paths"
	"github.com/snapguard/snapguard/snap"
)

// An UndoRequest asks for a session or a step to be taken back.
type UndoRequest struct {
	Options
	Scope history.Scope
	Work  history.Work
}

// PlanUndo works out an undo, and changes nothing. The caller closes the result.
func PlanUndo(ctx context.Context, h *history.History, req UndoRequest) (*Plan, error) {
	return build(ctx, h, req.Scope, req.Options, func(p *Plan) error {
		if err := p.chooseUndone(req.Work); err != nil {
			return err
		}
		p.intent.Command = undoKey(req.Work, p.Paths, req.All)
		p.resume()
		jobs, err := p.undoJobs(ctx, req.Work.Span, p.Paths)
		if err != nil {
			return err
		}
		p.add(jobs)
		switch {
		case p.scope.Named:
		case req.All:
			jobs, err = p.outsideJobs(ctx, req.Work.Span)
			p.add(jobs)
		default:
			p.lookOutside(ctx, req.Work.Span)
		}
		return err
	})
}

// chooseUndone sets Undone, Source and Paths.
func (p *Plan) chooseUndone(work history.Work) error {
	p.Undone, p.Source.Snapshot = &work, work.From
	if !p.scope.Named {
		p.Paths = []string{work.Session.Workspace}
		return nil
	}
	var err error
	p.Paths, err = p.history.PathsIn(work.From, p.scope, false)
	if err != nil {
		return err
	}
	if err := p.history.CheckHolds(p.scope, work.From); err != nil {
		return err
	}
	return p.checkNamed(work.From)
}

// undoJobs returns the jobs that take back a span at and below the wanted paths.
func (p *Plan) undoJobs(ctx context.Context, span history.Span, wanted []string) ([]*job, error) {
	contested, err := p.contested(ctx, span)
	if err != nil {
		return nil, err
	}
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
		if err := p.openUndo(j, span); err != nil {
			return nil, err
		}
		j.request.Contested = func(path string) bool { return contested[path] }
		p.spareOtherWorktrees(j, span.From)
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
	j.left = newOverlay(j.root.Path, left)
	return err
}

// contested returns the paths that changed while another session shared the
// workspace. There is no telling whose work they are.
func (p *Plan) contested(ctx context.Context, span history.Span) (map[string]bool, error) {
	h, own := p.history, span.From.Session
	contested := map[string]bool{}
	if p.opts.Force || own.ID == "" {
		return contested, nil
	}
	for _, other := range h.Sessions() {
		if other.ID == own.ID || !other.HasStart() || !paths.Overlap([]string{other.Workspace}, []string{own.Workspace}) {
			continue
		}
		shared := history.Span{From: other.From}
		if !other.Live {
			shared.To = other.Snapshots[len(other.Snapshots)-1]
		}
		if h.Position(span.From) > h.Position(shared.From) {
			shared.From = span.From
		}
		if h.Position(span.To) < h.Position(shared.To) {
			shared.To = span.To
		}
		if h.Position(shared.From) >= h.Position(shared.To) {
			continue
		}
		inner := own.Workspace
		if snap.Within(other.Workspace, inner) {
			inner = other.Workspace
		}
		c, err := h.Compare(ctx, shared, []string{inner})
		if err != nil {
			return nil, err
		}
		for _, change := range c.Changes {
			contested[change.Path] = true
		}
		for _, gap := range c.Gaps {
			if gap.Reason == snap.TooLarge || gap.Reason == snap.NoSpace {
				contested[gap.Path] = true
			}
		}
	}
	return contested, nil
}
