package gitundo

import (
	"maps"
	"slices"

	"github.com/snapguard/snapguard/internal/gitdir"
	"github.com/snapguard/snapguard/snap"
)

// edits orders the changes so that nothing is named before it exists, nor goes
// while it is named: objects, shared refs, each worktree's HEAD and index, and
// then the worktrees and the refs that go.
func (u *undo) edits(result *rewinder) ([]Edit, error) {
	edits, err := u.objectEdits(result)
	if err != nil {
		return nil, err
	}
	var worktrees []string
	for item := range result.values {
		if item.Kind == Worktree {
			worktrees = append(worktrees, item.Worktree)
		}
	}
	slices.Sort(worktrees) // The main one, with the shared refs, is first.
	var deletions []Edit
	for _, worktree := range worktrees {
		first, last, err := u.worktreeEdits(result, worktree)
		if err != nil {
			return nil, err
		}
		edits, deletions = append(edits, first...), append(deletions, last...)
	}
	for _, worktree := range slices.Sorted(maps.Keys(u.live.stores)) {
		if result.values[worktreeItem(worktree)] == "" {
			edits = append(edits, Edit{Path: gitDirOf(u.Dir, worktree), Action: Remove})
		}
	}
	return append(edits, deletions...), nil
}

func (u *undo) worktreeEdits(result *rewinder, worktree string) (first, last []Edit, err error) {
	base := u.live
	if u.live.stores[worktree] == nil {
		base, err = openRepo(result.source[worktreeItem(worktree)].Before, u.Dir)
		if err != nil {
			return nil, nil, err
		}
		defer base.close()
		first = []Edit{{Path: gitDirOf(u.Dir, worktree), Action: Copy, From: base.view}}
	}
	updates, err := u.refUpdates(result, base, worktree)
	if err != nil {
		return nil, nil, err
	}
	files, deletions, err := base.stores[worktree].Update(base.cursor, base.format, updates)
	if err != nil {
		return nil, nil, err
	}
	index, err := u.newIndex(result, base, worktree)
	if err != nil {
		return nil, nil, err
	}
	if index != nil {
		files = append(files, gitdir.File{Path: snap.Join(gitDirOf(u.Dir, worktree), "index"), Data: index})
	}
	return append(first, base.fileEdits(files)...), base.fileEdits(deletions), nil
}

// fileEdits keeps each file's mode. A new file gets that of the git directory,
// without the right to execute, which suits a repository that a group shares.
func (r *repo) fileEdits(files []gitdir.File) (edits []Edit) {
	for _, file := range files {
		if file.Data == nil {
			edits = append(edits, Edit{Path: file.Path, Action: Remove})
			continue
		}
		edit := Edit{Path: file.Path, Action: Write, Data: file.Data, Mode: 0o600}
		for _, model := range []string{r.dir, file.Path} {
			n, err := r.cursor.Find(model)
			if err == nil && n.Present() && n.Kind != snap.Symlink {
				edit.Mode = n.Mode & 0o666
			}
		}
		edits = append(edits, edit)
	}
	return edits
}

func (u *undo) refUpdates(result *rewinder, base *repo, worktree string) (updates []gitdir.RefUpdate, err error) {
	from, to := base.values.head(worktree), result.values.head(worktree)
	headItem := headOf(worktree)
	if from != to || base.values[headItem] != result.values[headItem] {
		log := u.logEntry(from.commit, to.commit)
		updates = append(updates, gitdir.RefUpdate{Name: "HEAD", Value: result.values[headItem].ref(), Log: log})
	}
	var refs []Item
	for item := range result.source {
		if item.Kind == Ref && item.Worktree == worktree && result.values[item] != base.values[item] {
			refs = append(refs, item)
		}
	}
	slices.SortFunc(refs, compareItems)
	logs := logReader{undo: u}
	defer logs.close()
	for _, item := range refs {
		update := gitdir.RefUpdate{Name: item.Name, Value: result.values[item].ref()}
		if update.Value.ID() != "" {
			update.Log, err = logs.additions(base, result.source[item], item, update.Value.ID())
			if err != nil {
				return nil, err
			}
		}
		updates = append(updates, update)
	}
	if worktree == "" {
		updates = append(updates, u.stashUpdate(result)...)
	}
	return u.withRegainedLogs(updates, worktree), nil
}

// stashUpdate puts each stash that comes back after the one that it followed.
func (u *undo) stashUpdate(result *rewinder) []gitdir.RefUpdate {
	list := slices.DeleteFunc(slices.Clone(u.live.stashes), func(e gitdir.LogEntry) bool { return result.values[stashItem(e)] == "" })
	for _, s := range slices.Backward(u.steps) {
		next := 0
		for _, stash := range s.stashesBefore {
			at := slices.IndexFunc(list, func(e gitdir.LogEntry) bool { return e.New == stash.New })
			if at >= 0 {
				next = at + 1
			} else if result.values[stashItem(stash)] != "" {
				list = slices.Insert(list, next, stash)
				next++
			}
		}
	}
	if slices.Equal(list, u.live.stashes) {
		return nil
	}
	var newest gitdir.ID
	for i := range list {
		list[i].Old, newest = newest, list[i].New
	}
	if len(list) == 1 && list[0].Time <= 1 {
		list = nil // It had no entry in the log, and needs none.
	}
	for i := range list {
		list[i].Time = max(list[i].Time, 1) // Git passes over an entry with no time.
	}
	return []gitdir.RefUpdate{{Name: gitdir.StashRef, Value: gitdir.RefValue(newest.Hex()), Log: list, ReplaceLog: true}}
}

// newIndex returns nil if the index is to stay. Entries that stay keep their
// stat data, so git need not read their files again.
func (u *undo) newIndex(result *rewinder, base *repo, worktree string) ([]byte, error) {
	changed := slices.ContainsFunc(u.steps, func(s *step) bool {
		_, has := s.indexes[worktree]
		return has
	})
	if !changed || u.unreadable[worktree] != nil {
		return nil, nil
	}
	index, err := base.index(worktree)
	if err != nil {
		return nil, err
	}
	want := maps.Clone(result.values)
	maps.DeleteFunc(want, func(item Item, _ value) bool { return item.Kind != Index || item.Worktree != worktree })
	changes := compare(indexValues(worktree, index), want)
	if len(changes) == 0 {
		return nil, nil
	}
	next, replaced := *index, map[string]bool{}
	next.Entries = nil
	for _, c := range changes {
		replaced[c.Name] = true
		for _, stage := range c.after.stages() {
			next.Entries = append(next.Entries, gitdir.IndexEntry{Path: c.Name, Staged: stage})
		}
	}
	for _, e := range index.Entries {
		if !replaced[e.Path] {
			next.Entries = append(next.Entries, e)
		}
	}
	return next.Encode(base.format), nil
}
