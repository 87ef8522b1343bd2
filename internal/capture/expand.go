package capture

// A call's targets are patterns. This file finds the paths on disk that they stand for.

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/snapguard/snapguard/internal/paths"
	"github.com/snapguard/snapguard/internal/writes"
)

// maxLooks bounds the directory entries that are looked at for one call.
const maxLooks = 100_000

// A found is a path, with no symlink on the way, that a call may change. sure is
// set if the call is known to.
type found struct {
	path string
	sure bool
}

// An expander looks at the disk for one call, within maxLooks and a time.
type expander struct {
	looks int
	until time.Time
	// skip reports the directories in which no search is needed.
	skip func(dir string) bool
}

func (x *expander) isSpent() bool { return x.looks >= maxLooks || time.Now().After(x.until) }

// list returns the entries of a directory, or reports false if they are past the bounds.
func (x *expander) list(dir string) ([]fs.DirEntry, bool) {
	if x.isSpent() {
		return nil, false
	}
	f, err := os.Open(dir + "/.") // The dot keeps a FIFO from being opened.
	if err != nil {
		return nil, true
	}
	defer f.Close()
	entries, _ := f.ReadDir(maxLooks - x.looks) // What cannot be listed, the call cannot list either.
	x.looks += len(entries) + 1
	return entries, x.looks <= maxLooks
}

// expand returns the paths that a target stands for. Past the bounds, a directory
// stands for all that might have been found in it.
func (x *expander) expand(t writes.Target) []found {
	fixed, rest := writes.Split(t.Pattern)
	// What only removes the names that it is given cannot leave their directory by a symlink.
	staysInside := rest != "" && !strings.Contains(rest, "/") && t.Sure && !t.UnlessDir && !t.Follow
	if staysInside && x.skip(paths.Resolve(fixed)) {
		return nil
	}
	matches := []string{fixed}
	var all []found
	if rest != "" {
		for element := range strings.SplitSeq(rest, "/") {
			var next []string
			for _, dir := range matches {
				names, complete := x.glob(dir, element)
				if next = append(next, names...); !complete {
					all = append(all, found{paths.Resolve(dir), t.Sure})
				}
			}
			matches = next
		}
	}
	for _, match := range matches {
		for _, resolved := range resolve(match, t) {
			for _, path := range x.search(resolved, t.Matching) {
				all = append(all, found{path, t.Sure})
			}
		}
	}
	return all
}

func (x *expander) glob(dir, pattern string) (matches []string, complete bool) {
	if isPseudo(dir) {
		return nil, true
	}
	entries, complete := x.list(dir)
	if !complete {
		return nil, false
	}
	for _, entry := range entries {
		if fits, _ := path.Match(pattern, entry.Name()); fits { // A malformed pattern matches nothing.
			matches = append(matches, filepath.Join(dir, entry.Name()))
		}
	}
	return matches, true
}

// resolve returns two paths for a symlink to a file, since a command may replace the
// link or write through it.
func resolve(name string, t writes.Target) []string {
	itself := filepath.Join(paths.Resolve(filepath.Dir(name)), filepath.Base(name))
	info, err := os.Stat(itself)
	isDir := err == nil && info.IsDir()
	switch {
	case isDir && t.UnlessDir:
		return nil
	case isDir && t.Follow:
		return []string{paths.Resolve(itself)}
	case isDir || !t.UnlessDir && !t.Follow && err != nil:
		return []string{itself}
	}
	if leadsTo := paths.Resolve(itself); leadsTo != itself {
		return []string{itself, leadsTo}
	}
	return []string{itself}
}

// search returns the paths at and below top whose name fits a pattern or, with no pattern, top.
func (x *expander) search(top, pattern string) []string {
	if fits, err := path.Match(pattern, filepath.Base(top)); fits || err != nil || pattern == "" {
		return []string{top}
	}
	if info, err := os.Lstat(top); err != nil || !info.IsDir() || isPseudo(top) || x.skip(top) {
		return nil
	}
	entries, complete := x.list(top)
	if !complete {
		return []string{top}
	}
	var matches []string
	for _, entry := range entries {
		if fits, _ := path.Match(pattern, entry.Name()); fits || entry.IsDir() {
			matches = append(matches, x.search(filepath.Join(top, entry.Name()), pattern)...)
		}
	}
	return matches
}

// What a call is not known to change, or what can be rebuilt, is saved only if it is
// within these limits.
const (
	smallEntries = 1000
	smallBytes   = 64 << 20
)

func isLittle(top string) bool {
	x := expander{looks: maxLooks - smallEntries, until: time.Now().Add(time.Second)}
	var bytes int64
	for queue := []string{top}; len(queue) > 0; queue = queue[1:] {
		info, err := os.Lstat(queue[0])
		if err != nil {
			continue
		}
		if !info.IsDir() {
			bytes += info.Size()
			continue
		}
		entries, complete := x.list(queue[0])
		if !complete {
			return false
		}
		for _, entry := range entries {
			queue = append(queue, filepath.Join(queue[0], entry.Name()))
		}
	}
	return bytes <= smallBytes
}

// isPseudo reports whether a path is one of the kernel's, which holds no one's files.
func isPseudo(path string) bool { return paths.WithinAny(path, []string{"/proc", "/sys", "/dev"}) }
