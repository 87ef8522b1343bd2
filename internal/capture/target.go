package capture

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/snapguard/snapguard/backends/dirtree"
	"github.com/snapguard/snapguard/internal/env"
	"github.com/snapguard/snapguard/internal/gitdir"
	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/paths"
	"github.com/snapguard/snapguard/internal/repo"
	"github.com/snapguard/snapguard/snap"
)

// Targets returns the roots for some directories, which are absolute or relative
// to the location's. With none, it returns those for the location's workspace.
func Targets(e *env.Env, at history.Location, dirs []string) ([]env.Target, error) {
	timeline, err := history.Excerpt(e.Repo, repo.Want{})
	if err != nil {
		return nil, err
	}
	if len(dirs) == 0 {
		dirs = []string{timeline.NewWorkspace(at.Dir, e.Home)}
	}
	var targets []env.Target
	for _, dir := range dirs {
		if !filepath.IsAbs(dir) {
			dir = filepath.Join(at.Dir, dir)
		}
		target := env.Target{Path: paths.Resolve(filepath.Clean(dir)), Role: snap.Extra}
		if err := CheckTarget(e, target.Path); err != nil {
			return nil, err
		}
		if target.Path == e.Home {
			target.Role = snap.Home
		} else if timeline.NewWorkspace(target.Path, e.Home) == target.Path {
			target.Role = snap.Workspace
		}
		targets = append(targets, withRepository(e, target)...)
	}
	return targets, nil
}

// systemDirs hold no one's work, and some have no end.
var systemDirs = []string{"/proc", "/sys", "/dev", "/run", "/usr", "/var", "/home"}

func isSystemDir(path, home string) bool {
	if path == "/" || snap.Within(path, "/proc") || snap.Within(path, "/sys") {
		return true
	}
	return path != home && slices.Contains(systemDirs, path)
}

// CheckTarget refuses a directory that cannot be a root.
func CheckTarget(e *env.Env, path string) error {
	if isSystemDir(path, e.Home) {
		return &SystemDirError{Path: path}
	}
	if snap.Within(path, e.Repo.Path()) {
		return &InStoreError{Path: path}
	}
	dir, err := os.Open(path + "/.")
	if errors.Is(err, fs.ErrNotExist) {
		return &MissingDirError{Path: path}
	}
	if err != nil {
		return &UnreadableDirError{Path: path, Err: errors.Unwrap(err)}
	}
	return dir.Close()
}

// withRepository returns a target and, if it is a work tree whose repository
// lies outside it, as a linked worktree's does, that repository too.
func withRepository(e *env.Env, target env.Target) []env.Target {
	targets := []env.Target{target}
	if target.Role != snap.Workspace {
		return targets
	}
	common, found := linkedRepository(target.Path)
	if found && !snap.Within(common, target.Path) && !snap.Within(e.Home, common) && CheckTarget(e, common) == nil {
		targets = append(targets, env.Target{Path: common, Role: snap.GitCommon})
	}
	return targets
}

// linkedRepository returns the repository that a work tree's .git file points to.
func linkedRepository(workTree string) (path string, found bool) {
	info, err := os.Lstat(filepath.Join(workTree, ".git"))
	if err != nil || !info.Mode().IsRegular() {
		return "", false
	}
	top, err := dirtree.Open(dirtree.Options{Path: workTree})
	if err != nil {
		return "", false
	}
	cursor := snap.View{workTree: top}.Cursor()
	defer cursor.Close()
	_, common, found := gitdir.Locate(cursor, workTree)
	if !found {
		return "", false
	}
	common = paths.Resolve(common)
	// Anyone can write the pointer, so what it names must look like a repository.
	for _, name := range []string{"HEAD", "objects", "refs"} {
		if !paths.MayExist(filepath.Join(common, name)) {
			return "", false
		}
	}
	return common, true
}

// Surroundings returns the configured roots and home. It warns of any that it leaves out.
func Surroundings(e *env.Env) []env.Target {
	var targets []env.Target
	for _, root := range e.Config.Roots {
		path := paths.Resolve(root)
		if err := CheckTarget(e, path); err != nil {
			e.Warn(&BadRootError{Err: err})
		} else if path != e.Home {
			targets = append(targets, env.Target{Path: path, Role: snap.Extra})
		}
	}
	if !hasHome(e) {
		e.Warn(&NoHomeError{})
		return targets
	}
	return append(targets, env.Target{Path: e.Home, Role: snap.Home})
}

func hasHome(e *env.Env) bool { return e.Home != "" && e.Home != "/" }

func targetOf(root *snap.Root) env.Target { return env.Target{Path: root.Path, Role: root.Role} }

// indexOfPath returns the position of the first target at path, or -1.
func indexOfPath(targets []env.Target, path string) int {
	return slices.IndexFunc(targets, func(t env.Target) bool { return t.Path == path })
}

// inCaptureOrder drops repeats and puts inner roots first and home last, so
// that an outer root can take over what is captured already.
func inCaptureOrder(targets []env.Target) []env.Target {
	var ordered []env.Target
	for _, target := range targets {
		if indexOfPath(ordered, target.Path) < 0 {
			ordered = append(ordered, target)
		}
	}
	depth := func(t env.Target) int {
		if t.Role == snap.Home {
			return 0
		}
		return len(snap.Steps("/", t.Path))
	}
	slices.SortStableFunc(ordered, func(a, b env.Target) int { return cmp.Compare(depth(b), depth(a)) })
	return ordered
}
