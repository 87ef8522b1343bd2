package watcher

import (
	"bytes"
	"maps"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/snapguard/snapguard/snap"
)

// dirsBeingWritten returns the directories at or below top that hold a file
// which may be written with no event: one that a process has mapped and shared,
// or has open for writing, and so could map for a moment. The processes of other
// users cannot be seen; their files are reported when they close them.
func dirsBeingWritten(top string) []string {
	dirs := map[string]bool{}
	add := func(file string) {
		if dir := path.Dir(file); snap.Within(dir, top) {
			dirs[dir] = true
		}
	}
	var text bytes.Buffer
	for _, pid := range names("/proc") {
		if pid[0] < '1' || pid[0] > '9' {
			continue
		}
		// Descriptors first: a file goes from open to mapped, never back.
		for _, fd := range names("/proc/" + pid + "/fd") {
			link := "/proc/" + pid + "/fd/" + fd
			var st unix.Stat_t
			if file, err := os.Readlink(link); err == nil && snap.Within(file, top) && unix.Lstat(link, &st) == nil && st.Mode&unix.S_IWUSR != 0 {
				add(file)
			}
		}
		if list, err := os.Open("/proc/" + pid + "/maps"); err == nil {
			text.Reset()
			_, _ = text.ReadFrom(list) // It fails when the process has ended.
			list.Close()
			sharedFiles(text.Bytes(), add)
		}
	}
	return slices.Collect(maps.Keys(dirs))
}

// sharedFiles visits the files that a /proc/PID/maps lists as shared.
func sharedFiles(list []byte, visit func(string)) {
	for line := range bytes.Lines(list) {
		_, rest, _ := bytes.Cut(line, []byte(" "))
		start := bytes.IndexByte(rest, '/')
		if start < len("rwxs") || rest[3] != 's' {
			continue
		}
		// The kernel writes a newline as \012, and \012 as itself.
		file := strings.TrimSuffix(string(rest[start:]), "\n")
		visit(file)
		visit(strings.ReplaceAll(file, `\012`, "\n"))
	}
}

// names lists as much of a directory in /proc as it can.
func names(dir string) []string {
	f, err := os.Open(dir)
	if err != nil {
		return nil
	}
	defer f.Close()
	list, _ := f.Readdirnames(-1)
	return list
}

func fdPath(f *os.File) string { return "/proc/self/fd/" + strconv.Itoa(int(f.Fd())) }
