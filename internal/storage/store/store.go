// Package store owns the store's directory: its place, its seal, its format
// version, its locks and its reserve. What is kept in it belongs to the catalog
// and the backends. It imports only leaf packages.
package store

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/snapguard/snapguard/internal/sys/durable"
	"github.com/snapguard/snapguard/internal/sys/flock"
	"github.com/snapguard/snapguard/internal/textfmt"
)

// A store has FirstFormat until it first holds something that only Format can. This build
// reads and writes both.
const (
	FirstFormat = 1
	Format      = 2
)

const (
	formatFile = "format"
	formatText = "snapguard store format %d\n"
	noteFile   = "README.txt"
	sealDir    = "sealed"
	// A directory that cannot be listed cannot be emptied by rm -rf, yet whoever
	// knows a name in it can still pass through.
	sealedMode, openMode fs.FileMode = 0o100, 0o700
)

// A Store is the place of a store, which need not exist yet.
type Store struct {
	// Top is the directory that the user names. Dir, below the seal, holds the data.
	Top, Dir string
	// Notice is told whom a wait for one of the store's locks is for.
	Notice flock.Notice
}

// At returns the store at an absolute path.
func At(top string) Store { return Store{Top: top, Dir: filepath.Join(top, sealDir, "store")} }

// Default returns where this user's store is unless another is named. Root
// ignores modes, so a seal in its home would not hold.
func Default(home string, getenv func(string) string) (string, error) {
	data := getenv("XDG_DATA_HOME")
	switch {
	case os.Geteuid() == 0:
		return "/var/lib/snapguard/root", nil
	case filepath.IsAbs(data):
		return filepath.Join(data, "snapguard"), nil
	case home == "":
		return "", errors.New("HOME is not set, so there is no place for the store; set it, or name a place with --store")
	}
	return filepath.Join(home, ".local/share/snapguard"), nil
}

// Keeping returns the store whose copy of snapguard is the program at path, or "".
func Keeping(path string) string {
	top, ok := strings.CutSuffix(path, At("/").Binary())
	if !ok {
		return ""
	}
	return top
}

// Path returns the path of something in the store.
func (s Store) Path(names ...string) string { return filepath.Join(s.Dir, filepath.Join(names...)) }

// ErrNewer means that a later release wrote the store.
var ErrNewer = errors.New("the store is of a newer format")

// A State says how much of a store there is.
type State uint8

// The states. An Unmarked store has lost its format file, or never got it.
const (
	Missing State = iota
	Unmarked
	Ready
)

// Check looks at the store, and refuses one that this build must not touch.
func (s Store) Check() (State, error) {
	text, err := os.ReadFile(s.Path(formatFile))
	if errors.Is(err, fs.ErrNotExist) {
		if _, err := os.Stat(s.Dir); err != nil {
			return Missing, nil //nolint:nilerr // Not there is not a failure.
		}
		return Unmarked, nil
	} else if err != nil {
		return Missing, s.unreadable(err)
	}
	var format int
	_, err = fmt.Sscanf(string(text), formatText, &format)
	if err == nil && format > Format {
		return Missing, fmt.Errorf("%w: %s has format %d, and this snapguard reads up to %d; upgrade snapguard, or name another store with --store\n"+
			"  If no newer snapguard has used it, %s is damaged: remove that file",
			ErrNewer, s.Top, format, Format, s.Path(formatFile))
	}
	if format < FirstFormat || string(text) != fmt.Sprintf(formatText, format) {
		return Unmarked, nil
	}
	return Ready, nil
}

// unreadable says what to do, which after a chmod -R on home is one chmod.
func (s Store) unreadable(err error) error {
	for dir := s.Dir; dir != "/"; dir = filepath.Dir(dir) {
		info, statErr := os.Stat(dir)
		if statErr == nil && info.IsDir() && info.Mode()&0o100 == 0 {
			return fmt.Errorf("the store %s cannot be read, since %s cannot be entered.\n  Open the way with: chmod u+x %s", s.Top, textfmt.Quote(dir), textfmt.Shell(dir))
		}
	}
	return fmt.Errorf("the store %s cannot be read: %w; check its permissions, or name another store with --store", s.Top, err)
}

// Make makes the store's directories. mkdir makes the innermost one.
func (s Store) Make(mkdir func(path string) error) error {
	if err := durable.MkdirAll(s.Top); err != nil {
		return err
	}
	// Top is never captured, so it must not be a directory with other uses.
	entries, err := os.ReadDir(s.Top)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == sealDir }) {
		for _, e := range entries {
			if e.Name() != noteFile && e.Name() != "lost+found" {
				return fmt.Errorf("it holds other files, such as %s", textfmt.Quote(e.Name()))
			}
		}
	}
	seal := filepath.Dir(s.Dir)
	if err := durable.MkdirAll(seal); err != nil {
		return err
	}
	if _, err := os.Stat(s.Dir); err != nil {
		if err := os.Chmod(seal, openMode); err != nil {
			return err
		}
		if err := mkdir(s.Dir); err != nil {
			_, statErr := os.Stat(s.Dir) // Another process may have been faster.
			if statErr != nil {
				return err
			}
		}
	}
	err = durable.SyncDir(seal)
	if err != nil && !errors.Is(err, fs.ErrPermission) {
		return err
	}
	// These must exist before the disk is full.
	for _, dir := range []string{tmpDir, sessionDir, intentDir} {
		if err := durable.MkdirAll(s.Path(dir)); err != nil {
			return err
		}
	}
	return nil
}

const tmpDir = "tmp"

// Mark writes the format file, which completes the store.
func (s Store) Mark(format int) error {
	return s.Write(formatFile, fmt.Appendf(nil, formatText, format))
}

// Write replaces a small file in the store, durably.
func (s Store) Write(name string, data []byte) error {
	if err := durable.MkdirAll(s.Path(tmpDir)); err != nil {
		return err
	}
	return durable.Write(s.Path(tmpDir), s.Path(name), bytes.NewReader(data), 0o600)
}

// Sealed reports whether the seal is in place.
func (s Store) Sealed() bool {
	info, err := os.Stat(filepath.Dir(s.Dir))
	return err == nil && info.Mode().Perm() == sealedMode
}

// Seal puts the seal in place or takes it off, and writes the note if it is gone.
func (s Store) Seal(sealed bool) error {
	mode := openMode
	if sealed {
		mode = sealedMode
	}
	seal := filepath.Dir(s.Dir)
	info, err := os.Stat(seal)
	if err == nil && info.Mode().Perm() != mode {
		err = os.Chmod(seal, mode)
	}
	s.makeTopPrivate()
	s.keepNote()
	return err
}

// makeTopPrivate keeps other users from writing to Top, and so from moving the store.
func (s Store) makeTopPrivate() {
	info, err := os.Stat(s.Top)
	if err == nil && info.Mode()&0o022 != 0 {
		_ = os.Chmod(s.Top, openMode) // It fails if Top is not ours.
	}
}

func (s Store) keepNote() {
	path := filepath.Join(s.Top, noteFile)
	info, err := os.Stat(path)
	if err != nil || info.Size() == 0 {
		text := strings.ReplaceAll(note, "BINARY", textfmt.Shell(s.Binary()))
		_ = os.WriteFile(path, []byte(text), 0o600) // Nothing depends on it.
	}
}

const note = `This is snapguard's store: snapshots of your workspaces and home directory,
kept so that you can take back what a coding agent, or anything else, did to them.

The data is in sealed/store. The directory "sealed" cannot be listed, on purpose:
that is what keeps rm -rf from emptying it. du and backup programs will report it.

  snapguard status    how large the store is, and what takes the room
  snapguard prune     drop old snapshots now
  snapguard purge     remove the whole store

To keep it smaller, set store.max_size or home.exclude in
~/.config/snapguard/config.toml. If snapguard itself is gone, look for a copy at

  BINARY
`
