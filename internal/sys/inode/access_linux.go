package inode

import (
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

// Writable reports whether this user may write to what is at a path.
func Writable(path string) bool { return unix.Access(path, unix.W_OK) == nil }

// Removable reports whether this user may remove or replace what is at a path.
func Removable(path string) bool {
	var dir, st unix.Stat_t
	if !Writable(filepath.Dir(path)) || unix.Stat(filepath.Dir(path), &dir) != nil {
		return false
	}
	return dir.Mode&unix.S_ISVTX == 0 || unix.Lstat(path, &st) != nil || int(st.Uid) == unix.Geteuid()
}

// Born returns when what is at a path was made, by the file clock, which lags. It is
// zero where the filesystem does not tell.
func Born(path string) time.Time {
	var st unix.Statx_t
	err := unix.Statx(unix.AT_FDCWD, path, unix.AT_SYMLINK_NOFOLLOW, unix.STATX_BTIME, &st)
	if err != nil || st.Mask&unix.STATX_BTIME == 0 || st.Btime.Sec == 0 {
		return time.Time{}
	}
	return time.Unix(st.Btime.Sec, int64(st.Btime.Nsec))
}

// Changed returns when what is at a path was last written, moved or given other metadata,
// by the same clock. It is zero if the path cannot be looked at.
func Changed(path string) time.Time {
	var st unix.Stat_t
	if err := unix.Lstat(path, &st); err != nil {
		return time.Time{}
	}
	return time.Unix(st.Ctim.Unix())
}
