package revert

import (
	"path/filepath"
	"slices"

	"github.com/snapguard/snapguard/internal/gitdir"
	"github.com/snapguard/snapguard/internal/gitundo"
	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/paths"
	"github.com/snapguard/snapguard/internal/repo"
	"github.com/snapguard/snapguard/restore"
	"github.com/snapguard/snapguard/snap"
)

// workTreeSet knows where a repository's work trees are, and what they have checked out.
type workTreeSet struct {
	// byName holds each by the name of its entry, and the main one under "".
	byName map[string]string
	// byBranch holds them by the full name of their branch.
	byBranch map[string]string
}

// readWorkTrees reads a repository in some views. Later ones take precedence.
func readWorkTrees(gitDir string, views ...snap.View) workTreeSet {
	set := workTreeSet{byName: map[string]string{}, byBranch: map[string]string{}}
	for _, view := range views {
		cursor := view.Cursor()
		if filepath.Base(gitDir) == ".git" {
			set.byName[""] = filepath.Dir(gitDir)
			set.byBranch[gitdir.Head(cursor, gitDir)] = filepath.Dir(gitDir)
		}
		for entry, workTree := range workTrees(cursor, gitDir) {
			set.byName[filepath.Base(entry)] = workTree
			set.byBranch[gitdir.Head(cursor, entry)] = workTree
		}
		cursor.Close()
	}
	return set
}

// of returns the work tree that an item belongs to, or "" if all share it.
func (s workTreeSet) of(item gitundo.Item) string {
	switch {
	case item.Kind == gitundo.Ref && item.Worktree == "":
		return s.byBranch[item.Name]
	case item.Kind == gitundo.Stash || item.Kind == gitundo.RefFormat:
		return ""
	default:
		return s.byName[item.Worktree]
	}
}

// removesTree reports whether the undo takes away all of a linked worktree that the
// undone work made, or that is gone already.
func (d *decider) removesTree(tree string) bool {
	pointer := snap.Join(tree, ".git")
	if !paths.MayExist(pointer) {
		return true
	}
	if !paths.WithinAny(tree, d.request.Paths) || len(d.trace.Edits(pointer)) == 0 || d.policyFor(tree) >= restore.IfMissing {
		return false
	}
	lastUse, err := d.lastUseByOthers(tree, func(string) bool { return true })
	return err == nil && lastUse == never
}

// decideLinkedTrees settles the linked worktrees in the job's root that are not the
// session's own. One that the session did not change stays as it is, and so does
// one that it made and that must stay, since its files are of no use without each other.
func (d *decider) decideLinkedTrees(changed []string) {
	gitDir := d.sel.session.Repository()
	if !snap.Within(gitDir, d.request.Root) {
		return
	}
	for name, tree := range readWorkTrees(gitDir, d.sourceBase(), snap.View{d.request.Root: d.since.base}).byName {
		isNamed := d.opts.Scope.Named && slices.ContainsFunc(d.request.Paths, func(path string) bool { return snap.Within(path, tree) })
		inside := below(changed, tree)
		if name == "" || len(inside) == 0 || isNamed {
			continue
		}
		switch {
		case tree == d.sel.session.Workspace:
			if tree != d.request.Root {
				d.settle(tree) // It lies in a bare repository, and has a job of its own.
			}
		case !snap.Within(tree, d.sel.session.Workspace) && !d.opts.All, !d.changedBySession(inside):
			d.keepTree(tree, inside)
		case d.wasAdded(snap.Join(tree, ".git")) && !d.removesTree(tree):
			d.settle(tree)
			d.conflict(tree, &Conflict{Cause: UsedSince})
		}
	}
}

// wasAdded reports whether the undone work began by making a path.
func (d *decider) wasAdded(path string) bool {
	edits := d.trace.Edits(path)
	return len(edits) > 0 && edits[0].Type == snap.Added && d.sel.picks(edits[0].Stretch, path)
}

// operations are the files by which git knows that one is in progress in a work tree.
var operations = []string{"rebase-merge", "rebase-apply", "MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD"}

// treesInProgress returns the work trees in which someone has begun a rebase, a merge
// or the like since the undone work. Git expects their refs and indexes to stay put.
func (r *repository) treesInProgress() map[string]bool {
	then := snap.View{r.request.Root: r.since.base}
	inProgress := map[string]bool{}
	for name, tree := range readWorkTrees(r.dir, r.liveRoot).byName {
		dir := r.dir
		if name != "" {
			dir = filepath.Join(r.dir, "worktrees", name)
		}
		for _, operation := range operations {
			path := snap.Join(dir, operation)
			was, err := repo.EntryIn(then, path)
			if paths.MayExist(path) && (err != nil || was.Kind == snap.Absent) {
				inProgress[tree] = true
			}
		}
	}
	return inProgress
}

// changedBySession reports whether the session's calls may have changed any of some paths.
func (d *decider) changedBySession(changed []string) bool {
	return slices.ContainsFunc(changed, func(path string) bool {
		return slices.ContainsFunc(d.trace.Edits(path), func(edit history.Edit) bool {
			whose := shareOf(d.sel.session, edit.By)
			return whose == own || whose == shared
		})
	})
}

func (d *decider) keepTree(tree string, changed []string) {
	for _, path := range changed {
		edits := d.trace.Edits(path)
		if last := edits[len(edits)-1]; last.Kind() != snap.Dir && d.sel.picks(last.Stretch, path) {
			d.notes.Kept = append(d.notes.Kept, keptBy(path, last.Others(d.sel.session)))
		}
	}
	d.settle(tree)
}

// never is the position of what has not happened.
const never = -1

// lastUseByOthers returns the position in the timeline after which anything that
// counts, at or below dir, was last changed other than by the undone calls. What
// changed between calls may be the person's commit, so that is use too. What is
// as it was in the job's source, or in another of the earlier views, is not.
func (d *decider) lastUseByOthers(dir string, counts func(path string) bool, earlier ...snap.View) (int, error) {
	h := d.sel.history
	diff, err := snap.Compare(d.ctx, snap.View{d.request.Root: d.since.base}, d.liveRoot, []string{dir})
	if err != nil {
		return never, err
	}
	earlier = append(earlier, d.sourceBase())
	for _, change := range diff.Changes {
		if change.Type == snap.Deleted || change.Kind() == snap.Dir || !counts(change.Path) {
			continue
		}
		wasSo := func(view snap.View) bool {
			was, err := repo.EntryIn(view, change.Path)
			return err == nil && surelySame(stateIn(view, change.Path, was), stateIn(d.liveRoot, change.Path, change.After))
		}
		if !slices.ContainsFunc(earlier, wasSo) {
			return h.Position(nil), nil
		}
	}
	last := never
	for _, path := range below(d.changedPaths, dir) {
		for _, edit := range d.trace.Edits(path) {
			isUndoneCall := d.sel.picks(edit.Stretch, path) && shareOf(d.sel.session, edit.By) == own
			if !isUndoneCall && counts(path) && edit.Kind() != snap.Dir && !d.earlier.made(&edit) {
				last = max(last, h.Position(edit.Stretch.From))
			}
		}
	}
	return last, nil
}
