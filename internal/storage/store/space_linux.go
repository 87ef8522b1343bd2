package store

import (
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// A Disk is the size and the free space of the store's filesystem, in bytes.
type Disk struct{ Total, Free int64 }

// Disk looks at the store's filesystem.
func (s Store) Disk() (Disk, error) {
	var st unix.Statfs_t
	if err := unix.Statfs(s.Dir, &st); err != nil {
		return Disk{}, &fs.PathError{Op: "statfs", Path: s.Dir, Err: err}
	}
	block := int64(st.Frsize) //nolint:unconvert // Its type depends on the architecture.
	return Disk{Total: int64(st.Blocks) * block, Free: int64(st.Bavail) * block}, nil
}

// The reserve is a file that is deleted to let a restore or a prune start on a
// full disk. It is as large as the largest pack that may have to be rewritten.
const (
	reserveFile = "reserve"
	maxReserve  = 16 << 20
)

// Reserve makes the reserve, if that leaves at least floor bytes free.
func (s Store) Reserve(floor int64) {
	disk, err := s.Disk()
	size := min(maxReserve, disk.Total/16)
	if err != nil || disk.Free-size < floor {
		return
	}
	info, err := os.Stat(s.Path(reserveFile))
	if err == nil && info.Size() >= size {
		return
	}
	f, err := os.OpenFile(s.Path(reserveFile), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return
	}
	defer f.Close()
	if unix.Fallocate(int(f.Fd()), 0, 0, size) != nil {
		_ = os.Remove(f.Name()) // A reserve that holds no space is only misleading.
	}
}

// SpendReserve gives up the reserve if the disk is nearly full. The next
// snapshot that finds room makes it again.
func (s Store) SpendReserve() {
	disk, err := s.Disk()
	if err != nil || disk.Free >= 2*maxReserve {
		return
	}
	if os.Remove(s.Path(reserveFile)) != nil {
		return
	}
	// Some filesystems hand freed blocks out only after their next commit.
	dir, err := os.Open(s.Dir)
	if err == nil {
		_ = unix.Syncfs(int(dir.Fd()))
		dir.Close()
	}
}
