package gitdir

import (
	"slices"
	"strings"
)

// Complete reports whether every object that the tips reach is stored. It is
// false too for a history that is too long to follow to its end. A missing
// object for which excused is true does not count, and is not followed.
func (o *Objects) Complete(tips []ID, excused func(ID) bool) bool {
	seen := map[ID]bool{}
	// unseen stops at what was seen or is missing, and notes if that matters.
	complete := true
	unseen := func(id ID) bool {
		if seen[id] {
			return false
		}
		seen[id] = true
		stored := o.Has(id)
		complete = complete && (stored || excused(id))
		return stored
	}
	for pending := slices.Clone(tips); len(pending) > 0 && complete; {
		id := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		if !unseen(id) {
			continue
		}
		switch found := o.read(id, 0); found.kind {
		case commitObject:
			commit := parseCommit(string(found.data))
			pending = append(append(pending, commit.Parents...), commit.Tree)
		case tagObject:
			pending = append(pending, taggedID(found.data))
		case treeObject:
			for _, entry := range parseTree(found.data, int(o.format)) {
				if entry.Mode == treeMode {
					pending = append(pending, entry.ID)
				} else if entry.Stored() {
					unseen(entry.ID)
				}
			}
		case blobObject:
		default:
			return false
		}
	}
	return complete
}

func taggedID(tag []byte) ID {
	line, _, _ := strings.Cut(string(tag), "\n")
	return ParseID(strings.TrimPrefix(line, "object "))
}
