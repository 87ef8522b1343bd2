package revert

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/snapguard/snapguard/internal/gitdir"
	"github.com/snapguard/snapguard/internal/gitundo"
	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/paths"
	"github.com/snapguard/snapguard/internal/repo"
	"github.com/snapguard/snapguard/restore"
	"github.com/snapguard/snapguard/snap"
)

// A reach says how much of what changed in a repository an undo takes back.
// Objects and reflogs that were destroyed come back with any.
type reach uint8

const (
	// allChanges is for a repository that the session worked in, or that the user names.
	allChanges reach = iota
	// onlyDeleted is for such a one outside the workspace, with AgentOnly. No
	// checkpoint shows whether a call was running when a ref there moved.
	onlyDeleted
	// onlyGutted is for any other. It gets back only what git cannot work without.
	onlyGutted
)

// livesOutside reports whether the repository lies outside the workspace, was there
// before the undone work, and still is. Its files only make sense together, so the
// job's policy, which goes path by path, has no say in those that hold values.
func (r *repository) livesOutside() bool {
	if paths.WithinAny(r.dir, r.sel.session.OwnPaths()) || r.policyFor(r.dir) > restore.IfMissing {
		return false
	}
	before := r.sourceBase().Cursor()
	defer before.Close()
	return isGitDir(before, r.dir) && isGitDir(r.onDisk, r.dir)
}

// reachOutside returns the reach for a repository that lives outside the workspace.
func (r *repository) reachOutside() reach {
	_, isState := r.sel.history.Env.AppState.Owner(r.dir)
	switch {
	case !r.isNamedByUser() && (isState || !r.isUsedBySession()):
		return onlyGutted
	case r.opts.AgentOnly && r.sel.session.Hooked():
		return onlyDeleted
	default:
		return allChanges
	}
}

// isNamedByUser reports whether the undo was given the repository or its work tree as a path.
func (r *repository) isNamedByUser() bool {
	workTree := strings.TrimSuffix(r.dir, "/.git")
	return r.opts.Scope.Named && (slices.Contains(r.request.Paths, r.dir) || slices.Contains(r.request.Paths, workTree))
}

// isUsedBySession reports whether one of the session's calls named the repository or
// git's own files in it, or worked in one of its work trees.
func (r *repository) isUsedBySession() bool {
	session := r.sel.session
	if session.Names(r.dir, r.request.Root) {
		return true
	}
	for _, snapshot := range session.Snapshots {
		if snapshot.Step.Tool != "" && r.isFoundFrom(snapshot.Step.Dir) {
			return true
		}
		for _, path := range snapshot.Named {
			// A call that runs git names the .git of the directory that it runs it in.
			if filepath.Base(path) == ".git" && r.isFoundFrom(filepath.Dir(path)) {
				return true
			}
			if snap.Within(path, r.dir) && r.classify(path) == gitundo.ByValue {
				return true
			}
		}
	}
	return false
}

// isFoundFrom reports whether git uses the repository when it is run in a directory
// outside the workspace.
func (r *repository) isFoundFrom(dir string) bool {
	if !filepath.IsAbs(dir) || paths.WithinAny(dir, r.sel.session.OwnPaths()) {
		return false
	}
	for ; dir != r.dir && dir != "/"; dir = filepath.Dir(dir) {
		if _, common, isTree := gitdir.Locate(r.onDisk, dir); isTree {
			return common == r.dir
		}
	}
	return dir == r.dir
}

// isWithinReach reports whether the undo may take back one of a stretch's changes.
// isGutted is what guts says of that stretch.
func (r *repository) isWithinReach(stretch *history.Stretch, change gitundo.Change, isGutted bool) bool {
	switch {
	case r.reach == allChanges:
		return true
	case change.Kind == gitundo.Index:
		entry, err := repo.EntryIn(stretch.After, GitFact{Fact: gitundo.Fact{Item: change.Item}, GitDir: r.dir}.Path())
		return err == nil && entry.Kind == snap.Absent
	case change.Kind == gitundo.RefFormat:
		return false
	default:
		return change.After == gitundo.Value{} && (r.reach == onlyDeleted || isGutted)
	}
}

// guts reports whether a stretch deletes what git itself never does: the file of
// packed refs, or a branch that stays checked out.
func (r *repository) guts(stretch *history.Stretch, changes []gitundo.Change) bool {
	packed, found := snap.Search(stretch.Changes, snap.Join(r.dir, "packed-refs"))
	if found && stretch.Changes[packed].Type == snap.Deleted && !r.hasReftable(stretch.After) {
		return true
	}
	after := stretch.After.Cursor()
	defer after.Close()
	checkedOut := gitdir.Head(after, r.dir)
	return slices.ContainsFunc(changes, func(change gitundo.Change) bool {
		return change.Kind == gitundo.Ref && change.Name == checkedOut && change.After == gitundo.Value{}
	})
}

// decideUnreadableOutside is for a repository outside the workspace that cannot be
// followed by value. Only one that the undone work left unusable goes back as files.
func (r *repository) decideUnreadableOutside(why error) error {
	if r.wreckedIn != nil && r.isUsable(r.wreckedIn.Before) && r.isWrecked(r.wreckedIn.After) {
		r.exact[r.dir] = true
		return r.decideAsFiles(why)
	}
	if r.reach != onlyGutted {
		r.conflict(r.dir, &Conflict{Cause: Unreadable, Err: why})
	}
	r.leaveProgress()
	return r.leaveGitsFiles(r.dir)
}

func (r *repository) isUsable(view snap.View) bool {
	isThere, err := r.readRefsIn(view)
	return isThere && err == nil
}

// isWrecked is not the opposite of isUsable, since a snapshot may not hold the refs.
func (r *repository) isWrecked(view snap.View) bool {
	isThere, err := r.readRefsIn(view)
	return snap.GapOf(err) == 0 && (!isThere || err != nil)
}

func (r *repository) readRefsIn(view snap.View) (isThere bool, err error) {
	life, err := gitundo.LifeOf(gitundo.Span{Before: view, After: view}, r.dir)
	if err != nil || life != gitundo.Continued {
		return false, err
	}
	cursor := view.Cursor()
	defer cursor.Close()
	_, err = gitdir.ReadRefStore(cursor, r.dir)
	return true, err
}

// leaveProgress keeps the plan away from git's notes on a merge, a rebase or the
// like. They have to agree with refs and indexes that stay.
func (r *repository) leaveProgress() {
	for _, path := range r.changed {
		if !r.settled[path] && gitundo.IsProgress(strings.Join(snap.Steps(r.dir, path), "/")) {
			r.settle(path)
		}
	}
}

// takeFilesAlong lets the files go back whose index entries do.
func (r *repository) takeFilesAlong() {
	for _, fact := range r.notes.Git {
		if fact.GitDir != r.dir {
			continue
		}
		for _, path := range fact.checkedOut() {
			if r.policyFor(path) == restore.IfMissing && !paths.WithinAny(path, r.sel.session.OwnPaths()) {
				r.policies[path] = restore.Exact
			}
		}
	}
}

// leavePointers lets each new linked worktree whose entry stays keep its .git file.
func (r *repository) leavePointers() {
	for item, fact := range r.notOurs {
		if item.Kind != gitundo.Worktree || fact.WorkTree == "" {
			continue
		}
		pointer := snap.Join(fact.WorkTree, ".git")
		if r.wasAdded(pointer) && !paths.WithinAny(pointer, r.sel.session.OwnPaths()) {
			r.settle(pointer)
		}
	}
}

// checkedOut returns the files whose index entries go back, and the directories
// between them and their work tree.
func (f GitFact) checkedOut() (found []string) {
	if !f.Changes || f.WorkTree == "" {
		return nil
	}
	for _, name := range f.Paths {
		for path := filepath.Join(f.WorkTree, name); path != f.WorkTree && snap.Within(path, f.WorkTree); path = filepath.Dir(path) {
			found = append(found, path)
		}
	}
	return found
}
