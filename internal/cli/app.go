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
	"github.com/snapguard/snapguard/internal/config"
	"github.com/snapguard/snapguard/internal/guard"
	"github.com/snapguard/snapguard/internal/textfmt"
	"github.com/snapguard/snapguard/snap"
)

// An app is one run of the program: the flags common to all commands, and what
// follows from them.
type app struct {
	streams
	args                        []string
	json                        bool
	dir, store, config, backend string
	// running is set once the command line has been understood.
	running  bool
	progress backends.Progress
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

// open returns the guard for this run.
func (a *app) open(how strictness) (*guard.Guard, error) {
	opts, err := a.options(how)
	if err != nil {
		return nil, err
	}
	return guard.Open(opts)
}

func (a *app) options(how strictness) (guard.Options, error) {
	opts, err := a.place()
	if err != nil {
		return opts, err
	}
	if opts.Backend, err = a.backendName(); err != nil {
		return opts, err
	}
	path, named := a.configPath(opts)
	opts.Config, err = config.Load(path, opts.Home, named)
	if err != nil && how == strict {
		return opts, &guard.Error{Failure: guard.BadConfig, Err: err}
	}
	if err != nil {
		a.warn(err.Error())
	}
	return opts, nil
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
func (a *app) history(ctx context.Context) (*guard.Guard, *guard.History, error) {
	g, err := a.open(lenient)
	if err != nil {
		return nil, nil, err
	}
	history, err := g.History(ctx)
	return g, history, err
}
