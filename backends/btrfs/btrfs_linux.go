// Package btrfs keeps parts as read-only snapshots of the btrfs subvolume that
// holds them, without root. It imports backends, snap, nativefs and leaf
// packages.
package btrfs

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/snapguard/snapguard/backends"
	"github.com/snapguard/snapguard/backends/internal/nativefs"
	"github.com/snapguard/snapguard/internal/storage/native"
	"github.com/snapguard/snapguard/internal/sys/inode"
	"github.com/snapguard/snapguard/snap"
)

// New returns the backend of the store in a directory that Mkdir made. It takes
// no snapshot on a filesystem with less free space than floor gives for its
// size; floor may be nil.
func New(store string, floor func(size int64) int64) backends.Backend {
	d := driver{store}
	return backend{&nativefs.Backend{Kind: snap.Btrfs, Driver: d, Dir: d.dir(), Floor: floor}, d}
}

// Mkdir makes a private directory for a store. On btrfs it is a subvolume, so
// that no snapshot of the directories around it holds the store.
func Mkdir(path string) error {
	if !onBtrfs(filepath.Dir(path)) || nameIoctl(path, iocSubvolCreate) != nil {
		return os.Mkdir(path, 0o700)
	}
	return os.Chmod(path, 0o700)
}

// ReadOnly reports whether path is a read-only subvolume, as snapshots are.
func ReadOnly(path string) bool { return onBtrfs(path) && driver{}.Whole(path) == nil }

type backend struct {
	*nativefs.Backend
	driver driver
}

func (b backend) Collect(ctx context.Context, records backends.Records) error {
	return errors.Join(b.Backend.Collect(ctx, records), b.driver.removeEmptyExternalDirs(ctx, records))
}

type driver struct{ store string }

// dir is this backend's directory in the store.
func (d driver) dir() string { return filepath.Join(d.store, "btrfs") }

// topInode is the inode number of the top directory of every subvolume.
const topInode = 256

func onBtrfs(path string) bool {
	var fs unix.Statfs_t
	return unix.Statfs(path, &fs) == nil && uint32(fs.Type) == unix.BTRFS_SUPER_MAGIC
}

func (d driver) Volume(req backends.Request) (v nativefs.Volume, err error) {
	if !onBtrfs(req.Path) {
		return v, backends.ErrUnsupported
	}
	if snapshot == nil {
		return v, nativefs.Refuse(native.NoCgo, req.Path, "this snapguard was built without cgo, which btrfs snapshots need")
	}
	top, st, ok := subvolumeOf(req.Path)
	var store unix.Stat_t
	switch {
	case !ok:
		return v, nativefs.Refuse(native.NotOwner, req.Path, "the top of its subvolume is not mounted here")
	case !inode.Mine(st.Uid):
		return v, nativefs.Refuse(native.NotOwner, req.Path, "its subvolume, %s, belongs to another user", top)
	case unix.Stat(d.store, &store) == nil && store.Dev == st.Dev:
		return v, nativefs.Refuse(native.HoldsStore, d.store, "the store is a plain directory in the same subvolume, and would be in its own snapshots")
	}
	v.Top = top
	v.SnapshotDir.Path, err = d.snapshotDirFor(req)
	if err != nil {
		return v, err
	}
	v.Nested, err = subvolumesBelow(req.Path)
	if err != nil {
		return v, nativefs.Refuse(native.Failed, req.Path, "btrfs does not list its nested subvolumes: %v", err)
	}
	return v, nil
}

// subvolumeOf climbs to the top of the subvolume that holds path, unless the
// mount ends first.
func subvolumeOf(path string) (top string, st unix.Stat_t, ok bool) {
	for top = path; unix.Lstat(top, &st) == nil; top = filepath.Dir(top) {
		if st.Ino == topInode {
			return top, st, true
		}
		if top == "/" || isMountPoint(inode.At{Dir: unix.AT_FDCWD, Name: top}) {
			break
		}
	}
	return "", st, false
}

// isMountPoint also reports true if it cannot tell.
func isMountPoint(at inode.At) bool {
	var st unix.Statx_t
	err := unix.Statx(at.Dir, at.Name, unix.AT_SYMLINK_NOFOLLOW, 0, &st)
	return err != nil || st.Attributes&unix.STATX_ATTR_MOUNT_ROOT != 0
}

func (d driver) Take(_ context.Context, v nativefs.Volume, name string) error {
	err := d.makeSnapshotDir(v.SnapshotDir.Path)
	if err == nil {
		err = snapshot(filepath.Join(v.SnapshotDir.Path, name), v.Top)
	}
	if err != nil {
		return nativefs.Refuse(native.Failed, v.Top, "btrfs refuses a snapshot of %s: %v", v.Top, err)
	}
	return nil
}

// Whole relies on the read-only flag, which must be cleared before anything in
// a snapshot can be changed or removed.
func (driver) Whole(path string) error {
	flags, err := subvolumeFlags(path)
	if err == nil && flags&readOnly == 0 {
		return errors.New("it is no longer read-only")
	}
	return err
}
