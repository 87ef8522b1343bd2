package guard

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/snapguard/snapguard/snap"
)

// resolve follows the symlinks in an absolute path as far as they lead, so that
// a path keeps its name after it has been deleted.
func resolve(path string) string {
	for range 40 { // The kernel's limit on symlinks in one path.
		if resolved, err := filepath.EvalSymlinks(path); err == nil || path == "/" {
			return cmp.Or(resolved, path)
		}
		dir := resolve(filepath.Dir(path))
		path = filepath.Join(dir, filepath.Base(path))
		target, err := os.Readlink(path)
		if err != nil {
			break
		}
		if !filepath.IsAbs(target) {
			target = filepath.Join(dir, target)
		}
		if snap.Within(filepath.Clean(target), path) {
			break // A loop.
		}
		path = filepath.Clean(target)
	}
	return path
}

// workspacesOf returns the workspaces that snapshots have been taken of, sorted.
func workspacesOf(snapshots []snap.Snapshot) []string {
	paths, last := map[string]bool{}, ""
	for i := range snapshots {
		for _, root := range snapshots[i].Roots {
			if root.Role == snap.Workspace && root.Path != last && snapshots[i].Trigger != snap.BeforeRestore {
				paths[root.Path], last = true, root.Path
			}
		}
	}
	return slices.Sorted(maps.Keys(paths))
}

// innermost returns the deepest of dirs that path is within, or "".
func innermost(dirs []string, path string) (found string) {
	for _, dir := range dirs {
		if snap.Within(path, dir) && len(dir) > len(found) {
			found = dir
		}
	}
	return found
}

// A whereabouts is the current directory and its workspace, as snapshots name them.
type whereabouts struct{ dir, workspace string }

// locate trusts the shell's name for the current directory first, since that
// still names a workspace that has been moved, or replaced by a symlink.
func (g *Guard) locate(snapshots []snap.Snapshot) whereabouts {
	workspaces := workspacesOf(snapshots)
	dir := resolve(g.Dir)
	for _, name := range []string{g.PWD, g.Dir} {
		if top := innermost(workspaces, name); top != "" && (resolve(top) != top || !exists(name)) {
			dir = name
			break
		}
	}
	return whereabouts{dir, g.workspaceOf(dir, workspaces)}
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR)
}

// workspaceOf returns the nearest directory at or above dir that is a recorded
// workspace or the top of a git work tree, or else dir. The search stops below
// home, which may be a repository of dotfiles.
func (g *Guard) workspaceOf(dir string, workspaces []string) string {
	for top := dir; top != "/" && top != g.Home; top = filepath.Dir(top) {
		if _, err := os.Lstat(filepath.Join(top, ".git")); err == nil || slices.Contains(workspaces, top) {
			return top
		}
	}
	return dir
}

// newWorkspace returns the workspace of a session or a snapshot that begins in
// dir. Outside a repository that is dir itself: an earlier session in a directory
// of projects must not join all of them into one workspace.
func (g *Guard) newWorkspace(dir string, workspaces []string) string {
	if !exists(filepath.Join(g.workspaceOf(dir, nil), ".git")) {
		return dir
	}
	return g.workspaceOf(dir, workspaces)
}

// Workspace returns the workspace of the current directory.
func (g *Guard) Workspace() (string, error) {
	snapshots, err := g.Snapshots()
	return g.locate(snapshots).workspace, err
}

// paths makes the paths that the user typed absolute, and drops those that lie
// within others. A symlink on the way to one is followed only if it was a
// symlink when it was last captured, and not put in a directory's place since.
func (g *Guard) paths(snapshots []snap.Snapshot, at whereabouts, typed []string) ([]string, error) {
	paths, leadsTo := make([]string, len(typed)), map[string]string{}
	home := filepath.Clean(g.Getenv("HOME"))
	for i, path := range typed {
		if path == "" {
			return nil, fail(Usage, "a path cannot be empty; use . for the current directory")
		}
		// A trailing slash asks for the directory that a symlink leads to.
		follow := strings.HasSuffix(path, "/") || filepath.Base(path) == "."
		if !filepath.IsAbs(path) {
			path = at.dir + "/" + path
		}
		path = filepath.Clean(path)
		through := filepath.Dir(path)
		if follow || path == home {
			through = path
		}
		if leadsTo[through] == "" {
			if leadsTo[through] = resolve(through); leadsTo[through] != through && g.wasDirectory(snapshots, through) {
				leadsTo[through] = through
			}
		}
		paths[i] = filepath.Join(leadsTo[through], path[len(through):])
	}
	return outermost(paths), nil
}

// wasDirectory looks in the newest snapshots and at the last session's start,
// which any number of checkpoints may have followed.
func (g *Guard) wasDirectory(snapshots []snap.Snapshot, path string) bool {
	const looks = 8
	for i, looked, started := len(snapshots)-1, 0, false; i >= 0 && (looked < looks || !started); i-- {
		if s := &snapshots[i]; s.Root(path) != nil && (looked < looks || s.Trigger == snap.SessionStart) {
			if e, err := g.entryAt(s, path); err == nil && e.IsDir() {
				return true
			}
			looked, started = looked+1, started || s.Trigger == snap.SessionStart
		}
	}
	return false
}

// outermost sorts paths, and drops those that lie within others.
func outermost(paths []string) (kept []string) {
	for _, path := range slices.SortedFunc(slices.Values(paths), snap.ComparePaths) {
		if len(kept) == 0 || !snap.Within(path, kept[len(kept)-1]) {
			kept = append(kept, path)
		}
	}
	return kept
}
