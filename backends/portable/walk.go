package portable

import (
	"bytes"

	"github.com/snapguard/snapguard/backends"
	"github.com/snapguard/snapguard/backends/dirtree"
	"github.com/snapguard/snapguard/internal/storage/pack"
	"github.com/snapguard/snapguard/internal/sys/inode"
	"github.com/snapguard/snapguard/snap"
)

// A walkPos is a path on disk, with the open directory that it is in.
type walkPos struct {
	in   *dirtree.Dir
	path string
	// only, if set, limits the walk below this path.
	only selection
	// earlier is set when a file is read with care, and is what was read of it before.
	earlier *snap.Entry
}

// entry completes e, which comes from a listing, by storing its content. A
// problem with that one path becomes its gap; only a failure of the store is
// an error.
func (c *capture) entry(at walkPos, e *snap.Entry) (err error) {
	switch {
	case e.Gap != 0 || e.Kind == snap.Absent:
	case e.Kind == snap.Dir:
		err = c.dir(at, e)
	case e.Kind == snap.File:
		err = c.file(at, e)
	case c.changedSince(e):
		e.Gap = snap.Changing
	}
	why := snap.GapOf(err)
	if why != 0 {
		e.Gap, err = why, nil
	}
	if e.Gap != 0 {
		if c.changedSince(e) {
			e.Stamp = snap.Stamp{} // It is not the file of that moment, and must never be filled in.
		}
		markGap(e, e.Gap)
	}
	return err
}

// markGap keeps all but the content of a file that is left out for its size or for later, so
// that it can be completed later.
func markGap(e *snap.Entry, why snap.Reason) {
	if e.Kind == snap.File && (why == snap.TooLarge || why == snap.NoSpace || why == snap.Pending) {
		e.Gap, e.Ref, e.Digest, e.Sparse, e.Torn = why, "", snap.Digest{}, false, false
		return
	}
	*e = snap.Entry{Name: e.Name, Kind: e.Kind, Gap: why, Mode: e.Mode, UID: e.UID, GID: e.GID, Size: e.Size, Mtime: e.Mtime}
}

// changedSince reports whether e is not as it was at the moment that the
// capture stands for.
func (c *capture) changedSince(e *snap.Entry) bool {
	return c.isLate() && inode.ChangedSince(e, c.Pace.AsOf)
}

// isLate reports whether the capture stands for an earlier moment than now.
func (c *capture) isLate() bool { return c.Pace != nil && !c.Pace.AsOf.IsZero() }

// isWatched reports whether Pace.Changed is to be called.
func (c *capture) isWatched() bool { return c.Pace != nil && c.Pace.Changed != nil }

// tellChanges calls Pace.Changed for a directory that has been captured, and for its files.
func (c *capture) tellChanges(path string, d *dirtree.Dir, entries []snap.Entry) {
	if !c.isWatched() {
		return
	}
	if d.ChangedSince(c.Pace.Since) {
		c.Pace.Changed(path)
	}
	for i := range entries {
		if c.isNewerFile(&entries[i]) {
			c.Pace.Changed(snap.Join(path, entries[i].Name))
		}
	}
}

func (c *capture) isNewerFile(e *snap.Entry) bool {
	return e.Present() && e.Kind != snap.Dir && inode.ChangedSince(e, c.Pace.Since)
}

// postponed reports whether e is to be left for a later pass.
func (c *capture) postponed(path string, e *snap.Entry) bool {
	if c.Pace == nil || path == c.Path {
		return false
	}
	select {
	case <-c.Pace.Stop:
	default:
		if e.Size <= c.Pace.MaxSize {
			return false
		}
	}
	return c.Pace.Urgent == nil || !c.Pace.Urgent(path, e)
}

func (c *capture) dir(at walkPos, e *snap.Entry) error {
	done, ok := partAt(c.Done, at.path)
	if ok && at.path != c.Path {
		top, err := topOf(done)
		if err == nil && top.Kind == snap.Dir {
			top.Name = e.Name
			*e = *top
			return nil
		}
	}
	known := at.in.Known(e.Name)
	if c.changed.spares(at.path) && known.IsDir() && known.Totals.Volatile == 0 && known.Rest == 0 && known.Untouched(e) {
		e.Ref, e.Digest, e.Totals = known.Ref, known.Digest, known.Totals
		return nil
	}
	if c.postponed(at.path, e) {
		e.Gap = snap.Pending
		return nil
	}
	if err := c.ctx.Err(); err != nil {
		return err
	}
	enter := at.in.Enter
	if at.only != nil {
		enter = at.in.EnterPart
	}
	d, err := enter(e)
	if err != nil {
		return err
	}
	defer d.Close()
	entries, err := at.list(d, e)
	if err != nil {
		return err
	}
	if c.isLate() && d.ChangedSince(c.Pace.AsOf) {
		e.Rest = snap.Changing // What is not here now may have been here then.
	}
	entries, err = c.children(at, d, entries)
	if err != nil {
		return err
	}
	c.tellChanges(at.path, d, entries)
	if c.trusted && known.IsDir() && d.Matches(entries, sameEntry) {
		e.Ref, e.Digest, e.Totals = known.Ref, known.Digest, known.Totals
		return nil
	}
	return c.node(e, entries)
}

// children completes a directory's entries.
func (c *capture) children(at walkPos, d *dirtree.Dir, entries []snap.Entry) ([]snap.Entry, error) {
	group := c.pool.Group()
	restless := make([]bool, len(entries))
	var reused int64
	for i := range entries {
		e := &entries[i]
		if c.trusted && c.reuse(d, e) {
			restless[i] = isSidecar(e)
			reused++
			continue
		}
		read := func() (err error) {
			restless[i], err = c.firstRead(at.child(d, e.Name), e)
			return err
		}
		if isQuick(d.Known(e.Name).Entry, e) {
			group.Do(read)
		} else {
			group.Go(read)
		}
	}
	c.Progress.Files.Add(reused)
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return c.settle(at, d, entries, restless)
}

// isQuick reports whether a directory is likely to take less time than it would to hand it to another worker.
func isQuick(known, e *snap.Entry) bool {
	const few = 128
	return known.IsDir() && known.Totals.Files < few && known.Totals.Volatile == 0 && known.Untouched(e)
}

// node stores a directory's entries, and completes the directory's own.
func (c *capture) node(e *snap.Entry, entries []snap.Entry) error {
	stored, err := putNode(c.writer, c.readers, e, entries)
	if c.Room == nil || stored == 0 {
		return err
	}
	roomLeft := c.Room.Add(-stored)
	if roomLeft < -c.Overdraft {
		return backends.ErrNoRoom
	}
	return err
}

// putNode is node whatever room there is. It returns how many bytes it stored.
func putNode(w *pack.Writer, readers chan *reader, e *snap.Entry, entries []snap.Entry) (stored int64, err error) {
	e.Totals = snap.Totals{Counted: true}
	for i := range entries {
		e.Totals.Add(&entries[i])
	}
	e.Digest = digestOf(entries)
	var l layout
	put := func(blob []byte) error {
		id := pack.Sum(blob)
		n, err := w.Put(id, blob, pack.Plain)
		l.chunks = append(l.chunks, chunk{id, int64(len(blob))})
		stored += n
		return err
	}
	node := encodeNode(entries)
	if len(node) <= smallNode {
		err = put(node)
	} else {
		r := <-readers
		err = r.split(bytes.NewReader(node), int64(len(node)), nodeChunks, put)
		readers <- r
	}
	e.Ref = l.ref()
	return stored, err
}
