package watcher

import (
	"bytes"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/snapguard/snapguard/internal/sys/inode"
	"github.com/snapguard/snapguard/snap"
)

// writers finds the files that may be written with no event: those that a
// process has mapped and shared, or has open for writing, and so could map for a
// moment. Other users' processes cannot be seen; their files are reported when
// they close them.
type writers struct {
	mu        sync.Mutex
	processes map[int]process
}

// A process is the directories of its files, as of some amount of processor
// time. It is not looked at again until it has run, and most of a desktop's
// hundreds have not.
type process struct {
	ran  unix.Timespec
	dirs []string
}

// within returns the directories at or below top that hold such a file.
func (w *writers) within(top string) (dirs []string, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	proc, err := inode.At{Dir: unix.AT_FDCWD, Name: "/proc"}.OpenDir(false)
	if err != nil {
		return nil, err
	}
	defer proc.Close()
	names, err := proc.Names()
	if err != nil {
		return nil, err
	}
	known, buf := w.processes, make([]byte, 0, 64<<10)
	w.processes = make(map[int]process, len(known))
	for _, name := range names {
		pid, err := strconv.Atoi(name)
		if err != nil {
			continue
		}
		var p process
		clock := int32(^pid<<3 | 2) // As clock_getcpuclockid(3) makes it.
		if old, ok := known[pid]; unix.ClockGettime(clock, &p.ran) == nil && ok && old.ran == p.ran {
			p = old
		} else {
			add := func(file string) { p.dirs = append(p.dirs, path.Dir(file)) }
			// Descriptors first: a file goes from open to mapped, never back.
			if openFiles(inode.At{Dir: proc.Fd, Name: name + "/fd"}, add) {
				buf = readAll(inode.At{Dir: proc.Fd, Name: name + "/maps"}, buf[:0])
				sharedFiles(buf, add)
			}
			slices.Sort(p.dirs)
			p.dirs = slices.Compact(p.dirs)
		}
		w.processes[pid] = p
		for _, dir := range p.dirs {
			if snap.Within(dir, top) {
				dirs = append(dirs, dir)
			}
		}
	}
	return dirs, nil
}

// openFiles visits the files that a /proc/PID/fd shows open for writing, and
// reports whether the process can be looked into.
func openFiles(at inode.At, visit func(string)) bool {
	fd, err := at.Open(unix.O_RDONLY | unix.O_DIRECTORY)
	if err != nil {
		return false
	}
	defer unix.Close(fd)
	links, _ := inode.Dir{Fd: fd}.Names() // It fails when the process has ended.
	var target [unix.PathMax]byte
	for _, link := range links {
		var st unix.Stat_t
		n, err := unix.Readlinkat(fd, link, target[:])
		if err == nil && target[0] == '/' && unix.Fstatat(fd, link, &st, unix.AT_SYMLINK_NOFOLLOW) == nil && st.Mode&unix.S_IWUSR != 0 {
			visit(string(target[:n]))
		}
	}
	return true
}

// readAll appends as much of a file as can be read. Package os would add to the
// cost of every question, by offering each file to the poller.
func readAll(at inode.At, buf []byte) []byte {
	fd, err := at.Open(unix.O_RDONLY)
	if err != nil {
		return buf
	}
	defer unix.Close(fd)
	for {
		buf = slices.Grow(buf, 4096)
		n, _ := unix.Read(fd, buf[len(buf):cap(buf)])
		if n <= 0 {
			return buf
		}
		buf = buf[:len(buf)+n]
	}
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
