package portable

import (
	"errors"
	"io"

	"github.com/snapguard/snapguard/backends/dirtree"
	"github.com/snapguard/snapguard/internal/storage/pack"
	"github.com/snapguard/snapguard/internal/sys/inode"
	"github.com/snapguard/snapguard/snap"
)

// reuse completes a file's entry from the known capture, if the file is
// untouched since and its data is still in the store.
func (c *capture) reuse(d *dirtree.Dir, e *snap.Entry) bool {
	if e.Kind != snap.File || e.Gap != 0 {
		return false
	}
	known := d.Known(e.Name)
	if !known.Present() || known.Torn || !known.Untouched(e) || c.changedSince(e) {
		return false
	}
	// A clone, which has no digest, is not in the packs that trusted vouches for.
	mayBeGone := !c.trusted || !known.Digest.Known()
	if mayBeGone && !c.store.has(known.Entry) {
		return false
	}
	if c.lastCopy && !isSound(known) {
		return false
	}
	e.Ref, e.Digest, e.Sparse = known.Ref, known.Digest, known.Sparse
	return true
}

// minLinked is the size from which a file is read only once for all its names.
// Smaller ones are too many to remember.
const minLinked = 256 << 10

// reuseLink completes a file's entry from another of its names.
func (c *capture) reuseLink(e *snap.Entry) bool {
	if e.Stamp.Links < 2 {
		return false
	}
	found, _ := c.linked.Load(e.Stamp)
	other, ok := found.(snap.Entry)
	if !ok || !other.Untouched(e) {
		return false
	}
	e.Ref, e.Digest, e.Sparse = other.Ref, other.Digest, other.Sparse
	return true
}

func isSound(n snap.Node) bool {
	content, err := n.Open()
	if err != nil {
		return false
	}
	defer content.Close()
	return content.Check() == nil
}

// has reports whether a file's data is in the store, without reading it.
func (s *Store) has(e *snap.Entry) bool {
	l, err := layoutOf(e)
	if l.clone != "" {
		content, err := s.openClone(l.clone, e.Size)
		return err == nil && content.Close() == nil
	}
	for _, ch := range l.chunks {
		has, err := s.packs.Has(ch.id)
		if !has || err != nil {
			return false
		}
	}
	return err == nil
}

func (c *capture) isTooLarge(at walkPos, e *snap.Entry) bool {
	return c.Rules.MaxFileSize > 0 && e.Size > c.Rules.MaxFileSize && at.in.InHome(at.path)
}

func (c *capture) file(at walkPos, e *snap.Entry) error {
	if c.reuse(at.in, e) {
		c.Progress.Files.Add(1)
		return nil
	}
	was := at.in.Known(e.Name).Stamp
	newlyLinked := e.Stamp.Links > 1 && (was.Inode != e.Stamp.Inode || was.Links < e.Stamp.Links)
	if c.changed != nil && newlyLinked {
		return errNewLink
	}
	tooLarge := c.isTooLarge(at, e)
	// The reader is taken first, so that the file is looked at just before it is read.
	r := <-c.readers
	defer func() { c.readers <- r }()
	switch {
	case tooLarge && c.store.name == snap.Copy:
		e.Gap = snap.TooLarge
		return nil
	case e.Size > 0 && c.Deferred[at.path] == e.Size:
		e.Gap = snap.NoSpace
		return nil
	case c.postponed(at.path, e):
		e.Gap = snap.Pending
		return nil
	}
	if c.reuseLink(e) {
		c.Progress.Files.Add(1)
		return nil
	}
	f, err := at.in.OpenFile(e)
	if err != nil {
		return err
	}
	defer f.Close()
	if c.changedSince(&f.Entry) {
		e.Gap = snap.Changing
		return nil
	}
	c.mappings.Settle(f, at.in.Filesystem())
	var l layout
	switch {
	case at.earlier == nil:
		l, err = c.content(r, f, tooLarge, io.Discard)
		if c.isLate() {
			f.AwaitTruncate()
		}
		f.Entry.Torn = f.Changed() || at.path == c.Path && isOfBusyDatabase(at.path)
	case hasGrown(at.earlier, &f.Entry):
		l, err = c.contentSoFar(r, f, tooLarge, at.earlier)
	default:
		l, err = c.contentIfStill(r, f, tooLarge)
	}
	*e = f.Entry
	if errors.Is(err, io.ErrUnexpectedEOF) || e.Torn && c.isLate() {
		return &snap.GapError{Reason: snap.Changing, Err: io.ErrUnexpectedEOF}
	}
	if err != nil {
		return err
	}
	e.Sparse = f.DataSize() < e.Size
	l.describe(e)
	if e.Stamp.Links > 1 && e.Size >= minLinked && !e.Torn {
		c.linked.Store(e.Stamp, *e)
	}
	c.Progress.Files.Add(1)
	return nil
}

var (
	errTooLarge = &snap.GapError{Reason: snap.TooLarge, Err: errors.New("too large")}
	errNoSpace  = &snap.GapError{Reason: snap.NoSpace, Err: errors.New("no space")}
)

// content clones or copies a file. What it copies it first writes to witness,
// whose error ends the copy.
func (c *capture) content(r *reader, f *inode.File, tooLarge bool, witness io.Writer) (l layout, err error) {
	if c.store.name == snap.Reflink && (tooLarge || f.Entry.Size >= minClone) {
		l.clone, err = c.store.clone(f)
		if l.clone != "" || err != nil {
			c.cloned.Store(true)
			c.Progress.Bytes.Add(f.Entry.Size)
			return l, err
		}
	}
	if tooLarge {
		return l, errTooLarge
	}
	reserved, err := c.reserve(r, f)
	if err != nil {
		return l, err
	}
	l.data = f.Data()
	fitsOnlyTight := c.Room != nil && reserved < f.DataSize()
	err = r.splitFile(f, func(blob []byte) error {
		if _, err := witness.Write(blob); err != nil {
			return err
		}
		id := pack.Sum(blob)
		compression := pack.Compressed
		if !fitsOnlyTight {
			compression = c.compression(len(blob))
		}
		stored, err := c.writer.Put(id, blob, compression)
		l.chunks = append(l.chunks, chunk{id, int64(len(blob))})
		reserved -= stored
		c.Progress.Bytes.Add(int64(len(blob)))
		if err != nil {
			return err
		}
		return c.ctx.Err()
	})
	if c.Room != nil {
		c.Room.Add(reserved)
	}
	return l, err
}

// reserve takes room for a file before any of it is written, so that one that
// does not fit leaves nothing behind. Where its plain size is too much, it is
// read once more to learn what compression and known chunks leave of that.
func (c *capture) reserve(r *reader, f *inode.File) (int64, error) {
	need := f.DataSize()
	if c.Room == nil || need == 0 {
		return 0, nil
	}
	need += need>>10 + pack.Overhead
	if c.take(need) {
		return need, nil
	}
	need = 0
	err := r.splitFile(f, func(blob []byte) error {
		cost, err := c.writer.Cost(pack.Sum(blob), blob)
		if err != nil {
			return err
		}
		need += cost
		if need > max(c.Room.Load(), 0) {
			return errNoSpace
		}
		return c.ctx.Err()
	})
	if err == nil && need > 0 && !c.take(need) {
		err = errNoSpace
	}
	return need, err
}

func (c *capture) take(size int64) bool {
	for {
		room := c.Room.Load()
		if size > room {
			return false
		}
		if c.Room.CompareAndSwap(room, room-size) {
			return true
		}
	}
}
