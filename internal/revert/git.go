package revert

import (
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
	// InProgress says that it is kept because a rebase or a merge has been begun on it.
	InProgress bool
	// MayBeYours says that no checkpoint shows whether a call was running when it changed.
	MayBeYours bool
	// NeedsPlace says that the item's name alone does not tell which repository is meant.
	NeedsPlace bool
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
		for dir := snap.Parent(path); !looked[dir] && paths.WithinAny(dir, d.request.Paths); dir = snap.Parent(dir) {
			looked[dir] = true
			if slices.ContainsFunc(cursors, func(cursor *snap.Cursor) bool { return isGitDir(cursor, dir) }) {
				found = append(found, dir)
			}
		}
	}
	slices.SortFunc(found, snap.ComparePaths)
	return found
}

func isGitDir(cursor *snap.Cursor, dir string) bool {
	node, err := cursor.Find(dir)
	if err != nil {
		return false
	}
	list, _ := node.Search() // It is empty then.
	defer list.Close()
	return gitdir.LooksLikeOne(list)
}

// A repository is one git directory that an undo is deciding on.
type repository struct {
	*decider
	dir string
	// changed are the changed paths in it.
	changed []string
	// isOutside is what livesOutside says of it.
	isOutside bool
	reach     reach
	// inTables is set if it kept its refs in a reftable, and still does.
	inTables bool
	// inProgress holds the work trees in which a rebase or the like has been begun since.
	inProgress map[string]bool
	// notOurs holds the items that are left to others, with what is known of why.
	notOurs map[gitundo.Item]GitFact
	// movedByOthers holds the items that others changed, taken back or not.
	movedByOthers map[gitundo.Item]GitFact
	// wreckedIn is the stretch, if any, after which it cannot be followed by value.
	wreckedIn *history.Stretch
}

func (r *repository) decide() error {
	r.isOutside = r.livesOutside()
	if r.isOutside {
		r.reach = r.reachOutside()
	} else if r.policyFor(r.dir) >= restore.IfMissing {
		return nil // It was made or deleted outside the workspace. What is missing comes back.
	}
	r.inTables = r.hasReftable(r.sourceBase()) && r.hasReftable(r.liveRoot)
	r.inProgress = r.treesInProgress()
	plan, err := r.planByValue()
	if r.ctx.Err() != nil {
		return r.ctx.Err()
	}
	if err != nil && r.isOutside {
		return r.decideUnreadableOutside(err)
	}
	if err != nil {
		return r.decideAsFiles(err)
	}
	if r.reach != allChanges {
		r.leaveProgress()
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
	if r.isOutside {
		r.takeFilesAlong()
		r.leavePointers()
	}
	return nil
}

// stretches returns, in order, the picked stretches in which the repository changed.
func (r *repository) stretches() []*history.Stretch {
	picked := map[*history.Stretch]bool{}
	for _, path := range r.changed {
		for _, edit := range r.trace.Edits(path) {
			picked[edit.Stretch] = picked[edit.Stretch] || r.sel.picks(edit.Stretch, path)
		}
	}
	return slices.DeleteFunc(slices.Clone(r.trace.Stretches), func(s *history.Stretch) bool { return !picked[s] })
}

// planByValue works out whose each changed item is, and has gitundo take back ours.
func (r *repository) planByValue() (*gitundo.Plan, error) {
	r.notOurs, r.movedByOthers = map[gitundo.Item]GitFact{}, map[gitundo.Item]GitFact{}
	req := gitundo.Request{Dir: r.dir, Live: r.liveRoot, Force: r.opts.Force, Now: time.Now()}
	for _, stretch := range r.stretches() {
		span := gitundo.Span{Before: stretch.Before, After: stretch.After}
		changes, err := gitundo.Changes(span, r.dir)
		if err != nil {
			r.wreckedIn = stretch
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
	for _, view := range []snap.View{r.sourceBase(), {r.request.Root: r.since.base}, r.liveRoot} {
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

// addEdit is addGitEdit for an undo, which expects to find the file as it is now.
func (r *repository) addEdit(edit gitundo.Edit, rank int) error {
	r.markBusy(edit.Path)
	if r.isOutside {
		r.exact[edit.Path] = true
	}
	for _, path := range below(r.changed, edit.Path) {
		r.settled[path] = true
	}
	if err := r.since.setTree(edit.Path, r.liveRoot); err != nil {
		return err
	}
	return r.addGitEdit(r.dir, edit, rank, r.liveRoot)
}
