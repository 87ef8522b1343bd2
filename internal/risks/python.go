package risks

import (
	"encoding/binary"
	"path"
	"strings"

	"github.com/snapguard/snapguard/snap"
)

// pthImports flags the lines of a path file that Python runs. PyTorch's weights
// share the extension, and are binary.
func pthImports(f *file) string {
	if !f.written() || f.dir.path != f.dir.sitePackages && strings.Contains(f.newText(1<<10), "\x00") {
		return ""
	}
	text := "\n" + strings.ReplaceAll(strings.TrimPrefix(f.newText(maxRead), "\ufeff"), "\r", "\n")
	return when(strings.Contains(text, "\nimport ") || strings.Contains(text, "\nimport\t"), "runs whenever Python starts")
}

// pycHeader is the size of PEP 552's header: a magic number, flags, and the
// source's mtime and size or its hash.
const pycHeader = 16

// bytecode flags compiled Python that running its source would not have left.
func bytecode(f *file) string {
	const hashBased, checksSource = 1, 2
	if f.After.Kind != snap.File || f.Type == snap.Metadata {
		return ""
	}
	source := sourceOf(f.dir.path, f.name)
	now := f.nearby.after.find(source).Entry
	header := f.newText(pycHeader)
	valid := len(header) == pycHeader && header[2:4] == "\r\n"
	switch {
	case now.Kind == snap.Absent && now.Gap == 0:
		return "compiled Python that has no source"
	case valid && header[4]&(hashBased|checksSource) == hashBased:
		return "Python runs it without checking its source"
	case f.Type == snap.Added || f.rewritten(source):
		return ""
	}
	// Python also compiles afresh when the old file was out of date.
	stamp := binary.LittleEndian.AppendUint32(nil, uint32(now.Mtime.Sec))
	stamp = binary.LittleEndian.AppendUint32(stamp, uint32(now.Size))
	refreshed := valid && header != f.oldText(pycHeader) &&
		(header[8:] == string(stamp) || header[4]&hashBased != 0 || f.nearby.before.find(source).Mtime != now.Mtime)
	return when(!refreshed, "compiled Python changed without its source")
}

// sourceOf takes pkg/__pycache__/mod.cpython-312.pyc, or pkg/mod.pyc, to pkg/mod.py.
func sourceOf(dir, name string) string {
	module := strings.TrimSuffix(name, ".pyc")
	if path.Base(dir) == "__pycache__" {
		dir = path.Dir(dir)
		for _, tag := range []string{".cpython-", ".pypy", ".graalpy"} {
			module, _, _ = strings.Cut(module, tag)
		}
	}
	return snap.Join(dir, module+".py")
}

// pythonInstalls is what installers did in one environment during the diff.
type pythonInstalls struct {
	// files are listed by the records that changed, and projects are those records' own names.
	files, projects map[string]bool
}

func (f *file) editedInPython() bool {
	site := f.dir.sitePackages
	if site == "" && f.dir.venv == "" || f.name == "pyvenv.cfg" || f.rewritten(f.dir.venv+"/pyvenv.cfg") {
		return false
	}
	if f.Type == snap.Added && (site == "" || f.change(site) == snap.Added) {
		return false
	}
	installs := f.installsIn(f.dir.install)
	if site == "" {
		return !installs.files[f.Path]
	}
	top := snap.Steps(site, f.Path)[0]
	return !installs.files[f.Path] && !installs.projects[projectName(top)] && !isRecord(top)
}

func isRecord(name string) bool {
	return strings.HasSuffix(name, ".dist-info") || strings.HasSuffix(name, ".egg-info")
}

// projectName takes Foo-1.0.dist-info, foo.py and foo to foo.
func projectName(name string) string {
	name, _, _ = strings.Cut(name, "-")
	name, _, _ = strings.Cut(name, ".")
	return strings.ToLower(name)
}

func (c *check) installsIn(dir string) *pythonInstalls {
	if known := c.installs[dir]; known != nil {
		return known
	}
	installs := &pythonInstalls{map[string]bool{}, map[string]bool{}}
	c.installs[dir] = installs
	for _, change := range c.changesFrom(dir) {
		if !snap.Within(change.Path, dir) {
			break
		}
		record := path.Dir(change.Path)
		switch {
		case change.Type == snap.Added && isRecord(change.Path):
			installs.projects[projectName(path.Base(change.Path))] = true
		case isRecord(record) && path.Base(change.Path) == "RECORD":
			for line := range strings.Lines(c.far.after.read(change.Path, maxRead)) {
				listed, _, _ := strings.Cut(strings.TrimSpace(line), ",")
				installs.files[path.Join(path.Dir(record), listed)] = true
			}
		}
	}
	return installs
}
