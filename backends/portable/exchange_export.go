package portable

import (
	"bytes"
	"context"
	"errors"

	"github.com/snapguard/snapguard/internal/storage/pack"
	"github.com/snapguard/snapguard/snap"
)

// A Receiver is the store that a tree is exported to.
type Receiver interface {
	// Offer is called for each blob that the receiver may lack. blob is nil if it is
	// in this store's packs, and otherwise is good only until Offer returns.
	Offer(id pack.ID, length int64, blob []byte, compression pack.Compression) error
	// Get returns a blob that the receiver has.
	Get(id pack.ID, buf []byte) ([]byte, error)
}

// An Exporter makes copies of parts in another store. What is in this store's packs goes
// as it is. Clones and native snapshots are read, and cut up as a capture would. What
// is past the limits becomes a TooLarge gap. It is for one goroutine.
type Exporter struct {
	// LeftOut counts those gaps.
	LeftOut int

	ctx    context.Context
	store  *Store
	to     Receiver
	reader reader
	// done has the copies of the stored directories that have been offered, by nodeKey.
	done map[pack.ID]snap.Entry
	// stored says that the tree being walked is this store's.
	stored bool
}

// NewExporter starts an Exporter. After an error it is not used again.
func (x Exchange) NewExporter(ctx context.Context, to Receiver) *Exporter {
	return &Exporter{ctx: ctx, store: x.store, to: to, done: map[pack.ID]snap.Entry{}}
}

// Export offers what a part has that base does not, and returns its copy. top is the
// part as its backend opens it. base is a part that the receiver has, or the zero Part.
func (x *Exporter) Export(part snap.Part, top snap.Node, base snap.Part) (snap.Part, error) {
	x.stored = holds(part)
	e, err := x.entry(top, baseOf(base), position{})
	return withTop(part, &e), snap.At(part.Path, err)
}

// Complete is Export for a part of which the receiver has an earlier copy. It returns
// that copy, with only the gaps that may be filled taken from top.
func (x *Exporter) Complete(part snap.Part, top snap.Node, earlier, base snap.Part) (snap.Part, error) {
	x.stored = holds(part)
	e, err := x.complete(top, baseOf(earlier), baseOf(base), position{})
	return withTop(earlier, &e), snap.At(part.Path, err)
}

// get reads a blob of the receiver's, from this store if it has it too.
func (x *Exporter) get(id pack.ID, buf []byte) ([]byte, error) {
	if has, _ := x.store.packs.Has(id); has {
		if blob, err := x.store.packs.Get(id, buf); err == nil {
			return blob, nil
		}
	}
	return x.to.Get(id, buf)
}

func (x *Exporter) entry(n snap.Node, base *snap.Entry, at position) (e snap.Entry, err error) {
	e = *n.Entry
	switch {
	case !e.Present(), x.stored && sameData(&e, base):
	case e.Kind == snap.Dir:
		err = x.dir(n, &e, base, at)
	case e.Kind == snap.File:
		err = x.file(n, &e, base)
	}
	if errors.Is(err, errPastLimit) {
		x.LeftOut++
		err = errTooLarge
	}
	if why := snap.GapOf(err); why != 0 {
		markGap(&e, why)
		return e, nil
	}
	return e, err
}

func (x *Exporter) file(n snap.Node, e, base *snap.Entry) error {
	if x.stored {
		l, err := layoutOf(e)
		if err != nil {
			return err
		}
		if l.clone == "" {
			return x.offerStored(e, l)
		}
	}
	if base.Present() && !base.Torn && !e.Torn && base.Untouched(e) {
		e.Ref, e.Digest, e.Sparse = base.Ref, base.Digest, base.Sparse
		return nil
	}
	content, err := n.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	l := layout{data: content.Data()}
	var size int64
	for _, extent := range l.data {
		size += extent.Length
	}
	if size/int64(fileChunks.min) > maxFileRef/24 {
		return errPastLimit // Its list of chunks could not fit.
	}
	err = x.reader.split(&dataReader{f: content, rest: l.data}, size, fileChunks, x.offerInto(&l, pack.Compressed))
	e.Sparse = size < e.Size
	l.describe(e)
	if err == nil && len(e.Ref) > maxFileRef {
		return errPastLimit
	}
	return err
}

func (x *Exporter) offerStored(e *snap.Entry, l layout) error {
	if len(e.Ref) > maxFileRef {
		return errPastLimit
	}
	for _, c := range l.chunks {
		if err := x.to.Offer(c.id, c.length, nil, pack.Compressed); err != nil {
			return err
		}
	}
	return nil
}

// offerInto returns a function that offers blobs, and adds them to a layout.
func (x *Exporter) offerInto(l *layout, compression pack.Compression) func([]byte) error {
	return func(blob []byte) error {
		c := chunk{pack.Sum(blob), int64(len(blob))}
		l.chunks = append(l.chunks, c)
		return errors.Join(x.to.Offer(c.id, c.length, blob, compression), x.ctx.Err())
	}
}

func (x *Exporter) dir(n snap.Node, e, base *snap.Entry, at position) error {
	key := nodeKey(e)
	if done, found := x.done[key]; found && x.stored {
		e.Ref, e.Digest, e.Totals = done.Ref, done.Digest, done.Totals
		return nil
	}
	list, err := n.List()
	defer list.Close()
	if err != nil {
		return err
	}
	size := exportedSize(list.Entries, x.stored)
	if at.depth == maxDepth || size > min(maxNode, maxOpen-at.open) {
		return errPastLimit
	}
	earlier := openBase(x.get, base, maxNode)
	entries := make([]snap.Entry, len(list.Entries))
	for i := range entries {
		inBase := earlier.find(list.Entries[i].Name)
		entries[i], err = x.entry(list.At(i), &inBase, position{depth: at.depth + 1, open: at.open + size})
		if err != nil {
			return err
		}
	}
	if err := x.node(e, entries, base, min(maxNode, maxOpen-at.open)); err != nil {
		return err
	}
	if x.stored {
		x.done[key] = snap.Entry{Ref: e.Ref, Digest: e.Digest, Totals: e.Totals}
	}
	return nil
}

// exportedSize returns about how large the node of some entries will be.
func exportedSize(entries []snap.Entry, stored bool) int {
	size := len(encodeNode(entries))
	if !stored {
		size += len(entries) * len(snap.Digest{})
	}
	return size
}

// node offers a directory's entries, and completes the directory's own.
func (x *Exporter) node(e *snap.Entry, entries []snap.Entry, base *snap.Entry, limit int) error {
	e.Digest, e.Totals = digestOf(entries), snap.Totals{Counted: true}
	for i := range entries {
		e.Totals.Add(&entries[i])
	}
	node := encodeNode(entries)
	if len(node) > limit {
		return errPastLimit
	}
	whole := layout{chunks: []chunk{{pack.Sum(node), int64(len(node))}}}
	if e.Ref = whole.ref(); sameData(e, base) {
		return x.ctx.Err()
	}
	var l layout
	err := x.reader.split(bytes.NewReader(node), int64(len(node)), nodeChunks, x.offerInto(&l, pack.Plain))
	e.Ref = l.ref()
	return err
}

func (x *Exporter) complete(n snap.Node, earlier, base *snap.Entry, at position) (snap.Entry, error) {
	if mayFill(earlier, n.Entry) {
		e, err := x.entry(n, base, at)
		if !mayFill(earlier, &e) {
			return *earlier, err
		}
		if at.depth > 0 { // A promise has no name, and a path that is gone may have none.
			e.Name = earlier.Name
		}
		return e, err
	}
	e := *earlier
	if !earlier.IsDir() || earlier.Totals.Gaps == 0 || !n.IsDir() || x.stored && sameData(earlier, n.Entry) {
		return e, nil
	}
	list, err := n.List()
	defer list.Close()
	if err != nil {
		return e, err
	}
	node, err := openNode(x.get, earlier, maxNode)
	if err != nil {
		return e, err
	}
	inBase := openBase(x.get, base, maxNode)
	var entries []snap.Entry
	for node.next() {
		below := inBase.find(node.entry.Name)
		child, err := x.complete(list.Get(node.entry.Name), &node.entry, &below, position{depth: at.depth + 1, open: at.open + node.size})
		if err != nil {
			return e, err
		}
		entries = append(entries, child)
	}
	if err := node.err(); err != nil {
		return e, err
	}
	err = x.node(&e, entries, earlier, maxNode)
	return e, err
}
