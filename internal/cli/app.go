package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/snapguard/snapguard/backends"
	"github.com/snapguard/snapguard/internal/agents"
	"github.com/snapguard/snapguard/internal/config"
	"github.com/snapguard/snapguard/internal/env"
	"github.com/snapguard/snapguard/internal/exclude"
	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/textfmt"
	"github.com/snapguard/snapguard/internal/ui/text"
	"github.com/snapguard/snapguard/snap"
)

// An app is one run of the program: the flags common to all commands, and what
// follows from them.
type app struct {
	streams
	args                        []string
	json                        bool
	dir, store, config, backend string
	vault                       string
	// running is set once the command line has been understood.
	running  bool
	progress backends.Progress
	// where and env are set once the store has been opened.
	where place
	env   *env.Env
	// follow is set before that, by a command that does not want the usual.
	follow following
	// restraints are set by restore, for text.Page.
	restraints []string
	// mu guards the progress bar and the warnings given.
	mu      sync.Mutex
	stopBar func()
	warned  []string
}

func (a *app) addFlags(root *cobra.Command) {
	flags := root.PersistentFlags()
	flags.BoolVar(&a.json, "json", false, "print one JSON object")
	flags.StringVarP(&a.dir, "directory", "C", "", "work as if started in `DIR`")
	flags.StringVar(&a.store, "store", "", "keep snapshots in `DIR` (SNAPGUARD_STORE)")
	flags.StringVar(&a.config, "config", "", "read the configuration from `FILE` (SNAPGUARD_CONFIG)")
	flags.StringVar(&a.backend, "backend", "", "`NAME`: auto, zfs, btrfs, reflink or copy (SNAPGUARD_BACKEND)")
	flags.StringVar(&a.vault, "vault", "", "the vault's `ADDRESS`: unix:PATH, ssh://HOST or a directory (SNAPGUARD_VAULT)")
}

// wantsJSON also holds where the flags could not be parsed as far as --json.
func (a *app) wantsJSON() bool { return a.json || !a.running && slices.Contains(a.args, "--json") }

// A strictness says what a command does about a faulty configuration.
type strictness bool

// Nothing may stand between users and their files, so the commands that show
// and restore are lenient: they warn and go on.
const (
	strict  strictness = true
	lenient strictness = false
)

// open returns the store, configuration and home of this run.
func (a *app) open(how strictness) (*env.Env, error) {
	return a.openWith(func(where place) (config.Config, error) {
		path, named := a.configPath(where)
		c, err := config.Load(path, where.home, named)
		if err != nil && how == lenient {
			a.warn(err.Error())
			return c, nil
		}
		return c, err
	})
}

// openWith is open with the configuration that load returns.
func (a *app) openWith(load func(place) (config.Config, error)) (*env.Env, error) {
	where, err := a.place()
	if err != nil {
		return nil, err
	}
	backend, err := a.backendName()
	if err != nil {
		return nil, err
	}
	c, err := load(where)
	if err != nil {
		return nil, text.Fail(text.BadConfig, err)
	}
	vault, err := a.vaultAddress(where)
	if err != nil {
		return nil, err
	}
	e, err := env.Open(env.Env{Home: where.home, Config: c, NamedVault: vault, Agents: agents.Footprints(), Progress: &a.progress}, where.store, backend)
	if err != nil {
		return nil, err
	}
	e.AppState = exclude.NewAppState(e.Home, os.Getenv, e.Agents)
	e.CacheHome = exclude.CacheHome(e.Home, os.Getenv)
	e.Warn = func(err error) { a.warn(a.explain(err).Message) }
	a.where, a.env = where, e
	a.followMoves(e)
	return e, nil
}

// hookFor returns how an agent reaches the store.
func hookFor(e *env.Env) agents.Hook {
	call := agents.Hook{Binary: e.Repo.Binary(), Store: e.Repo.Path()}
	if e.Config.Path != config.Path(os.Getenv) {
		call.Config = e.Config.Path
	}
	return call
}

// backendName returns the backend that the user named, or "" for the best one.
func (a *app) backendName() (snap.BackendName, error) {
	typed := cmp.Or(a.backend, os.Getenv("SNAPGUARD_BACKEND"), "auto")
	name := snap.BackendName(strings.ToLower(typed))
	switch name {
	case snap.ZFS, snap.Btrfs, snap.Reflink, snap.Copy:
		return name, nil
	case "auto":
		return "", nil
	default:
		return "", usage(fmt.Errorf("there is no backend %s; use auto, zfs, btrfs, reflink or copy", textfmt.Quote(string(name))))
	}
}

// history opens the store for a command that only looks. The caller closes it.
func (a *app) history(ctx context.Context, how strictness) (*history.History, error) {
	e, err := a.open(how)
	if err != nil {
		return nil, err
	}
	e.Repo.AwaitBacklog(ctx)
	return history.OpenReadOnly(ctx, e)
}
