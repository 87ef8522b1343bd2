package watcher

import (
	"errors"
	"io"
	"os"
	"path"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/snapguard/snapguard/internal/sys/inode"
)

const cacheTag = "CACHEDIR.TAG"

var errMoved = errors.New("the parent directory has moved")

// scanNext tries to watch one directory, and reports whether there was one.
func (j *journal) scanNext() bool {
	last := len(j.unscanned) - 1
	if last < 0 {
		j.unscanned = nil
		return false
	}
	n := j.unscanned[last]
	j.unscanned = j.unscanned[:last]
	n.queued = false
	j.tryWatch(n)
	return true
}

// tryWatch gives n a watch and queues its subdirectories. Every failure leaves n
// unwatched, which is always safe.
func (j *journal) tryWatch(n *node) {
	if j.followMounts() != nil || n.removed || n.watch != 0 {
		return
	}
	at := n.path()
	r := j.rootOf(at)
	if r == nil || !j.mounts.local(at) {
		return
	}
	isRoot := at == r.Root
	if !isRoot && n.parent.watch == 0 {
		return
	}
	dir, err := openDir(n, at, isRoot)
	if (errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR)) && n.parent != nil {
		j.unwatch(n)
		n.remove()
	}
	if err != nil {
		return
	}
	defer dir.Close()
	if len(j.watches) >= j.maxWatches || r.leavesOut(dir) {
		return
	}
	added := j.addWatch(n, dir)
	if !added {
		return
	}
	if err := j.addChildren(n, dir); err != nil {
		j.unwatch(n)
	}
}

// openDir opens n, making sure that it is the child of the directory that its
// parent watches: events about a move on the way there may still be unread.
func openDir(n *node, at string, isRoot bool) (*os.File, error) {
	parent, name := unix.AT_FDCWD, at
	if !isRoot {
		var err error
		parent, err = unix.Open(path.Dir(at), unix.O_PATH|unix.O_CLOEXEC, 0)
		if err != nil {
			return nil, errMoved
		}
		defer unix.Close(parent)
		var st unix.Stat_t
		if unix.Fstat(parent, &st) != nil || idOf(&st) != n.parent.inode {
			return nil, errMoved
		}
		name = n.name
	}
	fd, err := unix.Openat(parent, name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), at), nil
}

// leavesOut reports whether a watch on dir would be wasted.
func (r *root) leavesOut(dir *os.File) bool {
	if slices.Contains(r.Hidden, dir.Name()) || r.matcher.Excluded(dir.Name(), true) {
		return true
	}
	if !r.InHome {
		return false
	}
	var st unix.Stat_t
	hasTag := unix.Fstatat(int(dir.Fd()), cacheTag, &st, unix.AT_SYMLINK_NOFOLLOW) == nil
	return hasTag && r.matcher.CacheDir(dir.Name())
}

func (j *journal) addWatch(n *node, dir *os.File) bool {
	var st unix.Stat_t
	if unix.Fstat(int(dir.Fd()), &st) != nil {
		return false
	}
	// Adding to the mask leaves a watch that is there already as it needs to be.
	descriptor, err := unix.InotifyAddWatch(j.fd, inode.FdPath(int(dir.Fd())), watchMask|unix.IN_MASK_ADD)
	watch := int32(descriptor)
	if err != nil || j.watches[watch] != nil || watch == j.cookieWatch {
		return false // A directory with two paths, as under a bind mount, is watched at one.
	}
	j.watches[watch] = n
	n.watch, n.inode, n.watched = watch, idOf(&st), j.now
	n.countUnwatched(-1)
	n.touch(j.now)
	return true
}

// addChildren runs after the watch is set, so a subdirectory is either listed
// here or announced by an event.
func (j *journal) addChildren(n *node, dir *os.File) error {
	for _, c := range n.children {
		j.confirm(c) // These lead to a root inside this one.
	}
	for {
		entries, err := dir.ReadDir(1024)
		for _, e := range entries {
			if e.IsDir() {
				j.queue(n.child(e.Name()))
			}
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
	}
}
