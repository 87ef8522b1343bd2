package watcher

import (
	"bytes"
	"encoding/binary"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	nameEvents = unix.IN_CREATE | unix.IN_DELETE | unix.IN_MOVED_FROM | unix.IN_MOVED_TO
	lostEvents = unix.IN_DELETE_SELF | unix.IN_MOVE_SELF | unix.IN_UNMOUNT | unix.IN_IGNORED
	// IN_CLOSE_WRITE is the only trace of a write through a mapping that is gone.
	watchMask = nameEvents | unix.IN_MODIFY | unix.IN_ATTRIB | unix.IN_CLOSE_WRITE |
		unix.IN_DELETE_SELF | unix.IN_MOVE_SELF | unix.IN_ONLYDIR
)

// record takes in what one read of the inotify instance gave. It returns false
// if events were lost.
func (j *journal) record(events []byte) bool {
	for len(events) > 0 {
		// This is a struct inotify_event: watch, mask, cookie, length and name.
		watch := int32(binary.NativeEndian.Uint32(events))
		mask := binary.NativeEndian.Uint32(events[4:])
		end := unix.SizeofInotifyEvent + binary.NativeEndian.Uint32(events[12:])
		name := bytes.TrimRight(events[unix.SizeofInotifyEvent:end], "\x00")
		events = events[end:]

		cookieDirGone := watch == j.cookieWatch && mask&lostEvents != 0
		if mask&unix.IN_Q_OVERFLOW != 0 || cookieDirGone {
			return false
		}
		if n := j.watches[watch]; n != nil {
			j.recordIn(n, mask, name)
		} else if seen := j.cookies[string(name)]; seen != nil && watch == j.cookieWatch {
			close(seen)
			delete(j.cookies, string(name))
		}
	}
	return true
}

func (j *journal) recordIn(n *node, mask uint32, name []byte) {
	n.touch(j.now)
	switch {
	case mask&lostEvents != 0, mask&nameEvents != 0 && string(name) == cacheTag:
		j.renew(n)
	case mask&nameEvents != 0 && mask&unix.IN_ISDIR != 0:
		// The scan finds out whether it came or went. The events do not tell:
		// after an exchange of two directories, the last one for a name is "moved from".
		j.renew(n.child(string(name)))
	}
}

// userWatches returns how many watches this user may have in all.
func userWatches() int {
	limit := 0
	for _, file := range []string{"/proc/sys/fs/inotify/max_user_watches", "/proc/sys/user/max_inotify_watches"} {
		text, _ := os.ReadFile(file) // A file that cannot be read gives no number.
		n, err := strconv.Atoi(strings.TrimSpace(string(text)))
		if err == nil && (limit == 0 || n < limit) {
			limit = n
		}
	}
	return limit
}
