package gitundo

import (
	"maps"
	"slices"

	"github.com/snapguard/snapguard/internal/gitdir"
	"github.com/snapguard/snapguard/snap"
)

// Objects come back by the file. When one from before a step is needed, every
// file of that moment comes back that holds an object which is now missing, so
// that no commit is ever there without what it names.

// objectsOf returns the objects that an item's value names.
func objectsOf(item Item, v value) (ids []gitdir.ID) {
	if item.Kind != Index {
		if id := v.ref().ID(); id != "" {
			ids = append(ids, id)
		}
		return ids
	}
	for _, stage := range v.stages() {
		if (gitdir.TreeEntry{Mode: stage.Mode}).Stored() {
			ids = append(ids, stage.ID)
		}
	}
	return ids
}

// absent returns the objects that an item is to name anew, and that are not there.
func (u *undo) absent(result *rewinder, item Item) []gitdir.ID {
	if result.values[item] == u.now[item] {
		return nil
	}
	return slices.DeleteFunc(objectsOf(item, result.values[item]), u.objects.live.Has)
}

// pinMissing pins the items whose old values cannot be made good.
func (u *undo) pinMissing(result *rewinder) error {
	for item, s := range result.source {
		v := result.values[item]
		isRef := item.Kind == Ref || item.Kind == Head
		if isRef && v != u.now[item] && v != "" && v.ref().ID() == "" && v.ref().Target() == "" {
			u.pinned[item] = Unreadable // It was broken, and has been repaired.
		}
		for _, id := range u.absent(result, item) {
			lost, err := u.objects.lossSince(s)
			if err != nil {
				return err
			}
			// With nothing lost, the object is where no view reaches, as in an
			// alternate. An index may also name one that a partial clone never fetched.
			elsewhere := item.Kind == Index || u.objects.live.Partial
			if lost.unsaved || !elsewhere && !u.objects.of(s).Has(id) {
				u.pinned[item] = ObjectsMissing
				if result.source[worktreeItem(item.Worktree)] != nil {
					u.pinned[worktreeItem(item.Worktree)] = ObjectsMissing
				}
			}
		}
	}
	return nil
}

// objectEdits brings back what the result needs, and what a step destroyed
// while it was still in use. What git's housekeeping pruned stays pruned.
func (u *undo) objectEdits(result *rewinder) (edits []Edit, err error) {
	needed := map[*step]bool{}
	for item, s := range result.source {
		// A worktree comes back with its logs and caches, which name objects too.
		worktreeReturns := item.Kind == Worktree && result.values[item] != u.now[item]
		needed[s] = needed[s] || worktreeReturns || len(u.absent(result, item)) > 0
	}
	for _, log := range u.regained {
		for _, s := range log.needs {
			needed[s] = true
		}
	}
	if err := u.markDestructive(needed); err != nil {
		return nil, err
	}
	seen := map[string]bool{}
	for _, s := range u.steps {
		files, err := u.overwritten(s)
		if err != nil {
			return nil, err
		}
		if needed[s] {
			lost, err := u.objects.lossSince(s)
			if err != nil {
				return nil, err
			}
			files = append(files, lost.files...)
		}
		for _, file := range files {
			if !seen[file] {
				edits = append(edits, Edit{Path: file, Action: Copy, From: s.Before})
			}
			seen[file] = true
		}
	}
	return edits, nil
}

// overwritten returns the files of objects that a step left, and that still
// are, at another size. Git never does that, since their content names them.
func (u *undo) overwritten(s *step) (files []string, err error) {
	if !s.lostObjects {
		return nil, nil
	}
	err = eachLostFile(s.Before, s.After, u.Dir, func(file string, was, left snap.Node) error {
		if was.Gap != 0 || left.Kind != snap.File {
			return nil
		}
		is, err := u.live.cursor.Find(file)
		if err == nil && is.Kind == snap.File && is.Size == left.Size {
			files = append(files, file)
		}
		return err
	})
	return files, err
}

// markDestructive marks the steps that deleted objects, if the repository still
// names any of those.
func (u *undo) markDestructive(needed map[*step]bool) error {
	var suspects []*step
	for _, s := range u.steps {
		if !s.lostObjects || needed[s] {
			continue
		}
		lost, err := u.objects.lossSince(s)
		if err != nil {
			return err
		}
		if len(lost.files) > 0 {
			suspects = append(suspects, s)
		}
	}
	neverHad := func(id gitdir.ID) bool {
		return !slices.ContainsFunc(suspects, func(s *step) bool { return u.objects.of(s).Has(id) })
	}
	if len(suspects) > 0 && !u.liveIsComplete(neverHad) {
		for _, s := range suspects {
			needed[s] = true
		}
	}
	return nil
}

// liveIsComplete reports whether all that refs, reflogs and indexes name is known
// to be stored, or is excused.
func (u *undo) liveIsComplete(excused func(gitdir.ID) bool) bool {
	// The walk may use up all that one store will read.
	objects := gitdir.OpenObjects(u.Live, u.Dir, u.live.format)
	defer objects.Close()
	missing := func(id gitdir.ID) bool { return !objects.Has(id) && !excused(id) }
	var tips []gitdir.ID
	for worktree, store := range u.live.stores {
		for _, name := range slices.Sorted(maps.Keys(store.Values)) {
			log, err := store.Log(u.live.cursor, name)
			if err != nil {
				return false
			}
			for _, e := range log {
				tips = append(tips, e.Old, e.New)
			}
			if !slices.Contains(scratchFiles, name) {
				tips = append(tips, store.Values[name].ID())
			}
		}
		index, err := u.live.index(worktree)
		if err != nil {
			return false
		}
		for item, v := range indexValues(worktree, index) {
			if slices.ContainsFunc(objectsOf(item, v), missing) {
				return false
			}
		}
	}
	return objects.Complete(slices.DeleteFunc(tips, func(id gitdir.ID) bool { return id == "" }), excused)
}
