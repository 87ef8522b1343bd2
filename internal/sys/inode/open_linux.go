package inode

import (
	"errors"
	"os"
	"slices"
	"sync"

	"golang.org/x/sys/unix"
)

var uid = uint32(os.Geteuid())

// Mine reports whether this process may change the mode of a file with this owner.
func Mine(owner uint32) bool { return uid == owner || uid == 0 }

// Open opens the path, which must not be a symlink, with the given flags.
func (a At) Open(flags int) (fd int, err error) {
	err = Retry(func() error {
		fd, err = unix.Openat(a.Dir, a.Name, flags|unix.O_NOFOLLOW|unix.O_CLOEXEC|unix.O_NOCTTY, 0o600)
		return err
	})
	return fd, err
}

// Unlock gives the owner the permission bits that are missing, and returns a
// function that takes them away again. Only a restore does this.
func (a At) Unlock(bits uint32) (relock func(), err error) {
	fd, err := a.Open(unix.O_PATH)
	if err != nil {
		return nil, err
	}
	var st unix.Stat_t
	err = unix.Fstat(fd, &st)
	if err == nil {
		err = unix.Chmod(FdPath(fd), st.Mode&^unix.S_IFMT|bits)
	}
	if err != nil {
		unix.Close(fd)
		return nil, err
	}
	return func() {
		_ = unix.Chmod(FdPath(fd), st.Mode&^unix.S_IFMT) // It worked a moment ago.
		unix.Close(fd)
	}, nil
}

// A Dir is an open directory.
type Dir struct {
	Fd     int
	relock func()
}

// OpenDir opens a directory whose children can be listed and looked at. With
// unlock, one that its owner has locked is unlocked until it is closed.
func (a At) OpenDir(unlock bool) (Dir, error) {
	fd, err := a.openSearchable()
	if !unlock || !errors.Is(err, unix.EACCES) {
		return Dir{Fd: fd}, AsGap(err)
	}
	relock, unlockErr := a.Unlock(unix.S_IRUSR | unix.S_IXUSR)
	if unlockErr != nil {
		return Dir{Fd: fd}, AsGap(err)
	}
	fd, err = a.openSearchable()
	if err != nil {
		relock()
		return Dir{Fd: fd}, AsGap(err)
	}
	return Dir{Fd: fd, relock: relock}, nil
}

// openSearchable opens a directory by way of its own ".", so that it fails
// unless the directory can be both listed and searched.
func (a At) openSearchable() (int, error) {
	handle, err := a.Open(unix.O_PATH | unix.O_DIRECTORY)
	if err != nil {
		return -1, err
	}
	defer unix.Close(handle)
	return At{Dir: handle, Name: "."}.Open(unix.O_RDONLY | unix.O_DIRECTORY)
}

// Close closes the directory.
func (d Dir) Close() {
	unix.Close(d.Fd)
	if d.relock != nil {
		d.relock()
	}
}

var direntBuffers = sync.Pool{New: func() any { return new([32 << 10]byte) }}

// Names reads the directory, once, and returns its names sorted.
func (d Dir) Names() ([]string, error) {
	buf := direntBuffers.Get().(*[32 << 10]byte)
	defer direntBuffers.Put(buf)
	var names []string
	for {
		var n int
		err := Retry(func() (err error) {
			n, err = unix.Getdents(d.Fd, buf[:])
			return err
		})
		if err != nil {
			return nil, AsGap(err)
		}
		if n == 0 {
			slices.Sort(names)
			return slices.Compact(names), nil // A rename can make a name appear twice.
		}
		_, _, names = unix.ParseDirent(buf[:n], -1, names)
	}
}
