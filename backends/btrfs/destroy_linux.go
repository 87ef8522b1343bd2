package btrfs

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/snapguard/snapguard/backends/internal/nativefs"
	"github.com/snapguard/snapguard/internal/storage/native"
	"github.com/snapguard/snapguard/internal/sys/inode"
)

// Destroy does not use the library's SubvolDelete. If that cannot delete a path,
// it goes on to delete the subvolumes below it.
func (driver) Destroy(ctx context.Context, dir nativefs.SnapshotDir, name string) error {
	path := filepath.Join(dir.Path, name)
	if nameIoctl(path, iocSnapDestroy) == nil {
		return nil
	}
	err := makeWritable(path)
	if err == nil && nameIoctl(path, iocSnapDestroy) != nil {
		// Without the mount option user_subvol_rm_allowed, the owner may only
		// remove a subvolume that is empty.
		err = removeAll(ctx, inode.At{Dir: unix.AT_FDCWD, Name: path})
	}
	_, statErr := os.Lstat(path)
	if errors.Is(statErr, fs.ErrNotExist) {
		return nil
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return nativefs.Refuse(native.Leftover, path, "cannot remove all of the old snapshot %s: %v; see: snapguard doctor", path, err)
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
	// This fails on another user's directory, which may still be open to us, or empty.
	_ = unix.Chmod(inode.FdPath(handle), 0o700)
	dir, childErr := inode.At{Dir: handle, Name: "."}.OpenDir(false)
	unix.Close(handle)
	if childErr == nil {
		childErr = removeChildren(ctx, dir)
		dir.Close()
	}
	if err := unix.Unlinkat(at.Dir, at.Name, unix.AT_REMOVEDIR); err != nil {
		return cmp.Or(childErr, err)
	}
	return nil
}

// removeChildren goes on after a failure, and returns the first.
func removeChildren(ctx context.Context, dir inode.Dir) error {
	names, firstErr := dir.Names()
	for _, name := range names {
		if ctx.Err() != nil {
			break
		}
		err := removeAll(ctx, inode.At{Dir: dir.Fd, Name: name})
		firstErr = cmp.Or(firstErr, err)
	}
	return firstErr
}
