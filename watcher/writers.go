package watcher

import (
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/snapguard/snapguard/internal/sys/proc"
	"github.com/snapguard/snapguard/snap"
)

// writers finds the files that may be written with no event: those that a
// process has mapped and shared, or has open for writing, and so could map for a
// moment. Other users' processes cannot be seen, nor can this user's that are not
// dumpable; their files are reported when they close them.
type writers struct {
	mu        sync.Mutex
	processes map[proc.Process]writer
}

// A writer is the directories that a process could write in when it had run for
// cpuTime. It is not looked at again until it has run some more, and most of a
// desktop's hundreds of processes have not.
type writer struct {
	cpuTime time.Duration
	dirs    []string
}

// within returns the directories at or below top that hold such a file.
func (w *writers) within(top string) ([]string, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	running, err := proc.All()
	if err != nil {
		return nil, err
	}
	earlier := w.processes
	w.processes = make(map[proc.Process]writer, len(running))
	var dirs []string
	for _, p := range running {
		cpuTime, err := p.CPUTime()
		known, seen := earlier[p]
		if err != nil || !seen || known.cpuTime != cpuTime {
			known = writer{cpuTime: cpuTime, dirs: dirsWrittenBy(p)}
		}
		w.processes[p] = known
		for _, dir := range known.dirs {
			if snap.Within(dir, top) {
				dirs = append(dirs, dir)
			}
		}
	}
	return dirs, nil
}

func dirsWrittenBy(p proc.Process) []string {
	// Descriptors are read first: a file goes from open to mapped, never back.
	open, err := p.OpenForWriting()
	if err != nil {
		return nil
	}
	var dirs []string
	add := func(file string) {
		if file != "" {
			dirs = append(dirs, path.Dir(file))
		}
	}
	for _, f := range open {
		add(f.Path)
	}
	for _, m := range p.SharedMappings() {
		add(m.Path)
		add(strings.ReplaceAll(m.Path, `\012`, "\n"))
	}
	slices.Sort(dirs)
	return slices.Compact(dirs)
}
