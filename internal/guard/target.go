package guard

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/snapguard/snapguard/backends/dirtree"
	"github.com/snapguard/snapguard/internal/gitdir"
	"github.com/snapguard/snapguard/snap"
)

// A Target is a directory to capture as a root.
type Target struct {
	Path string
	Role snap.Role
}

// Targets returns the roots for the directories that the user typed or, with
// none, for the workspace.
func (g *Guard) Targets(dirs []string) ([]Target, error) {
	snapshots, err := g.Snapshots()
	if err != nil {
		return nil, err
	}
	at := g.locate(snapshots)
	workspaces := workspacesOf(snapshots)
	if len(dirs) == 0 {
		dirs = []string{g.newWorkspace(at.dir, workspaces)}
	}
	var targets []Target
	for _, dir := range dirs {
		if dir == "" {
			return nil, fail(Usage, "a directory cannot be empty; use . for the current one")
		} else if !filepath.IsAbs(dir) {
			dir = filepath.Join(at.dir, dir)
		}
		target := Target{resolve(filepath.Clean(dir)), snap.Extra}
		if err := g.checkTarget(target.Path); err != nil {
			return nil, err
		}
		if target.Path == g.Home {
			target.Role = snap.Home
		} else if g.newWorkspace(target.Path, workspaces) == target.Path {
			target.Role = snap.Workspace
		}
		targets = append(targets, g.WithRepository(target)...)
	}
	return targets, nil
}

// systemDirs hold no one's work, and some have no end.
var systemDirs = []string{"/proc", "/sys", "/dev", "/run", "/usr", "/var", "/home", "/"}

// checkTarget refuses a directory that cannot be a root.
func (g *Guard) checkTarget(path string) error {
	if slices.Contains(systemDirs, path) && path != g.Home || path == "/" || snap.Within(path, "/proc") || snap.Within(path, "/sys") {
		return fail(BadWorkspace, "%s is a system directory, not a workspace; change to your project's directory, or name it with -C", g.show(path))
	}
	if snap.Within(path, g.Store) {
		return fail(BadWorkspace, "%s is part of the store, which is never captured; change to your project's directory, or name another store with --store", g.show(path))
	}
	dir, err := os.Open(path + "/.")
	if errors.Is(err, fs.ErrNotExist) {
		return fail(NotFound, "%s does not exist; snapguard list shows what can be restored", g.show(path))
	} else if err != nil {
		return fail(BadWorkspace, "%s cannot be captured: %w; name a directory that you can read", g.show(path), errors.Unwrap(err))
	}
	return dir.Close()
}

// WithRepository returns a target and, if it is a work tree whose repository
// lies outside it, as a linked worktree's does, that repository too.
func (g *Guard) WithRepository(target Target) []Target {
	targets := []Target{target}
	if info, err := os.Lstat(filepath.Join(target.Path, ".git")); err != nil || !info.Mode().IsRegular() || target.Role != snap.Workspace {
		return targets
	}
	top, err := dirtree.Open(dirtree.Options{Path: target.Path})
	if err != nil {
		return targets
	}
	cursor := snap.View{target.Path: top}.Cursor()
	defer cursor.Close()
	// Anyone can write the pointer, so what it names must look like a repository.
	if _, common, ok := gitdir.Locate(cursor, target.Path); ok {
		common = resolve(common)
		isRepository := !slices.ContainsFunc([]string{"HEAD", "objects", "refs"}, func(name string) bool { return !exists(filepath.Join(common, name)) })
		if isRepository && !snap.Within(common, target.Path) && !snap.Within(g.Home, common) && g.checkTarget(common) == nil {
			targets = append(targets, Target{common, snap.GitCommon})
		}
	}
	return targets
}

// Surroundings returns home and the configured roots.
func (g *Guard) Surroundings() (targets []Target) {
	for _, root := range g.Config.Roots {
		path := resolve(root)
		if err := g.checkTarget(path); err != nil {
			g.Warn("a root in the configuration is not protected: " + err.Error())
		} else if path != g.Home {
			targets = append(targets, Target{path, snap.Extra})
		}
	}
	if g.Home != "" && g.Home != "/" {
		targets = append(targets, Target{g.Home, snap.Home})
	} else {
		g.Warn("HOME names no directory of your own, so no home is protected")
	}
	return targets
}

// inCaptureOrder drops repeats and puts inner roots first and home last, so
// that an outer root can take over what is captured already.
func inCaptureOrder(targets []Target) (ordered []Target) {
	for _, t := range targets {
		if !slices.ContainsFunc(ordered, func(o Target) bool { return o.Path == t.Path }) {
			ordered = append(ordered, t)
		}
	}
	depth := func(t Target) int {
		if t.Role == snap.Home {
			return 0
		}
		return len(snap.Steps("/", t.Path))
	}
	slices.SortStableFunc(ordered, func(a, b Target) int { return cmp.Compare(depth(b), depth(a)) })
	return ordered
}

// Rules returns what a capture of the target leaves out.
func (g *Guard) Rules(target Target, snapshots []snap.Snapshot) snap.Rules {
	rules := snap.Rules{Root: target.Path, Exclude: g.Config.Exclude, Home: g.Home, Hidden: g.ownDirs()}
	if target.Role == snap.Home {
		rules.InHome, rules.HomeExclude, rules.MaxFileSize = true, g.Config.Home.Exclude, g.Config.Home.MaxFileSize
		rules.Workspaces = slices.DeleteFunc(workspacesOf(snapshots), func(dir string) bool {
			return dir == target.Path || !snap.Within(dir, target.Path)
		})
	}
	return rules
}
