package revert

import (
	"cmp"
	"context"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/paths"
	"github.com/snapguard/snapguard/internal/risks"
	"github.com/snapguard/snapguard/internal/sys/inode"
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

// A surroundings is what changed outside a workspace during a span. The user's
// other programs write there too, so only some of it is ever taken back unasked.
type surroundings struct {
	*history.Comparison
	// own are the workspace and its repository, and roots the other roots.
	own, roots []string
	flagged    *risks.Result
	// moved holds the paths outside that files were moved to or from, each with the
	// other end of its move.
	moved map[string]string
}

// lookAround compares the roots around a workspace. It returns nil if the span has none.
func (p *Plan) lookAround(ctx context.Context, span history.Span, workspace string) (*surroundings, error) {
	s := &surroundings{own: []string{workspace}}
	for _, root := range span.From.Roots {
		switch {
		case root.Role == snap.GitCommon:
			s.own = append(s.own, root.Path)
		case !snap.Within(root.Path, workspace) && (span.To == nil || span.To.Root(root.Path) != nil):
			s.roots = append(s.roots, root.Path)
		}
	}
	if len(s.roots) == 0 {
		return nil, nil
	}
	s.roots = paths.Outermost(s.roots)
	var err error
	s.Comparison, err = p.history.Compare(ctx, span, paths.Outermost(append([]string{workspace}, s.roots...)))
	if err != nil {
		return nil, err
	}
	all := s.Changes
	s.Changes, s.moved = nil, map[string]string{}
	for _, change := range all {
		if !paths.WithinAny(change.Path, s.own) {
			s.Changes = append(s.Changes, change)
		}
	}
	comesOrGoes := func(change snap.Change) bool { return change.Type == snap.Added || change.Type == snap.Deleted }
	if slices.ContainsFunc(s.Changes, comesOrGoes) {
		for path, otherEnd := range findMoves(all, p.history.Session(span.From.Session.ID)) {
			if !paths.WithinAny(path, s.own) {
				s.moved[path] = otherEnd
			}
		}
	}
	for _, path := range lostLinks(all, workspace) {
		if !paths.WithinAny(path, s.own) {
			s.moved[path] = workspace
		}
	}
	e := p.history.Env
	s.flagged = risks.Check(ctx, risks.Input{
		Diff: s.Diff, Before: s.Before, After: s.After, Workspace: workspace, Home: e.Home, Config: e.Config.Path,
		OtherProjects: p.history.OtherProjects(span),
	}, e.Agents)
	return s, nil
}

// outsidePolicy says what undo --all takes back. What was deleted comes back. What
// is flagged, was moved, or was named by one of the session's calls is reverted, and
// so are the files of another work tree whose index goes back. All else stays.
//
// No checkpoint shows whether a call was running when a file there changed. So with
// agentOnly, a flag alone is not enough, if the session's calls are known.
func (p *Plan) outsidePolicy(s *surroundings, agentOnly bool) func(string) restore.Policy {
	forState := statePolicy(p.history.Env.AppState, nil)
	session := p.history.Session(s.From.Session.ID)
	checkedOut := map[string]bool{}
	for _, j := range p.jobs {
		for _, fact := range j.notes.Git {
			for _, path := range fact.checkedOut() {
				checkedOut[path] = true
			}
		}
	}
	flagsCount := !agentOnly || session == nil || !session.Hooked()
	revert := map[string]bool{}
	for _, change := range s.WithUnsaved() {
		path := change.Path
		_, moved := s.moved[path]
		named := session != nil && s.isNamed(session, change) && !inNewRepository(s.Changes, path)
		revert[path] = moved || named || checkedOut[path] || flagsCount && len(s.flagged.Of(path)) > 0
	}
	return func(path string) restore.Policy {
		switch limit := forState(path); {
		case slices.Contains(s.own, path):
			return restore.Leave
		case limit >= restore.IfMissing && !s.holdsSettings(path):
			return limit
		case revert[path]:
			return restore.Exact
		default:
			return restore.IfMissing
		}
	}
}

// isNamed reports whether a call of the session named a changed path. To name a directory
// or a glob says nothing of a file that came to be there before or after that call.
func (s *surroundings) isNamed(session *history.Session, change snap.Change) bool {
	tooWide := tooWideToName(s.From.Root(change.Path))
	if named := session.Names(change.Path, tooWide); !named || change.Type != snap.Added {
		return named
	}
	// A directory that is moved takes its files along untouched.
	var touched time.Time
	for path := change.Path; path != "/"; path = snap.Parent(path) {
		if i, found := snap.Search(s.Changes, path); path != change.Path && (!found || s.Changes[i].Type != snap.Added) {
			break
		}
		if changed := inode.Changed(path); changed.After(touched) {
			touched = changed
		}
	}
	return session.MayHaveMade(change.Path, tooWide, inode.Born(change.Path), touched)
}

// tooWideToName returns the directory around a root's paths that a call must have
// been more exact than. To name all of home says nothing about one file in it.
func tooWideToName(root *snap.Root) string {
	if root.Role == snap.Named || root.Role == snap.Linked {
		return filepath.Dir(root.Path)
	}
	return root.Path
}

// inNewRepository reports whether a path lies in a work tree that came about with
// the changes. That is a project of its own, which only its user may want gone.
func inNewRepository(changes []snap.Change, path string) bool {
	for dir := path; dir != "/"; dir = snap.Parent(dir) {
		if i, found := snap.Search(changes, snap.Join(dir, ".git")); found && changes[i].Type == snap.Added {
			return true
		}
	}
	return false
}

// jobsAround returns the jobs that take back what changed at and below some paths
// around the workspace, as far as outsidePolicy allows.
func (p *Plan) jobsAround(ctx context.Context, s *surroundings, wanted []string, sel *selection, req UndoRequest) ([]*job, error) {
	// What these jobs cannot reach is not the main plan's to list.
	around := &Plan{history: p.history, scope: p.scope, opts: p.opts, Paths: wanted, Earlier: p.Earlier}
	jobs, err := around.undoJobs(ctx, sel, s.Span, wanted, req, p.outsidePolicy(s, req.AgentOnly))
	p.needed = append(p.needed, around.needed...)
	return jobs, err
}

// addOutside extends an undo beyond the workspace. With All that is all the damage
// there. Otherwise it is the far ends of moves, and the rest is only looked at.
func (p *Plan) addOutside(ctx context.Context, sel *selection, req UndoRequest) error {
	span := sel.span()
	coversAll := p.history.Contains(span, sel.session.Span) && len(sel.whole) == 1
	if !coversAll {
		if err := p.addReachOfSteps(ctx, sel, req); err != nil {
			return err
		}
		return p.addFarEndsOfSteps(ctx, sel, req)
	}
	s, err := p.lookAround(ctx, span, sel.session.Workspace)
	switch {
	case err != nil && req.All:
		return err
	case err != nil:
		p.cannotLook(err)
		return nil
	case s == nil:
		return nil
	case req.All:
		jobs, err := p.jobsAround(ctx, s, s.roots, sel, req)
		p.add(jobs)
		p.rest.around = s
		return err
	}
	if err := p.addFarEnds(ctx, s, sel, req); err != nil {
		return err
	}
	p.offerOutside(ctx, s, sel, req)
	return nil
}

// addReachOfSteps adds what steps cover besides the workspace. Each such root is taken
// back from the first of them that covers it to the last.
func (p *Plan) addReachOfSteps(ctx context.Context, sel *selection, req UndoRequest) error {
	spans := map[string]history.Span{}
	for _, work := range p.Undone {
		for _, root := range work.Reach() {
			spans[root] = history.Span{From: cmp.Or(spans[root].From, work.From), To: work.To}
		}
	}
	looked := map[history.Span]*surroundings{}
	for _, root := range slices.Sorted(maps.Keys(spans)) {
		span := spans[root]
		if looked[span] == nil {
			s, err := p.lookAround(ctx, span, sel.session.Workspace)
			if err != nil {
				return err
			}
			if s == nil {
				continue
			}
			looked[span] = s
		}
		jobs, err := p.jobsAround(ctx, looked[span], []string{root}, sel, req)
		if err != nil {
			return err
		}
		for _, j := range jobs {
			if j.root.Path != root {
				continue // It has its own span.
			}
			for other := range spans {
				if other != root && snap.Within(other, root) {
					j.othersRoots[other] = true
				}
			}
			p.add([]*job{j})
		}
	}
	return nil
}

// addFarEndsOfSteps is for the paths that steps do not cover. Only the whole session
// shows where they moved a file to or from.
func (p *Plan) addFarEndsOfSteps(ctx context.Context, sel *selection, req UndoRequest) error {
	session := sel.session
	reachesOut := func(work history.Work) bool {
		return slices.ContainsFunc(work.From.Named, func(path string) bool { return !paths.WithinAny(path, session.OwnPaths()) })
	}
	if !session.HasStart() || !slices.ContainsFunc(p.Undone, reachesOut) {
		return nil
	}
	whole, err := newSelection(p.history, []Pick{{Work: history.Work{Span: session.Span, Session: session}}})
	if err != nil {
		return err
	}
	s, err := p.lookAround(ctx, session.Span, session.Workspace)
	if err != nil {
		p.cannotLook(err)
	}
	if s == nil {
		return nil
	}
	return p.addFarEnds(ctx, s, whole, req)
}

// addFarEnds adds the paths outside the workspace that the plan's own paths were
// moved to or from, so that a move is undone as a move.
func (p *Plan) addFarEnds(ctx context.Context, s *surroundings, sel *selection, req UndoRequest) error {
	var farEnds []string
	for path, otherEnd := range s.moved {
		if slices.ContainsFunc(p.jobs, func(j *job) bool { return paths.WithinAny(path, j.request.Paths) }) {
			continue
		}
		isLink := otherEnd == sel.session.Workspace && p.Undone[0].Step == nil
		if isLink || slices.ContainsFunc(p.jobs, func(j *job) bool { return j.takesBack(otherEnd) }) {
			farEnds = append(farEnds, path)
		}
	}
	if len(farEnds) == 0 {
		return nil
	}
	jobs, err := p.jobsAround(ctx, s, paths.Outermost(farEnds), sel, req)
	for _, j := range jobs {
		j.isFarEnd = true
	}
	p.add(jobs)
	return err
}

// lookOutside sets p.Outside for a restore, if a span shows damage. It only adds
// advice, so a failure is a warning.
func (p *Plan) lookOutside(ctx context.Context, span history.Span) {
	s, err := p.lookAround(ctx, span, p.scope.Workspace)
	var sel *selection
	if s != nil && span.From.Trigger == snap.SessionStart {
		sel, err = newSelection(p.history, []Pick{{Work: history.Work{Span: span, Session: p.history.Session(span.From.Session.ID)}}})
	}
	if err != nil {
		p.cannotLook(err)
	} else if s != nil {
		p.offerOutside(ctx, s, sel, UndoRequest{Options: p.opts, Scope: p.scope})
	}
}

// offerOutside sets p.Outside if --all would take back more than the plan does.
func (p *Plan) offerOutside(ctx context.Context, s *surroundings, sel *selection, req UndoRequest) {
	jobs, err := p.jobsAround(ctx, s, s.roots, sel, req)
	if err == nil {
		err = planJobs(ctx, jobs)
	}
	if err == nil {
		around := &Plan{Source: history.Moment{Snapshot: s.From}, history: p.history, opts: p.opts, jobs: jobs}
		err = around.spareMovedFiles(ctx)
	}
	if err != nil {
		p.cannotLook(err)
		return
	}
	p.rest.around, p.rest.offered = s, jobs
	planned := reportOf(jobs)
	items := slices.DeleteFunc(slices.Concat(planned.Written, planned.Removed), func(item restore.Item) bool {
		return p.isEveryday(s, item.Path) || slices.ContainsFunc(p.jobs, func(j *job) bool { return j.isFarEnd && paths.WithinAny(item.Path, j.request.Paths) })
	})
	if len(items) == 0 {
		return
	}
	p.Outside = &Outside{Items: withGitFilesFolded(items, jobs), ID: s.From.ID, jobs: jobs}
	if sel != nil {
		p.Outside.ID, p.Outside.ByUndo = sel.session.ID, true
	}
}

// isEveryday reports whether a path is an application's state, and has neither been
// lost nor raised a flag.
func (p *Plan) isEveryday(s *surroundings, path string) bool {
	state := p.history.Env.AppState
	if _, isState := state.Owner(path); !isState {
		return false
	}
	at, changed := snap.Search(s.Changes, path)
	return !changed || !state.IsLoss(s.Changes[at]) && !s.holdsSettings(path)
}

// holdsSettings reports whether a file of state has been flagged for the settings in it.
func (s *surroundings) holdsSettings(path string) bool { return s.flagged.Has(path, risks.RunsLater) }

// withGitFilesFolded puts one item for each repository, at the end, in place of the
// files that only hold its values.
func withGitFilesFolded(items []restore.Item, jobs []*job) []restore.Item {
	for _, j := range jobs {
		for _, dir := range j.plan.GitDirs {
			count := len(items)
			items = slices.DeleteFunc(items, func(item restore.Item) bool {
				return snap.Within(item.Path, dir) && j.notes.IsGitFile(item.Path)
			})
			if len(items) < count {
				items = append(items, restore.Item{Path: dir})
			}
		}
	}
	return items
}

// IncludeOutside adds the damage outside the workspace to what is taken back.
func (p *Plan) IncludeOutside() {
	p.jobs = slices.DeleteFunc(p.jobs, func(j *job) bool { return j.isFarEnd })
	p.add(p.Outside.jobs)
	p.Outside = nil
}
