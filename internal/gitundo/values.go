package gitundo

import (
	"cmp"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/snapguard/snapguard/internal/gitdir"
)

// A Kind is a sort of thing in a repository that has a value.
type Kind uint8

// The kinds.
const (
	// Worktree is a linked worktree's being known to the repository.
	Worktree Kind = iota + 1
	Ref
	Head
	Stash
	Index
	// Reflog is the entries that were erased from the log of a ref or a HEAD.
	Reflog
	// RefFormat is whether refs are kept in files or in a reftable. It never goes back.
	RefFormat
)

// An Item is one thing that is taken back or kept.
type Item struct {
	Kind Kind
	// Worktree is a name in the directory worktrees. It is empty for the main
	// work tree, and for what all share.
	Worktree string
	// Name is a ref's full name, "HEAD", a stash's id in hex, or the path of an
	// index entry within its work tree.
	Name string
}

func headOf(worktree string) Item { return Item{Head, worktree, "HEAD"} }

func worktreeItem(worktree string) Item { return Item{Kind: Worktree, Worktree: worktree} }

func compareItems(a, b Item) int {
	return cmp.Or(cmp.Compare(a.Kind, b.Kind), strings.Compare(a.Worktree, b.Worktree), strings.Compare(a.Name, b.Name))
}

// A value is that of a ref, a HEAD or a stash as a gitdir.RefValue, that of an
// index entry as stagesValue makes it, or present for a worktree. It is empty
// for an item that does not exist.
type value string

const present value = "present"

func (v value) ref() gitdir.RefValue { return gitdir.RefValue(v) }

// values is the state of a repository, or of a part of one.
type values map[Item]value

func (vs values) set(item Item, v value) {
	if v == "" {
		delete(vs, item)
	} else {
		vs[item] = v
	}
}

// A head is where a worktree's HEAD leads. branch is empty if it is detached,
// and commit if the branch has no commits yet.
type head struct {
	branch string
	commit gitdir.ID
}

func (vs values) head(worktree string) (h head) {
	const maxLinks = 5 // As in git.
	v := vs[headOf(worktree)].ref()
	for i := 0; i < maxLinks && v.Target() != ""; i++ {
		h.branch = v.Target()
		v = vs[Item{Kind: Ref, Name: h.branch}].ref()
	}
	h.commit = v.ID()
	return h
}

// A change is an item's values at two moments.
type change struct {
	Item
	before, after value
}

// compare returns the items that differ, in order.
func compare(before, after values) (changes []change) {
	for item, was := range before {
		if after[item] != was {
			changes = append(changes, change{item, was, after[item]})
		}
	}
	for item, is := range after {
		if before[item] == "" {
			changes = append(changes, change{item, "", is})
		}
	}
	slices.SortFunc(changes, func(a, b change) int { return compareItems(a.Item, b.Item) })
	return changes
}

// indexValues returns a value for each path, which covers all its stages.
func indexValues(worktree string, index *gitdir.IndexFile) values {
	vs := make(values, len(index.Entries))
	for _, e := range index.Entries {
		vs[Item{Index, worktree, e.Path}] += stagesValue(e.Staged)
	}
	return vs
}

// stagesValue leaves out the stat data, which git status refreshes.
func stagesValue(s gitdir.Staged) value {
	out := binary.BigEndian.AppendUint32(nil, s.Mode)
	out = binary.BigEndian.AppendUint32(out, uint32(s.Flags))
	return value(append(append(out, byte(len(s.ID))), s.ID...))
}

// stages is the reverse of stagesValue. With no stat data, git reads the file
// to compare it.
func (v value) stages() (stages []gitdir.Staged) {
	for data := []byte(v); len(data) > 0; {
		end := 9 + int(data[8])
		mode, flags := binary.BigEndian.Uint32(data), binary.BigEndian.Uint32(data[4:])
		stages = append(stages, gitdir.Staged{Mode: mode, Flags: gitdir.Flags(flags), ID: gitdir.ID(data[9:end])})
		data = data[end:]
	}
	return stages
}
