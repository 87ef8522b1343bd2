package flock

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/snapguard/snapguard/internal/sys/proc"
)

// holders returns the processes whose locks on a file conflict with mode. It asks
// their descriptors, since /proc/locks names the process that took a lock even
// after that has passed it on and exited. What cannot be read names no one.
func holders(path string, mode Mode) (found []Holder) {
	path, _ = filepath.EvalSymlinks(path)
	processes, _ := proc.All()
	for _, process := range processes {
		if path == "" || !conflicts(process, path, mode) {
			continue
		}
		if status, err := process.Status(); err == nil {
			found = append(found, Holder{int(process), status.Name, status.State == 'T'})
		}
	}
	return found
}

// conflicts reports whether a process is in the way.
func conflicts(process proc.Process, path string, mode Mode) bool {
	dir := "/proc/" + strconv.Itoa(int(process))
	descriptors, _ := os.ReadDir(dir + "/fd")
	for _, fd := range descriptors {
		target, _ := os.Readlink(dir + "/fd/" + fd.Name())
		if target != path {
			continue
		}
		info, _ := os.ReadFile(dir + "/fdinfo/" + fd.Name())
		_, lock, locked := strings.Cut(string(info), "\nlock:")
		if locked && (mode == Exclusive || strings.Contains(lock, "WRITE")) {
			return true
		}
	}
	return false
}
