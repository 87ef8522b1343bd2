package inode

import (
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// ErrCannotHold means that a file's filesystem would show that it is held open.
var ErrCannotHold = errors.New("its filesystem does not keep a deleted file out of sight")

// Hold opens the file at an absolute path, so that its bytes outlast its last name.
// It refuses network and FUSE filesystems. They give an open file that is deleted a
// hidden name, which would make rm -r of its directory fail.
func Hold(path string) (*File, error) {
	f, err := At{Dir: unix.AT_FDCWD, Name: path}.OpenFile(false)
	if err != nil {
		return nil, err
	}
	const zfsMagic = 0x2fc12fc1
	var fs unix.Statfs_t
	if err := unix.Fstatfs(f.Fd, &fs); err == nil {
		switch uint32(fs.Type) {
		case unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, zfsMagic, unix.F2FS_SUPER_MAGIC,
			unix.BCACHEFS_SUPER_MAGIC, unix.TMPFS_MAGIC, unix.OVERLAYFS_SUPER_MAGIC, unix.ECRYPTFS_SUPER_MAGIC,
			unix.EXFAT_SUPER_MAGIC, unix.MSDOS_SUPER_MAGIC:
			return f, nil
		}
	}
	f.Close()
	return nil, ErrCannotHold
}

// Refresh makes the file as if it had been opened just now. One that has no name
// left then has no Links.
func (f *File) Refresh() error {
	now := time.Now()
	if err := unix.Fstat(f.Fd, &f.stat); err != nil {
		return err
	}
	f.Entry, f.data = FromStat(f.Entry.Name, &f.stat, now), nil
	return nil
}

// Path returns where the name that the file was opened by has gone, or "" if it has been removed.
func (f *File) Path() string {
	path, err := os.Readlink(FdPath(f.Fd))
	if err != nil {
		return ""
	}
	var st unix.Stat_t
	if unix.Lstat(path, &st) != nil || st.Dev != f.stat.Dev || st.Ino != f.stat.Ino {
		return ""
	}
	return path
}

// OpenLimit returns how many descriptors this process may have, or zero if that is not known.
func OpenLimit() int {
	var limit unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_NOFILE, &limit); err != nil {
		return 0
	}
	return int(min(limit.Cur, 1<<30))
}

// IsAt reports whether an absolute path is known to lead to an inode.
func IsAt(path string, inode uint64) bool {
	var st unix.Stat_t
	return unix.Lstat(path, &st) == nil && st.Ino == inode
}

// DataSize returns the size of the file without its holes.
func (f *File) DataSize() (size int64) {
	for _, extent := range f.Data() {
		size += extent.Length
	}
	return size
}

// ExpectOpenFiles grows the process's table of descriptors to take n, in one step. Left
// to itself the kernel doubles it, and each time waits some 10 ms for the other threads.
func ExpectOpenFiles(n int) {
	fd, err := unix.Open("/", unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return // This only saves time.
	}
	defer unix.Close(fd)
	if high, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, min(n, OpenLimit()-1)); err == nil {
		unix.Close(high)
	}
}
