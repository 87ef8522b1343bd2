package dirtree

import (
	"errors"
	"time"

	"golang.org/x/sys/unix"

	"github.com/snapguard/snapguard/internal/sys/inode"
	"github.com/snapguard/snapguard/snap"
)

// A Dir is an open directory on disk, and the snap.Tree behind every node of
// this package. Its other methods serve the portable store's capture.
type Dir struct {
	*walk
	dir        inode.Dir
	path       string
	self       snap.Entry
	device     uint64
	filesystem int64
	known      snap.Listing
	namesKnown bool
	entries    []snap.Entry
	// searched holds the names in place of entries, if Search opened the directory.
	searched []string
}

// Entries implements snap.Tree.
func (d *Dir) Entries() []snap.Entry { return d.entries }

// DropEntries frees the listing. Children can still be opened, by copies of their entries.
func (d *Dir) DropEntries() { d.entries = nil }

// At returns where a child is.
func (d *Dir) At(name string) inode.At {
	if d.dir.Fd == unix.AT_FDCWD {
		name = d.Path
	}
	return inode.At{Dir: d.dir.Fd, Name: name}
}

// Filesystem returns the magic number that statfs gives for the directory.
func (d *Dir) Filesystem() int64 { return d.filesystem }

// Known returns a child as Options.Known has it.
func (d *Dir) Known(name string) snap.Node {
	if d.dir.Fd == unix.AT_FDCWD && d.walk.Known.Entry != nil {
		return d.walk.Known
	}
	return d.known.Get(name)
}

// File implements snap.Tree.
func (d *Dir) File(e *snap.Entry) (snap.Content, error) {
	f, err := d.At(e.Name).OpenFile(d.Unlock)
	if err != nil {
		return nil, err
	}
	return f, nil
}

// OpenFile opens a child for capture. Its Entry is complete, and is of the file
// as it is now, which may not be as e has it.
func (d *Dir) OpenFile(e *snap.Entry) (*inode.File, error) {
	f, err := d.At(e.Name).OpenFile(d.Unlock)
	if err != nil {
		return nil, err
	}
	f.Entry.Name, f.Entry.Xattrs = e.Name, e.Xattrs
	if !e.Untouched(&f.Entry) {
		if err := d.At(e.Name).Describe(&f.Entry, d.Unlock); err != nil {
			f.Close()
			return nil, err
		}
	}
	return f, nil
}

// Matches reports whether entries are, by same, those that Options.Known has
// for this directory.
func (d *Dir) Matches(entries []snap.Entry, same func(a, b *snap.Entry) bool) bool {
	if d.known.Entries == nil || len(entries) != len(d.known.Entries) {
		return false
	}
	for i := range entries {
		if !same(&entries[i], &d.known.Entries[i]) {
			return false
		}
	}
	return true
}

// Dir implements snap.Tree.
func (d *Dir) Dir(e *snap.Entry) (snap.Tree, error) {
	sub, err := d.EnterPart(e)
	if err != nil {
		return nil, err
	}
	if err := sub.List(); err != nil {
		sub.Close()
		return nil, err
	}
	return sub, nil
}

// Enter opens a child directory without listing it.
func (d *Dir) Enter(e *snap.Entry) (*Dir, error) { return d.enter(e, snap.Node.List) }

// EnterPart is Enter for a caller that needs no answer from Matches. It takes less memory.
func (d *Dir) EnterPart(e *snap.Entry) (*Dir, error) { return d.enter(e, snap.Node.Search) }

func (d *Dir) enter(e *snap.Entry, openKnown func(snap.Node) (snap.Listing, error)) (*Dir, error) {
	dir, err := d.At(e.Name).OpenDir(d.Unlock)
	if err != nil {
		return nil, err
	}
	sub := &Dir{walk: d.walk, dir: dir, path: snap.Join(d.path, e.Name), device: e.Stamp.Device, filesystem: d.filesystem}
	err = sub.restat()
	if err == nil && sub.self.Stamp.Device != sub.device {
		err = &snap.GapError{Reason: snap.OtherMount, Err: errors.New("a filesystem was mounted here just now")}
	}
	if err == nil && sub.device != d.device {
		var fs unix.Statfs_t
		err = unix.Fstatfs(dir.Fd, &fs)
		sub.filesystem = int64(fs.Type) //nolint:unconvert // Its type depends on the architecture.
	}
	if err != nil {
		dir.Close()
		return nil, err
	}
	// Known only saves work, so where it is damaged, it is done without.
	known := d.Known(e.Name)
	if known.IsDir() {
		sub.known, _ = openKnown(known)
		sub.namesKnown = !d.OtherRules && known.Rest == 0 && sub.known.Entries != nil && known.Untouched(&sub.self)
	}
	return sub, nil
}

func (d *Dir) restat() error {
	var st unix.Stat_t
	now := time.Now()
	err := unix.Fstat(d.dir.Fd, &st)
	d.self = inode.FromStat("", &st, now)
	return err
}

// ChangedSince reports whether names may have come or gone since t.
func (d *Dir) ChangedSince(t time.Time) bool {
	return d.restat() != nil || inode.ChangedSince(&d.self, t)
}

// List reads the entries of a directory that Enter opened.
func (d *Dir) List() error {
	names, err := d.names()
	if err != nil {
		return err
	}
	d.entries = make([]snap.Entry, 0, len(names))
	for _, name := range names {
		e, err := d.Stat(name)
		if err != nil {
			return err
		}
		if e.Kind != snap.Absent || e.Gap != 0 {
			d.entries = append(d.entries, e)
		}
	}
	return nil
}

// names spares the reading of an untouched directory, on the filesystems known
// to move a directory's ctime whenever a name comes or goes.
func (d *Dir) names() ([]string, error) {
	switch d.filesystem {
	case unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.TMPFS_MAGIC:
		if d.namesKnown {
			return snap.Names(d.known), nil
		}
	}
	return d.dir.Names()
}

// Close implements snap.Tree.
func (d *Dir) Close() {
	d.known.Close()
	d.dir.Close()
}
