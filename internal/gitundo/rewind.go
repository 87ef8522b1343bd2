package gitundo

import (
	"maps"
	"path"
	"slices"

	"github.com/snapguard/snapguard/internal/gitdir"
)

// A rewinder takes a state back through the steps, newest first. After each
// step the state is one that git could have.
type rewinder struct {
	*undo
	values values
	// source is the step that gave an item the value that it has.
	source map[Item]*step
	// kept says why the oldest step that could not take an item back did not.
	kept map[Item]Reason
	// forced items had changed again, and went back all the same.
	forced map[Item]bool
}

func (u *undo) rewind(from values) *rewinder {
	r := &rewinder{u, maps.Clone(from), map[Item]*step{}, map[Item]Reason{}, map[Item]bool{}}
	for _, s := range slices.Backward(u.steps) {
		// A worktree goes before its branch, and comes back after it.
		for _, w := range s.worktrees {
			if w.before == "" {
				r.removeWorktree(s, w)
			}
		}
		r.rewindRefs(s)
		for _, w := range s.worktrees {
			if w.before != "" {
				r.returnWorktree(s, w)
			}
		}
		r.rewindEntries(s)
	}
	return r
}

// admit reports whether an item is to go back, by its own value alone.
// movedOn says that it has changed again in a way that its value does not show.
func (r *rewinder) admit(c change, movedOn bool) bool {
	if r.values[c.Item] == c.before {
		return false
	}
	movedOn = movedOn || r.values[c.Item] != c.after
	switch {
	case r.Keep != nil && r.Keep(c.Item):
		r.kept[c.Item] = NotOurs
	case r.pinned[c.Item] != 0:
		r.kept[c.Item] = r.pinned[c.Item]
	case c.Kind != Worktree && r.values[worktreeItem(c.Worktree)] == "":
		// Its worktree has been removed since, and there is nothing to take back.
	case movedOn && !r.Force:
		r.kept[c.Item] = MovedAgain
	default:
		r.forced[c.Item] = r.forced[c.Item] || movedOn
		return true
	}
	return false
}

// removeWorktree removes a worktree that the step added, if all in it is as the step left it.
func (r *rewinder) removeWorktree(s *step, w worktreeChange) {
	now := values{}
	for item, v := range r.values {
		if item.Worktree == w.Worktree && item.Kind != Worktree {
			now[item] = v
		}
	}
	movedOn := !slices.Equal(compare(nil, now), w.within) || r.values.head(w.Worktree) != s.headsAfter[w.Worktree]
	if !r.admit(w.change, movedOn) {
		return
	}
	if r.unreadable[w.Worktree] != nil && !r.Force {
		r.kept[w.Item] = Unreadable
		return
	}
	maps.DeleteFunc(r.values, func(item Item, _ value) bool { return item.Worktree == w.Worktree })
}

// returnWorktree brings back a worktree that the step removed, with all that was in it.
func (r *rewinder) returnWorktree(s *step, w worktreeChange) {
	if !r.admit(w.change, false) {
		return
	}
	was := s.headsBefore[w.Worktree]
	if was.branch != "" && was.commit != "" && r.values[Item{Kind: Ref, Name: was.branch}] == "" {
		r.kept[w.Item] = TargetGone
		return
	}
	for _, c := range append([]change{w.change}, w.within...) {
		r.values.set(c.Item, c.before)
		r.source[c.Item] = s
	}
}

func (r *rewinder) rewindRefs(s *step) {
	var moves []move
	for _, c := range s.refs {
		// A HEAD that still names its branch has moved on if that branch has.
		movedOn := c.Kind == Head && r.values.head(c.Worktree) != s.headsAfter[c.Worktree]
		if r.admit(c, movedOn) {
			moves = append(moves, move{c.Item, r.values[c.Item], c.before})
		}
	}
	r.apply(s, moves)
}

// A move is a value that an item is about to get.
type move struct {
	Item
	from, to value
}

// apply makes the moves, and then reverses those that do not fit the result,
// until all that are left do.
func (r *rewinder) apply(s *step, moves []move) {
	for _, m := range moves {
		r.values.set(m.Item, m.to)
	}
	for count := 0; count != len(moves); {
		count = len(moves)
		links := r.links()
		moves = slices.DeleteFunc(moves, func(m move) bool {
			why := r.obstacle(s, m, links)
			if why != 0 {
				r.values.set(m.Item, m.from)
				r.kept[m.Item] = why
			}
			return why != 0
		})
	}
	for _, m := range moves {
		r.source[m.Item] = s
	}
}

// links are the ways in which items depend on one another's names.
type links struct {
	// parents holds a/b and a for the ref or the index entry a/b/c.
	parents map[Item]bool
	// namedBy holds the symbolic refs and HEADs that name each ref.
	namedBy map[string][]Item
}

func (r *rewinder) links() links {
	l := links{map[Item]bool{}, map[string][]Item{}}
	for item, v := range r.values {
		for parent := parentOf(item); parent.Name != "" && !l.parents[parent]; parent = parentOf(parent) {
			l.parents[parent] = true
		}
		if target := v.ref().Target(); target != "" && item.Kind != Index {
			l.namedBy[target] = append(l.namedBy[target], item)
		}
	}
	return l
}

func parentOf(item Item) Item {
	dir, _ := path.Split(item.Name)
	item.Name = dir[:max(len(dir)-1, 0)]
	return item
}

// obstacle says why a move that has been made cannot stand, or is zero.
func (r *rewinder) obstacle(s *step, m move, l links) Reason {
	if m.from == "" && r.nameTaken(m.Item, l) {
		return NameTaken
	}
	if m.Kind == Head {
		return r.headObstacle(s, m.Worktree, l)
	}
	if m.Kind == Ref && m.to == "" {
		for _, user := range l.namedBy[m.Name] {
			// A HEAD that named the branch before its first commit may do so again.
			if user.Kind != Head || s.headsBefore[user.Worktree].branch != m.Name {
				return CheckedOut
			}
		}
	}
	return 0
}

// nameTaken reports whether both a and a/b exist, which git does not allow.
func (r *rewinder) nameTaken(item Item, l links) bool {
	for parent := parentOf(item); parent.Name != ""; parent = parentOf(parent) {
		if r.values[parent] != "" {
			return true
		}
	}
	return l.parents[item]
}

func (r *rewinder) headObstacle(s *step, worktree string, l links) Reason {
	was, is := s.headsBefore[worktree], r.values.head(worktree)
	if is.commit == "" && was.commit != "" {
		return TargetGone
	}
	for _, user := range l.namedBy[is.branch] {
		if user.Kind == Head && user.Worktree != worktree && s.headsBefore[user.Worktree].branch != is.branch {
			return CheckedOut
		}
	}
	if is != was && !r.Force {
		return TargetMoved
	}
	return 0
}

func (r *rewinder) rewindEntries(s *step) {
	var moves []move
	for _, c := range s.entries {
		if r.unreadable[c.Worktree] != nil || !r.admit(c, false) {
			continue
		}
		to, why := c.before, Reason(0)
		was, is := s.headsBefore[c.Worktree].commit, r.values.head(c.Worktree).commit
		if was != is && !r.Force {
			committedThen, knownThen := r.objects.file(was, c.Name)
			committedNow, knownNow := r.objects.file(is, c.Name)
			to, why = entryAgainst(c, committedThen, committedNow)
			if !knownThen || !knownNow {
				why = ObjectsMissing
			}
		}
		if why != 0 {
			r.kept[c.Item] = why
			continue
		}
		moves = append(moves, move{c.Item, r.values[c.Item], to})
	}
	r.apply(s, moves)
}

// entryAgainst decides on an index entry when HEAD does not go back to where it
// was. then and now are the file's versions in the two commits. The old entry
// would stage the reversal of a commit that stays, and the next commit would
// take that in unnoticed, so an entry goes back no further than HEAD.
func entryAgainst(c change, then, now gitdir.TreeEntry) (value, Reason) {
	switch {
	case then == now:
		return c.before, 0
	case c.after.stagesOnly(now) && c.before.stagesOnly(now): // Only its marks changed.
		return c.before, 0
	case c.after.stagesOnly(now):
		return "", Committed
	case !c.before.stagesOnly(then): // It was someone's staged work.
		return c.before, 0
	case now.ID == "":
		return "", 0
	}
	return stagesValue(gitdir.Staged{Mode: now.Mode, ID: now.ID}), 0
}

// stagesOnly reports whether an index entry is just that version of its file.
func (v value) stagesOnly(version gitdir.TreeEntry) bool {
	stages := v.stages()
	if len(stages) != 1 {
		return len(stages) == 0 && version.ID == ""
	}
	return stages[0].Flags.Stage() == 0 && stages[0].Mode == version.Mode && stages[0].ID == version.ID
}
