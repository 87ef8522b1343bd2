// Package inode reads single paths on disk, always relative to an open
// directory and never through a symlink. It imports only snap and proc.
package inode

import (
	"bytes"
	"errors"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/snapguard/snapguard/snap"
)

// At is a name in an open directory. With unix.AT_FDCWD, Name is an absolute path.
type At struct {
	Dir  int
	Name string
}

// Path returns a short path to the name, however deep it lies, for the system
// calls that take no directory.
func (a At) Path() string {
	if a.Dir == unix.AT_FDCWD {
		return a.Name
	}
	return FdPath(a.Dir) + "/" + a.Name
}

// FdPath returns a path to whatever the descriptor refers to.
func FdPath(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }

// Stat returns what lstat tells. A missing path is Absent, not an error.
func (a At) Stat() (snap.Entry, error) {
	var st unix.Stat_t
	now := time.Now()
	err := Retry(func() error { return unix.Fstatat(a.Dir, a.Name, &st, unix.AT_SYMLINK_NOFOLLOW) })
	if errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) {
		return snap.Entry{Name: a.Name}, nil
	}
	if err != nil {
		return snap.Entry{Name: a.Name}, AsGap(err)
	}
	return FromStat(a.Name, &st, now), nil
}

// Describe adds the xattrs and the symlink target to what Stat returned.
func (a At) Describe(e *snap.Entry, unlock bool) error {
	if e.Kind == snap.Symlink {
		var buf [unix.PathMax]byte
		n, err := unix.Readlinkat(a.Dir, a.Name, buf[:])
		if err != nil {
			return AsGap(err)
		}
		e.Target = string(buf[:n])
	}
	if a.lacksXattrs() {
		e.Xattrs = nil
		return nil
	}
	var err error
	e.Xattrs, err = readXattrs(a.Path())
	if unlock && errors.Is(err, unix.EACCES) {
		relock, unlockErr := a.Unlock(unix.S_IRUSR)
		if unlockErr == nil {
			e.Xattrs, err = readXattrs(a.Path())
			relock()
		}
	}
	return AsGap(err)
}

// lacksXattrs reports whether the path is known to have no xattrs, as most have
// none. That saves reading them by a path through /proc, which costs more than a
// stat. Before Linux 6.13 it cannot tell, and reports false.
func (a At) lacksXattrs() bool {
	if noListxattrat.Load() {
		return false
	}
	name, err := unix.BytePtrFromString(a.Name)
	if err != nil {
		return false
	}
	size, _, errno := unix.Syscall6(unix.SYS_LISTXATTRAT, uintptr(a.Dir), uintptr(unsafe.Pointer(name)), unix.AT_SYMLINK_NOFOLLOW, 0, 0, 0)
	if errno == unix.ENOSYS || errno == unix.EPERM {
		noListxattrat.Store(true)
	}
	return errno == 0 && size == 0
}

var noListxattrat atomic.Bool

// FromStat converts the result of a stat that was made at about now.
func FromStat(name string, st *unix.Stat_t, now time.Time) snap.Entry {
	e := snap.Entry{
		Name: name, Kind: kinds[st.Mode&unix.S_IFMT>>12], Mode: st.Mode &^ unix.S_IFMT, UID: st.Uid, GID: st.Gid,
		Stamp: snap.Stamp{Device: st.Dev, Inode: st.Ino, Links: uint32(st.Nlink)},
	}
	e.Mtime.Sec, e.Mtime.Nsec = st.Mtim.Unix()
	e.Stamp.Ctime.Sec, e.Stamp.Ctime.Nsec = st.Ctim.Unix()
	// A second write within the same tick would leave the ctime as it is.
	if now.Sub(e.Stamp.Ctime.Time()).Abs() < Granularity(e.Stamp.Ctime) {
		e.Stamp.Ctime = snap.Time{}
	}
	switch e.Kind {
	case snap.File:
		e.Size = st.Size
	case snap.CharDevice, snap.BlockDevice:
		e.Rdev = st.Rdev
	}
	return e
}

// kinds is indexed by the S_IFMT bits of a mode.
var kinds = [16]snap.Kind{
	unix.S_IFREG >> 12: snap.File, unix.S_IFDIR >> 12: snap.Dir, unix.S_IFLNK >> 12: snap.Symlink,
	unix.S_IFIFO >> 12: snap.FIFO, unix.S_IFSOCK >> 12: snap.Socket,
	unix.S_IFCHR >> 12: snap.CharDevice, unix.S_IFBLK >> 12: snap.BlockDevice,
}

// TypeBits returns the S_IFMT bits for a kind.
func TypeBits(kind snap.Kind) uint32 { return uint32(slices.Index(kinds[:], kind)) << 12 }

// Tick is twice the longest tick of the kernel's clock for file times.
const Tick = 20 * time.Millisecond

// Granularity returns how far a timestamp may be from the moment it stands
// for. A time in whole seconds is taken to come from a filesystem that keeps
// nothing finer, which may even round to two.
func Granularity(t snap.Time) time.Duration {
	if t.Nsec == 0 {
		return 2*time.Second + Tick
	}
	return Tick
}

// ChangedSince reports whether e may have changed after t. The kernel's clock
// lags, so only a change that was made at least a Tick after t is sure to show.
func ChangedSince(e *snap.Entry, t time.Time) bool {
	ctime := e.Stamp.Ctime
	return ctime == snap.Time{} || ctime.Time().Add(Granularity(ctime)-Tick).After(t)
}

// readXattrs returns the extended attributes of path itself, sorted by name.
func readXattrs(path string) ([]snap.Xattr, error) {
	size, err := unix.Llistxattr(path, nil)
	if (size == 0 && err == nil) || errors.Is(err, unix.ENOTSUP) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	buf := xattrBuffers.Get().(*[xattrMax]byte)
	defer xattrBuffers.Put(buf)
	size, err = unix.Llistxattr(path, buf[:])
	if err != nil {
		return nil, err
	}
	var xattrs []snap.Xattr
	for name := range strings.SplitSeq(string(bytes.TrimRight(buf[:size], "\x00")), "\x00") {
		if strings.HasPrefix(name, "trusted.SGI_ACL_") { // XFS shows root each ACL under this name too.
			continue
		}
		n, err := unix.Lgetxattr(path, name, buf[:])
		if name == "" || errors.Is(err, unix.ENODATA) || errors.Is(err, unix.ENOTSUP) {
			continue
		}
		if err != nil {
			return nil, err
		}
		xattrs = append(xattrs, snap.Xattr{Name: name, Value: string(buf[:n])})
	}
	slices.SortFunc(xattrs, func(a, b snap.Xattr) int { return strings.Compare(a.Name, b.Name) })
	return xattrs, nil
}

// xattrMax is the kernel's limit on a value, and on the list of names.
const xattrMax = 64 << 10

var xattrBuffers = sync.Pool{New: func() any { return new([xattrMax]byte) }}

// AsGap turns the failure to read one path into a snap.GapError. Running out
// of descriptors or memory says nothing about the path, and stays an error.
func AsGap(err error) error {
	errno, ok := errors.AsType[unix.Errno](err)
	if !ok {
		return err
	}
	switch errno {
	case unix.EMFILE, unix.ENFILE, unix.ENOMEM:
		return err
	case unix.ENOENT, unix.ENOTDIR, unix.ELOOP, unix.EINVAL, unix.ENXIO, unix.EAGAIN:
		return &snap.GapError{Reason: snap.Changing, Err: err}
	default:
		return &snap.GapError{Reason: snap.Unreadable, Err: err}
	}
}

// Retry repeats a system call that a signal interrupted.
func Retry(call func() error) error {
	for {
		if err := call(); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}
