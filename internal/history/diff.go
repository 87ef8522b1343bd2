package history

import (
	"context"

	"github.com/snapguard/snapguard/internal/paths"
	"github.com/snapguard/snapguard/snap"
)

// A Comparison is a diff, with the views to read both sides from while its
// History is open.
type Comparison struct {
	snap.Diff
	Span
	Before, After snap.View
	// Roots are the roots that were compared.
	Roots []string
	// Workspace is that of the span's session, or else the current one.
	Workspace string
	// Tagged are the directories that a new CACHEDIR.TAG hides from To. After has them as they are now.
	Tagged []string

	// The rest is set only by History.Diff.

	// Work is the session or step that the span is, or nil.
	Work *Work
	// Moments say how the Whens, if there were any, were understood.
	Moments []Moment
	// Named are the paths that the user named.
	Named []string
	// CanGoBack is false if a restore to From would be refused, and so must not be suggested.
	CanGoBack bool
}

// Compare compares the ends of a span, at and below some paths.
func (h *History) Compare(ctx context.Context, span Span, wanted []string) (*Comparison, error) {
	c := &Comparison{Span: span, Workspace: span.From.Session.Workspace}
	var err error
	c.Before, err = h.Reader.View(span.From, wanted...)
	if err != nil {
		return nil, err
	}
	for _, root := range RootPaths(span.From) {
		if _, opened := c.Before[root]; opened {
			c.Roots = append(c.Roots, root)
		}
	}
	if span.To == nil {
		c.After, err = h.LiveView(span.From, c.Roots)
	} else {
		wanted = heldBy(span.To, wanted)
		if len(wanted) == 0 {
			return nil, &NothingInCommonError{From: span.From.ID, To: span.To.ID}
		}
		c.After, err = h.Reader.View(span.To, wanted...)
	}
	if err != nil {
		return nil, err
	}
	c.Diff, err = snap.Compare(ctx, c.Before, c.After, WithNamedRoots(span.From, WalkStarts(c.Before, wanted)))
	if err != nil {
		return c, err
	}
	return c, h.lookBehindNewTags(ctx, c)
}

// CompareAll compares all the roots that the ends of a span share.
func (h *History) CompareAll(ctx context.Context, span Span) (*Comparison, error) {
	return h.Compare(ctx, span, paths.Outermost(RootPaths(span.From)))
}

// CompareWorkspace compares the ends of a span of a session in its workspace and, if
// the span is a step, in what else that covers.
func (h *History) CompareWorkspace(ctx context.Context, span Span) (*Comparison, error) {
	return h.Compare(ctx, span, paths.Outermost(append(span.Reach(), span.From.Session.Workspace)))
}

// heldBy narrows paths to what s has roots for: a checkpoint has the workspace,
// but not the home around it.
func heldBy(s *snap.Snapshot, wanted []string) []string {
	var held []string
	for _, path := range wanted {
		if s.Root(path) != nil {
			held = append(held, path)
		}
	}
	for _, root := range RootPaths(s) {
		if paths.WithinAny(root, wanted) {
			held = append(held, root)
		}
	}
	return paths.Outermost(held)
}

// A DiffRequest says what to compare. With nothing set, that is the scope's last
// session or, if it has none, its newest snapshot with now.
type DiffRequest struct {
	// From alone is compared with now, unless it is a session's id.
	From, To *When
	// Step is a prefix of the id of a step, or of a session.
	Step string
}

// Diff compares two moments in a scope.
func (h *History) Diff(ctx context.Context, scope Scope, req DiffRequest) (*Comparison, error) {
	work, err := h.workToDiff(scope, req)
	if err != nil {
		return nil, err
	}
	var span Span
	var moments []Moment
	if work != nil {
		span = work.Span
	} else if span, moments, err = h.spanToDiff(scope, req); err != nil {
		return nil, err
	}
	wanted, err := h.PathsIn(span.From, scope, work != nil)
	if err != nil {
		return nil, err
	}
	c, err := h.Compare(ctx, span, wanted)
	if err != nil {
		return nil, err
	}
	c.Work, c.Moments = work, moments
	c.CanGoBack = h.Lacking(scope, span.From) == ""
	if work == nil {
		c.Workspace = scope.Workspace
	}
	if scope.Named {
		c.Named = wanted
	} else if work.IsSession() {
		for _, late := range work.Session.LateRoots() {
			c.Gaps = append(c.Gaps, snap.Gap{Path: late.Path, Reason: snap.Pending})
		}
	}
	return c, h.CheckNamed(c.Named, c.Before, c.After)
}

// workToDiff returns the session or step that a request names, or nil if it names moments.
func (h *History) workToDiff(scope Scope, req DiffRequest) (*Work, error) {
	id := req.Step
	switch {
	case req.Step != "":
	case req.From == nil:
		if h.LastSession(scope) == nil {
			return nil, nil
		}
	case req.From.IsBareID() && req.To == nil:
		_, session, err := h.ByID(req.From.Text)
		if session == nil {
			return nil, err
		}
		id = req.From.Text
	default:
		return nil, nil
	}
	work, err := h.FindWork(scope, id)
	return &work, err
}

func (h *History) spanToDiff(scope Scope, req DiffRequest) (Span, []Moment, error) {
	if req.From == nil {
		newest := h.Last(h.Usable(scope))
		if newest == nil {
			return Span{}, nil, h.noSnapshot(scope)
		}
		return Span{From: newest}, nil, nil
	}
	from, err := h.Resolve(scope, *req.From)
	if err != nil || req.To == nil || req.To.Kind == snap.AtNow {
		return Span{From: from.Snapshot}, []Moment{from}, err
	}
	to, err := h.Resolve(scope, *req.To)
	return Span{From: from.Snapshot, To: to.Snapshot}, []Moment{from, to}, err
}
