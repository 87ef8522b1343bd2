package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/snapguard/snapguard/backends"
	"github.com/snapguard/snapguard/internal/config"
	"github.com/snapguard/snapguard/internal/guard"
	"github.com/snapguard/snapguard/internal/store"
	"github.com/snapguard/snapguard/internal/term"
	"github.com/snapguard/snapguard/snap"
)

// An app is one run of the program: the flags common to all commands, and what
// follows from them.
type app struct {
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
	if opts.Config, err = config.Load(path, opts.Home, named); err != nil && how == strict {
		return opts, &guard.Error{Failure: guard.BadConfig, Err: err}
	} else if err != nil {
		a.warn(err.Error())
	}
	return opts, nil
}

// backendName returns the backend that the user named, or "" for the best one.
func (a *app) backendName() (snap.BackendName, error) {
	switch name := snap.BackendName(strings.ToLower(cmp.Or(a.backend, os.Getenv("SNAPGUARD_BACKEND"), "auto"))); name {
	case snap.ZFS, snap.Btrfs, snap.Reflink, snap.Copy:
		return name, nil
	case "auto":
		return "", nil
	default:
		return "", usage(fmt.Errorf("there is no backend %s; use auto, zfs, btrfs, reflink or copy", term.Quote(string(name))))
	}
}

func (a *app) configPath(opts guard.Options) (path string, named bool) {
	if path = cmp.Or(a.config, os.Getenv("SNAPGUARD_CONFIG")); path != "" {
		return absolute(path, opts.Dir, opts.Home), true
	}
	return config.Path(func(name string) string {
		if name == "HOME" {
			return opts.Home
		}
		return os.Getenv(name)
	}), false
}

// place finds the current directory, home and the store, and reads no file.
func (a *app) place() (opts guard.Options, err error) {
	opts = guard.Options{Home: home(), Progress: &a.progress, Warn: a.warn, Flags: a.storeFlag()}
	if opts.Dir, opts.PWD = currentDir(); a.dir != "" {
		opts.Dir, opts.PWD = absolute(a.dir, cmp.Or(opts.PWD, opts.Dir), opts.Home), ""
	}
	if !filepath.IsAbs(opts.Dir) {
		return opts, usage(errors.New("the current directory cannot be found; name one with -C"))
	}
	// The store's own copy is run when all else is gone, start-up files included.
	self, _ := os.Executable()
	if named := cmp.Or(a.store, os.Getenv("SNAPGUARD_STORE"), store.Keeping(self)); named != "" {
		opts.Store = absolute(named, opts.Dir, opts.Home)
	} else if opts.Store, err = store.Default(opts.Home, os.Getenv); err != nil {
		return opts, &guard.Error{Failure: guard.BadStore, Err: err}
	}
	return opts, nil
}

func home() string {
	dir := os.Getenv("HOME")
	if dir == "" {
		if u, err := user.Current(); err == nil {
			dir = u.HomeDir
		}
	}
	if !filepath.IsAbs(dir) {
		return ""
	}
	return filepath.Clean(dir)
}

// absolute also expands the ~ that a shell leaves in --flag=~/x.
func absolute(path, dir, home string) string {
	if home != "" && (path == "~" || strings.HasPrefix(path, "~/")) {
		return filepath.Join(home, path[1:])
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// currentDir works in a directory that has been deleted. It returns $PWD as well,
// unless that is another directory, as it is after a parent's chdir.
func currentDir() (dir, pwd string) {
	dir, _ = os.Readlink("/proc/self/cwd") // $PWD is left to go by then.
	here, err := os.Stat(".")
	if there, missing := os.Stat(dir); missing != nil || err != nil || !os.SameFile(here, there) {
		dir = strings.TrimSuffix(dir, " (deleted)")
	}
	if pwd = filepath.Clean(os.Getenv("PWD")); !filepath.IsAbs(pwd) {
		return dir, ""
	}
	if there, missing := os.Stat(pwd); missing == nil && err == nil && !os.SameFile(here, there) && pwd != dir {
		return cmp.Or(dir, pwd), ""
	}
	return cmp.Or(dir, pwd), pwd
}

// warn prints a warning, once.
func (a *app) warn(message string) {
	a.mu.Lock()
	repeated := slices.Contains(a.warned, message)
	a.warned = append(a.warned, message)
	a.mu.Unlock()
	if !repeated {
		a.say("warning: " + message)
	}
}

// bar shows the progress of what follows, until the function returned is called.
func (a *app) bar(label string) (stop func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.stopBar = term.StartBar(os.Stderr, label, func() term.Work {
		p := &a.progress
		return term.Work{Files: p.Files.Load(), Bytes: p.Bytes.Load(), TotalFiles: p.TotalFiles.Load(), TotalBytes: p.TotalBytes.Load()}
	})
	return a.stopBar
}

func (a *app) clearBar() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.stopBar != nil {
		a.stopBar()
	}
}
