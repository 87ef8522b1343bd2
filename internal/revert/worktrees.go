package revert

import (
	"iter"
	"path/filepath"
	"slices"
	"strings"

	"github.com/snapguard/snapguard/internal/gitdir"
	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/paths"
	"github.com/snapguard/snapguard/restore"
	"github.com/snapguard/snapguard/snap"
)

// spareOtherWorktrees keeps the restore of one work tree away from the others
// that share its repository. What git's files do not tell is left as planned.
func (p *Plan) spareOtherWorktrees(j *job, source *snap.Snapshot) {
	if j.root.Role != snap.Workspace && j.root.Role != snap.GitCommon {
		return
	}
	live, err := j.liveView()
	if err != nil {
		return // The plan meets the same error.
	}
	then, now := j.sourceBase().Cursor(), live.Cursor()
	defer then.Close()
	defer now.Close()
	common := filepath.Join(j.root.Path, ".git")
	if j.root.Role == snap.GitCommon {
		common = j.root.Path
	}
	refs, _ := gitdir.Refs(now, common)
	if own, linked := p.ownGitDir(j, source); linked {
		j.policies[common] = restore.IfMissing
		spareRefs(j, common, refs)
		spareProgress(j, common, then, now)
		j.policies[own] = restore.Exact
		// Work trees may lie in a bare repository. Its own has a job, unless this covers it.
		for _, workTree := range workTrees(then, common) {
			if !p.opts.All {
				j.policies[workTree] = restore.IfGone
			}
		}
		if j.policies[history.MainRoot(source).Path] = restore.Leave; paths.WithinAny(common, p.Paths) {
			j.policies[history.MainRoot(source).Path] = restore.Exact
		}
		j.revertBranch(common, gitdir.Head(then, own), then, refs)
		return
	}
	if j.request.Floor >= restore.IfMissing {
		spareRefs(j, common, refs)
		spareProgress(j, common, then, now)
	}
	packed := filepath.Join(common, "packed-refs")
	rewinds := paths.WithinAny(packed, j.request.Paths) && j.request.Floor < restore.IfMissing && !sameFile(then, now, packed)
	for _, cursor := range []*snap.Cursor{then, now} {
		for entry, workTree := range workTrees(cursor, common) {
			if !paths.MayExist(filepath.Join(workTree, ".git")) || !p.spareWorktree(j, workTree, entry) {
				continue
			}
			if branch := gitdir.Head(now, entry); refs[branch] != "" {
				j.setBranch(common, branch, restore.Leave)
				if rewinds && !paths.MayExist(filepath.Join(common, branch)) {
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
func (p *Plan) spareWorktree(j *job, workTree, entry string) bool {
	if slices.ContainsFunc(j.request.Paths, func(path string) bool { return snap.Within(path, workTree) && path != j.root.Path }) ||
		snap.Within(j.root.Path, workTree) {
		return false
	}
	j.policies[workTree], j.policies[entry] = restore.IfGone, restore.IfGone
	if paths.WithinAny(entry, j.request.Paths) && !slices.Contains(p.Worktrees, workTree) {
		p.Worktrees = append(p.Worktrees, workTree)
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
	j.pinRef(common, branch, was[branch])
}

// pinRef makes a job leave a branch at a value, whatever becomes of packed-refs.
// That file holds the branches of all worktrees at once, so it can be neither
// reverted nor kept for the sake of one. A loose ref overrides it.
func (j *job) pinRef(common, ref, value string) {
	path := filepath.Join(common, ref)
	if value == "" || !strings.HasPrefix(ref, "refs/heads/") || !snap.Within(path, filepath.Join(common, "refs/heads")) {
		return
	}
	j.source.set(path, fileState([]byte(value+"\n"), newEntry(snap.File, 0o644)))
	j.policies[path] = restore.Exact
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
func (p *Plan) ownGitDir(j *job, source *snap.Snapshot) (gitDir string, linked bool) {
	workTree := history.MainRoot(source).Path
	view, err := p.history.Reader.View(source, workTree)
	if err != nil || j.root.Role != snap.GitCommon || p.scope.Named && paths.WithinAny(j.root.Path, p.Paths) {
		return "", false
	}
	cursor := view.Cursor()
	defer cursor.Close()
	gitDir, common, ok := gitdir.Locate(cursor, workTree)
	return paths.Resolve(gitDir), !ok || gitDir != common || paths.Resolve(common) != j.root.Path
}
