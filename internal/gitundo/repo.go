package gitundo

import (
	"fmt"
	"slices"

	"github.com/snapguard/snapguard/internal/gitdir"
	"github.com/snapguard/snapguard/snap"
)

// A repo is a repository at one moment.
type repo struct {
	view   snap.View
	cursor *snap.Cursor
	dir    string
	format gitdir.Format
	// stores has the refs of each worktree. Those of the main one include the shared refs.
	stores  map[string]*gitdir.RefStore
	stashes []gitdir.LogEntry
	// values has everything but the indexes, which are read when they are needed.
	values  values
	indexes map[string]*gitdir.IndexFile
}

func gitDirOf(dir, worktree string) string {
	if worktree == "" {
		return dir
	}
	return snap.Join(snap.Join(dir, "worktrees"), worktree)
}

func openRepo(view snap.View, dir string) (*repo, error) {
	r := &repo{
		view: view, cursor: view.Cursor(), dir: dir,
		stores: map[string]*gitdir.RefStore{}, values: values{}, indexes: map[string]*gitdir.IndexFile{},
	}
	r.format = gitdir.FormatOf(r.cursor, dir)
	if err := r.read(); err != nil {
		r.close()
		return nil, err
	}
	return r, nil
}

func (r *repo) close() { r.cursor.Close() }

func (r *repo) read() error {
	linked, err := subdirectories(r.cursor, snap.Join(r.dir, "worktrees"))
	if err != nil {
		return err
	}
	for _, worktree := range append(linked, "") {
		store, err := gitdir.ReadRefStore(r.cursor, gitDirOf(r.dir, worktree))
		if err != nil {
			return err
		}
		r.stores[worktree] = store
		r.values[worktreeItem(worktree)] = present
		for name, v := range store.Values {
			switch {
			case name == "HEAD":
				r.values[headOf(worktree)] = value(v)
			case name != gitdir.StashRef && !slices.Contains(scratchFiles, name):
				r.values[Item{Ref, worktree, name}] = value(v)
			}
		}
	}
	r.stashes, err = r.stores[""].Stashes(r.cursor)
	for _, stash := range r.stashes {
		r.values[stashItem(stash)] = value(stash.New.Hex())
	}
	return err
}

func stashItem(stash gitdir.LogEntry) Item { return Item{Kind: Stash, Name: stash.New.Hex()} }

func (r *repo) heads() map[string]head {
	heads := map[string]head{}
	for worktree := range r.stores {
		heads[worktree] = r.values.head(worktree)
	}
	return heads
}

// index returns a worktree's index with an entry for every file. That of a
// worktree that does not exist is empty.
func (r *repo) index(worktree string) (*gitdir.IndexFile, error) {
	if known := r.indexes[worktree]; known != nil {
		return known, nil
	}
	index, err := gitdir.ReadIndexFile(r.cursor, gitDirOf(r.dir, worktree), r.format)
	if err != nil {
		return nil, err
	}
	if index.Sparse() {
		objects := gitdir.OpenObjects(r.view, r.dir, r.format)
		defer objects.Close()
		if err := index.Expand(objects); err != nil {
			return nil, snap.At(snap.Join(gitDirOf(r.dir, worktree), "index"), err)
		}
	}
	r.indexes[worktree] = index
	return index, nil
}

// discardIndex takes an index that git cannot read as one that stages nothing.
func (r *repo) discardIndex(worktree string) *gitdir.IndexFile {
	r.indexes[worktree] = &gitdir.IndexFile{}
	return r.indexes[worktree]
}

// subdirectories returns the names of all the directories in dir, or an error.
func subdirectories(c *snap.Cursor, dir string) (names []string, err error) {
	n, err := c.Find(dir)
	if err != nil {
		return nil, err
	}
	if n.Gap != 0 {
		return nil, notHeld(dir, n.Gap)
	}
	if n.Rest != 0 {
		return nil, notHeld(dir, n.Rest)
	}
	list, err := n.List()
	defer list.Close()
	for _, e := range list.Entries {
		if e.Kind == snap.Dir || e.Kind == snap.Absent && e.Gap != 0 {
			names = append(names, e.Name)
		}
	}
	return names, snap.At(dir, err)
}

func notHeld(path string, why snap.Reason) error {
	return snap.At(path, &snap.GapError{Reason: why, Err: fmt.Errorf("not held (%s)", why)})
}
