package catalog

import (
	"bytes"
	"encoding/binary"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/snapguard/snapguard/internal/sys/durable"
	"github.com/snapguard/snapguard/snap"
)

// The files beside the catalog. The stamp file says which index goes with the copies as
// they are now. Only the making of an index, and an append through it, write the stamp.
// So after anything else has written to a copy, the catalog is read and checked whole.
const (
	IndexFile = "catalog.index"
	StampFile = "catalog.stamp"
)

// limits say when there is an index. A shorter catalog than minSize is read as fast without.
type limits struct {
	minSize int64
	minTail int
}

var usualLimits = limits{minSize: 256 << 10, minTail: 128}

// maxTail is how many frames may follow an index before it is made anew. It grows with the
// catalog, so that the share of that work in each append does not.
func (l limits) maxTail(snapshots int) int { return max(l.minTail, snapshots/100) }

// A view is the catalog as read through its index. The memo's mutex guards it.
type view struct {
	// The index is kept up with the tail, which is so many frames long.
	index
	tail int
	// checksum is that of the index's file, and stamp that of the copies.
	checksum [4]byte
	stamp    Stamp
	// records are those that have been read, by position. They never change.
	records map[int]*snap.Snapshot
}

func (v *view) stampFile(stamp Stamp) []byte {
	data, _ := binary.Append(v.checksum[:], binary.LittleEndian, stamp) // A Stamp has a fixed size.
	return data
}

// through does some work on the current view and the first copy, and reports whether there
// is a view and the work succeeded. Otherwise the caller goes by the whole catalog.
func (c Catalog) through(work func(*view, *os.File) bool) bool {
	c.memo.viewing.Lock()
	defer c.memo.viewing.Unlock()
	stamp := c.Stamp()
	if stamp[0].Size < c.limits.minSize || stamp == c.memo.unindexed {
		return false
	}
	first, err := os.Open(c.copies()[0])
	if err != nil {
		return false
	}
	defer first.Close()
	v := c.memo.view
	if !c.catchUp(v, first, stamp) {
		if v = c.readIndex(); !c.catchUp(v, first, stamp) {
			v = c.makeIndex(stamp)
		}
	}
	if c.memo.view = v; v != nil && work(v, first) {
		return true
	}
	c.memo.view, c.memo.unindexed = nil, stamp
	return false
}

func (c Catalog) readIndex() *view {
	f, err := os.Open(filepath.Join(c.dir, IndexFile))
	if err != nil {
		return nil
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil || info.Size() > c.Stamp()[0].Size {
		return nil // A row is shorter than any frame.
	}
	size := int(info.Size())
	data := make([]byte, size, size+rowSize*c.limits.maxTail(size/rowSize))
	if _, err := f.ReadAt(data, 0); err != nil {
		return nil
	}
	x, sound := decodeIndex(data)
	if !sound {
		return nil
	}
	return &view{index: x, checksum: [4]byte(data[size-4:]), records: map[int]*snap.Snapshot{}}
}

// makeIndex reads the whole catalog, and returns nil unless it is sound. The index is saved
// if it can be, but not into another user's store.
func (c Catalog) makeIndex(stamp Stamp) *view {
	c.memo.keep(state{})
	s, err := c.load(false)
	if err != nil || s.places == nil || c.Stamp() != stamp {
		return nil
	}
	x, fits := c.indexOf(s)
	if !fits {
		return nil
	}
	data := x.encode()
	v := &view{index: x, checksum: [4]byte(data[len(data)-4:]), stamp: stamp, records: map[int]*snap.Snapshot{}}
	var dir unix.Stat_t
	if unix.Stat(c.dir, &dir) == nil && int(dir.Uid) == os.Geteuid() {
		tmp := filepath.Join(c.dir, "tmp")
		if durable.WriteCache(tmp, filepath.Join(c.dir, IndexFile), data) == nil {
			_ = durable.WriteCache(tmp, filepath.Join(c.dir, StampFile), v.stampFile(stamp)) // Without it, the index is ignored.
		}
	}
	return v
}

// removeIndex frees the space of an index that is of no more use.
func (c Catalog) removeIndex() {
	path := filepath.Join(c.dir, IndexFile)
	if _, err := os.Lstat(path); err == nil {
		_ = os.Remove(path) // One that stays is ignored once the copies have been written to.
	}
}

// catchUp brings a view up to the copies as stamp shows them, if the stamp file vouches for that.
// One whose index could not be saved lasts for as long as no one else writes.
func (c Catalog) catchUp(v *view, first *os.File, stamp Stamp) bool {
	if v == nil {
		return false
	}
	vouched, _ := os.ReadFile(filepath.Join(c.dir, StampFile))
	ours := v.stampFile(stamp)
	switch {
	case bytes.Equal(vouched, ours):
		if !c.readTail(v, first, stamp) {
			return false
		}
	case v.stamp != stamp:
		return false
	case bytes.HasSuffix(vouched, ours[len(v.checksum):]):
		return false // Another process has made a newer index.
	}
	return v.tail <= c.limits.maxTail(v.rows.len())
}

// readTail takes in the frames that a view lacks. After a failure the view is of no use.
func (c Catalog) readTail(v *view, first *os.File, stamp Stamp) bool {
	frames, sound := v.frames(first, place{v.size, stamp[0].Size - v.size})
	for _, f := range frames {
		replaces, s := f.body.Bool(), new(snap.Snapshot)
		decodeSnapshot(&f.body, s)
		if f.number != v.next || f.body.Err() != nil || !c.takeIn(v, first, s, replaces) {
			return false
		}
		v.next, v.tail = v.next+1, v.tail+1
	}
	v.size, v.stamp = stamp[0].Size, stamp
	return sound
}

func (c Catalog) takeIn(v *view, first *os.File, s *snap.Snapshot, replaces bool) bool {
	i := v.rows.len()
	if replaces {
		if i = v.rows.find(s.ID); i < 0 {
			return false
		}
		if old := v.record(first, i); old == nil || !c.keepsMarks(old, s) {
			return false
		}
	} else {
		oldest := i
		if s.Session.ID != "" && s.Trigger != snap.SessionStart {
			if last := v.rows.lastOf(s.Session.ID); last >= 0 {
				oldest = v.rows.at(last).first()
			}
		}
		if !v.rows.add(s, oldest, place{}) {
			return false
		}
	}
	v.records[i] = s
	v.rows.mark(i, inTail)
	return true
}

// frames returns the frames at a place, if they fill it and are of the view's generation.
func (v *view) frames(first *os.File, at place) ([]frame, bool) {
	if at.length <= 0 {
		return nil, at.length == 0
	}
	data := make([]byte, at.length)
	_, err := first.ReadAt(data, at.offset)
	frames, clean := split(data)
	if err != nil || !clean || frames[0].generation != v.generation {
		return nil, false
	}
	return frames, true
}

// record returns the snapshot at a position, or nil if it cannot be read.
func (v *view) record(first *os.File, i int) *snap.Snapshot {
	if s := v.records[i]; s != nil {
		return s
	}
	frames, _ := v.frames(first, v.rows.at(i).place())
	if len(frames) != 1 {
		return nil
	}
	body, s := &frames[0].body, new(snap.Snapshot)
	body.Bool()
	if decodeSnapshot(body, s); body.Err() != nil || !v.rows.at(i).is(s.ID) {
		return nil
	}
	v.records[i] = s
	return s
}

// appendThrough is put without reading the whole catalog. It reports false, and has
// written nothing, if there is no view. The caller holds the catalog's lock.
func (c Catalog) appendThrough(s *snap.Snapshot, replaces bool) (done bool, err error) {
	c.through(func(v *view, first *os.File) bool {
		done = true
		c.memo.keep(state{})
		var record []byte
		if record, err = encodeRecord(v.generation, v.next, s, replaces); err != nil {
			return true
		}
		if err = c.appendToBoth(record); err != nil {
			return false
		}
		stamp := c.Stamp()
		// If this fails, the next process reads the whole catalog.
		if f, err := os.OpenFile(filepath.Join(c.dir, StampFile), os.O_WRONLY, 0); err == nil {
			_, _ = f.Write(v.stampFile(stamp))
			f.Close()
		}
		return c.readTail(v, first, stamp)
	})
	return done, err
}
