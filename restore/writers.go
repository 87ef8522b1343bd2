package restore

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/snapguard/snapguard/snap"
)

// writers knows which files are open for writing, as far as /proc shows this
// user. Whoever has one open would go on writing to the replaced file, unseen.
type writers struct {
	mu      sync.Mutex
	expires time.Time
	open    map[[2]uint64]bool
}

func (w *writers) hold(e *snap.Entry) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if start := time.Now(); start.After(w.expires) {
		w.open = scanWriters()
		// Fresh enough, without spending most of a long restore on it.
		w.expires = time.Now().Add(max(time.Second/4, 10*time.Since(start)))
	}
	return w.open[[2]uint64{e.Stamp.Device, e.Stamp.Inode}]
}

func scanWriters() map[[2]uint64]bool {
	open := map[[2]uint64]bool{}
	descriptors, _ := filepath.Glob("/proc/[0-9]*/fd/*") // The pattern is well formed.
	for _, descriptor := range descriptors {
		// The link's own mode tells how the file was opened.
		var link unix.Stat_t
		if unix.Lstat(descriptor, &link) != nil || link.Mode&unix.S_IWUSR == 0 {
			continue
		}
		if target, err := os.Readlink(descriptor); err == nil && !strings.HasPrefix(target, "/") {
			continue
		}
		var st unix.Statx_t
		if unix.Statx(unix.AT_FDCWD, descriptor, unix.AT_STATX_DONT_SYNC, unix.STATX_INO, &st) == nil {
			open[[2]uint64{unix.Mkdev(st.Dev_major, st.Dev_minor), st.Ino}] = true
		}
	}
	return open
}
