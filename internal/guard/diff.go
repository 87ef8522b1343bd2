package guard

import (
	"context"
	"slices"

	"github.com/snapguard/snapguard/snap"
)

// A DiffRequest is the arguments of diff, as the user typed them.
type DiffRequest struct {
	From, To string
	Step     string
	Paths    []string
}

// A Comparison is a diff, with the views to read both sides from until Close.
type Comparison struct {
	snap.Diff
	Span
	// Moments say how the WHENs, if there were any, were understood.
	Moments []Moment
	// IsSession is set if the span is a whole session.
	IsSession     bool
	Before, After snap.View
	// Workspace is the session's, or else the current one.
	Workspace string
	// Roots are the roots compared, and Named the paths that the user named.
	Roots, Named []string
	// CanGoBack is false if a restore to From would be refused, and so must not be suggested.
	CanGoBack bool
	// Close lets collection go on.
	Close func()
}

// Diff compares two moments.
func (g *Guard) Diff(ctx context.Context, req DiffRequest) (_ *Comparison, err error) {
	snapshots, release, err := g.read(ctx)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			release()
		}
	}()
	sc, err := g.scope(snapshots, req.Paths)
	if err != nil {
		return nil, err
	}
	c := &Comparison{Workspace: sc.workspace, Close: release}
	if err := g.chooseSpan(sc, req, c); err != nil {
		return nil, err
	}
	paths, err := g.pathsIn(sc, c.From, c.IsSession || req.Step != "")
	if err != nil {
		return nil, err
	}
	c.CanGoBack = g.lacking(sc, c.From) == ""
	if sc.named {
		c.Named = paths
	}
	if c.From.Session.ID != "" && (c.IsSession || req.Step != "") {
		c.Workspace = c.From.Session.Workspace
	}
	if err := g.compare(ctx, c, paths, snapshots); err != nil {
		return nil, err
	}
	return c, g.checkNamed(c.Named, c.Before, c.After)
}

func (g *Guard) chooseSpan(sc *scope, req DiffRequest, c *Comparison) (err error) {
	if req.Step != "" {
		c.Span, c.IsSession, err = g.spanOf(sc, req.Step)
		return err
	}
	if req.From == "" {
		if c.IsSession = sc.lastSession() != nil; c.IsSession {
			c.Span, _, err = g.spanOf(sc, "")
		} else if c.From = sc.last(g.usable(sc)); c.From == nil {
			err = g.noSnapshot(sc)
		}
		return err
	}
	if when, bad := snap.ParseWhen(req.From, g.Now()); bad == nil && when.Kind == snap.ByID && req.To == "" {
		if c.Span, c.IsSession, err = g.byID(sc, when.Text); c.IsSession || err != nil {
			return err
		}
	}
	from, err := g.resolveSnapshot(sc, req.From)
	if c.From, c.Moments = from.Snapshot, []Moment{from}; err != nil || req.To == "" {
		return err
	}
	to, err := g.resolve(sc, req.To)
	if c.To = to.Snapshot; c.To != nil {
		c.Moments = append(c.Moments, to)
	}
	return err
}

// pathsIn returns what a command applies to in a snapshot: the named paths, or
// with all its every root, or the workspace.
func (g *Guard) pathsIn(sc *scope, s *snap.Snapshot, all bool) ([]string, error) {
	if !sc.named && (all || s.Trigger == snap.BeforeRestore) {
		return outermost(rootPaths(s)), nil
	}
	var paths []string
	for _, path := range sc.paths {
		inside := slices.DeleteFunc(rootPaths(s), func(root string) bool { return !snap.Within(root, path) })
		switch {
		case s.Root(path) != nil:
			paths = append(paths, path)
		case len(inside) > 0 && (sc.named || path != g.Home && path != "/"):
			paths = append(paths, inside...)
		default:
			return nil, fail(NotCovered, "snapshot %s is of %s, and does not cover %s.\n  Name the path that you mean, or change to its directory",
				s.ID, g.show(s.Roots[0].Path), g.show(path))
		}
	}
	return outermost(paths), nil
}

// checkNamed refuses a path that neither side has, since that is most likely a typing error.
func (g *Guard) checkNamed(paths []string, views ...snap.View) error {
	cursors := make([]*snap.Cursor, len(views))
	for i, view := range views {
		cursors[i] = view.Cursor()
		defer cursors[i].Close()
	}
	for _, path := range paths {
		if snap.Within(path, g.Store) {
			return fail(NotCovered, "%s is part of the store, which is never captured; check it with: snapguard verify%s", g.show(path), g.Flags)
		}
		if !exists(path) && !slices.ContainsFunc(cursors, func(cursor *snap.Cursor) bool {
			e, err := cursor.Find(path)
			return err != nil || e.Kind != snap.Absent || e.Gap != 0 && e.Gap != snap.Outside || e.Name != ""
		}) {
			return fail(NotFound, "%s is neither in that snapshot nor on disk.\n  See when it existed with: snapguard log%s %s", g.show(path), g.Flags, g.arg(path))
		}
	}
	return nil
}

// compare fills in the views and the diff of c's span. The caller holds the shared lock.
func (g *Guard) compare(ctx context.Context, c *Comparison, paths []string, snapshots []snap.Snapshot) (err error) {
	if c.Before, err = g.view(c.From, paths...); err != nil {
		return err
	}
	if c.To == nil {
		c.After, err = g.liveView(c.From, c.Before, snapshots)
	} else {
		// A checkpoint lacks the session's other roots.
		paths = slices.Concat(paths, slices.DeleteFunc(rootPaths(c.To), func(root string) bool { return innermost(paths, root) == "" }))
		if paths = outermost(slices.DeleteFunc(paths, func(path string) bool { return c.To.Root(path) == nil })); len(paths) == 0 {
			return fail(NotCovered, "snapshots %s and %s have nothing in common there; snapguard list shows what each is of", c.From.ID, c.To.ID)
		}
		c.After, err = g.view(c.To, paths...)
	}
	if err != nil {
		return err
	}
	c.Roots = slices.DeleteFunc(rootPaths(c.From), func(root string) bool { _, open := c.Before[root]; return !open })
	c.Diff, err = snap.Compare(ctx, c.Before, c.After, tops(c.Before, paths))
	return err
}

// Compare compares all the roots that two snapshots share. To may be nil, for now.
func (g *Guard) Compare(ctx context.Context, span Span) (*Comparison, error) {
	snapshots, release, err := g.read(ctx)
	if err != nil {
		return nil, err
	}
	c := &Comparison{Span: span, Workspace: span.From.Session.Workspace, Close: release}
	if err := g.compare(ctx, c, outermost(rootPaths(span.From)), snapshots); err != nil {
		release()
		return nil, err
	}
	return c, nil
}
