package risks

import (
	"path"

	"github.com/snapguard/snapguard/internal/footprint"
	"github.com/snapguard/snapguard/internal/paths"
	"github.com/snapguard/snapguard/snap"
)

// SecretNames tells which paths are named like secrets, where there is no diff to check.
// Several goroutines may use it.
type SecretNames struct {
	patterns []pattern
	home     string
	// projects are the workspaces that do not hold home.
	projects []string
}

// NewSecretNames returns the test for one user. Symlinks in home are followed in view.
func NewSecretNames(home string, workspaces []string, view snap.View, agents []footprint.Program) *SecretNames {
	cursor := view.Cursor()
	defer cursor.Close()
	c := &check{home: home, agents: agents, after: view, far: cursors{after: reader{cursor}}}
	names := &SecretNames{home: home}
	for _, workspace := range workspaces {
		if !snap.Within(home, workspace) {
			names.projects = append(names.projects, workspace)
		}
	}
	for _, text := range c.pathsOf(hidden) {
		names.patterns = append(names.patterns, c.compilePath(hidden, text)...)
	}
	names.patterns = c.withLinks(names.patterns)
	return names
}

// Has reports whether the content of a file is to be shown only when that is asked for.
func (s *SecretNames) Has(file string) bool {
	if isTemplate(path.Base(file)) {
		return false
	}
	if isTokenFile(file, s.home) && !paths.WithinAny(file, s.projects) {
		return true
	}
	for at := file; at != "/"; at = snap.Parent(at) {
		dir, name := snap.Parent(at), path.Base(at)
		for i := range s.patterns {
			if p := &s.patterns[i]; (p.below || at == file) && p.name.Matches(name) && p.appliesIn(dir) {
				return true
			}
		}
	}
	return false
}
