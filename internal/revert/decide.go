package revert

import (
	"context"
	"errors"
	"slices"

	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/merge"
	"github.com/snapguard/snapguard/internal/paths"
	"github.com/snapguard/snapguard/internal/repo"
	"github.com/snapguard/snapguard/restore"
	"github.com/snapguard/snapguard/snap"
)

// A decider settles, path by path, what an undo makes of one root.
//
// The job's two trees start out as the root at the beginning and at the end of the
// undone time, and its plan takes back all that differs between them. That is right for
// a path that only the undone work changed. For every other path the decider
// changes the job's two overlays: it leaves the path out, or it puts in the state
// that the path is to have, with the one that it has now.
type decider struct {
	*job
	ctx   context.Context
	sel   *selection
	opts  UndoRequest
	trace *history.Trace
	// changedPaths are the trace's paths, sorted.
	changedPaths []string
	// databases holds the paths that have a changed path named like their sidecar file.
	databases map[string]bool
	earlier   *earlierUndos

	liveRoot snap.View
	onDisk   *snap.Cursor
	// settled holds the paths that git's rules or a rename have decided already.
	settled map[string]bool
	// busy holds the directories below which something is taken back.
	busy map[string]bool
	// renames holds, for the spans that have been looked at, the files that came and went.
	renames     map[history.Span]*renameIndex
	lastRemoval *history.Span
}

// decideRoot makes a job take back just what the selection stands for.
func (p *Plan) decideRoot(ctx context.Context, j *job, sel *selection, span history.Span, req UndoRequest) error {
	// A job around the workspace needs the changes in that only to follow a rename or a
	// repository. They may be many, so it first tries to do without.
	var left []string
	if j.policy != nil {
		left = slices.DeleteFunc(slices.Clone(sel.session.OwnPaths()), func(dir string) bool { return j.policyFor(dir) != restore.Leave })
	}
	return p.decideRootExcept(ctx, j, sel, span, req, left)
}

func (p *Plan) decideRootExcept(ctx context.Context, j *job, sel *selection, span history.Span, req UndoRequest, except []string) error {
	trace, err := sel.trace(ctx, span, j.request.Root, withSidecars(j.request.Paths), except)
	if errors.Is(err, snap.ErrDamaged) {
		unknown := &OwnersUnknownError{Root: j.request.Root, Forced: req.Force}
		if !req.Force {
			return unknown
		}
		p.history.Env.Warn(unknown)
		return nil
	}
	if err != nil {
		return err
	}
	live, err := j.liveView()
	if err != nil {
		return err
	}
	d := &decider{
		job: j, ctx: ctx, sel: sel, opts: req, trace: trace, changedPaths: trace.Paths(), earlier: newEarlierUndos(sel),
		liveRoot: live, onDisk: live.Cursor(),
		settled: map[string]bool{}, busy: map[string]bool{}, renames: map[history.Span]*renameIndex{},
	}
	defer d.onDisk.Close()
	defer d.earlier.close()

	changed := d.changedPaths
	if len(j.othersRoots) > 0 {
		changed = slices.DeleteFunc(slices.Clone(changed), func(path string) bool { return isAtOrBelow(path, j.othersRoots) })
	}
	if j.policy != nil {
		changed = d.withoutLeft(changed)
	}
	mayBeReverted := func(path string) bool { return d.policyFor(path) < restore.IfMissing }
	if len(except) > 0 && (slices.ContainsFunc(changed, mayBeReverted) || len(d.findRepositories(changed)) > 0) {
		return p.decideRootExcept(ctx, j, sel, span, req, nil)
	}
	d.databases = withChangedSidecars(d.changedPaths)
	d.contestGaps()
	if err := d.decideRepositories(changed); err != nil {
		return err
	}
	if err := d.followRenames(changed); err != nil {
		return err
	}
	// What becomes of a directory depends on what is in it, so that comes first.
	for _, path := range slices.Backward(changed) {
		if err := ctx.Err(); err != nil {
			return err
		}
		if d.settled[path] {
			continue
		}
		if err := d.decidePath(path); err != nil {
			return err
		}
	}
	return nil
}

// contestGaps makes conflicts of the paths that a snapshot did not cover just when
// someone else may have changed them. The trace has no edit for such a change.
func (d *decider) contestGaps() {
	contested := map[string]bool{}
	for _, stretch := range d.trace.Stretches {
		for _, gap := range stretch.Gaps {
			if gap.Reason == snap.Excluded || gap.Reason == snap.OtherMount || gap.Reason == snap.Changing && !lacksFile(stretch, gap.Path) {
				continue
			}
			whose := shareOf(d.sel.session, stretch.Owners(d.sel.session, gap.Path))
			isTaken := whose == own || whose == unowned && !d.opts.AgentOnly
			if !isTaken || !d.sel.picks(stretch, gap.Path) {
				contested[gap.Path] = true
			}
		}
	}
	d.request.Contested = func(path string) bool { return isAtOrBelow(path, contested) }
}

// lacksFile reports whether an end of a stretch has no copy at all of a file. A torn one has its edits.
func lacksFile(stretch *history.Stretch, path string) bool {
	return slices.ContainsFunc([]snap.View{stretch.Before, stretch.After}, func(view snap.View) bool {
		entry, err := repo.EntryIn(view, path)
		return err != nil || entry.Kind == snap.File && entry.Gap != 0
	})
}

// isAtOrBelow reports whether a path, or a directory above it, is in a set.
func isAtOrBelow(path string, set map[string]bool) bool {
	if len(set) < len(path)/8 { // To look up each directory above a deep path would take longer.
		for dir, isIn := range set {
			if isIn && snap.Within(path, dir) {
				return true
			}
		}
		return false
	}
	for path != "/" && !set[path] {
		path = snap.Parent(path)
	}
	return set[path]
}

// withSidecars adds to some paths the other files of the databases that they may belong to.
func withSidecars(wanted []string) []string {
	var all []string
	for _, path := range wanted {
		all = append(all, snap.Unit(snap.Database(path))...)
	}
	return paths.Outermost(all)
}

// withoutLeft drops the paths that the job's policy leaves, and all below them.
func (d *decider) withoutLeft(changed []string) []string {
	var kept []string
	for _, path := range changed {
		if !paths.WithinAny(path, d.sel.session.OwnPaths()) || d.policyFor(paths.Innermost(d.sel.session.OwnPaths(), path)) != restore.Leave {
			kept = append(kept, path)
		}
	}
	return kept
}

// settle leaves a path, and all below it, as it is, and spares them any further decision.
func (d *decider) settle(path string) {
	d.source.leave(path)
	if paths.MayExist(path) {
		d.source.needDirsAbove(path, d.liveRoot)
	}
	d.settled[path] = true
	for _, inner := range below(d.changedPaths, path) {
		d.settled[inner] = true
	}
}

// now returns a path's state on disk.
func (d *decider) now(path string) (state, error) {
	node, err := d.onDisk.Find(path)
	return stateIn(d.liveRoot, path, node.Entry), err
}

func (d *decider) decidePath(path string) error {
	now, err := d.now(path)
	if err != nil {
		return err
	}
	v := d.verdictOn(path, now)
	if len(v.runs) == 0 {
		d.keep(path, now, v)
		return nil
	}
	d.lastTaken[keyOf(path)] = v.last.Stretch.To
	if d.policyFor(path) >= restore.IfMissing {
		d.onlyBringBack(path, now, v)
		return nil
	}
	if v.unowned {
		d.notes.Unowned = append(d.notes.Unowned, path)
	}
	result, conflict := d.rewindPath(path, now, v)
	switch {
	case conflict != nil && d.opts.Force:
		d.notes.Overridden[path] = conflict
		d.takeBack(path, now, v, v.runs[0].before)
	case conflict != nil:
		d.leave(path, now)
		d.conflict(path, conflict)
	case result == nil:
		d.keepsLaterFiles(path, now, v)
		d.markBusy(path)
	default:
		result.merged = result.merged || d.sel.pickedHunks(v.first.Stretch, path) != nil
		d.noteMerge(path, *result)
		d.replace(path, now, result.state)
		d.keepsLaterFiles(path, now, v)
	}
	return nil
}

// onlyBringBack is for a path that may at most come back if it is gone.
func (d *decider) onlyBringBack(path string, now state, v verdict) {
	found := v.runs[0].before
	if now.Kind != snap.Absent && !surelySame(now, found) {
		d.leftByPolicy = append(d.leftByPolicy, path)
	}
	if v.allTaken {
		d.markBusy(path)
	} else if v.last.Type == snap.Deleted && len(v.stay) == 0 {
		d.replace(path, now, found)
	} else {
		d.leave(path, now)
	}
}

// rewindPath returns what a path is to become, or nil to let the job's own trees say so.
func (d *decider) rewindPath(path string, now state, v verdict) (*rewound, *Conflict) {
	if len(v.sharedWith) > 0 && !surelySame(now, v.runs[0].before) {
		return nil, &Conflict{Cause: Shared, By: v.sharedWith}
	}
	if conflict := d.splitsDatabase(path); conflict != nil {
		return nil, conflict
	}
	found := v.runs[0].before
	if v.allTaken && d.planCanJudge(path, now, run{before: found, after: v.runs[0].after}) {
		return nil, nil
	}
	result, conflict := rewind(now, v.runs, d.markers(v))
	if conflict == nil && d.opts.Force && !surelySame(result.state, found) && d.sel.pickedHunks(v.first.Stretch, path) == nil {
		conflict = &Conflict{Cause: ChangedAgain} // Force does not merge.
	}
	if conflict != nil {
		for _, edit := range v.stay {
			conflict.By = history.AppendWorks(conflict.By, edit.By...)
			conflict.ByNoCall = conflict.ByNoCall || len(edit.By) == 0
		}
		return nil, conflict
	}
	return &result, nil
}

// planCanJudge reports whether package restore, left to itself, does the right thing
// with a path that only the undone work changed. It reverts one that is still as that
// work left it, and otherwise lists a conflict. So it will do, unless a merge may be
// possible, or Force needs to know whose work it takes.
func (d *decider) planCanJudge(path string, now state, change run) bool {
	isDatabase := len(d.unitOf(path)) > 1 // The planner judges it together with its log.
	if now.Gap != 0 || isDatabase || surelySame(now, change.after) {
		return true
	}
	mayMerge := isWholeFile(now) && isWholeFile(change.before) && isWholeFile(change.after)
	return !mayMerge && !d.opts.Force
}

func (d *decider) markers(v verdict) *merge.Labels {
	if !d.opts.Markers {
		return nil
	}
	return &merge.Labels{Ours: "now", Theirs: "before " + string(v.first.Stretch.From.ID)}
}

func (d *decider) noteMerge(path string, result rewound) {
	if result.marked {
		d.notes.Marked = append(d.notes.Marked, path)
		d.notes.Conflicts[path] = &Conflict{Cause: SameLines}
	} else if result.merged {
		d.notes.Merged = append(d.notes.Merged, path)
	}
}

// takeBack has a path become wanted, whatever it is now.
func (d *decider) takeBack(path string, now state, v verdict, wanted state) {
	if v.allTaken {
		d.markBusy(path) // The job's source has it so already.
	} else {
		d.replace(path, now, wanted)
	}
	d.keepsLaterFiles(path, now, v)
}

// replace has the plan turn a path from one state into another. If it is no longer
// in the first by then, that is a conflict.
func (d *decider) replace(path string, now, wanted state) {
	if surelySame(now, wanted) && now.Kind != snap.Dir {
		d.leave(path, now)
		return
	}
	d.source.set(path, wanted)
	d.since.set(path, now)
	d.markBusy(path)
}

// keep leaves a path of which nothing is to be taken back.
func (d *decider) keep(path string, now state, v verdict) {
	// Outside the workspace, what would have stayed anyway is not worth a word.
	if v.kept != nil && v.kept.Kind() != snap.Dir && (d.policyFor(path) < restore.IfMissing || now.Kind == snap.Absent) {
		d.notes.Kept = append(d.notes.Kept, keptBy(path, v.kept.By))
	}
	d.leave(path, now)
}

// leave keeps the plan away from a path, though not from what is taken back below it.
func (d *decider) leave(path string, now state) {
	switch {
	case !d.busy[path]:
		d.source.leave(path)
	case now.IsDir():
		d.source.set(path, now)
		d.since.set(path, now)
	}
	if now.Kind != snap.Absent {
		d.source.needDirsAbove(path, d.liveRoot)
	}
}

func (d *decider) markBusy(path string) {
	for dir := snap.Parent(path); !d.busy[dir] && snap.Within(dir, d.request.Root); dir = snap.Parent(dir) {
		d.busy[dir] = true
	}
}

// keepsLaterFiles lets a directory that the undone steps made stay, without a
// conflict, if the session's later steps have put something into it.
func (d *decider) keepsLaterFiles(path string, now state, v verdict) {
	snapshots := d.sel.session.Snapshots
	hasLaterSteps := d.sel.history.Position(d.sel.span().To) < d.sel.history.Position(snapshots[len(snapshots)-1])
	if !now.IsDir() || v.runs[0].before.Kind != snap.Absent || !hasLaterSteps {
		return
	}
	sessionLeft, err := d.sel.history.Reader.View(snapshots[len(snapshots)-1], path)
	if err != nil {
		return // The directory is then a conflict.
	}
	cursor := sessionLeft.Cursor()
	defer cursor.Close()
	for _, name := range namesIn(cursor, path) {
		child := snap.Join(path, name)
		if len(d.trace.Edits(child)) == 0 && paths.MayExist(child) {
			d.source.needDirsAbove(child, d.liveRoot)
			return
		}
	}
}
