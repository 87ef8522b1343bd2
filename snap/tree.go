package snap

import (
	"io"
	"slices"
	"strings"
)

// A Tree is one open directory, live or in a snapshot. Its methods may be
// called from several goroutines.
type Tree interface {
	// Entries returns the children, sorted by name. Callers do not change them.
	Entries() []Entry
	// Dir opens the child directory e. Data that should be there and is not
	// gives ErrDamaged, never an empty tree. A directory that proves unknown
	// gives a GapError.
	Dir(e *Entry) (Tree, error)
	// File opens the child regular file e, with the same errors as Dir.
	File(e *Entry) (Content, error)
	// Close releases the directory. What was opened from it must be closed first.
	Close()
}

// An Extent is a range of bytes in a file.
type Extent struct{ Offset, Length int64 }

// Content is the bytes of a regular file, for one goroutine. Holes read as
// zeros. Bytes that fail their checksum are never returned.
type Content interface {
	io.ReaderAt
	io.Closer
	// Data returns the ranges that are not holes, in order.
	Data() []Extent
	// Check reports ErrDamaged if reading would fail, at less cost than reading.
	Check() error
}

// A Node is an entry with the directory that can open it. The node for the top
// of a tree holds no resources.
type Node struct {
	*Entry
	In Tree
}

// Unknown returns a node for a path that is unknown for the given reason or,
// if that is zero, absent.
func Unknown(why Reason) Node {
	if why == 0 {
		return Node{Entry: &absent}
	}
	return Node{Entry: &Entry{Gap: why}}
}

var absent Entry

// WithGap returns n marked as unknown.
func (n Node) WithGap(why Reason) Node {
	e := *n.Entry
	e.Gap = why
	return Node{&e, n.In}
}

// Open opens the regular file n.
func (n Node) Open() (Content, error) { return n.In.File(n.Entry) }

// A Listing answers for every name below a node.
type Listing struct {
	Entries []Entry
	tree    Tree
	// rest is why the names that are not in Entries are unknown, or zero if they are absent.
	rest Reason
}

// List opens n. Below an unknown path everything is unknown, and below
// anything else that is not a directory everything is absent. The listing can be
// used and closed even with an error.
func (n Node) List() (Listing, error) {
	if !n.IsDir() {
		return Listing{rest: n.Gap}, nil
	}
	tree, err := n.In.Dir(n.Entry)
	if err != nil {
		return Listing{rest: GapOf(err)}, err
	}
	return Listing{Entries: tree.Entries(), tree: tree, rest: n.Rest}, nil
}

// At returns the i'th child.
func (l Listing) At(i int) Node { return Node{&l.Entries[i], l.tree} }

// Get returns the child of that name, be it present, absent or unknown.
func (l Listing) Get(name string) Node {
	if l.Entries == nil {
		n, _ := l.find(name)
		return n
	}
	low, high := 0, len(l.Entries)
	for low < high { // By hand, since slices.BinarySearchFunc would copy each entry.
		mid := (low + high) / 2
		switch order := strings.Compare(l.Entries[mid].Name, name); {
		case order == 0:
			return l.At(mid)
		case order < 0:
			low = mid + 1
		default:
			high = mid
		}
	}
	return Unknown(l.rest)
}

// Close releases the directory.
func (l Listing) Close() {
	if l.tree != nil {
		l.tree.Close()
	}
}

// Names returns the names in any of the listings, sorted.
func Names(listings ...Listing) []string {
	names := make([]string, len(listings[0].Entries))
	for i := range names {
		names[i] = listings[0].Entries[i].Name
	}
	// The listings mostly hold the same names. So each is compared with the first,
	// and sorting is needed only if one adds a name.
	sorted := len(names)
	for _, l := range listings[1:] {
		next := 0
		for i := range l.Entries {
			for next < sorted && names[next] < l.Entries[i].Name {
				next++
			}
			if next == sorted || names[next] != l.Entries[i].Name {
				names = append(names, l.Entries[i].Name)
			}
		}
	}
	if len(names) > sorted {
		slices.Sort(names)
	}
	return slices.Compact(names)
}

// Walk visits n and everything below it, in order. It does not enter counted
// directories whose totals wanted refuses; a nil wanted enters all. A directory
// that proves unknown is visited with its gap set.
func Walk(path string, n Node, wanted func(Totals) bool, visit func(path string, n Node) error) error {
	if !n.IsDir() {
		return visit(path, n)
	}
	if wanted != nil && n.Totals.Counted && !wanted(n.Totals) {
		return visit(path, n)
	}
	list, err := n.List()
	if why := GapOf(err); why != 0 {
		return visit(path, n.WithGap(why))
	}
	if err != nil {
		return At(path, err)
	}
	defer list.Close()
	if err := visit(path, n); err != nil {
		return err
	}
	for i := range list.Entries {
		if err := Walk(Join(path, list.Entries[i].Name), list.At(i), wanted, visit); err != nil {
			return err
		}
	}
	return nil
}
