package history

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/snapguard/snapguard/internal/env"
	"github.com/snapguard/snapguard/internal/paths"
	"github.com/snapguard/snapguard/internal/repo"
	"github.com/snapguard/snapguard/snap"
)

// A Location is a directory and its workspace, as snapshots name them.
type Location struct{ Dir, Workspace string }

// Locate finds the workspace of a directory, which need not exist. shellName is
// the shell's name for it, or "". That is trusted first, since it still names a
// workspace that has been moved, or replaced by a symlink.
func (t *Timeline) Locate(dir, shellName, home string) Location {
	found := t.NewPath(paths.Resolve(dir))
	for _, name := range []string{shellName, dir} {
		workspace := paths.Innermost(t.Workspaces(), name)
		if workspace != "" && (paths.Resolve(workspace) != workspace || !paths.MayExist(name)) {
			found = name
			break
		}
	}
	return Location{Dir: found, Workspace: t.WorkspaceOf(found, home)}
}

// Locate is Timeline.Locate for a caller that has no History open.
func Locate(e *env.Env, dir, shellName string) (Location, error) {
	timeline, err := Excerpt(e.Repo, repo.Want{})
	if !paths.MayExist(paths.Resolve(dir)) { // Any record may tell where it has gone.
		timeline, err = Records(e.Repo)
	}
	return timeline.Locate(dir, shellName, e.Home), err
}

// WorkspaceOf returns the nearest directory at or above dir that is a recorded
// workspace or the top of a git work tree, or else dir. The search stops below
// home, which may be a repository of dotfiles.
func (t *Timeline) WorkspaceOf(dir, home string) string {
	return nearestWorkspace(dir, home, t.Workspaces())
}

func nearestWorkspace(dir, home string, recorded []string) string {
	for top := dir; top != "/" && top != home; top = filepath.Dir(top) {
		_, err := os.Lstat(filepath.Join(top, ".git"))
		if err == nil || slices.Contains(recorded, top) {
			return top
		}
	}
	return dir
}

// NewWorkspace returns the workspace of a session or a snapshot that begins in
// dir. Outside a repository that is dir itself: an earlier session in a directory
// of projects must not join all of them into one workspace.
func (t *Timeline) NewWorkspace(dir, home string) string {
	if !paths.MayExist(filepath.Join(nearestWorkspace(dir, home, nil), ".git")) {
		return dir
	}
	return t.WorkspaceOf(dir, home)
}

// A Scope is what a command is about.
type Scope struct {
	Location
	// Paths are those that the user named or, if Named is false, the workspace.
	// They are absolute and sorted, and none lies within another.
	Paths []string
	Named bool
}

// Scope returns the scope of the location's whole workspace.
func (l Location) Scope() Scope { return Scope{Location: l, Paths: []string{l.Workspace}} }

// CoveredBy reports whether all of the scope lies in the snapshot's roots.
func (s Scope) CoveredBy(snapshot *snap.Snapshot) bool {
	return !slices.ContainsFunc(s.Paths, func(path string) bool { return snapshot.Root(path) == nil })
}

func (s Scope) within(dir string) bool {
	return !slices.ContainsFunc(s.Paths, func(path string) bool { return !snap.Within(path, dir) })
}

// A Name is a path that the user named.
type Name struct {
	// Path is absolute, or relative to the location's directory.
	Path string
	// Follow asks for the directory that a symlink at Path leads to.
	Follow bool
}

// ScopeOf returns the scope of some names or, with none, that of the workspace. A
// symlink on the way to a name is followed only if it was a symlink when it was
// last captured, and has not been put in a directory's place since.
func (h *History) ScopeOf(at Location, names []Name) Scope {
	if len(names) == 0 {
		return at.Scope()
	}
	named := make([]string, len(names))
	leadsTo := map[string]string{}
	for i, name := range names {
		path := filepath.Clean(name.Path)
		if !filepath.IsAbs(path) {
			path = filepath.Join(at.Dir, path)
		}
		through := filepath.Dir(path)
		if name.Follow {
			through = path
		}
		if leadsTo[through] == "" {
			leadsTo[through] = h.follow(through)
		}
		named[i] = h.NewPath(filepath.Join(leadsTo[through], path[len(through):]))
	}
	return Scope{Location: at, Paths: paths.Outermost(named), Named: true}
}

func (h *History) follow(dir string) string {
	resolved := paths.Resolve(dir)
	if resolved != dir && h.wasDirectory(dir) {
		return dir
	}
	return resolved
}

// wasDirectory looks in the newest snapshots, and then at the last session's
// start, which any number of checkpoints may have followed.
func (h *History) wasDirectory(path string) bool {
	const newest = 8
	looked, sawStart := 0, false
	for i := len(h.Snapshots) - 1; i >= 0 && (looked < newest || !sawStart); i-- {
		s := &h.Snapshots[i]
		isStart := s.Trigger == snap.SessionStart
		if s.Root(path) == nil || looked >= newest && !isStart {
			continue
		}
		entry, err := h.Reader.Entry(s, path)
		if err == nil && entry.IsDir() {
			return true
		}
		looked++
		sawStart = sawStart || isStart
	}
	return false
}

// PathsIn returns what a scope stands for in a snapshot: the named paths, or with
// allRoots its every root, or the workspace. A path above some of the roots stands for those.
func (h *History) PathsIn(s *snap.Snapshot, scope Scope, allRoots bool) ([]string, error) {
	if !scope.Named && (allRoots || IsSafety(s)) {
		return paths.Outermost(RootPaths(s)), nil
	}
	var found []string
	for _, path := range scope.Paths {
		rootsBelow := slices.DeleteFunc(RootPaths(s), func(root string) bool { return !snap.Within(root, path) })
		// To be in home, or in /, does not say which of the projects in it is meant.
		tooWide := !scope.Named && (path == h.Env.Home || path == "/")
		switch {
		case s.Root(path) != nil:
			found = append(found, path)
		case len(rootsBelow) > 0 && !tooWide:
			found = append(found, rootsBelow...)
		default:
			return nil, &NotCoveredError{Snapshot: s, Path: path}
		}
	}
	return paths.Outermost(found), nil
}

// CheckNamed refuses a path that is neither on disk nor in any of the views, since
// that is most likely a typing error.
func (h *History) CheckNamed(named []string, views ...snap.View) error {
	cursors := make([]*snap.Cursor, len(views))
	for i, view := range views {
		cursors[i] = view.Cursor()
		defer cursors[i].Close()
	}
	for _, path := range named {
		if snap.Within(path, h.Env.Repo.Path()) {
			return &InStoreError{Path: path}
		}
		mayKnow := func(cursor *snap.Cursor) bool {
			node, err := cursor.Find(path)
			if err != nil {
				return true
			}
			// A safety snapshot lists a path by name even if it was absent.
			return node.Kind != snap.Absent || node.Name != "" || node.Gap != 0 && node.Gap != snap.Outside
		}
		if !paths.MayExist(path) && !slices.ContainsFunc(cursors, mayKnow) {
			return &NoSuchPathError{Path: path}
		}
	}
	return nil
}
