package guard

import (
	"iter"
	"path/filepath"
	"slices"
	"strings"

	"github.com/snapguard/snapguard/backends/dirtree"
	"github.com/snapguard/snapguard/internal/gitdir"
	"github.com/snapguard/snapguard/restore"
	"github.com/snapguard/snapguard/snap"
)

// spareOtherWorktrees keeps the restore of one work tree away from the others
// that share its repository. What git's files do not tell is left as planned.
func (r *Restoration) spareOtherWorktrees(j *job, source *snap.Snapshot) {
	if j.root.Role != snap.Workspace && j.root.Role != snap.GitCommon {
		return
	}
	top, err := dirtree.Open(j.live)
	if err != nil {
		return
	}
	then, now := snap.View{j.root.Path: j.request.Source}.Cursor(), snap.View{j.root.Path: top}.Cursor()
	defer then.Close()
	defer now.Close()
	common := filepath.Join(j.root.Path, ".git")
	if j.root.Role == snap.GitCommon {
		common = j.root.Path
	}
	refs, _ := gitdir.Refs(now, common)
	if own, linked := r.ownGitDir(j, source); linked {
		j.policies[common] = restore.IfMissing
		spareRefs(j, common, refs)
		spareProgress(j, common, then, now)
		j.policies[own] = restore.Exact
		// Work trees may lie in a bare repository. Its own has a job, unless this covers it.
		for _, workTree := range workTrees(then, common) {
			if !r.all {
				j.policies[workTree] = restore.IfGone
			}
		}
		if j.policies[source.Roots[0].Path] = restore.Leave; innermost(r.Paths, common) != "" {
			j.policies[source.Roots[0].Path] = restore.Exact
		}
		j.revertBranch(common, gitdir.Head(then, own), then, refs)
		return
	}
	if j.request.Floor >= restore.IfMissing {
		spareRefs(j, common, refs)
		spareProgress(j, common, then, now)
	}
	packed := filepath.Join(common, "packed-refs")
	rewinds := innermost(j.request.Paths, packed) != "" && j.request.Floor < restore.IfMissing && !sameFile(then, now, packed)
	for _, cursor := range []*snap.Cursor{then, now} {
		for entry, workTree := range workTrees(cursor, common) {
			if !exists(filepath.Join(workTree, ".git")) || !r.spareWorktree(j, workTree, entry) {
				continue
			}
			if branch := gitdir.Head(now, entry); refs[branch] != "" {
				j.setBranch(common, branch, restore.Leave)
				if rewinds && !exists(filepath.Join(common, branch)) {
					j.pinRef(common, branch, refs[branch])
				}
			}
		}
	}
}

// workTrees yields each linked worktree of a repository, after its entry there.
func workTrees(cursor *snap.Cursor, common string) iter.Seq2[string, string] {
	return func(yield func(entry, workTree string) bool) {
		for _, name := range namesIn(cursor, filepath.Join(common, "worktrees")) {
			entry := filepath.Join(common, "worktrees", name)
			pointer, _ := cursor.ReadFile(filepath.Join(entry, "gitdir"), 1<<16)
			dotGit := strings.TrimSpace(string(pointer))
			if !filepath.IsAbs(dotGit) {
				dotGit = filepath.Join(entry, dotGit)
			}
			if len(pointer) > 0 && !yield(entry, filepath.Dir(dotGit)) {
				return
			}
		}
	}
}

// spareWorktree leaves a linked worktree that still exists as it is, with its
// entry in the repository, unless the user named it.
func (r *Restoration) spareWorktree(j *job, workTree, entry string) bool {
	if slices.ContainsFunc(j.request.Paths, func(path string) bool { return snap.Within(path, workTree) && path != j.root.Path }) ||
		snap.Within(j.root.Path, workTree) {
		return false
	}
	j.policies[workTree], j.policies[entry] = restore.IfGone, restore.IfGone
	if innermost(j.request.Paths, entry) != "" && !slices.Contains(r.Worktrees, workTree) {
		r.Worktrees = append(r.Worktrees, workTree)
	}
	return true
}

func sameFile(a, b *snap.Cursor, path string) bool {
	x, errA := a.Find(path)
	y, errB := b.Find(path)
	if errA != nil || errB != nil {
		return false
	}
	same, _ := snap.SameContent(x, y) // What cannot be read counts as different.
	return same
}

// revertBranch takes a linked worktree's own branch back, though packed-refs stays.
func (j *job) revertBranch(common, branch string, then *snap.Cursor, refs map[string]string) {
	j.setBranch(common, branch, restore.Exact)
	was, _ := gitdir.Refs(then, common) // With none, nothing is pinned.
	if loose, err := then.Find(filepath.Join(common, branch)); err != nil || loose.Kind != snap.Absent || was[branch] == refs[branch] {
		return
	}
	if since := j.request.Since; since != nil && !j.request.Force {
		cursor := snap.View{j.root.Path: *since}.Cursor()
		defer cursor.Close()
		if left, _ := gitdir.Refs(cursor, common); left[branch] != refs[branch] { // It has moved again.
			return
		}
	}
	j.pinRef(common, branch, was[branch])
}

func (j *job) setBranch(common, ref string, policy restore.Policy) {
	if ref != "" {
		j.policies[filepath.Join(common, ref)], j.policies[filepath.Join(common, "logs", ref)] = policy, policy
	}
}

// spareRefs keeps a ref that has been packed from counting as missing: its old
// file would move it back.
func spareRefs(j *job, common string, refs map[string]string) {
	for ref := range refs {
		j.policies[filepath.Join(common, ref)] = restore.Leave
	}
}

// spareProgress keeps a merge or rebase that has been finished from counting as
// missing, as long as the repository itself is there.
func spareProgress(j *job, common string, then, now *snap.Cursor) {
	if !slices.Contains(namesIn(now, common), "HEAD") {
		return
	}
	for _, name := range namesIn(then, common) {
		if name == strings.ToUpper(name) || strings.HasPrefix(name, "rebase-") || name == "sequencer" {
			j.policies[filepath.Join(common, name)] = restore.Leave
		}
	}
}

func namesIn(cursor *snap.Cursor, dir string) []string {
	n, err := cursor.Find(dir)
	if err != nil {
		return nil
	}
	list, _ := n.List() // It is empty then.
	defer list.Close()
	return snap.Names(list)
}

// ownGitDir returns the entry, in the repository that a job restores, of the
// linked worktree that the snapshot is of.
func (r *Restoration) ownGitDir(j *job, source *snap.Snapshot) (gitDir string, linked bool) {
	workTree := source.Roots[0].Path
	view, err := r.g.view(source, workTree)
	if err != nil || j.root.Role != snap.GitCommon || r.scope.named && innermost(r.Paths, j.root.Path) != "" {
		return "", false
	}
	cursor := view.Cursor()
	defer cursor.Close()
	gitDir, common, ok := gitdir.Locate(cursor, workTree)
	return resolve(gitDir), !ok || gitDir != common || resolve(common) != j.root.Path
}
