// Package snap is snapguard's vocabulary and its pure logic: entries, trees,
// snapshots, the comparison of two trees, WHEN and retention. It touches no
// disk itself, and imports no other part of snapguard but small leaf helpers.
package snap

import (
	"slices"
	"strings"
	"time"
)

// Kind is the type of a path. The values are part of the store's format.
type Kind uint8

// The kinds. Absent says that nothing is at the path.
const (
	Absent Kind = iota
	File
	Dir
	Symlink
	FIFO
	Socket
	CharDevice
	BlockDevice
)

// String returns the kind as the JSON output names it.
func (k Kind) String() string {
	switch k {
	case Absent:
		return "absent"
	case File:
		return "file"
	case Dir:
		return "dir"
	case Symlink:
		return "symlink"
	default:
		return "special"
	}
}

// Time is a file's timestamp, over the whole range that Linux allows.
type Time struct{ Sec, Nsec int64 }

// Time converts t to a time.Time.
func (t Time) Time() time.Time { return time.Unix(t.Sec, t.Nsec) }

// A Digest names the bytes of a file, or everything below a directory. Equal
// digests mean equal content. The zero Digest means that none is known.
type Digest [32]byte

// Known reports whether d is a digest at all.
func (d Digest) Known() bool { return d != Digest{} }

// An Xattr is an extended attribute. ACLs are kept as these too.
type Xattr struct{ Name, Value string }

// A Stamp tells whether a path has been touched since it was read. It is no
// part of the path's state, and cannot be restored.
type Stamp struct {
	// Device tells the parts of a root apart. With Inode it finds hard links.
	Device uint64
	Inode  uint64
	// Ctime is zero when a write could have gone unnoticed by it.
	Ctime Time
	Links uint32
}

// Totals count what is at and below a path, so that a search can skip the
// directories that hold nothing for it.
type Totals struct {
	// Counted is false where counting would take a walk: in live trees and
	// native snapshots. The other fields are then zero.
	Counted bool
	// Files and Bytes count what is held, directories aside.
	Files, Bytes int64
	// Gaps counts uncovered paths. Mounts and Pending are among them.
	Gaps, Mounts, Pending int64
	// PendingBytes is the size of the pending files.
	PendingBytes int64
	// Volatile counts paths that can change with no event in their directory,
	// or that the next capture must try again. Hard links are among them.
	Volatile int64
}

// An Entry is the state of one path. A path is present, absent (Kind is
// Absent) or unknown (Gap is set).
type Entry struct {
	Name string
	Kind Kind
	// Gap says why the path is unknown. Kind and the other results of stat are
	// still filled in where they were available.
	Gap Reason
	// Rest, for a directory, says why the names that it does not list are
	// unknown. If it is zero they are absent.
	Rest Reason
	// Torn marks a file that kept changing while it was read.
	Torn bool
	// Sparse marks a file known to have holes.
	Sparse bool
	// Mode is the permission bits with setuid, setgid and sticky.
	Mode     uint32
	UID, GID uint32
	Mtime    Time
	// Size is set for regular files only.
	Size int64
	// Target is a symlink's target, and Rdev a device's number.
	Target string
	Rdev   uint64
	// Xattrs are sorted by name.
	Xattrs []Xattr
	Digest Digest
	Stamp  Stamp
	// Totals are set for directories only.
	Totals Totals
	// Ref is the backend's own note of where the content is.
	Ref string
}

// Clone returns a copy of e that keeps no part of its directory's listing in memory.
func (e *Entry) Clone() *Entry {
	c := *e
	c.Name, c.Target, c.Ref, c.Xattrs = strings.Clone(e.Name), strings.Clone(e.Target), strings.Clone(e.Ref), nil
	for _, x := range e.Xattrs {
		c.Xattrs = append(c.Xattrs, Xattr{Name: strings.Clone(x.Name), Value: strings.Clone(x.Value)})
	}
	return &c
}

// Present reports whether the path is known to exist and is held.
func (e *Entry) Present() bool { return e.Gap == 0 && e.Kind != Absent }

// IsDir reports whether the path is a directory that can be listed.
func (e *Entry) IsDir() bool { return e.Gap == 0 && e.Kind == Dir }

// Untouched reports whether e and o are the same inode with nothing done to it
// in between. It is the only test by which a file is ever taken as unchanged
// without reading it. Devices are not compared: their numbers differ between
// boots, and between a native snapshot and its source.
func (e *Entry) Untouched(o *Entry) bool {
	return e.Stamp.Ctime != Time{} && e.Stamp.Ctime == o.Stamp.Ctime && e.Stamp.Inode == o.Stamp.Inode &&
		e.Kind == o.Kind && e.Size == o.Size && e.Mtime == o.Mtime
}

// SameMetadata compares mode, owner and xattrs. It leaves out the mtime.
func (e *Entry) SameMetadata(o *Entry) bool {
	return e.Mode == o.Mode && e.UID == o.UID && e.GID == o.GID && slices.Equal(e.Xattrs, o.Xattrs)
}

// Add counts e, and everything below it, into t.
func (t *Totals) Add(e *Entry) {
	switch {
	case e.Gap != 0:
		t.addGap(e)
	case e.Kind == Dir:
		t.merge(e.Totals)
	case e.Kind != Absent:
		t.Files++
		t.Bytes += e.Size
	}
	if e.Torn || e.Rest == Changing {
		t.Gaps++
	}
	if e.Present() && (e.Stamp.Ctime == Time{} || e.Kind != Dir && e.Stamp.Links > 1) {
		t.Volatile++
	}
}

func (t *Totals) addGap(e *Entry) {
	t.Gaps++
	if e.Gap == OtherMount {
		t.Mounts++
	}
	if e.Gap == Pending {
		t.Pending++
		t.PendingBytes += e.Size
	}
	if e.Gap != Excluded && e.Gap != TooLarge {
		t.Volatile++
	}
}

func (t *Totals) merge(o Totals) {
	t.Files += o.Files
	t.Bytes += o.Bytes
	t.Gaps += o.Gaps
	t.Mounts += o.Mounts
	t.Pending += o.Pending
	t.PendingBytes += o.PendingBytes
	t.Volatile += o.Volatile
}
