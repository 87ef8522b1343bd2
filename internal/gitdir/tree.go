package gitdir

import (
	"bytes"
	"strings"
)

// Lookup returns the id at a relative path below a tree, or the empty one.
func (o *Objects) Lookup(tree ID, path string) ID {
	id := tree
	for name := range strings.SplitSeq(path, "/") {
		if id = o.tree(id)[name]; id == "" {
			break
		}
	}
	return id
}

func (o *Objects) tree(id ID) map[string]ID {
	entries, ok := o.trees.held[id]
	if !ok {
		tree := o.read(id, 0)
		if tree.kind == treeObject {
			entries = parseTree(tree.data, int(o.format))
		}
		o.trees.put(id, entries, 3*len(tree.data)+64)
	}
	return entries
}

func parseTree(data []byte, idSize int) map[string]ID {
	entries := map[string]ID{}
	for {
		modeAndName, rest, ok := bytes.Cut(data, []byte{0})
		if !ok || len(rest) < idSize {
			return entries
		}
		_, name, _ := bytes.Cut(modeAndName, []byte{' '})
		entries[string(name)], data = ID(rest[:idSize]), rest[idSize:]
	}
}
