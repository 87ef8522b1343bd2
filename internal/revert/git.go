package revert

import (
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/snapguard/snapguard/internal/gitdir"
	"github.com/snapguard/snapguard/internal/gitundo"
	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/paths"
	"github.com/snapguard/snapguard/internal/repo"
	"github.com/snapguard/snapguard/restore"
	"github.com/snapguard/snapguard/snap"
)

// A GitFact is what becomes of one ref, HEAD or stash, or of some index entries.
type GitFact struct {
	gitundo.Fact
	// GitDir is the repository, and WorkTree the work tree that the item belongs to, if any.
	GitDir, WorkTree string
	// By are the other sessions' calls that changed an item which is kept as not ours.
	By []history.Work
	// Outside says that it is kept because its work tree lies outside the workspace.
	Outside bool
	// StillNeeded says that it is kept because its files are: a worktree that stays
	// needs its entry, and a stash may be the only copy of what it holds.
	StillNeeded bool
	// Conflict says that it is the undone work's, and is not taken back all the same.
	Conflict bool
}

// Path returns the file that git, in its oldest format, keeps the item in.
func (f GitFact) Path() string {
	dir := f.GitDir
	if f.Worktree != "" {
		dir = filepath.Join(dir, "worktrees", f.Worktree)
	}
	switch f.Kind {
	case gitundo.Index:
		return filepath.Join(dir, "index")
	case gitundo.Stash:
		return filepath.Join(dir, gitdir.StashRef)
	case gitundo.Reflog:
		return filepath.Join(dir, "logs", f.Name)
	case gitundo.Ref, gitundo.Head:
		return filepath.Join(dir, f.Name)
	default:
		return dir
	}
}

// decideRepositories settles what has changed in git directories. Their refs,
// HEADs, stashes and indexes are taken back by value, whatever files hold them.
func (d *decider) decideRepositories(changed []string) error {
	for _, dir := range d.findRepositories(changed) {
		r := &repository{decider: d, dir: dir, changed: below(changed, dir)}
		if d.settled[dir] {
			continue
		}
		if err := r.decide(); err != nil {
			return err
		}
	}
	d.decideLinkedTrees(changed)
	return nil
}

// below returns those of some sorted paths that are dir or lie below it.
func below(sorted []string, dir string) []string {
	first, _ := slices.BinarySearchFunc(sorted, dir, snap.ComparePaths)
	end := first
	for end < len(sorted) && snap.Within(sorted[end], dir) {
		end++
	}
	return sorted[first:end]
}

// findRepositories returns the git directories that hold a changed path, outer before
// inner. A user who names a path inside one gets just that file.
func (d *decider) findRepositories(changed []string) []string {
	cursors := []*snap.Cursor{d.sourceView().Cursor(), d.liveRoot.Cursor()}
	defer cursors[0].Close()
	defer cursors[1].Close()
	var found []string
	looked := map[string]bool{}
	for _, path := range changed {
		for dir := filepath.Dir(path); !looked[dir] && paths.WithinAny(dir, d.request.Paths); dir = filepath.Dir(dir) {
			looked[dir] = true
			if slices.ContainsFunc(cursors, func(cursor *snap.Cursor) bool { return isGitDir(cursor, dir) }) {
				found = append(found, dir)
			}
		}
	}
	slices.SortFunc(found, snap.ComparePaths)
	return found
}

// isGitDir is git's own test, which also finds bare repositories and those of submodules.
func isGitDir(cursor *snap.Cursor, dir string) bool {
	for name, kind := range map[string]snap.Kind{"HEAD": snap.File, "objects": snap.Dir, "refs": snap.Dir} {
		node, err := cursor.Find(snap.Join(dir, name))
		if err != nil || node.Kind != kind {
			return false
		}
	}
	return true
}

// A repository is one git directory that an undo is deciding on.
type repository struct {
	*decider
	dir string
	// changed are the changed paths in it.
	changed []string
	// inTables is set if it kept its refs in a reftable, and still does.
	inTables bool
	// notOurs holds the items that are left to others, with what is known of why.
	notOurs map[gitundo.Item]GitFact
	// ours holds the items that the undone work changed, or may have.
	ours map[gitundo.Item]bool
}

func (r *repository) decide() error {
	if r.policyFor(r.dir) >= restore.IfMissing {
		return nil // Outside the workspace, what is missing comes back, and no more.
	}
	r.inTables = r.hasReftable(r.sourceBase()) && r.hasReftable(r.liveRoot)
	plan, err := r.planByValue()
	if r.ctx.Err() != nil {
		return r.ctx.Err()
	}
	if err != nil {
		return r.decideAsFiles(err)
	}
	if err := r.leaveGitsFiles(r.dir); err != nil {
		return err
	}
	for _, path := range plan.Settled {
		r.settle(path)
	}
	for i, edit := range plan.Edits {
		if err := r.addEdit(edit, i+1); err != nil {
			return err
		}
	}
	r.noteFacts(plan.Facts)
	return nil
}

// stretches returns, in order, the picked stretches in which the repository changed.
func (r *repository) stretches() []*history.Stretch {
	picked := map[*history.Stretch]bool{}
	for _, path := range r.changed {
		for _, edit := range r.trace.Edits[path] {
			picked[edit.Stretch] = picked[edit.Stretch] || r.sel.picks(edit.Stretch, path)
		}
	}
	return slices.DeleteFunc(slices.Clone(r.trace.Stretches), func(s *history.Stretch) bool { return !picked[s] })
}

// planByValue works out whose each changed item is, and has gitundo take back ours.
func (r *repository) planByValue() (*gitundo.Plan, error) {
	r.notOurs, r.ours = map[gitundo.Item]GitFact{}, map[gitundo.Item]bool{}
	req := gitundo.Request{Dir: r.dir, Live: r.liveRoot, Force: r.opts.Force, Now: time.Now()}
	for _, stretch := range r.stretches() {
		span := gitundo.Span{Before: stretch.Before, After: stretch.After}
		changes, err := gitundo.Changes(span, r.dir)
		if err != nil {
			return nil, err
		}
		if r.sortItems(stretch, changes) {
			req.Spans = append(req.Spans, span)
		}
	}
	if len(req.Spans) == 0 {
		return new(gitundo.Plan), nil
	}
	req.Keep = func(item gitundo.Item) bool {
		_, isOthers := r.notOurs[item]
		return isOthers
	}
	return gitundo.Decide(req)
}

// sortItems notes whose a stretch's changes are, and reports whether any is to be
// taken back. What changed while no call ran always stays: it may be a commit, and
// no undo takes a commit off its branch that the agent did not make.
func (r *repository) sortItems(stretch *history.Stretch, changes []gitundo.Change) bool {
	session := r.sel.session
	trees := readWorkTrees(r.dir, stretch.Before, stretch.After)
	others := map[gitundo.Item]GitFact{}
	anyOurs := false
	for _, change := range changes {
		tree := trees.of(change.Item)
		by := stretch.GitOwners(tree)
		fact := GitFact{GitDir: r.dir, WorkTree: tree}
		fact.By = slices.DeleteFunc(slices.Clone(by), func(w history.Work) bool { return w.Session == session })
		whose := shareOf(session, by)
		isElsewhere := tree != "" && !paths.WithinAny(tree, r.opts.Scope.Paths) && !snap.Within(tree, session.Workspace)
		switch {
		case whose == foreign || whose == unowned:
			others[change.Item] = fact
			continue
		case change.Kind == gitundo.Worktree && change.Before == (gitundo.Value{}) && !r.removesTree(tree):
			fact.StillNeeded = true
			others[change.Item] = fact
		case change.Kind == gitundo.Stash && change.Before == (gitundo.Value{}) && !r.opts.Force && !r.filesGoBack(stretch):
			fact.StillNeeded = true
			others[change.Item] = fact
		case isElsewhere && !r.opts.All && paths.MayExist(tree):
			fact.Outside = true
			others[change.Item] = fact
		case whose == shared && !r.opts.Force:
			fact.Conflict = true
			others[change.Item] = fact
		}
		anyOurs, r.ours[change.Item] = true, true
	}
	if len(changes) == 0 { // Objects may have been deleted.
		whose := shareOf(session, stretch.GitOwners(""))
		anyOurs = whose != foreign && (whose != unowned || !r.opts.AgentOnly)
	}
	if anyOurs {
		maps.Copy(r.notOurs, others)
	} else {
		r.noteOthers(changes, others)
	}
	return anyOurs
}

// filesGoBack reports whether all that changed in the work tree during a stretch can be taken back.
func (r *repository) filesGoBack(stretch *history.Stretch) bool {
	if !paths.WithinAny(r.sel.session.Workspace, r.request.Paths) && r.root.Role != snap.GitCommon {
		return false
	}
	return !slices.ContainsFunc(stretch.Changes, func(change snap.Change) bool {
		if snap.Within(change.Path, r.dir) || change.Kind() == snap.Dir {
			return false
		}
		now, err := r.now(change.Path)
		if err != nil {
			return true
		}
		v := r.sort(change.Path, now)
		_, conflict := rewind(now, v.runs, nil)
		return conflict != nil || len(v.sharedWith) > 0
	})
}

// noteOthers lists the refs that only others moved, in a stretch that is not taken back.
func (r *repository) noteOthers(changes []gitundo.Change, others map[gitundo.Item]GitFact) {
	for _, change := range changes {
		if change.Kind == gitundo.Ref || change.Kind == gitundo.Stash {
			fact := others[change.Item]
			fact.Fact = gitundo.Fact{Item: change.Item, Kept: gitundo.NotOurs, Now: change.After, Next: change.After, Was: change.Before}
			r.notes.Git = slices.DeleteFunc(r.notes.Git, func(f GitFact) bool { return f.GitDir == r.dir && f.Item == change.Item })
			r.notes.Git = append(r.notes.Git, fact)
		}
	}
}

// noteFacts turns gitundo's facts into the job's notes and conflicts.
func (r *repository) noteFacts(facts []gitundo.Fact) {
	trees := readWorkTrees(r.dir, r.sourceBase(), r.liveRoot)
	r.notes.Git = slices.DeleteFunc(r.notes.Git, func(f GitFact) bool { return f.GitDir == r.dir && r.ours[f.Item] })
	for _, fact := range facts {
		item := fact.Item
		if fact.Kind == gitundo.Index && len(fact.Paths) > 0 {
			item.Name = fact.Paths[0]
		}
		note := GitFact{GitDir: r.dir, WorkTree: trees.of(item)}
		switch fact.Kept {
		case 0, gitundo.Committed, gitundo.Migrated:
		case gitundo.NotOurs:
			note = r.notOurs[item]
			note.GitDir = r.dir
		default:
			note.Conflict = true
		}
		note.Fact = fact
		r.notes.Git = append(r.notes.Git, note)
	}
	for _, note := range r.notes.Git {
		path := note.Path()
		switch {
		case note.GitDir != r.dir || r.notes.Conflicts[path] != nil:
		case note.Conflict:
			r.conflict(path, &Conflict{Cause: InGit, By: note.By, Err: note.Err})
		case note.Kept == gitundo.NotOurs && !note.Outside && !note.StillNeeded && note.Kind != gitundo.Index:
			r.notes.Kept = append(r.notes.Kept, keptBy(path, note.By))
			r.notes.GitFiles[path] = true
		}
	}
}

// decideAsFiles is for a repository that cannot be taken back by value: one that
// was made, deleted or wrecked. Its files go back as they are, provided that no one
// else has used it. Otherwise it stays whole, since half of one is a corrupt one.
func (r *repository) decideAsFiles(why error) error {
	used, err := r.usedByOthers(r.dir, r.holdsValues)
	if err != nil {
		return err
	}
	now, err := r.now(r.dir)
	if err != nil {
		return err
	}
	conflict := &Conflict{Cause: Unreadable, Err: why}
	if errors.Is(why, gitundo.ErrNotContinued) {
		conflict = &Conflict{Cause: UsedSince}
	}
	if used && now.Kind != snap.Absent && !r.opts.Force {
		r.settle(r.dir)
		r.conflict(r.dir, conflict)
		return nil
	}
	// With Force, all of its files go back together, to one moment.
	for _, path := range r.changed {
		r.settled[path] = true
		r.markBusy(path)
	}
	if used && now.Kind != snap.Absent {
		r.notes.Overridden[r.dir] = conflict
		return r.left.setTree(r.dir, r.liveRoot)
	}
	return nil
}

// holdsValues reports whether a change to a file of the repository is more than
// housekeeping. A mere look at a work tree rewrites its index.
func (r *repository) holdsValues(path string) bool {
	class := r.classify(path)
	return class != gitundo.Housekeeping && filepath.Base(path) != "index"
}

// classify says how a path in the repository is taken back.
func (r *repository) classify(path string) gitundo.Class {
	relative := strings.Join(snap.Steps(r.dir, path), "/")
	// Beside a reftable, these hold no values. Git only looks that they are there.
	if top, _, _ := strings.Cut(relative, "/"); r.inTables && (top == "HEAD" || top == "refs" || top == "packed-refs") {
		return gitundo.Ordinary
	}
	return gitundo.Classify(relative)
}

// hasReftable reports whether a view has the repository's refs in a reftable.
func (r *repository) hasReftable(view snap.View) bool {
	entry, err := repo.EntryIn(view, snap.Join(r.dir, "reftable"))
	return err == nil && entry.IsDir()
}

// leaveGitsFiles keeps the plan away from the files in dir that are not ordinary.
func (r *repository) leaveGitsFiles(dir string) error {
	names := map[string]bool{}
	for _, view := range []snap.View{r.sourceBase(), {r.request.Root: r.left.base}, r.liveRoot} {
		cursor := view.Cursor()
		for _, name := range namesIn(cursor, dir) {
			names[name] = true
		}
		cursor.Close()
	}
	for name := range names {
		path := snap.Join(dir, name)
		switch r.classify(path) {
		case gitundo.ByValue, gitundo.Objects, gitundo.Housekeeping:
			r.settle(path)
		case gitundo.Mixed:
			if err := r.leaveGitsFiles(path); err != nil {
				return err
			}
		default:
		}
	}
	// Nor are those decided one by one that came and went in between.
	for _, path := range below(r.changed, dir) {
		class := r.classify(path)
		if class == gitundo.ByValue || class == gitundo.Objects || class == gitundo.Housekeeping {
			r.settled[path] = true
		}
	}
	return nil
}

// addEdit has the plan write or remove one of git's files. Edits are made in the
// order of their ranks.
func (r *repository) addEdit(edit gitundo.Edit, rank int) error {
	isObject := snap.Within(edit.Path, snap.Join(r.dir, "objects")) // Those come first anyway.
	for path := edit.Path; path != r.dir; path = filepath.Dir(path) {
		r.notes.GitFiles[path] = true
		if !isObject {
			r.order[path] = rank
		}
	}
	r.markBusy(edit.Path)
	for _, path := range below(r.changed, edit.Path) {
		r.settled[path] = true
	}
	r.source.needDirsAbove(edit.Path, r.liveRoot)
	if err := r.left.setTree(edit.Path, r.liveRoot); err != nil {
		return err
	}
	switch edit.Action {
	case gitundo.Write:
		r.source.set(edit.Path, fileState(edit.Data, newEntry(snap.File, edit.Mode)))
	case gitundo.Remove:
		r.source.remove(edit.Path)
	case gitundo.Copy:
		return r.source.setTree(edit.Path, edit.From)
	}
	return nil
}
