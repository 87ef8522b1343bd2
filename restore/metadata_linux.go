package restore

import (
	"errors"
	"os"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/snapguard/snapguard/internal/sys/inode"
	"github.com/snapguard/snapguard/snap"
)

var (
	uid    = uint32(os.Geteuid())
	groups = sync.OnceValue(func() []int {
		groups, _ := os.Getgroups() // Without them, fewer groups are restored.
		return append(groups, os.Getegid())
	})
)

// attainable returns want as far as this user can make a file that is now have.
// A setuid bit goes only with its owner.
func attainable(want, have *snap.Entry) snap.Entry {
	e := *want
	if uid == 0 {
		return e
	}
	if e.UID != uid {
		e.UID = have.UID
	}
	if !slices.Contains(groups(), int(e.GID)) {
		e.GID = have.GID
	}
	if e.UID != want.UID {
		e.Mode &^= unix.S_ISUID
	}
	if e.GID != want.GID {
		e.Mode &^= unix.S_ISGID
	}
	return e
}

// settable reports whether an xattr is this user's to set or remove. An SELinux
// label is the system's even for root.
func settable(x snap.Xattr) bool {
	return strings.HasPrefix(x.Name, "user.") || strings.HasPrefix(x.Name, "system.") || uid == 0 && x.Name != "security.selinux"
}

// metadataMatches reports whether setMetadata would change nothing but the mtime.
func metadataMatches(want, have *snap.Entry) bool {
	if want.SameMetadata(have) {
		return true
	}
	a, b := attainable(want, have), *have
	for _, e := range []*snap.Entry{&a, &b} {
		e.Xattrs = slices.DeleteFunc(slices.Clone(e.Xattrs), func(x snap.Xattr) bool { return !settable(x) })
	}
	return a.SameMetadata(&b)
}

// setMetadata sets owner, xattrs and mode, in that order, since each step can
// disturb what the next one sets. fd is the path, opened in any way.
func setMetadata(at inode.At, fd int, want *snap.Entry) error {
	var st unix.Stat_t
	if err := unix.Fstat(fd, &st); err != nil {
		return err
	}
	if st.Mode&unix.S_IFMT != inode.TypeBits(want.Kind) {
		return errChanged
	}
	e := attainable(want, &snap.Entry{UID: st.Uid, GID: st.Gid})
	if e.UID != st.Uid || e.GID != st.Gid {
		err := unix.Fchownat(fd, "", int(e.UID), int(e.GID), unix.AT_EMPTY_PATH)
		if errors.Is(err, unix.EPERM) || errors.Is(err, unix.EINVAL) {
			e.Mode &^= unix.S_ISUID | unix.S_ISGID
		} else if err != nil {
			return err
		}
	}
	if want.Kind == snap.Symlink {
		return setXattrs(at, want.Xattrs)
	}
	if st.Mode&0o600 != 0o600 {
		_ = chmod(fd, st.Mode&0o777|0o600) // Setting xattrs needs these bits, and reports the failure.
	}
	return errors.Join(setXattrs(at, want.Xattrs), chmod(fd, e.Mode))
}

func chmod(fd int, mode uint32) error {
	err := unix.Fchmod(fd, mode)
	if !errors.Is(err, unix.EBADF) {
		return err
	}
	return unix.Chmod(inode.FdPath(fd), mode) // An O_PATH descriptor.
}

// setXattrs also removes what a new file inherits, such as a default ACL.
func setXattrs(at inode.At, want []snap.Xattr) error {
	var now snap.Entry
	err := at.Describe(&now, false)
	have, path := now.Xattrs, at.Path()
	for _, x := range have {
		if settable(x) && !slices.ContainsFunc(want, func(w snap.Xattr) bool { return w.Name == x.Name }) {
			err = errors.Join(err, unix.Lremovexattr(path, x.Name))
		}
	}
	for _, x := range slices.Backward(want) { // ACLs last: they may take away the right to set the others.
		if slices.Contains(have, x) {
			continue
		}
		failure := unix.Lsetxattr(path, x.Name, []byte(x.Value), 0)
		if settable(x) {
			err = errors.Join(err, failure)
		}
	}
	return err
}

func setMtime(at inode.At, mtime snap.Time) error {
	t, err := unix.TimeToTimespec(mtime.Time())
	if err != nil {
		return err
	}
	return unix.UtimesNanoAt(at.Dir, at.Name, []unix.Timespec{{Nsec: unix.UTIME_OMIT}, t}, unix.AT_SYMLINK_NOFOLLOW)
}

// adjustPath sets the metadata of a path that exists.
func adjustPath(at inode.At, want *snap.Entry) error {
	fd, err := at.Open(unix.O_PATH)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	return setMetadata(at, fd, want)
}
