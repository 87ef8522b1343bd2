package risks

import (
	"path"
	"slices"
	"strings"

	"github.com/snapguard/snapguard/internal/glob"
	"github.com/snapguard/snapguard/snap"
)

// A zone is a kind of place. Rows name the zones that they apply in, which is
// what keeps installs, builds and git's own work from raising flags.
type zone uint8

const (
	own       zone = 1 << iota // Whatever is none of the others.
	built                      // Build output and caches.
	installed                  // node_modules, virtual environments and site-packages.
	inGit                      // A repository's own directory.

	anywhere = own | built | installed | inGit
)

var (
	// builtDirs are output wherever they are, and usualOutput only at the top of
	// a project, with nothing tracked in them.
	builtDirs = glob.NewList(`__pycache__ .pytest_cache .mypy_cache .ruff_cache .hypothesis .tox .nox *.egg-info .eggs htmlcov
		.next .nuxt .svelte-kit .turbo .parcel-cache .nyc_output .gradle .terraform .dart_tool .zig-cache CMakeFiles .cache`)
	usualOutput = glob.NewList("build _build dist out target obj coverage vendor _site zig-out cmake-build-*")
	builtFiles  = glob.NewList(`*.o *.a *.so *.ko *.obj *.o.d *.o.cmd *.class *.pyc *.pyo *.gcda *.gcno *.tsbuildinfo *.log *.tmp *.pid
		*.swp *.swo *-wal *-shm *-journal .coverage .coverage.* coverage.out coverage.xml .eslintcache .DS_Store`)
	manifests = strings.Fields(`.git package.json Cargo.toml go.mod pyproject.toml setup.py Makefile CMakeLists.txt pom.xml
		build.gradle build.gradle.kts composer.json Gemfile mix.exs`)
)

// A place is what is known of a directory. Each path in it is that of the
// directory itself or of one above, or is empty.
type place struct {
	path   string
	parent *place
	root   string
	zone   zone
	// gone is the outermost directory that was deleted.
	gone             string
	gitDir, workTree string
	// install is the outermost directory of the installed zone.
	install, venv, sitePackages string

	// patterns can match names in the directory, and inherited matched above it.
	patterns  []*pattern
	inherited []*row
}

// place returns what is known of dir, which starts as what is known of its parent.
func (c *check) place(dir string) *place {
	if p := c.places[dir]; p != nil {
		return p
	}
	p := &place{zone: own}
	if dir != "/" {
		parent := c.place(path.Dir(dir))
		*p = *parent
		p.parent, p.inherited, p.patterns = parent, parent.match(path.Base(dir), true), nil
	}
	p.path, c.places[dir] = dir, p
	for i := range c.patterns {
		if c.patterns[i].appliesIn(dir) {
			p.patterns = append(p.patterns, &c.patterns[i])
		}
	}
	_, isViewTop := c.before[dir]
	if (isViewTop && p.root == "") || dir == c.workspace || dir == c.home {
		p.root, p.zone, p.gone, p.install = dir, own, "", ""
	}
	if p.root != "" {
		c.classify(p)
	}
	return p
}

// classify works out p's zone, and notes the repository or environment that it begins.
func (c *check) classify(p *place) {
	// Each look inside costs as much as the path is deep, so past this length only names count.
	const maxLook = 1 << 10
	name, near := path.Base(p.path), len(p.path) <= maxLook
	holds := func(name string) bool { return near && c.here.has(snap.Join(p.path, name)) }
	if p.gone == "" && c.dirIsGone(p.path) {
		p.gone = p.path
	}
	if p.gitDir != "" && holds(".git") {
		p.zone, p.gitDir = own, ""
		c.result.WorkTrees = append(c.result.WorkTrees, p.path)
	}
	switch {
	case name == ".git" || holds("HEAD") && holds("refs") && c.here.hasDir(snap.Join(p.path, "objects")):
		p.zone, p.gitDir = inGit, p.path
	case p.zone == inGit:
		return
	case name == "site-packages" || name == "dist-packages":
		p.zone, p.sitePackages = installed, p.path
	case name == "node_modules":
		p.zone = installed
	case p.path == p.root:
	case name == ".venv" || holds("pyvenv.cfg"):
		p.zone, p.venv = installed, p.path
	case p.zone == own && (builtDirs.Matches(name) || p.path == c.cacheDir || holds("CACHEDIR.TAG") && !c.isNewlyTagged(p.path)):
		p.zone = built
	case p.zone == own && usualOutput.Matches(name) && c.isProject(p.parent) && !c.tracksBelow(p):
		p.zone = built
	}
	if p.zone == installed && p.install == "" {
		p.install = p.path
	}
	if near && c.here.before.has(snap.Join(p.path, ".git")) {
		p.workTree = p.path
	}
}

// isNewlyTagged reports whether a directory that held something has been given a
// CACHEDIR.TAG. What it held is then no cache.
func (c *check) isNewlyTagged(dir string) bool {
	if c.change(snap.Join(dir, "CACHEDIR.TAG")) != snap.Added {
		return false
	}
	was := c.here.before.find(dir)
	return was.IsDir() && (was.Totals.Files > 0 || !was.Totals.Counted)
}

// hidesDirectory gives a reason for a tag that takes a directory of home out of the snapshots.
func hidesDirectory(f *file) string {
	return when(f.dir.root == f.home && f.isNewlyTagged(f.dir.path), "takes its directory out of snapguard's protection")
}

// dirIsGone reports whether a directory was deleted, or replaced by another kind of file.
func (c *check) dirIsGone(dir string) bool {
	change := c.change(dir)
	return change == snap.Deleted || (change == snap.Retyped && c.here.before.find(dir).IsDir())
}

func (c *check) isProject(p *place) bool {
	return p.path == c.workspace && p.path != c.home ||
		slices.ContainsFunc(manifests, func(name string) bool { return c.nearby.has(snap.Join(p.path, name)) })
}

// match returns the rows whose paths match a name in the directory or, with
// below set, everything under that name.
func (p *place) match(name string, below bool) []*row {
	matched := slices.Clip(p.inherited)
	for _, pattern := range p.patterns {
		if (pattern.below || !below) && pattern.name.Matches(name) && !slices.Contains(matched, pattern.row) {
			matched = append(matched, pattern.row)
		}
	}
	return matched
}
