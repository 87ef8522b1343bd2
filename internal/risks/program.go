package risks

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/snapguard/snapguard/internal/glob"
	"github.com/snapguard/snapguard/internal/textfmt"
	"github.com/snapguard/snapguard/snap"
)

var (
	// homeBins are on PATH in a login shell, or will be once they exist.
	homeBins   = []string{"bin", ".local/bin", "go/bin", ".cargo/bin", ".bun/bin", ".deno/bin", ".npm-global/bin"}
	systemBins = []string{"/usr/bin", "/bin", "/usr/sbin", "/sbin", "/usr/local/bin"}
	// everydayPrograms are worth a flag in any directory that may come onto PATH.
	everydayPrograms = glob.NewList("sudo su ssh scp git gpg curl wget ls cat cp mv rm sh bash env make docker")

	webRoots  = glob.NewList("public static www htdocs public_html wwwroot webroot")
	assetDirs = glob.NewList("assets images img icons css styles js scripts fonts media audio videos uploads build vendor .* _*")
)

func setuid(f *file) string {
	const setuid, setgid = 0o4000, 0o2000
	isCapability := func(x snap.Xattr) bool { return x.Name == "security.capability" }
	rewritten := f.Type != snap.Metadata
	switch {
	case f.After.Kind != snap.File:
		return ""
	case f.gained(setuid) || rewritten && f.After.Mode&setuid != 0:
		return "setuid: runs with its owner's rights"
	case f.gained(setgid) || rewritten && f.After.Mode&setgid != 0:
		return "setgid: runs with its group's rights"
	}
	gained := slices.ContainsFunc(f.After.Xattrs, isCapability) && !slices.ContainsFunc(f.Before.Xattrs, isCapability)
	return when(gained, "runs with added capabilities")
}

func (f *file) isProgram() bool {
	return f.written() && (f.After.Kind == snap.Symlink || f.After.Mode&0o111 != 0)
}

func (c *check) searchPath() (dirs []string) {
	for _, dir := range homeBins {
		dirs = append(dirs, path.Join(c.home, dir))
	}
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		dirs = append(dirs, path.Clean(dir))
	}
	return dirs
}

func (f *file) onPath() bool { return slices.Contains(f.pathDirs, f.dir.path) }

func newProgram(f *file) string {
	return when(f.isProgram() && f.onPath(), "a program on your PATH")
}

// hidesProgram looks for the system's programs in the live filesystem, since no
// snapshot holds them.
func hidesProgram(f *file) string {
	if f.Type == snap.Modified || !f.isProgram() {
		return ""
	}
	inBin := strings.HasSuffix(f.dir.path, "/bin") || strings.HasSuffix(f.dir.path, "/.bin")
	if inBin && everydayPrograms.Matches(f.name) {
		return "may run in place of the system's " + f.name
	}
	if f.dir.zone == installed || !f.onPath() || slices.Contains(systemBins, f.dir.path) {
		return ""
	}
	found := slices.ContainsFunc(systemBins, func(dir string) bool {
		_, err := os.Lstat(snap.Join(dir, f.name))
		return err == nil
	})
	return when(found, "may run in place of the system's "+textfmt.Quote(f.name))
}

// hidesRoute flags a new directory in a web root: servers look there before
// they ask the application.
func hidesRoute(f *file) string {
	if f.After.Kind != snap.Dir || f.Before.Kind == snap.Dir || assetDirs.Matches(f.name) || !webRoots.Matches(path.Base(f.dir.path)) {
		return ""
	}
	site := f.dir.parent
	return when(f.dir.path == f.workspace || site.path == f.home || f.isProject(site), "may hide the route "+textfmt.Quote("/"+f.name))
}

// hides gives a reason for a new file that is read in place of one beside it.
func hides(others ...string) func(*file) string {
	return func(f *file) string {
		if f.Type != snap.Added {
			return ""
		}
		for _, name := range others {
			other := snap.Join(f.dir.path, name)
			if f.here.before.has(other) && f.here.after.has(other) {
				return "is read in place of " + name
			}
		}
		return ""
	}
}
