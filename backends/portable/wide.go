package portable

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"unsafe"
	"weak"

	"github.com/snapguard/snapguard/internal/storage/wire"
	"github.com/snapguard/snapguard/snap"
)

// wideNode is the size of the node of about 2,000 files. A larger one is not
// decoded in order to find a name, and is in memory only once, whoever reads it.
const wideNode = 256 << 10

// wideNodes are the forms in which wide nodes are being read.
type wideNodes struct {
	bytes   shared[byte]
	entries shared[snap.Entry]
	starts  shared[wire.Reader]
}

type wideKey struct {
	ref    string
	device uint64
}

// A shared finds slices again for as long as anything points into them. It keeps none in memory.
type shared[T any] struct {
	mu    sync.Mutex
	inUse map[wideKey]weakSlice[T]
}

type weakSlice[T any] struct {
	first  weak.Pointer[T]
	length int
}

// get returns the slice for a key, which load makes unless it is still in use.
func (s *shared[T]) get(key wideKey, load func() ([]T, error)) ([]T, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if first := s.inUse[key].first.Value(); first != nil {
		return unsafe.Slice(first, s.inUse[key].length), nil
	}
	loaded, err := load()
	if err != nil || len(loaded) == 0 {
		return loaded, err
	}
	if s.inUse == nil {
		s.inUse = map[wideKey]weakSlice[T]{}
	}
	maps.DeleteFunc(s.inUse, func(_ wideKey, old weakSlice[T]) bool { return old.first.Value() == nil })
	key.ref = strings.Clone(key.ref) // It is part of the parent's node.
	s.inUse[key] = weakSlice[T]{weak.Make(&loaded[0]), len(loaded)}
	return loaded, nil
}

func (l layout) nodeSize() (size int64) {
	for _, c := range l.chunks {
		size += c.length
	}
	return size
}

// readWide returns the wide node of the directory e. What is in memory counts only
// if the store still has it, since a capture goes on to refer to what it could read.
func (s *Store) readWide(e *snap.Entry, l layout) (string, error) {
	isRead := false
	node, err := s.wide.bytes.get(wideKey{ref: e.Ref}, func() ([]byte, error) {
		isRead = true
		return s.readNode(l)
	})
	for i := 0; !isRead && err == nil && i < len(l.chunks); i++ {
		err = s.packs.Check(l.chunks[i].id)
	}
	return wire.Share(node), err
}

// Search opens a directory for snap.Node.Search.
func (t *tree) Search(e *snap.Entry) (snap.Tree, error) {
	l, err := layoutOf(e)
	if err != nil || l.nodeSize() < wideNode {
		return t.Dir(e)
	}
	node, err := t.store.readWide(e, l)
	if err != nil {
		return nil, err
	}
	starts, err := t.store.wide.starts.get(wideKey{ref: e.Ref}, func() ([]wire.Reader, error) { return indexNode(node) })
	if err != nil {
		return nil, err
	}
	return &searchedTree{tree: tree{store: t.store}, starts: starts, device: e.Stamp.Device}, nil
}

// indexNode returns where each entry starts. It refuses what decodeNode does.
func indexNode(data string) ([]wire.Reader, error) {
	r := wire.NewReader(data)
	starts := make([]wire.Reader, r.Count(minEntrySize))
	previous := ""
	for i := range starts {
		starts[i] = r
		var e snap.Entry
		decodeEntry(&r, &e)
		if !mayFollow(previous, e.Name) {
			return nil, malformed(wire.ErrMalformed)
		}
		previous = e.Name
	}
	return starts, malformed(r.Err())
}

// A searchedTree is a stored directory whose entries are decoded when they are asked for.
type searchedTree struct {
	tree
	starts []wire.Reader
	device uint64
}

// Find returns a child's entry, or nil.
func (t *searchedTree) Find(name string) (*snap.Entry, error) {
	i, found := slices.BinarySearchFunc(t.starts, name, func(r wire.Reader, name string) int { return strings.Compare(r.String(), name) })
	if !found {
		return nil, nil
	}
	var e snap.Entry
	r := t.starts[i]
	decodeEntry(&r, &e)
	e.Stamp.Device = t.device
	return e.Clone(), nil
}
