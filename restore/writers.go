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
	open    map[proc.Inode]proc.Process
}

// An inUseError names the program that has a file open for writing.
type inUseError struct{ holder Program }

func (*inUseError) Error() string { return "open for writing" }

// hold reports whether some process has the live file e open for writing.
func (w *writers) hold(e *snap.Entry) (bool, error) {
	process, err := w.find(e)
	return process != 0, err
}

// holder names a program that has the live file e open for writing, if it can.
func (w *writers) holder(e *snap.Entry) Program {
	process, err := w.find(e)
	if err != nil || process == 0 {
		return Program{}
	}
	status, err := process.Status()
	if err != nil {
		return Program{}
	}
	return Program{Name: status.Name, PID: int(process)}
}

// find returns a process that has e open for writing, or zero.
func (w *writers) find(e *snap.Entry) (proc.Process, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	start := time.Now()
	if start.After(w.expires) {
		running, err := proc.All()
		if err != nil {
			return 0, fmt.Errorf("cannot tell which files are being written (--force replaces them all the same): %w", err)
		}
		w.open = openForWriting(running)
		// A scan is trusted for ten times as long as it took, so that a long
		// restore does not spend most of its time scanning.
		w.expires = time.Now().Add(max(time.Second/4, 10*time.Since(start)))
	}
	return w.open[proc.Inode{Device: e.Stamp.Device, Number: e.Stamp.Inode}], nil
}

func openForWriting(running []proc.Process) map[proc.Inode]proc.Process {
	open := map[proc.Inode]proc.Process{}
	for _, p := range running {
		files, _ := p.OpenForWriting() // It has ended, or is another user's.
		for _, f := range files {
			// Children inherit descriptors. The lowest id is most often the parent's.
			inode, err := f.Inode()
			if err == nil && open[inode] == 0 {
				open[inode] = p
			}
		}
	}
	return open
}
