package gitundo

import (
	"cmp"
	"maps"
	"slices"

	"github.com/snapguard/snapguard/internal/gitdir"
)

// A Reason says why an item is kept.
type Reason uint8

// The reasons.
const (
	// MovedAgain: it has changed since. For a HEAD or a worktree, that includes
	// a commit on its branch.
	MovedAgain Reason = iota + 1
	// NotOurs: Request.Keep picked it.
	NotOurs
	// Committed: the index entry agrees with a commit that stays checked out.
	Committed
	// CheckedOut: a HEAD or a symbolic ref names the ref that would be deleted,
	// or another worktree has the branch that a HEAD would return to.
	CheckedOut
	// TargetGone: the branch that a HEAD or a worktree would return to has been deleted since.
	TargetGone
	// TargetMoved: that branch is no longer at the commit that was checked out.
	TargetMoved
	// NameTaken: a/b exists where a would come back, or the reverse.
	NameTaken
	// ObjectsMissing: its old value needs objects that no snapshot holds.
	ObjectsMissing
	// Unreadable: an index cannot be read, or the old value of a ref was no id.
	Unreadable
	// Migrated: the format of the refs stays, and so the file config does.
	Migrated
)

// A Value is what a ref, a HEAD or a stash holds, or what a worktree has checked
// out. The zero Value is that of an item that does not exist.
type Value struct {
	// Target is the full name of the branch that is checked out, or of the ref
	// that a symbolic one names.
	Target string
	// ID is in hex. It is empty on a branch that has no commits yet.
	ID string
	// Subject is that of the commit, if it can be read.
	Subject string
}

// MaxListed is how many commits a list names.
const MaxListed = 20

// Commits is a list of commits.
type Commits struct {
	// Newest has up to MaxListed of them, newest first.
	Newest []Value
	// Count is a guess if the history was too long to follow.
	Count int
}

// A Fact is the fate of one item, or of the entries of one index that share
// theirs. A ref that several spans moved may go part of the way back, and then
// it both Changes and is Kept.
type Fact struct {
	Item
	// Paths are the entries, if Kind is Index. Name is then empty.
	Paths []string
	// Changes is set if the plan changes the item.
	Changes bool
	// Kept, if it is not zero, says why the item does not get back the value
	// that it had before the spans. Err gives the cause for an Unreadable index.
	Kept Reason
	Err  error
	// Forced is set if it changes only because of Request.Force.
	Forced bool
	// Now is the live value, and Next the one that the plan leaves. Was is the
	// one from before the spans.
	Now, Next, Was Value
	// Undone are the commits that a ref or a HEAD reaches now and will not, and
	// Regained the reverse. They are empty if the item comes or goes.
	Undone, Regained Commits
	// OnTop are the commits that were made on an item that has moved again,
	// after the first span that changed it and outside all spans.
	OnTop Commits
}

// A history is what the steps did to one item, oldest first.
type history []stepChange

type stepChange struct {
	change
	step *step
}

// ends returns the values before and after a change.
func (c stepChange) ends() (before, after Value) {
	return valueOf(c.Item, c.before, c.step.headsBefore[c.Worktree]), valueOf(c.Item, c.after, c.step.headsAfter[c.Worktree])
}

// valueOf takes h as the head of the item's worktree.
func valueOf(item Item, v value, h head) Value {
	switch {
	case v == "" || item.Kind == Index:
		return Value{}
	case item.Kind == Head || item.Kind == Worktree:
		return Value{Target: h.branch, ID: h.commit.Hex()}
	}
	return Value{Target: v.ref().Target(), ID: v.ref().ID().Hex()}
}

// changes returns a step's changes, but for those within worktrees that came or went.
func (s *step) changes() (changes []change) {
	for _, w := range s.worktrees {
		changes = append(changes, w.change)
	}
	return slices.Concat(changes, s.refs, s.entries)
}

func (u *undo) facts(result *rewinder) (facts []Fact) {
	histories := map[Item]history{}
	for _, s := range u.steps {
		for _, c := range s.changes() {
			histories[c.Item] = append(histories[c.Item], stepChange{c, s})
		}
	}
	type fate struct {
		worktree        string
		changes, forced bool
		kept            Reason
	}
	groups := map[fate]int{}
	for _, item := range slices.SortedFunc(maps.Keys(histories), compareItems) {
		own := worktreeItem(item.Worktree)
		if item.Kind != Worktree && (u.now[own] == "" || result.values[own] == "") {
			continue // The worktree's fact covers it.
		}
		f := Fact{Item: item, Changes: result.values[item] != u.now[item]}
		f.Forced = f.Changes && result.forced[item]
		if result.values[item] != histories[item][0].before {
			f.Kept = result.kept[item]
		}
		if !f.Changes && f.Kept == 0 {
			continue
		}
		if item.Kind != Index {
			facts = append(facts, u.describe(f, histories[item], result))
			continue
		}
		key := fate{item.Worktree, f.Changes, f.Forced, f.Kept}
		if _, known := groups[key]; !known {
			f.Name, groups[key] = "", len(facts)
			facts = append(facts, f)
		}
		facts[groups[key]].Paths = append(facts[groups[key]].Paths, item.Name)
	}
	for _, item := range slices.SortedFunc(maps.Keys(u.regained), compareItems) {
		facts = append(facts, Fact{Item: item, Changes: true})
	}
	for _, worktree := range slices.Sorted(maps.Keys(u.unreadable)) {
		facts = append(facts, Fact{Item: Item{Kind: Index, Worktree: worktree}, Kept: Unreadable, Err: u.unreadable[worktree]})
	}
	if slices.ContainsFunc(u.steps, func(s *step) bool { return s.migrated }) {
		facts = append(facts, Fact{Item: Item{Kind: RefFormat}, Kept: Migrated})
	}
	return facts
}

func (u *undo) describe(f Fact, h history, result *rewinder) Fact {
	graph := u.objects.commits
	was, left := h[0].ends()
	f.Was = withSubject(graph, was)
	f.Now = withSubject(graph, valueOf(f.Item, u.now[f.Item], u.now.head(f.Worktree)))
	f.Next = withSubject(graph, valueOf(f.Item, result.values[f.Item], result.values.head(f.Worktree)))
	f.Undone, f.Regained = list(between(graph, f.Next, f.Now)), list(between(graph, f.Now, f.Next))
	if f.Kept == MovedAgain || f.Forced {
		ours := map[*gitdir.Commit]bool{}
		for _, c := range h[1:] {
			before, after := c.ends()
			for _, commit := range between(graph, before, after) {
				ours[commit] = true
			}
		}
		since := between(graph, cmp.Or(left, was), f.Now)
		f.OnTop = list(slices.DeleteFunc(since, func(c *gitdir.Commit) bool { return ours[c] }))
	}
	return f
}

func withSubject(graph *gitdir.Graph, v Value) Value {
	if v.ID == "" {
		return v
	}
	if commit := graph.Commit(gitdir.ParseID(v.ID)); commit != nil {
		v.Subject = commit.Subject
	}
	return v
}

// between returns the commits that to reaches and from does not, if both are commits.
func between(graph *gitdir.Graph, from, to Value) []*gitdir.Commit {
	if from.ID == "" || to.ID == "" || from.ID == to.ID {
		return nil
	}
	commits, _ := graph.Only([]gitdir.ID{gitdir.ParseID(to.ID)}, []gitdir.ID{gitdir.ParseID(from.ID)})
	return commits
}

func list(commits []*gitdir.Commit) Commits {
	l := Commits{Count: len(commits)}
	for _, commit := range commits[:min(len(commits), MaxListed)] {
		l.Newest = append(l.Newest, Value{ID: commit.ID.Hex(), Subject: commit.Subject})
	}
	return l
}
