package bisect

import (
	"bytes"
	"syscall"

	"github.com/snapguard/snapguard/snap"
)

// An editor returns what stands in the place of the node at a path, in a directory.
// It must not change the node's entry. An absent node is left out.
type editor func(path string, n snap.Node, dir snap.Listing) snap.Node

// edited returns a node with all that is below it passed through an editor, as it is listed.
func edited(path string, n snap.Node, edit editor) snap.Node {
	if !n.IsDir() {
		return n
	}
	entry := *n.Entry
	entry.Digest, entry.Rest = snap.Digest{}, 0
	return snap.Node{Entry: &entry, In: editedOpener{opener{n}, path, edit}}
}

// An opener is a snap.Tree that opens one node, whatever entry it is asked for.
type opener struct{ node snap.Node }

func (opener) Entries() []snap.Entry                    { return nil }
func (o opener) Dir(*snap.Entry) (snap.Tree, error)     { return o.node.In.Dir(o.node.Entry) }
func (o opener) File(*snap.Entry) (snap.Content, error) { return o.node.Open() }
func (opener) Close()                                   {}

type editedOpener struct {
	opener
	path string
	edit editor
}

func (o editedOpener) Dir(*snap.Entry) (snap.Tree, error) {
	list, err := o.node.List()
	if err != nil {
		return nil, err
	}
	tree := &editedTree{list: list, children: make(map[string]snap.Node, len(list.Entries))}
	for i, entry := range list.Entries {
		path := snap.Join(o.path, entry.Name)
		child := edited(path, o.edit(path, list.At(i), list), o.edit)
		if child.Kind != snap.Absent || child.Gap != 0 {
			tree.entries, tree.children[entry.Name] = append(tree.entries, *child.Entry), child
		}
	}
	return tree, nil
}

type editedTree struct {
	list     snap.Listing
	entries  []snap.Entry
	children map[string]snap.Node
}

func (t *editedTree) Entries() []snap.Entry { return t.entries }
func (t *editedTree) Close()                { t.list.Close() }

func (t *editedTree) Dir(e *snap.Entry) (snap.Tree, error) {
	child := t.children[e.Name]
	return child.In.Dir(child.Entry)
}

func (t *editedTree) File(e *snap.Entry) (snap.Content, error) { return t.children[e.Name].Open() }

// withContent returns a file with other bytes.
func withContent(n snap.Node, data []byte) snap.Node {
	entry := *n.Entry
	entry.Size, entry.Sparse, entry.Digest, entry.Stamp = int64(len(data)), false, snap.Digest{}, snap.Stamp{Links: 1}
	return snap.Node{Entry: &entry, In: inMemory{data: data}}
}

// inMemory is a snap.Tree that holds one file.
type inMemory struct {
	opener
	data []byte
}

func (inMemory) Dir(*snap.Entry) (snap.Tree, error) { return nil, syscall.ENOTDIR }

func (m inMemory) File(*snap.Entry) (snap.Content, error) {
	return memoryContent{bytes.NewReader(m.data)}, nil
}

type memoryContent struct{ *bytes.Reader }

func (c memoryContent) Data() []snap.Extent { return []snap.Extent{{Length: c.Size()}} }
func (memoryContent) Check() error          { return nil }
func (memoryContent) Close() error          { return nil }
