package portable

import (
	"errors"
	"hash/maphash"
	"io"

	"github.com/snapguard/snapguard/internal/storage/pack"
	"github.com/snapguard/snapguard/internal/sys/inode"
	"github.com/snapguard/snapguard/snap"
)

var errChanging = &snap.GapError{Reason: snap.Changing, Err: errors.New("it changed while it was read")}

// contentIfStill is content, but gives up as soon as the file changes.
func (c *capture) contentIfStill(r *reader, f *inode.File, tooLarge bool) (layout, error) {
	l, err := c.content(r, f, tooLarge, whileStill{f})
	if err == nil && f.Changed() {
		c.store.discard(l)
		return layout{}, errChanging
	}
	return l, err
}

// whileStill is a writer that fails once a file has changed.
type whileStill struct{ f *inode.File }

func (w whileStill) Write(p []byte) (int, error) {
	if w.f.Changed() {
		return 0, errChanging
	}
	return len(p), nil
}

// hasGrown reports whether now may be was with more at its end, as a log is.
func hasGrown(was, now *snap.Entry) bool {
	return was.Kind == snap.File && !was.Sparse && was.Stamp.Inode == now.Stamp.Inode && was.Size < now.Size
}

// contentSoFar captures a file that is being appended to. It reads the file to its
// end, and then stores that many bytes. If they are the same both times, they are
// what the file held at the moment when its end was reached.
func (c *capture) contentSoFar(r *reader, f *inode.File, tooLarge bool, earlier *snap.Entry) (layout, error) {
	// A writer that is faster than the reader is never caught up with.
	const maxGrowth = 64 << 20
	if f.DataSize() < f.Entry.Size || !r.beginsWith(f, earlier) {
		return layout{}, errChanging
	}
	var seen, stored maphash.Hash
	stored.SetSeed(seen.Seed())
	caughtUp, err := f.ReadToEnd(&seen, 2*f.Entry.Size+maxGrowth)
	if err != nil {
		return layout{}, err
	}
	if !caughtUp || !hasGrown(earlier, &f.Entry) {
		return layout{}, errChanging
	}
	l, err := c.content(r, f, tooLarge, &stored)
	if err == nil && l.clone != "" {
		err = c.store.readClone(&stored, l.clone, f.Entry.Size)
	}
	if err == nil && stored.Sum64() != seen.Sum64() {
		c.store.discard(l)
		return layout{}, errChanging
	}
	return l, err
}

// beginsWith reports whether f still has the chunks of an earlier copy. A file that
// is rewritten in place mostly fails here, before any more of it is stored.
func (r *reader) beginsWith(f *inode.File, earlier *snap.Entry) bool {
	l, err := layoutOf(earlier)
	if err != nil {
		return false
	}
	var offset int64
	for _, ch := range l.chunks {
		err := r.split(io.NewSectionReader(f, offset, ch.length), ch.length, chunking{whole: pack.MaxBlob}, func(blob []byte) error {
			if pack.Sum(blob) != ch.id {
				return errChanging
			}
			return nil
		})
		if err != nil {
			return false
		}
		offset += ch.length
	}
	return true
}

func (s *Store) readClone(w io.Writer, name string, size int64) error {
	content, err := s.openClone(name, size)
	if err != nil {
		return err
	}
	defer content.Close()
	_, err = io.Copy(w, io.NewSectionReader(content, 0, size))
	return err
}
