package portable

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/snapguard/snapguard/internal/storage/pack"
	"github.com/snapguard/snapguard/internal/storage/wire"
	"github.com/snapguard/snapguard/snap"
)

// An Exchange moves trees between this store and another that it does not trust:
// Export sends one, Fetch gets one, and Check and CheckCompletes judge one that has come.
type Exchange struct {
	// Packs are the store's own.
	Packs *pack.Store
	store *Store
}

// Exchange returns the store's Exchange.
func (s *Store) Exchange() Exchange { return Exchange{Packs: s.packs, store: s} }

// The limits on a tree that is exchanged. They bound the memory and the time of
// whoever walks it.
const (
	maxDepth = 4096
	// maxNode is the size of one directory's node: about 150,000 names.
	maxNode = 16 << 20
	// maxOpen is the size of all the nodes on the way to one path.
	maxOpen = 24 << 20
	// maxFileRef is the size of the list of one file's chunks: about 80 GiB of data.
	maxFileRef = 4 << 20
	// maxPaths counts what a tree has that the one before it did not.
	maxPaths = 100_000_000
	// maxRemembered is how many directories a walk remembers having seen.
	maxRemembered = 1 << 17
)

var errPastLimit = errors.New("the tree is deeper or larger than the limit")

// A nodeReader decodes a node an entry at a time, since the entries take many
// times the memory of the node. Its zero value is an empty directory.
type nodeReader struct {
	r    wire.Reader
	size int
	left int
	// entry is the one that next read last.
	entry snap.Entry
}

// openNode reads the node of a directory, unless it is larger than limit.
func openNode(get func(pack.ID, []byte) ([]byte, error), dir *snap.Entry, limit int) (*nodeReader, error) {
	if len(dir.Ref) > maxFileRef {
		return nil, errPastLimit
	}
	l, err := layoutOf(dir)
	if err != nil {
		return nil, err
	}
	var size int64
	for _, c := range l.chunks {
		size += c.length
	}
	if size > int64(min(limit, maxNode)) {
		return nil, errPastLimit
	}
	buf := blobs.Get().(*[]byte)
	defer blobs.Put(buf)
	var node strings.Builder
	node.Grow(int(size))
	for _, c := range l.chunks {
		if *buf, err = get(c.id, *buf); err != nil {
			return nil, err
		}
		if int64(len(*buf)) != c.length {
			return nil, errChunkLength
		}
		node.Write(*buf)
	}
	n := &nodeReader{r: wire.NewReader(node.String()), size: int(size)}
	n.left = n.r.Count(minEntrySize)
	return n, n.err()
}

var errChunkLength = fmt.Errorf("%w: a chunk has the wrong length", snap.ErrDamaged)

// next reads an entry, and reports whether there was a sound one.
func (n *nodeReader) next() bool {
	previous := n.entry.Name
	n.entry = snap.Entry{}
	if n.left == 0 {
		if n.r.More() {
			n.r.Fail()
		}
		return false
	}
	n.left--
	decodeEntry(&n.r, &n.entry)
	name := n.entry.Name
	if name <= previous || name == "." || name == ".." || strings.ContainsAny(name, "/\x00") {
		n.r.Fail()
	}
	if n.r.Err() != nil {
		n.entry, n.left = snap.Entry{}, 0
	}
	return n.r.Err() == nil
}

func (n *nodeReader) err() error { return malformed(n.r.Err()) }

// find returns the entry of a name, or an absent one. Names are asked for in order.
func (n *nodeReader) find(name string) snap.Entry {
	for more := true; more && n.entry.Name < name; {
		more = n.next()
	}
	if n.entry.Name != name {
		return snap.Entry{}
	}
	return n.entry
}

// openBase is openNode for an earlier tree, which only saves work. If it cannot be
// read, it is taken as empty.
func openBase(get func(pack.ID, []byte) ([]byte, error), dir *snap.Entry, limit int) *nodeReader {
	if dir.IsDir() {
		if n, err := openNode(get, dir, limit); err == nil {
			return n
		}
	}
	return new(nodeReader)
}

// baseOf returns the top of an earlier part, or an absent entry.
func baseOf(part snap.Part) *snap.Entry {
	top, err := topOf(part)
	if err != nil {
		return new(snap.Entry)
	}
	return top
}

// sameData reports whether two entries that are held refer to the same stored data.
func sameData(a, b *snap.Entry) bool {
	return a.Present() && b.Present() && a.Kind == b.Kind && a.Ref == b.Ref && a.Digest == b.Digest &&
		a.Size == b.Size && a.Sparse == b.Sparse && a.Totals == b.Totals
}

// withTop returns a part as a copy with another top entry.
func withTop(part snap.Part, top *snap.Entry) snap.Part {
	made := newPart(part.Path, snap.Copy, top)
	part.Backend, part.Ref, part.Digest, part.Totals = made.Backend, made.Ref, made.Digest, made.Totals
	return part
}

// Promise returns a part that stands in for another until that has been sent. All of it is pending.
func (Exchange) Promise(part snap.Part) snap.Part {
	return withTop(part, &snap.Entry{Kind: snap.Dir, Gap: snap.Pending})
}

// IsPromise reports whether all of a part of this store is pending.
func (Exchange) IsPromise(part snap.Part) bool {
	return holds(part) && part.Totals.Pending == 1 && baseOf(part).Gap == snap.Pending
}

// Tidy merges small packs, as a capture does when it ends.
func (x Exchange) Tidy(ctx context.Context) { x.store.tidy(ctx) }
