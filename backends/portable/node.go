package portable

import (
	"fmt"
	"strings"

	"github.com/snapguard/snapguard/internal/storage/pack"
	"github.com/snapguard/snapguard/internal/storage/wire"
	"github.com/snapguard/snapguard/snap"
)

// A directory is stored as a node: the list of its entries. Each entry is its
// state, which the directory's digest covers, and then what only helps to
// find things: the stamp, the totals and the reference to the content. So the
// last capture is also the next one's stat cache, and a file that was merely
// touched changes no digest.

// minEntrySize is the length of the shortest encoded entry.
const minEntrySize = 20

// maxXattrs is as many names as fit in the 64 KiB that Linux lists.
const maxXattrs = 32 << 10

func encodeState(w *wire.Writer, e *snap.Entry) {
	w.String(e.Name)
	w.Uint(uint64(e.Kind))
	w.Uint(uint64(e.Gap))
	w.Uint(uint64(e.Rest))
	w.Bool(e.Torn)
	w.Bool(e.Sparse)
	w.Uint(uint64(e.Mode))
	w.Uint(uint64(e.UID))
	w.Uint(uint64(e.GID))
	w.Int(e.Mtime.Sec)
	w.Int(e.Mtime.Nsec)
	w.Int(e.Size)
	w.String(e.Target)
	w.Uint(e.Rdev)
	w.Count(len(e.Xattrs))
	for _, x := range e.Xattrs {
		w.String(x.Name)
		w.String(x.Value)
	}
	w.Digest(&e.Digest)
}

func encodeEntry(w *wire.Writer, e *snap.Entry) {
	encodeState(w, e)
	w.Uint(e.Stamp.Inode)
	w.Int(e.Stamp.Ctime.Sec)
	w.Int(e.Stamp.Ctime.Nsec)
	w.Uint(uint64(e.Stamp.Links))
	w.String(e.Ref)
	if e.Kind == snap.Dir {
		w.Totals(e.Totals)
	}
}

func decodeEntry(r *wire.Reader, e *snap.Entry) {
	e.Name, e.Kind, e.Gap, e.Rest = r.String(), snap.Kind(r.Uint()), snap.Reason(r.Uint()), snap.Reason(r.Uint())
	e.Torn, e.Sparse = r.Bool(), r.Bool()
	e.Mode, e.UID, e.GID = uint32(r.Uint()), uint32(r.Uint()), uint32(r.Uint())
	e.Mtime = snap.Time{Sec: r.Int(), Nsec: r.Int()}
	e.Size, e.Target, e.Rdev = r.Size(), r.String(), r.Uint()
	xattrs := r.Count(2)
	if xattrs > maxXattrs {
		r.Fail()
		return
	}
	for range xattrs {
		e.Xattrs = append(e.Xattrs, snap.Xattr{Name: r.String(), Value: r.String()})
	}
	r.Digest(&e.Digest)
	e.Stamp = snap.Stamp{Inode: r.Uint(), Ctime: snap.Time{Sec: r.Int(), Nsec: r.Int()}, Links: uint32(r.Uint())}
	e.Ref = r.String()
	if e.Kind == snap.Dir {
		e.Totals = r.Totals()
	}
	if e.Kind > snap.BlockDevice {
		r.Fail()
	}
}

func encodeNode(entries []snap.Entry) []byte {
	w := make(wire.Writer, 0, 16+128*len(entries))
	w.Count(len(entries))
	for i := range entries {
		encodeEntry(&w, &entries[i])
	}
	return w
}

// decodeNode refuses any name that would lead a restore out of its directory.
func decodeNode(data string) ([]snap.Entry, error) {
	r := wire.NewReader(data)
	entries := make([]snap.Entry, r.Count(minEntrySize))
	previous := ""
	for i := range entries {
		decodeEntry(&r, &entries[i])
		name := entries[i].Name
		if !mayFollow(previous, name) {
			return nil, malformed(wire.ErrMalformed)
		}
		previous = name
	}
	return entries, malformed(r.Err())
}

func mayFollow(previous, name string) bool {
	return name > previous && name != "." && name != ".." && strings.IndexByte(name, '/') < 0
}

// digestOf covers the state of entries. What is not held has no state but its
// name and reason, so a cache or a huge file that changes records no snapshot.
func digestOf(entries []snap.Entry) snap.Digest {
	w := make(wire.Writer, 0, 96*len(entries))
	for i := range entries {
		encodeDigested(&w, &entries[i])
	}
	return pack.Sum(w)
}

func encodeDigested(w *wire.Writer, e *snap.Entry) {
	if e.Gap != 0 {
		e = &snap.Entry{Name: e.Name, Kind: e.Kind, Gap: e.Gap}
	}
	encodeState(w, e)
	if !e.Digest.Known() {
		w.String(e.Ref)
	}
}

// sameEntry reports whether two entries would be encoded alike.
func sameEntry(a, b *snap.Entry) bool {
	return a.Name == b.Name && a.Kind == b.Kind && a.Gap == b.Gap && a.Rest == b.Rest && a.Torn == b.Torn &&
		a.Sparse == b.Sparse && a.SameMetadata(b) && a.Mtime == b.Mtime && a.Size == b.Size && a.Target == b.Target &&
		a.Rdev == b.Rdev && a.Digest == b.Digest && a.Stamp.Inode == b.Stamp.Inode && a.Stamp.Ctime == b.Stamp.Ctime &&
		a.Stamp.Links == b.Stamp.Links && a.Ref == b.Ref && a.Totals == b.Totals
}

// A part's reference is its top entry.
func newPart(path string, backend snap.BackendName, top *snap.Entry) snap.Part {
	var ref wire.Writer
	encodeEntry(&ref, top)
	totals := snap.Totals{Counted: true}
	totals.Add(top)
	return snap.Part{Path: path, Backend: backend, Ref: string(ref), Digest: digestOf([]snap.Entry{*top}), Totals: totals}
}

func topOf(part snap.Part) (*snap.Entry, error) {
	r := wire.NewReader(part.Ref)
	top := new(snap.Entry)
	decodeEntry(&r, top)
	return top, malformed(r.Err())
}

// TopInode returns the inode of the directory that a part was captured from, or
// zero if the part is another backend's or is damaged. It reads nothing.
func TopInode(part *snap.Part) uint64 {
	var top snap.Entry
	r := wire.NewReader(part.Ref)
	decodeEntry(&r, &top)
	if !holds(*part) || r.Err() != nil {
		return 0
	}
	return top.Stamp.Inode
}

func malformed(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", snap.ErrDamaged, err)
}
