package inode

import (
	"time"

	"golang.org/x/sys/unix"

	"github.com/snapguard/snapguard/snap"
)

// AtPath returns the At of an absolute path.
func AtPath(path string) At { return At{Dir: unix.AT_FDCWD, Name: path} }

// A Directory is what tells a directory on disk from others.
type Directory struct {
	snap.Identity
	// Device is comparable only until the filesystem is unmounted.
	Device uint64
	// IsMount is set if something is mounted at the path.
	IsMount bool
}

// Identify looks at the directory at an absolute path, which is not a symlink.
// It reports false if there is none, or if it cannot be looked at.
func Identify(path string) (Directory, bool) {
	var st unix.Statx_t
	const flags = unix.AT_SYMLINK_NOFOLLOW | unix.AT_NO_AUTOMOUNT
	err := Retry(func() error {
		return unix.Statx(unix.AT_FDCWD, path, flags, unix.STATX_TYPE|unix.STATX_INO|unix.STATX_BTIME, &st)
	})
	if err != nil || st.Mode&unix.S_IFMT != unix.S_IFDIR {
		return Directory{}, false
	}
	dir := Directory{Device: unix.Mkdev(st.Dev_major, st.Dev_minor), IsMount: st.Attributes&unix.STATX_ATTR_MOUNT_ROOT != 0}
	dir.Inode = st.Ino
	if st.Mask&unix.STATX_BTIME != 0 && st.Btime.Sec != 0 {
		dir.Born = time.Unix(st.Btime.Sec, int64(st.Btime.Nsec)).UnixNano()
	}
	if dir.IsMount && dir.Born == 0 {
		return dir, true // The tops of all filesystems of a kind have the same handle.
	}
	handle, _, err := unix.NameToHandleAt(unix.AT_FDCWD, path, 0)
	if err == nil {
		dir.Handle = string(handle.Bytes())
	}
	return dir, true
}
