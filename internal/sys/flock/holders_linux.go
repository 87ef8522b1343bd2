package flock

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// holders returns the processes whose locks on a file conflict with mode. It asks
// their descriptors, since /proc/locks names the process that took a lock even
// after that has passed it on and exited. What cannot be read names no one.
func holders(path string, mode Mode) (found []Holder) {
	path, _ = filepath.EvalSymlinks(path)
	processes, _ := os.ReadDir("/proc")
	for _, process := range processes {
		pid, err := strconv.Atoi(process.Name())
		dir := "/proc/" + process.Name()
		if err != nil || path == "" || !conflicts(dir, path, mode) {
			continue
		}
		name, _ := os.ReadFile(dir + "/comm")
		status, _ := os.ReadFile(dir + "/status")
		found = append(found, Holder{pid, strings.TrimSpace(string(name)), strings.Contains(string(status), "\nState:\tT")})
	}
	return found
}

// conflicts reports whether the process whose directory in /proc is dir is in the way.
func conflicts(dir, path string, mode Mode) bool {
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
