package btrfs

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/snapguard/snapguard/internal/storage/native"
	"github.com/snapguard/snapguard/internal/sys/inode"
)

// Destroy does without the library's, which goes on to the subvolumes below a
// path that it cannot delete.
func (driver) Destroy(ctx context.Context, shelf native.Shelf, name string) error {
	path := filepath.Join(shelf.Dir, name)
	if nameIoctl(path, iocSnapDestroy) == nil {
		return nil
	}
	err := makeWritable(path)
	if err == nil && nameIoctl(path, iocSnapDestroy) != nil {
		// Without the mount option user_subvol_rm_allowed, the owner may only
		// remove a subvolume that is empty.
		err = removeAll(ctx, inode.At{Dir: unix.AT_FDCWD, Name: path})
	}
	if _, gone := os.Lstat(path); errors.Is(gone, fs.ErrNotExist) {
		return nil
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return native.Refuse(native.Leftover, path, "cannot remove all of the old snapshot %s: %v; see: snapguard doctor", path, err)
}

// removeAll removes as much as it can, whatever the modes and the depth. It
// follows no symlink and enters no mount.
func removeAll(ctx context.Context, at inode.At) error {
	err := unix.Unlinkat(at.Dir, at.Name, 0)
	if !errors.Is(err, unix.EISDIR) {
		return err
	}
	if isMountPoint(at) {
		return unix.EBUSY
	}
	handle, err := at.Open(unix.O_PATH | unix.O_DIRECTORY)
	if err != nil {
		return err
	}
	_ = unix.Chmod(inode.FdPath(handle), 0o700) // Another user's may be open to us, or empty.
	dir, first := inode.At{Dir: handle, Name: "."}.OpenDir(false)
	unix.Close(handle)
	if first == nil {
		var names []string
		names, first = dir.Names()
		for i := 0; i < len(names) && ctx.Err() == nil; i++ {
			first = cmp.Or(first, removeAll(ctx, inode.At{Dir: dir.Fd, Name: names[i]}))
		}
		dir.Close()
	}
	if err := unix.Unlinkat(at.Dir, at.Name, unix.AT_REMOVEDIR); err != nil {
		return cmp.Or(first, err)
	}
	return nil
}
