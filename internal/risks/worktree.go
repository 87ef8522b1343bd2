package risks

import (
	"io"
	"path"
	"slices"
	"strings"

	"github.com/snapguard/snapguard/internal/gitdir"
	"github.com/snapguard/snapguard/snap"
)

const (
	// hashBudget bounds what is hashed only because git's record of a file's
	// times is out of date, as it is all over a copied tree.
	hashBudget = 64 << 20
	// maxHash is the size of the largest file that is looked for in git.
	maxHash = 256 << 20
	// maxTrees bounds the new commits that are searched for a file's old content.
	maxTrees = 64
)

// A workTree answers whether git can bring back what a file held before.
type workTree struct {
	repo *repo
	// unknown is set if the views do not hold enough of the repository to tell.
	unknown       bool
	before, after gitdir.Index
	indexTime     snap.Time
	// head is the tree that was checked out before, and trees those to look in now.
	head  gitdir.ID
	trees []gitdir.ID
	// dirs are the directories that had a tracked file below them.
	dirs map[string]bool
}

// workTree returns nil for a directory that had no repository.
func (c *check) workTree(dir string) *workTree {
	w, known := c.workTrees[dir]
	if known || dir == "" {
		return w
	}
	if gitDir, commonDir, ok := gitdir.Locate(c.far.before.Cursor, dir); ok {
		w = c.readWorkTree(gitDir, c.repo(commonDir))
	}
	c.workTrees[dir] = w
	return w
}

func (c *check) readWorkTree(gitDir string, r *repo) *workTree {
	w := &workTree{repo: r, indexTime: c.far.before.find(gitDir + "/index").Mtime}
	was, err1 := gitdir.ReadState(c.far.before.Cursor, gitDir)
	now, err2 := gitdir.ReadState(c.far.after.Cursor, gitDir)
	index, err3 := gitdir.ReadIndex(c.far.before.Cursor, gitDir, r.format)
	w.before, w.after, w.unknown = index, index, err1 != nil || err2 != nil || err3 != nil
	if w.unknown || r.deleted {
		return w
	}
	if c.rewritten(gitDir + "/index") {
		w.after, _ = gitdir.ReadIndex(c.far.after.Cursor, gitDir, r.format)
	}
	if commit := r.graph.Commit(was.Head); commit != nil {
		w.head = commit.Tree
	}
	// New commits take in stashes, with their commit of untracked files.
	commits, _ := r.graph.Only(changedTips(was, now), []gitdir.ID{was.Head})
	commits = append([]*gitdir.Commit{r.graph.Commit(was.Head), r.graph.Commit(now.Head)}, commits[:min(len(commits), maxTrees)]...)
	for _, commit := range commits {
		if commit != nil && !slices.Contains(w.trees, commit.Tree) {
			w.trees = append(w.trees, commit.Tree)
		}
	}
	return w
}

// versions returns the blobs that a commit or the index now has under a name.
// An object that nothing refers to is not among them: nobody would find it.
func (w *workTree) versions(name string) []gitdir.ID {
	objects := w.repo.after
	ids := []gitdir.ID{w.after[name].ID}
	for _, tree := range w.trees {
		ids = append(ids, objects.Lookup(tree, name))
	}
	if objects.Partial { // What was staged was most likely committed.
		ids = append(ids, w.before[name].ID)
	}
	return slices.DeleteFunc(ids, func(id gitdir.ID) bool { return id == "" })
}

// inGit reports whether git can bring back what the file held before.
func (f *file) inGit(w *workTree, name string) bool {
	if w.after[name].ID == "" && len(w.versions(name)) == 0 {
		return false
	}
	id := f.blobID(w, w.before[name])
	return (id == w.after[name].ID || slices.Contains(w.versions(name), id)) && (w.repo.after.Partial || w.repo.after.Has(id))
}

// committed returns the file's blob in the commit that was checked out, if git still has it.
func (w *workTree) committed(name string) gitdir.ID {
	id := w.repo.before.Lookup(w.head, name)
	if w.repo.after.Has(id) {
		return id
	}
	return ""
}

// blobID returns git's name for what the file held before. Like git, it trusts
// the index where that describes the file.
func (f *file) blobID(w *workTree, staged gitdir.Staged) gitdir.ID {
	was := f.Before
	if was.Kind == snap.Symlink {
		return w.repo.format.BlobID(strings.NewReader(was.Target), int64(len(was.Target)))
	}
	sameSize := staged.ID != "" && staged.Size == uint32(was.Size)
	sameTime := staged.Mtime == was.Mtime
	if sameSize {
		indexIsCurrent := sameTime && staged.Ctime == was.Stamp.Ctime && was.Mtime.Time().Before(w.indexTime.Time())
		// Opening a file costs about as much as hashing a few blocks.
		cost := was.Size + 16<<10
		if indexIsCurrent || f.hashBudget < cost {
			return staged.ID
		}
		f.hashBudget -= cost
	}
	n := f.here.before.find(f.Path)
	if !n.Present() || n.Kind != snap.File || n.Size > maxHash {
		return ""
	}
	content, err := n.Open()
	if err != nil {
		return staged.ID
	}
	defer content.Close()
	id := w.repo.format.BlobID(io.NewSectionReader(content, 0, n.Size), n.Size)
	if id != staged.ID && sameSize && sameTime {
		// A filter, for line ends or large files, stores other bytes than it is given.
		blob, ok := w.repo.before.Blob(staged.ID)
		if ok && int64(len(blob)) != was.Size {
			return staged.ID
		}
	}
	return id
}

// tracksBelow reports whether git tracked any file below a directory.
func (c *check) tracksBelow(p *place) bool {
	w := c.workTree(p.workTree)
	if w == nil {
		return false
	}
	if w.dirs == nil {
		w.dirs = map[string]bool{}
		for name := range w.before {
			for dir := path.Dir(name); !w.dirs[dir]; dir = path.Dir(dir) {
				w.dirs[dir] = true
			}
		}
	}
	return w.dirs[strings.TrimPrefix(p.path[len(p.workTree):], "/")]
}

// gitPointer gives a reason for a file named .git, unless it is that of a new linked
// worktree, and brings no other hooks and settings into a repository around it.
func gitPointer(f *file) string {
	return when(!f.isNewWorktree(), written("points git at other hooks and settings")(f))
}

func (f *file) isNewWorktree() bool {
	if f.Before.Kind != snap.Absent || f.After.Kind != snap.File {
		return false
	}
	tree := path.Dir(f.Path)
	gitDir, commonDir, ok := gitdir.Locate(f.far.after.Cursor, tree)
	if !ok || path.Dir(gitDir) != commonDir+"/worktrees" {
		return false
	}
	if _, own, _ := gitdir.Locate(f.far.after.Cursor, f.workspace); own == commonDir {
		return true
	}
	for dir := path.Dir(tree); dir != "/" && dir != f.home; dir = path.Dir(dir) {
		if _, around, ok := gitdir.Locate(f.far.before.Cursor, dir); ok {
			return around == commonDir
		}
	}
	return f.far.after.has(gitDir + "/gitdir")
}
