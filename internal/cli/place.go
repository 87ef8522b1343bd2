package cli

import (
	"cmp"
	"errors"
	"os"
	"os/user"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/snapguard/snapguard/internal/config"
	"github.com/snapguard/snapguard/internal/guard"
	"github.com/snapguard/snapguard/internal/storage/store"
)

func (a *app) configPath(opts guard.Options) (path string, named bool) {
	path = cmp.Or(a.config, os.Getenv("SNAPGUARD_CONFIG"))
	if path != "" {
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
	opts = guard.Options{Home: home(), Progress: &a.progress, Warn: a.warn}
	opts.Flags = a.suggestions(opts.Home).RepeatedFlags()
	opts.Dir, opts.PWD = currentDir()
	if a.dir != "" {
		opts.Dir = absolute(a.dir, cmp.Or(opts.PWD, opts.Dir), opts.Home)
		opts.PWD = ""
	}
	if !filepath.IsAbs(opts.Dir) {
		return opts, usage(errors.New("the current directory cannot be found; name one with -C"))
	}
	// A store's own copy of snapguard uses that store. It is run when all else is
	// gone, the start-up file that set SNAPGUARD_STORE included.
	self, _ := os.Executable()
	named := cmp.Or(a.store, os.Getenv("SNAPGUARD_STORE"), store.Keeping(self))
	if named != "" {
		opts.Store = absolute(named, opts.Dir, opts.Home)
		return opts, nil
	}
	opts.Store, err = store.Default(opts.Home, os.Getenv)
	if err != nil {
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
	dir, _ = os.Readlink("/proc/self/cwd") // If this fails, $PWD is left to go by.
	here, hereErr := os.Stat(".")
	atDir, dirErr := os.Stat(dir)
	if hereErr != nil || dirErr != nil || !os.SameFile(here, atDir) {
		dir = strings.TrimSuffix(dir, " (deleted)")
	}
	pwd = filepath.Clean(os.Getenv("PWD"))
	if !filepath.IsAbs(pwd) {
		return dir, ""
	}
	atPWD, pwdErr := os.Stat(pwd)
	pwdIsElsewhere := hereErr == nil && pwdErr == nil && !os.SameFile(here, atPWD) && pwd != dir
	if pwdIsElsewhere {
		return cmp.Or(dir, pwd), ""
	}
	return cmp.Or(dir, pwd), pwd
}

// currentDirReplaced reports whether the current directory has been deleted, and
// another made in its place.
func currentDirReplaced() bool {
	_, getwdErr := syscall.Getwd()
	_, statErr := os.Stat(os.Getenv("PWD"))
	return getwdErr != nil && statErr == nil
}
