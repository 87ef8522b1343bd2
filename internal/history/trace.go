package history

import (
	"context"
	"maps"
	"slices"
	"sort"
	"strings"

	"github.com/snapguard/snapguard/internal/paths"
	"github.com/snapguard/snapguard/snap"
)

// A Stretch is the time from one snapshot of a directory to the next, whichever
// sessions took them. Neighbouring stretches are joined where that changes no
// one's share.
type Stretch struct {
	Span
	// Dir is the directory, and Before and After are open while the History is.
	Dir           string
	Before, After snap.View
	// Diff is of the paths that were traced.
	snap.Diff

	running []*call
	// restores are the safety snapshots of the restores made during the stretch.
	restores []*snap.Snapshot
}

// An Edit is a change to one path during one stretch.
type Edit struct {
	// Change is one of the stretch's.
	*snap.Change
	Stretch *Stretch
	// By are the calls that it may belong to. With none, it was made by the person
	// or by a background process.
	By []Work
	// Restore, if set, is the safety snapshot of the restore or undo that made it.
	Restore *snap.Snapshot
}

// Others returns those of By that are not of this session.
func (e *Edit) Others(session *Session) []Work {
	return slices.DeleteFunc(slices.Clone(e.By), func(w Work) bool { return w.Session == session })
}

// A Trace is what changed during part of a session, and who changed it.
type Trace struct {
	// Stretches are in order within each directory.
	Stretches []*Stretch
	// edits are sorted by the bytes of their paths. A map would take twice the memory.
	edits []Edit
}

// IsEmpty reports whether nothing changed.
func (t *Trace) IsEmpty() bool { return len(t.edits) == 0 }

// Edits returns a path's edits, oldest first.
func (t *Trace) Edits(path string) []Edit {
	first, _ := slices.BinarySearchFunc(t.edits, path, func(e Edit, path string) int { return strings.Compare(e.Path, path) })
	rest := t.edits[first:]
	if len(rest) == 0 || rest[0].Path != path {
		return nil
	}
	return slices.Clip(rest[:sort.Search(len(rest), func(i int) bool { return rest[i].Path != path })])
}

// Paths returns the changed paths, each directory before what is in it.
func (t *Trace) Paths() []string {
	changed := make([]string, len(t.edits))
	for i, edit := range t.edits {
		changed[i] = edit.Path
	}
	changed = slices.Compact(changed)
	slices.SortFunc(changed, snap.ComparePaths)
	return changed
}

// A TraceRequest says what to trace.
type TraceRequest struct {
	// Session is the one from whose side the changes are seen. Span is part of it.
	Session *Session
	Span    Span
	// Paths are where to look. Both ends of the span cover them.
	Paths []string
	// Except are directories among those in which not to look.
	Except []string
	// Cuts are snapshots across which no stretches are joined.
	Cuts map[snap.ID]bool
}

// Trace works out whose each change is. All sessions' snapshots of a directory form
// one timeline, and a change belongs to the calls that were running between the
// two snapshots that show it.
func (h *History) Trace(ctx context.Context, req TraceRequest) (*Trace, error) {
	trace := &Trace{}
	others := h.Overlapping(req.Session, req.Span)
	dirs := h.traceDirs(req, others)
	for _, dir := range dirs {
		for _, stretch := range h.stretches(req, dir, others) {
			if err := h.compareStretch(ctx, stretch, req.Paths, req.Except); err != nil {
				return nil, err
			}
			trace.Stretches = append(trace.Stretches, stretch)
			edits, err := h.attribute(req.Session, stretch)
			if err != nil {
				return nil, err
			}
			hasFinerTimeline := func(edit Edit) bool { return paths.Innermost(dirs, edit.Path) != dir }
			trace.edits = append(trace.edits, slices.DeleteFunc(edits, hasFinerTimeline)...)
		}
	}
	slices.SortStableFunc(trace.edits, func(a, b Edit) int { return strings.Compare(a.Path, b.Path) })
	return trace, nil
}

// Overlapping returns the other sessions that ran at some time during a span.
func (t *Timeline) Overlapping(session *Session, span Span) []*Session {
	var others []*Session
	for _, other := range t.Sessions() {
		if other != session && t.Position(other.From) < t.Position(span.To) && t.lastPosition(other) > t.Position(span.From) {
			others = append(others, other)
		}
	}
	return others
}

// traceDirs returns the directories that have a timeline of their own: the roots
// that hold the paths, and the workspaces and repositories of other sessions in those.
func (h *History) traceDirs(req TraceRequest, others []*Session) []string {
	wanted := func(dir string) bool {
		root := req.Span.From.Root(dir)
		if root == nil || req.Span.To != nil && req.Span.To.Root(dir) == nil {
			return false
		}
		return paths.Overlap([]string{dir}, req.Paths)
	}
	candidates := slices.Concat(RootPaths(req.Span.From), req.Session.namedRoots())
	for _, other := range others {
		candidates = append(candidates, other.OwnPaths()...)
	}
	candidates = slices.DeleteFunc(candidates, func(dir string) bool { return !wanted(dir) })
	slices.SortFunc(candidates, snap.ComparePaths)
	candidates = slices.Compact(candidates)

	// A directory around all that is wanted has nothing to tell if an inner one holds it too.
	var dirs []string
	for _, dir := range candidates {
		holds := func(path string) bool { return snap.Within(dir, path) || paths.Innermost(candidates, path) == dir }
		if slices.ContainsFunc(req.Paths, holds) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// stretches divides the span at the snapshots of dir.
func (h *History) stretches(req TraceRequest, dir string, others []*Session) []*Stretch {
	calls := h.callsAround(req, dir, others)
	bounds := h.boundaries(req, dir)
	var stretches []*Stretch
	for i := 1; i < len(bounds); i++ {
		stretch := &Stretch{Span: Span{From: bounds[i-1], To: bounds[i]}, Dir: dir}
		from, to := h.Position(stretch.From), h.Position(stretch.To)
		for s, remaining := range calls {
			for len(remaining) > 0 && remaining[0].ends <= from {
				remaining = remaining[1:]
			}
			calls[s] = remaining
			for c := 0; c < len(remaining) && remaining[c].begins < to; c++ {
				stretch.running = append(stretch.running, &remaining[c])
			}
		}
		for p := from + 1; p < to; p++ {
			if s := &h.Snapshots[p]; IsSafety(s) {
				stretch.restores = append(stretch.restores, s)
			}
		}
		if n := len(stretches); n > 0 && !req.Cuts[stretch.From.ID] && joinable(stretches[n-1], stretch, req.Session) {
			stretches[n-1].To = stretch.To
		} else {
			stretches = append(stretches, stretch)
		}
	}
	return stretches
}

// joinable reports whether two stretches are both the session's alone, or both nobody's.
func joinable(a, b *Stretch, session *Session) bool {
	for _, stretch := range []*Stretch{a, b} {
		standsApart := func(c *call) bool { return c.Session != session || c.onlyNamed }
		if len(stretch.restores) > 0 || slices.ContainsFunc(stretch.running, standsApart) {
			return false
		}
	}
	return (len(a.running) == 0) == (len(b.running) == 0)
}

// callsAround returns, for each session that may have changed dir, its calls in order.
func (h *History) callsAround(req TraceRequest, dir string, others []*Session) [][]call {
	all := [][]call{h.callsOf(req.Session, dir, h.Position(req.Session.To))}
	isOwn := paths.WithinAny(dir, req.Session.OwnPaths())
	for _, other := range others {
		if !other.madeCalls() {
			continue
		}
		calls := h.callsOf(other, dir, h.lastPosition(other))
		if isOwn { // An agent in another project is no suspect here, unless it names a path.
			calls = slices.DeleteFunc(calls, func(c call) bool { return !c.concerns(dir) })
		}
		all = append(all, calls)
	}
	return all
}

// boundaries returns the ends of the span and the snapshots of dir between them.
// Of two whose captures overlapped, either may hold the later state of a file, so
// only one is used: the session's own, or else the first.
func (h *History) boundaries(req TraceRequest, dir string) []*snap.Snapshot {
	isOwn := func(s *snap.Snapshot) bool { return s == nil || s.Session.ID == req.Session.ID }
	overlap := func(earlier, later *snap.Snapshot) bool {
		return later != nil && !later.Began.IsZero() && later.Began.Before(earlier.Time)
	}
	bounds := []*snap.Snapshot{req.Span.From}
	add := func(s *snap.Snapshot) {
		for isOwn(s) && len(bounds) > 1 && !isOwn(bounds[len(bounds)-1]) && overlap(bounds[len(bounds)-1], s) {
			bounds = bounds[:len(bounds)-1]
		}
		if isOwn(s) || !overlap(bounds[len(bounds)-1], s) {
			bounds = append(bounds, s)
		}
	}
	for p := h.Position(req.Span.From) + 1; p < h.Position(req.Span.To); p++ {
		if s := &h.Snapshots[p]; holdsWhole(s, dir) {
			add(s)
		}
	}
	add(req.Span.To)
	return bounds
}

// holdsWhole reports whether a snapshot can be relied on for all of a directory.
// Home's rules leave out much that a workspace's do not.
func holdsWhole(s *snap.Snapshot, dir string) bool {
	root := s.Root(dir)
	if root == nil || IsSafety(s) || root.Totals().Pending > 0 {
		return false
	}
	return root.Path == dir || root.Role != snap.Home
}

// compareStretch opens a stretch's views, and fills in its Diff at and below wanted, but not except.
func (h *History) compareStretch(ctx context.Context, stretch *Stretch, wanted, except []string) error {
	var within []string
	for _, path := range wanted {
		if snap.Within(path, stretch.Dir) {
			within = append(within, path)
		} else if snap.Within(stretch.Dir, path) {
			within = append(within, stretch.Dir)
		}
	}
	var err error
	if stretch.Before, err = h.rootView(stretch.From, stretch.Dir); err != nil {
		return err
	}
	if stretch.To == nil {
		stretch.After, err = h.LiveView(stretch.From, []string{stretch.From.Root(stretch.Dir).Path})
	} else {
		stretch.After, err = h.rootView(stretch.To, stretch.Dir)
	}
	if err != nil {
		return err
	}
	if stretch.To != nil && stretch.From.Root(stretch.Dir).Same(stretch.To.Root(stretch.Dir)) {
		return nil // Two native snapshots would take a walk to compare.
	}
	within = slices.DeleteFunc(paths.Outermost(within), func(path string) bool { return paths.WithinAny(path, except) })
	before, after := maps.Clone(stretch.Before), maps.Clone(stretch.After)
	for _, dir := range except {
		if paths.WithinAny(dir, within) {
			before[dir], after[dir], within = snap.Unknown(snap.Outside), snap.Unknown(snap.Outside), append(within, dir)
		}
	}
	stretch.Diff, err = snap.Compare(ctx, before, after, within)
	return err
}

// rootView opens just the root of s that holds dir.
func (h *History) rootView(s *snap.Snapshot, dir string) (snap.View, error) {
	root := s.Root(dir)
	top, err := h.Reader.Open(root.Parts)
	return snap.View{root.Path: top}, err
}

// attribute gives each change of a stretch its owners.
func (h *History) attribute(session *Session, stretch *Stretch) ([]Edit, error) {
	changes := stretch.Changes
	saved := make([]*snap.Cursor, len(stretch.restores))
	for i, safety := range stretch.restores {
		view, err := h.Reader.View(safety)
		if err != nil {
			return nil, err
		}
		saved[i] = view.Cursor()
		defer saved[i].Close()
	}
	// No agent deletes its own workspace in the ordinary course of its work. So to
	// work there is no sign of having done it, and only to name it is.
	wiped := len(changes) > 0 && changes[0].Path == stretch.Dir && changes[0].Type == snap.Deleted
	wipers := slices.DeleteFunc(slices.Clone(stretch.running), func(c *call) bool { return deepestMatch(c.named, stretch.Dir) < 0 })
	if len(wipers) == 0 {
		wipers = stretch.running
	}

	edits := make([]Edit, len(changes))
	for i, change := range changes {
		edits[i] = Edit{Change: &changes[i], Stretch: stretch, By: stretch.Owners(session, change.Path)}
		if wiped {
			edits[i].By = worksOf(wipers)
		}
		if i > 0 && slices.Equal(edits[i].By, edits[i-1].By) {
			edits[i].By = edits[i-1].By // One list serves for a run of changes.
		}
		for r, cursor := range saved {
			node, err := cursor.Find(change.Path)
			if err != nil {
				return nil, err
			}
			if node.Gap != snap.Outside && node.Rest != snap.Outside {
				edits[i].Restore = stretch.restores[r]
			}
		}
	}
	return edits, nil
}

// Owners returns the calls to which a change to a path during the stretch belongs,
// as seen from a session. In that session's own directories, another's call counts
// only if it works there too, or names the path.
func (s *Stretch) Owners(session *Session, path string) []Work {
	running := s.running
	if cannotWrite := func(c *call) bool { return c.onlyNamed && !c.namesIn(path) }; slices.ContainsFunc(running, cannotWrite) {
		running = slices.DeleteFunc(slices.Clone(running), cannotWrite)
	}
	if len(running) > 1 || len(running) == 1 && running[0].Session != session {
		if paths.WithinAny(path, session.OwnPaths()) {
			running = slices.DeleteFunc(slices.Clone(running), func(c *call) bool { return !c.hasClaim(path) })
		}
		running = owners(running, path)
	}
	return worksOf(running)
}

// GitOwners is Owners for a change to a ref, a HEAD or an index. workTree is the
// work tree whose HEAD or index it is, or that has the branch checked out, or "".
func (s *Stretch) GitOwners(workTree string) []Work {
	those := func(accept func(*call) bool) []*call {
		return slices.DeleteFunc(slices.Clone(s.running), func(c *call) bool { return c.onlyNamed || !accept(c) })
	}
	// A call that runs git names the .git of the directory that it runs it in.
	ranGit := those(func(c *call) bool { return slices.ContainsFunc(c.named, isDotGit) })
	if workTree != "" {
		ranGitThere := those(func(c *call) bool { return slices.Contains(c.named, snap.Join(workTree, ".git")) })
		if len(ranGitThere) > 0 {
			return worksOf(ranGitThere)
		}
		worksThere := owners(those(func(c *call) bool { return c.hasClaim(workTree) }), workTree)
		ranGitToo := slices.DeleteFunc(slices.Clone(worksThere), func(c *call) bool { return !slices.Contains(ranGit, c) })
		if len(ranGitToo) > 0 {
			return worksOf(ranGitToo)
		}
		if len(worksThere) > 0 {
			return worksOf(worksThere)
		}
	}
	if len(ranGit) > 0 {
		return worksOf(ranGit)
	}
	return worksOf(those(func(*call) bool { return true }))
}

func isDotGit(path string) bool { return strings.HasSuffix(path, "/.git") }

func worksOf(calls []*call) []Work {
	var works []Work
	for _, c := range calls {
		works = append(works, c.Work)
	}
	return slices.Clip(works)
}
