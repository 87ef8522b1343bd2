package revert

import (
	"time"

	"golang.org/x/sys/unix"

	"github.com/snapguard/snapguard/internal/sys/inode"
	"github.com/snapguard/snapguard/snap"
)

// stat fills in what the filesystem says of the file.
func (f *doomedFile) stat() error {
	var st unix.Statx_t
	err := unix.Statx(unix.AT_FDCWD, f.path, unix.AT_SYMLINK_NOFOLLOW, unix.STATX_BASIC_STATS|unix.STATX_BTIME, &st)
	if err != nil {
		return err
	}
	f.inode, f.links, f.size = st.Ino, int(st.Nlink), int64(st.Size)
	f.modified = time.Unix(st.Mtime.Sec, int64(st.Mtime.Nsec))
	if st.Mask&unix.STATX_BTIME != 0 && st.Btime.Sec != 0 {
		// The file's clock lags, so this is the latest that it can have been made.
		born := snap.Time{Sec: st.Btime.Sec, Nsec: int64(st.Btime.Nsec)}
		f.born = born.Time().Add(inode.Granularity(born))
	}
	return nil
}
