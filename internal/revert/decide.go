package revert

import (
	"context"
	"errors"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/merge"
	"github.com/snapguard/snapguard/internal/paths"
	"github.com/snapguard/snapguard/restore"
	"github.com/snapguard/snapguard/snap"
)

// A decider settles, path by path, what an undo makes of one root.
//
// The job starts out as the root at the beginning and at the end of the undone
// time, and its plan takes back all that differs between the two. That is right for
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
	earlier      *earlierUndos

	liveRoot snap.View
	onDisk   *snap.Cursor
	// settled holds the paths that git's rules or a rename have decided already.
	settled map[string]bool
	// busy holds the directories below which something is taken back.
	busy map[string]bool
	// renames caches the comparisons in which later renames are looked for.
	renames map[history.Span]*history.Comparison
}

// decideRoot makes a job take back just what the selection stands for.
func (p *Plan) decideRoot(ctx context.Context, j *job, sel *selection, span history.Span, req UndoRequest) error {
	trace, err := sel.trace(ctx, span, j.request.Root, withSidecars(j.request.Paths))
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
		settled: map[string]bool{}, busy: map[string]bool{}, renames: map[history.Span]*history.Comparison{},
	}
	defer d.onDisk.Close()
	defer d.earlier.close()

	changed := d.changedPaths
	if j.policy != nil {
		changed = d.withoutLeft(changed)
	}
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

// settle leaves a path, and all below it, as it is.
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

// A verdict sorts one path's edits by what is to become of them.
type verdict struct {
	// runs are to be taken back, oldest first. first and last are their outer edits.
	runs        []run
	first, last *history.Edit
	// allTaken says that no edit of the path stays.
	allTaken bool
	// unowned says that some of the runs came about while no call ran.
	unowned bool
	// sharedWith are the calls that one of the runs may belong to, if they are of several sessions.
	sharedWith []history.Work
	// stay are the edits that stay and follow the first run.
	stay []*history.Edit
	// kept, if set, is the last edit that stays because it is not the session's.
	kept *history.Edit
}

// sort goes through a path's edits. now is the path on disk.
func (d *decider) sort(path string, now state) verdict {
	v := verdict{allTaken: true}
	var inHunks *partialPick
	edits := d.trace.Edits[path]
	for i := range edits {
		edit := &edits[i]
		if pick := d.sel.pickedHunks(edit.Stretch, path); pick != nil {
			if pick != inHunks {
				hunks := pick.hunks[path]
				v.add(edit, run{before: fileState(hunks.Wanted, edit.After), after: fileState(hunks.Left, edit.After)})
				v.runs[len(v.runs)-1].before.Mtime = currentTime()
			}
			inHunks, v.allTaken = pick, false
			continue
		}
		whose := d.shareOfEdit(edit, now)
		if whose == foreign || whose == unowned && d.opts.AgentOnly {
			v.kept = edit
		}
		if whose == unpicked || v.kept == edit {
			v.allTaken = false
			if len(v.runs) > 0 {
				v.stay = append(v.stay, edit)
			}
			continue
		}
		v.unowned = v.unowned || whose == unowned
		// To bring a file back takes nothing from anyone, and a directory goes only when it is empty.
		if whose == shared && edit.Type != snap.Deleted && edit.Kind() != snap.Dir {
			v.sharedWith = history.AppendWorks(v.sharedWith, edit.By...)
		}
		v.add(edit, run{before: before(edit), after: after(edit)})
	}
	return v
}

// add appends an edit's change to the runs, as part of the last one if it continues that.
func (v *verdict) add(edit *history.Edit, change run) {
	last := len(v.runs) - 1
	if last >= 0 && (v.allTaken || surelySame(v.runs[last].after, change.before)) {
		v.runs[last].after = change.after
	} else {
		v.runs = append(v.runs, change)
	}
	if v.first == nil {
		v.first = edit
	}
	v.last = edit
}

func (d *decider) shareOfEdit(edit *history.Edit, now state) share {
	if !d.sel.picks(edit.Stretch, d.unitOf(edit.Path)...) {
		return unpicked
	}
	whose := shareOf(d.sel.session, edit.By)
	if d.earlier.made(edit) {
		return unpicked
	}
	if whose != foreign && !d.opts.Force && d.earlier.tookBack(edit, whose, now) {
		d.notes.AlreadyUndone = true
		return unpicked
	}
	return whose
}

func (d *decider) decidePath(path string) error {
	now, err := d.now(path)
	if err != nil {
		return err
	}
	v := d.sort(path, now)
	if len(v.runs) == 0 {
		d.keep(path, now, v)
		return nil
	}
	d.lastTaken[path] = v.last.Stretch.To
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
	// The planner knows best what to do about what cannot be read, about
	// directories that others have used, and about a database and its log.
	found, left := v.runs[0].before, v.runs[len(v.runs)-1].after
	isMergeable := isWholeFile(now) && isWholeFile(found) && isWholeFile(left) && len(d.unitOf(path)) == 1
	if v.allTaken && (surelySame(now, left) || now.Gap != 0 || !isMergeable && !d.opts.Force) {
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
	d.left.set(path, now)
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
		d.left.set(path, now)
	}
	if now.Kind != snap.Absent {
		d.source.needDirsAbove(path, d.liveRoot)
	}
}

func (d *decider) markBusy(path string) {
	for dir := filepath.Dir(path); !d.busy[dir] && snap.Within(dir, d.request.Root); dir = filepath.Dir(dir) {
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
		if len(d.trace.Edits[child]) == 0 && paths.MayExist(child) {
			d.source.needDirsAbove(child, d.liveRoot)
			return
		}
	}
}

// unitOf returns a path or, if it belongs to a SQLite database of which other files
// have changed too, all the paths of that.
func (d *decider) unitOf(path string) []string {
	unit := snap.Unit(snap.Database(path))
	var files []snap.Node
	changedMembers := 0
	for _, member := range unit {
		edits := d.trace.Edits[member]
		if len(edits) > 0 {
			changedMembers++
			files = append(files, before(&edits[0]).node(), after(&edits[len(edits)-1]).node())
		}
	}
	if changedMembers < 2 && unit[0] == path || !snap.MayBeDatabase(files...) {
		return []string{path}
	}
	return unit
}

// splitsDatabase returns a conflict if someone else wrote to one of a database's
// files after the undone work had begun to, or while it did.
func (d *decider) splitsDatabase(path string) *Conflict {
	unit := d.unitOf(path)
	if len(unit) == 1 {
		return nil
	}
	firstTaken, lastStaying := math.MaxInt, -1
	conflict := &Conflict{Cause: NotMergeable}
	for _, member := range unit {
		if strings.HasSuffix(member, "-shm") { // Readers write to it too, and it holds no data.
			continue
		}
		now, err := d.now(member)
		if err != nil {
			return &Conflict{Cause: Unreadable, Err: err}
		}
		v := d.sort(member, now)
		if len(v.sharedWith) > 0 {
			return &Conflict{Cause: Shared, By: v.sharedWith}
		}
		if v.first != nil {
			firstTaken = min(firstTaken, d.sel.history.Position(v.first.Stretch.From))
		}
		for i := range d.trace.Edits[member] {
			edit := &d.trace.Edits[member][i]
			if v.first == nil || slices.Contains(v.stay, edit) {
				lastStaying = max(lastStaying, d.sel.history.Position(edit.Stretch.From))
				conflict.By = history.AppendWorks(conflict.By, edit.By...)
			}
		}
	}
	if lastStaying < firstTaken {
		return nil
	}
	return conflict
}
