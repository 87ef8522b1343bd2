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
	"github.com/snapguard/snapguard/internal/storage/store"
	"github.com/snapguard/snapguard/internal/ui/text"
)

// A place is where a run works. Its paths are absolute, and home may be "".
type place struct {
	// dir is the current directory, which need not exist. shellDir is the shell's
	// name for it, if that may be another.
	dir, shellDir string
	home, store   string
}

func (a *app) configPath(where place) (path string, named bool) {
	path = cmp.Or(a.config, os.Getenv("SNAPGUARD_CONFIG"))
	if path != "" {
		return absolute(path, where.dir, where.home), true
	}
	return config.Path(func(name string) string {
		if name == "HOME" {
			return where.home
		}
		return os.Getenv(name)
	}), false
}

// place finds the current directory, home and the store, and reads no file.
func (a *app) place() (where place, err error) {
	where = place{home: home()}
	where.dir, where.shellDir = currentDir()
	if a.dir != "" {
		where.dir = absolute(a.dir, cmp.Or(where.shellDir, where.dir), where.home)
		where.shellDir = ""
	}
	if !filepath.IsAbs(where.dir) {
		return where, usage(errors.New("the current directory cannot be found; name one with -C"))
	}
	// A store's own copy of snapguard uses that store. It is run when all else is
	// gone, the start-up file that set SNAPGUARD_STORE included.
	self, _ := os.Executable()
	named := cmp.Or(a.store, os.Getenv("SNAPGUARD_STORE"), store.Keeping(self))
	if named != "" {
		where.store = absolute(named, where.dir, where.home)
		return where, nil
	}
	where.store, err = store.Default(where.home, os.Getenv)
	if err != nil {
		return where, text.Fail(text.BadStore, err)
	}
	return where, nil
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
