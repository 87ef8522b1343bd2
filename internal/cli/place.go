package cli

import (
	"cmp"
	"errors"
	"os"
	"os/user"
	"path/filepath"
	"strings"

	"github.com/snapguard/snapguard/internal/config"
	"github.com/snapguard/snapguard/internal/guard"
	"github.com/snapguard/snapguard/internal/storage/store"
	"github.com/snapguard/snapguard/internal/ui/term"
)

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
	opts = guard.Options{Home: home(), Progress: &a.progress, Warn: a.warn, Flags: a.repeatedFlags()}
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

// repeatedFlags repeats --store, without which a printed command would not find its
// id, and -C, which says where a relative store and the workspace are.
func (a *app) repeatedFlags() (flags string) {
	if a.dir != "" {
		flags = " -C " + term.Shell(a.dir)
	}
	if a.store != "" {
		flags += " --store " + term.Shell(a.store)
	}
	return flags
}
