package restore

import (
	"fmt"
	"sync"
	"time"

	"github.com/snapguard/snapguard/internal/sys/proc"
	"github.com/snapguard/snapguard/snap"
)

// writers knows which files are open for writing, as far as /proc shows this
// user. Whoever has one open would go on writing to the replaced file, unseen.
type writers struct {
	mu      sync.Mutex
	expires time.Time
	open    map[proc.Inode]bool
}

// hold reports whether some process has the live file e open for writing.
func (w *writers) hold(e *snap.Entry) (bool, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	start := time.Now()
	if start.After(w.expires) {
		running, err := proc.All()
		if err != nil {
			return false, fmt.Errorf("cannot tell which files are being written (--force replaces them all the same): %w", err)
		}
		w.open = openForWriting(running)
		// A scan is trusted for ten times as long as it took, so that a long
		// restore does not spend most of its time scanning.
		w.expires = time.Now().Add(max(time.Second/4, 10*time.Since(start)))
	}
	return w.open[proc.Inode{Device: e.Stamp.Device, Number: e.Stamp.Inode}], nil
}

func openForWriting(running []proc.Process) map[proc.Inode]bool {
	open := map[proc.Inode]bool{}
	for _, p := range running {
		files, _ := p.OpenForWriting() // It has ended, or is another user's.
		for _, f := range files {
			if inode, err := f.Inode(); err == nil {
				open[inode] = true
			}
		}
	}
	return open
}
