package bisect

import (
	"io"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/snapguard/snapguard/backends/dirtree"
	"github.com/snapguard/snapguard/internal/paths"
	"github.com/snapguard/snapguard/snap"
)

// dependencyDirs are what tests cannot run without, and people exclude. Other
// excluded paths stay out: they may be huge, and what was built from the latest
// sources would pass for the work of older ones.
var dependencyDirs = []string{"node_modules", "bower_components", ".venv", "venv", "vendor", ".yarn"}

// gitPointers are the files that send git to another directory. Each pattern
// matches as far as the first slash of an absolute path.
var gitPointers = map[string]*regexp.Regexp{
	".git":            regexp.MustCompile(`^gitdir:\s*/`),
	"gitdir":          regexp.MustCompile(`^/`),
	"commondir":       regexp.MustCompile(`^/`),
	"config":          workTreeSetting,
	"config.worktree": workTreeSetting,
}

var workTreeSetting = regexp.MustCompile(`(?mi)^\s*worktree\s*=\s*"?/`)

const maxPointerFile = 1 << 20

// confine is the editor of the copy's source. It turns what would lead a command
// back to the original towards the copy, and settles each path that is unknown.
func (s *scratch) confine(path string, n snap.Node, dir snap.Listing) snap.Node {
	switch {
	case n.Gap == snap.Excluded && slices.Contains(dependencyDirs, n.Name):
		now, err := dirtree.Open(dirtree.Options{Path: path, Rules: snap.Rules{Root: path}})
		if err == nil && now.IsDir() {
			s.history.Env.Warn(&BorrowedError{Path: path})
			return now
		}
		fallthrough
	case n.Gap != 0:
		if !slices.Contains(s.dirs, path) {
			s.noteGap(path, n.Gap)
		}
		return snap.Unknown(0)
	case n.Kind == snap.Symlink:
		entry := *n.Entry
		entry.Target = s.retarget(path, n.Target)
		return snap.Node{Entry: &entry, In: n.In}
	case n.Kind == snap.File && gitPointers[n.Name] != nil && n.Size <= maxPointerFile && (n.Name == ".git" || dir.Get("HEAD").Present()):
		return s.repoint(n)
	case n.Kind > snap.FIFO: // A socket is of no use without its server, and a device cannot be made.
		return snap.Unknown(0)
	}
	return n
}

// retarget returns where the copy of a symlink leads: into the copy if the original
// leads to what is copied, and otherwise to where the original does.
func (s *scratch) retarget(link, target string) string {
	leadsTo := filepath.Clean(target)
	if !filepath.IsAbs(target) {
		leadsTo = filepath.Join(filepath.Dir(link), target)
		if paths.WithinAny(leadsTo, s.dirs) {
			return target
		}
	}
	if copied := s.copyOf(leadsTo); copied != "" {
		return copied
	}
	if filepath.Base(link) == ".git" {
		return s.inCopy(leadsTo) // To have no repository is better than to change the real one.
	}
	if filepath.IsAbs(target) {
		return target
	}
	return leadsTo
}

// copyOf returns the copy of an absolute path, by whichever name that is reached, or "".
func (s *scratch) copyOf(path string) string {
	if !paths.WithinAny(path, s.dirs) {
		path = paths.Resolve(path)
	}
	if !paths.WithinAny(path, s.dirs) {
		return ""
	}
	return s.inCopy(path)
}

// repoint makes one of git's pointers lead into the copy, whether or not that has
// what it points at.
func (s *scratch) repoint(n snap.Node) snap.Node {
	content, err := n.Open()
	if err != nil {
		return n // The restore meets the same failure.
	}
	defer content.Close()
	data, err := io.ReadAll(io.NewSectionReader(content, 0, n.Size))
	if err != nil {
		return n
	}
	return withContent(n, gitPointers[n.Name].ReplaceAllFunc(data, func(upToSlash []byte) []byte {
		return slices.Concat(upToSlash[:len(upToSlash)-1], []byte(s.inCopy("/")))
	}))
}
