// Package env is what every operation is given: a store, and the user whose files
// it protects. It has no operations of its own. The command line fills it in.
package env

import (
	"cmp"
	"time"

	"github.com/snapguard/snapguard/backends"
	"github.com/snapguard/snapguard/internal/config"
	"github.com/snapguard/snapguard/internal/exclude"
	"github.com/snapguard/snapguard/internal/footprint"
	"github.com/snapguard/snapguard/internal/paths"
	"github.com/snapguard/snapguard/internal/repo"
	"github.com/snapguard/snapguard/snap"
)

// An Env is the circumstances of an operation. Operations only read it, so a copy
// that With has made may be used beside it.
type Env struct {
	Repo *repo.Repo
	// Home is the home directory, with its symlinks resolved, or "".
	Home   string
	Config config.Config
	// NamedVault, unless it is zero, takes the place of the configuration's address.
	NamedVault config.Address
	// AppState tells which paths in home are applications' own state.
	AppState *exclude.AppState
	// CacheHome is where in home XDG_CACHE_HOME puts the caches, or "".
	CacheHome string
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

// Open completes an Env with the store at an absolute path, and with defaults for
// Now, Progress and Warn. backend is the only one to capture with, or "" for the
// best. Nothing is changed on disk.
func Open(e Env, storePath string, backend snap.BackendName) (*Env, error) {
	if e.Now == nil {
		e.Now = time.Now
	}
	if e.Progress == nil {
		e.Progress = new(backends.Progress)
	}
	if e.Warn == nil {
		e.Warn = func(error) {}
	}
	if e.Home != "" {
		e.Home = paths.Resolve(e.Home)
	}
	var err error
	e.Repo, err = repo.Open(e.repoOptions(storePath, backend))
	if err != nil {
		return nil, err
	}
	return &e, nil
}

// With returns a changed copy, on the same store.
func (e *Env) With(change func(*Env)) *Env {
	other := *e
	change(&other)
	other.Repo = e.Repo.With(other.repoOptions(e.Repo.Path(), e.Repo.Backend()))
	return &other
}

func (e *Env) repoOptions(path string, backend snap.BackendName) repo.Options {
	return repo.Options{
		Path:    path,
		Backend: backend,
		MinFree: e.Config.Store.MinFree.Of,
		Seal:    e.Config.Store.Seal,
		Warn:    func(err error) { e.Warn(err) },
	}
}

// Vault returns the address that the user has given for the vault, or the zero Address.
func (e *Env) Vault() config.Address { return cmp.Or(e.NamedVault, e.Config.Vault.Address) }

// A Target is a directory to capture as a root.
type Target struct {
	Path string
	Role snap.Role
}

// Rules returns what a capture of the target leaves out. Home's rules hold for
// linked and named roots too, but not in the workspaces, which are asked for only
// where those rules hold.
func (e *Env) Rules(target Target, workspaces func() []string) snap.Rules {
	rules := snap.Rules{Root: target.Path, Exclude: e.Config.Exclude, Home: e.Home, Hidden: e.Repo.OwnDirs()}
	if vault := e.Vault(); vault.Kind == config.Directory && repo.MayBeStore(vault.Path) {
		rules.Hidden = append(rules.Hidden, paths.Resolve(vault.Path))
	}
	if target.Role != snap.Home && target.Role != snap.Linked && target.Role != snap.Named {
		return rules
	}
	if e.Home != "" && snap.Within(target.Path, e.Home) {
		rules.Root = e.Home // A pattern means in a part of home what it means in all of it.
	}
	rules.InHome = true
	rules.HomeExclude = e.Config.Home.Exclude
	if e.CacheHome != "" && e.CacheHome != e.Home+"/.cache" {
		rules.HomeExclude = append([]string{exclude.DirPattern(e.CacheHome, e.Home)}, rules.HomeExclude...)
	}
	rules.MaxFileSize = e.Config.Home.MaxFileSize
	for _, workspace := range workspaces() {
		if workspace != rules.Root && snap.Within(workspace, rules.Root) {
			rules.Workspaces = append(rules.Workspaces, workspace)
		}
	}
	return rules
}
