package revert

import (
	"path/filepath"
	"slices"

	"github.com/snapguard/snapguard/internal/gitdir"
	"github.com/snapguard/snapguard/internal/gitundo"
	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/paths"
	"github.com/snapguard/snapguard/internal/repo"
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
	if !paths.WithinAny(tree, d.request.Paths) || len(d.trace.Edits[pointer]) == 0 {
		return false
	}
	used, err := d.usedByOthers(tree, func(string) bool { return true })
	return err == nil && !used
}

// decideLinkedTrees settles the linked worktrees in the job's root that are not the
// session's own. One that the session did not change stays as it is, and so does
// one that it made and that must stay, since its files are of no use without each other.
func (d *decider) decideLinkedTrees(changed []string) {
	gitDir := d.sel.session.Repository()
	if !snap.Within(gitDir, d.request.Root) {
		return
	}
	for name, tree := range readWorkTrees(gitDir, d.sourceBase(), snap.View{d.request.Root: d.left.base}).byName {
		isNamed := d.opts.Scope.Named && slices.ContainsFunc(d.request.Paths, func(path string) bool { return snap.Within(path, tree) })
		inside := below(changed, tree)
		if name == "" || len(inside) == 0 || isNamed {
			continue
		}
		pointer := d.trace.Edits[snap.Join(tree, ".git")]
		switch {
		case tree == d.sel.session.Workspace:
			if tree != d.request.Root {
				d.settle(tree) // It lies in a bare repository, and has a job of its own.
			}
		case !snap.Within(tree, d.sel.session.Workspace) && !d.opts.All, !d.changedBySession(inside):
			d.keepTree(tree, inside)
		case len(pointer) > 0 && pointer[0].Type == snap.Added && d.sel.picks(pointer[0].Stretch, pointer[0].Path) && !d.removesTree(tree):
			d.settle(tree)
			d.conflict(tree, &Conflict{Cause: UsedSince})
		}
	}
}

// changedBySession reports whether the session's calls may have changed any of some paths.
func (d *decider) changedBySession(changed []string) bool {
	return slices.ContainsFunc(changed, func(path string) bool {
		return slices.ContainsFunc(d.trace.Edits[path], func(edit history.Edit) bool {
			whose := shareOf(d.sel.session, edit.By)
			return whose == own || whose == shared
		})
	})
}

func (d *decider) keepTree(tree string, changed []string) {
	for _, path := range changed {
		edits := d.trace.Edits[path]
		if last := edits[len(edits)-1]; last.Kind() != snap.Dir && d.sel.picks(last.Stretch, path) {
			d.notes.Kept = append(d.notes.Kept, keptBy(path, last.Others(d.sel.session)))
		}
	}
	d.settle(tree)
}

// usedByOthers reports whether anything that counts, at or below dir, has changed
// other than by the undone work: in an edit that stays, or afterwards.
func (d *decider) usedByOthers(dir string, counts func(path string) bool) (bool, error) {
	for _, path := range below(d.changedPaths, dir) {
		if !counts(path) {
			continue
		}
		now, err := d.now(path)
		if err != nil {
			return false, err
		}
		v := d.sort(path, now)
		if v.kept != nil || len(v.sharedWith) > 0 || len(v.stay) > 0 {
			return true, nil
		}
	}
	diff, err := snap.Compare(d.ctx, snap.View{d.request.Root: d.left.base}, d.liveRoot, []string{dir})
	if err != nil {
		return false, err
	}
	// What is gone since, or is as it was before, is no one's work to lose.
	source := d.sourceBase()
	return slices.ContainsFunc(diff.Changes, func(c snap.Change) bool {
		if c.Type == snap.Deleted || c.Kind() == snap.Dir || !counts(c.Path) {
			return false
		}
		was, err := repo.EntryIn(source, c.Path)
		return err != nil || !surelySame(stateIn(source, c.Path, was), stateIn(d.liveRoot, c.Path, c.After))
	}), nil
}
