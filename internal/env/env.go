// Package env is what every operation is given: a store, and the user whose files
// it protects. It has no operations of its own. The command line fills it in.
package env

import (
	"time"

	"github.com/snapguard/snapguard/backends"
	"github.com/snapguard/snapguard/internal/config"
	"github.com/snapguard/snapguard/internal/exclude"
	"github.com/snapguard/snapguard/internal/footprint"
	"github.com/snapguard/snapguard/internal/repo"
	"github.com/snapguard/snapguard/snap"
)

// An Env is the circumstances of an operation. Operations only read it, so a copy
// with another configuration or progress may be used beside it.
type Env struct {
	Repo *repo.Repo
	// Home is the home directory, with its symlinks resolved, or "".
	Home   string
	Config config.Config
	// AppState tells which paths in home are applications' own state.
	AppState *exclude.AppState
	// Agents say which files the known agents keep, and which of those matter.
	Agents []footprint.Program
	// Now is the one clock that records and decisions go by.
	Now func() time.Time
	// Progress is advanced by whatever takes long.
	Progress *backends.Progress
	// Warn is told of trouble that stops nothing. As with an error that is
	// returned, the words for it are the caller's to find.
	Warn func(error)
}

// A Target is a directory to capture as a root.
type Target struct {
	Path string
	Role snap.Role
}

// Rules returns what a capture of the target leaves out. Home's rules do not
// apply in the workspaces, which are asked for only if the target is home.
func (e *Env) Rules(target Target, workspaces func() []string) snap.Rules {
	rules := snap.Rules{Root: target.Path, Exclude: e.Config.Exclude, Home: e.Home, Hidden: e.Repo.OwnDirs()}
	if target.Role != snap.Home {
		return rules
	}
	rules.InHome = true
	rules.HomeExclude = e.Config.Home.Exclude
	rules.MaxFileSize = e.Config.Home.MaxFileSize
	for _, workspace := range workspaces() {
		if workspace != target.Path && snap.Within(workspace, target.Path) {
			rules.Workspaces = append(rules.Workspaces, workspace)
		}
	}
	return rules
}
