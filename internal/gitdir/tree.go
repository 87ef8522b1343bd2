package gitdir

import (
	"bytes"
	"strconv"
	"strings"
)

// Git's modes for a directory, and for the commit of a submodule.
const treeMode, submoduleMode = 0o040000, 0o160000

// A TreeEntry is one name in a tree. The zero TreeEntry is a name that is not there.
type TreeEntry struct {
	Mode uint32
	ID   ID
}

// Stored reports whether the entry names an object of this repository, which
// that of a submodule does not.
func (e TreeEntry) Stored() bool { return e.Mode != submoduleMode }

// Lookup returns the id at a relative path below a tree, or the empty one.
func (o *Objects) Lookup(tree ID, path string) ID {
	entry, _ := o.File(tree, path)
	return entry.ID
}

// File returns what is at a relative path below a tree, unless it is a
// directory. known is false if a tree on the way cannot be read.
func (o *Objects) File(tree ID, path string) (entry TreeEntry, known bool) {
	entry = TreeEntry{treeMode, tree}
	for name := range strings.SplitSeq(path, "/") {
		if entry.Mode != treeMode {
			return TreeEntry{}, true
		}
		entries := o.tree(entry.ID)
		if entries == nil {
			return TreeEntry{}, false
		}
		entry = entries[name]
	}
	if entry.Mode == treeMode {
		return TreeEntry{}, true
	}
	return entry, true
}

// tree is nil for one that cannot be read.
func (o *Objects) tree(id ID) map[string]TreeEntry {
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

func parseTree(data []byte, idSize int) map[string]TreeEntry {
	entries := map[string]TreeEntry{}
	for {
		modeAndName, rest, ok := bytes.Cut(data, []byte{0})
		if !ok || len(rest) < idSize {
			return entries
		}
		digits, name, _ := bytes.Cut(modeAndName, []byte{' '})
		mode, _ := strconv.ParseUint(string(digits), 8, 32)
		entries[string(name)], data = TreeEntry{uint32(mode), ID(rest[:idSize])}, rest[idSize:]
	}
}
