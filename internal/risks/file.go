package risks

import (
	"path"
	"slices"

	"github.com/snapguard/snapguard/snap"
)

// A file is a change, to any kind of path, with its surroundings.
type file struct {
	*snap.Change
	*check
	name string
	dir  *place
}

func (c *check) file(change *snap.Change) file {
	f := file{Change: change, check: c, name: path.Base(change.Path), dir: c.place(path.Dir(change.Path))}
	if change.OldPath != "" {
		c.moved[change.OldPath] = change.Path
	}
	if (slices.Contains(f.dir.match(f.name, false), hidden) || f.mayHoldTokens()) && !isTemplate(f.name) {
		c.result.secrets[change.Path] = true
	}
	return f
}

func (f *file) applyRules() {
	if f.result.secrets[f.OldPath] {
		f.result.secrets[f.Path] = true
	}
	matched, zone := f.dir.match(f.name, false), f.zone()
	for _, r := range rows {
		applies := r.in&zone != 0 && (r.paths == "" || slices.Contains(matched, r))
		if !applies {
			continue
		}
		if why := r.why(f); why != "" {
			f.result.add(f.Path, Flag{r.rule, why})
		}
	}
}

func (f *file) zone() zone {
	if f.dir.zone == own && builtFiles.Matches(f.name) {
		return built
	}
	return f.dir.zone
}

// written reports whether the path has new content, or has become executable.
func (f *file) written() bool {
	if f.Type == snap.Metadata {
		return f.After.Kind == snap.File && f.gained(0o111)
	}
	isNewPlaceholder := f.Type == snap.Added && isPlaceholder(f.After)
	return f.After.Kind == snap.File && !isNewPlaceholder || f.After.Kind == snap.Symlink
}

// isPlaceholder reports whether a file holds nothing and cannot be run. A sandbox
// makes such files, to mount something over the names that it guards.
func isPlaceholder(e *snap.Entry) bool {
	return e.Kind == snap.File && e.Size == 0 && e.Mode&0o111 == 0
}

func (f *file) gained(bits uint32) bool { return f.After.Mode&^f.Before.Mode&bits != 0 }

// lost reports whether what the path held is no longer there or under another name.
func (f *file) lost() bool {
	held := f.Before.Kind == snap.File || f.Before.Kind == snap.Symlink
	return held && f.Type != snap.Metadata && f.moved[f.Path] == ""
}

func (f *file) oldText(limit int64) string { return f.here.before.read(f.Path, limit) }

func (f *file) newText(limit int64) string { return f.here.after.read(f.Path, limit) }

// appState reports whether some program keeps its own state at the path.
func (f *file) appState() bool {
	_, owned := f.state.Owner(f.Path)
	return owned
}
