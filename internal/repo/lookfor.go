package repo

// The kernel does not tell an ordinary user where an inode is, so a root that has
// left its path is looked for.

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/snapguard/snapguard/internal/paths"
	"github.com/snapguard/snapguard/internal/sys/inode"
	"github.com/snapguard/snapguard/snap"
)

// Limits on one search, which is in vain whenever a project has really been deleted.
const (
	maxSearchedDirs = 10_000
	maxSearchDepth  = 6
)

// missing returns the roots that a search asks for, that have left their paths,
// and that none of the moves accounts for.
func (f *finder) missing(search Search, moves []foundMove) []sighting {
	var missing []sighting
	seen := map[string]bool{}
	for _, move := range moves {
		seen[move.Old] = true
	}
	for _, s := range f.sightings {
		path := s.root.Path
		if seen[path] {
			continue
		}
		seen[path] = true
		isUsed := slices.ContainsFunc(search.For, func(used string) bool { return snap.Within(used, path) })
		if (isUsed || paths.WithinAny(path, search.Below)) && hasLeft(s) && (isUsed || !f.isKnownGone(s)) {
			missing = append(missing, s)
		}
	}
	return missing
}

// isKnownGone reports whether the last snapshot that covers a root's path lacks the root.
func (f *finder) isKnownGone(s sighting) bool {
	for i := len(f.reader.Snapshots) - 1; i > s.position; i-- {
		record := &f.reader.Snapshots[i]
		if record.Trigger != snap.BeforeRestore && record.Root(s.root.Path) != nil {
			return f.inodeAt(i, s.root.Path) != s.identity.Inode
		}
	}
	return false
}

// lookFor returns the paths at which it finds any of the missing roots. It goes level
// by level, down from where they were and from home. It enters no other mount, no
// hidden directory and no git work tree but those that it starts in.
func (f *finder) lookFor(missing []sighting, home string) []string {
	var found, level []string
	seen := map[string]bool{}
	add := func(dir string) {
		if dir != "" && !seen[dir] {
			seen[dir] = true
			level = append(level, dir)
		}
	}
	look := func(path string) (mayEnter bool) {
		dir, isDir := inode.Identify(path)
		before := len(missing)
		missing = slices.DeleteFunc(missing, func(s sighting) bool { return isDir && f.is(s, path, dir) })
		if len(missing) < before {
			found = append(found, path)
		}
		return isDir && !dir.IsMount
	}
	for _, s := range slices.Clone(missing) {
		look(paths.Resolve(s.root.Path)) // A symlink may have been left in its place.
		add(paths.Resolve(nearestDir(filepath.Dir(s.root.Path))))
	}
	add(home)
	looked := 0
	for depth := 0; depth < maxSearchDepth; depth++ {
		dirs := level
		level = nil
		for _, dir := range dirs {
			if len(missing) == 0 || looked > maxSearchedDirs {
				return found
			}
			children, _ := os.ReadDir(dir) // What cannot be read is not searched.
			if depth > 0 && slices.ContainsFunc(children, func(child os.DirEntry) bool { return child.Name() == ".git" }) {
				continue
			}
			for _, child := range children {
				if !child.IsDir() {
					continue
				}
				looked++
				path := filepath.Join(dir, child.Name())
				if look(path) && !strings.HasPrefix(child.Name(), ".") && child.Name() != "node_modules" {
					add(path)
				}
			}
		}
	}
	return found
}

// besideMoved returns where other roots would be, had a directory above a moved one been moved.
func (f *finder) besideMoved(moves []foundMove) []string {
	var places []string
	for _, move := range moves {
		above := move.Move
		for filepath.Base(above.Old) == filepath.Base(above.New) && above.Old != above.New {
			above = snap.Move{Old: filepath.Dir(above.Old), New: filepath.Dir(above.New)}
		}
		for _, s := range f.sightings {
			if s.root.Path != move.Old && snap.Within(s.root.Path, above.Old) && !snap.Within(s.root.Path, move.Old) {
				places = append(places, paths.Resolve(filepath.Join(above.New, s.root.Path[len(above.Old):])))
			}
		}
	}
	slices.Sort(places)
	return slices.Compact(places)
}

// A pathSet may be used from several goroutines.
type pathSet struct {
	mu    sync.Mutex
	paths []string
}

func (s *pathSet) get() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.paths)
}

func (s *pathSet) add(path string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Contains(s.paths, path) {
		s.paths = append(s.paths, path)
	}
}

func (s *pathSet) remove(gone []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.paths = slices.DeleteFunc(s.paths, func(path string) bool { return slices.Contains(gone, path) })
}
