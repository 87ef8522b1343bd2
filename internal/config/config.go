// Package config reads the optional configuration file, and owns every key's
// default. It imports only snap and exclude.
package config

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/robfig/cron/v3"

	"github.com/snapguard/snapguard/snap"
)

// maxSource is the size of the largest configuration file that is read.
const maxSource = 1 << 20

// Config is the value of every key.
type Config struct {
	// Roots are clean and absolute.
	Roots    []string
	Exclude  []string
	Home     Home
	Store    Store
	Schedule Schedules
	Keep     snap.Keep
	Metrics  Metrics
	Vault    Vault
	Agents   Agents
	// Path is where the file is, or would be. Source is its bytes, and nil if
	// there is none or it is faulty.
	Path   string
	Source []byte
	// Faulty says that the file has a problem, so that some keys may have their
	// defaults in place of what the user meant.
	Faulty bool
	// Named says that the user named the file, perhaps for this one run.
	Named bool
}

// Home is the table [home].
type Home struct {
	// Exclude follows the built-in list, and does not hold it.
	Exclude     []string
	MaxFileSize int64
	Wait        time.Duration
}

// Store is the table [store].
type Store struct {
	MaxSize, MinFree Size
	Seal             bool
}

// Schedules is the table [schedule].
type Schedules struct{ Workspace, Home Schedule }

// Metrics is the table [metrics].
type Metrics struct {
	// Listen is empty if no metrics are to be served.
	Listen string
}

// Agents is the table [agents].
type Agents struct {
	// Tell lets a hook that has --tell speak of losses.
	Tell bool
}

// A Size is a number of bytes, a share of a filesystem, or the lesser of both.
type Size struct {
	Bytes   int64
	Percent float64
}

// Of returns the size in bytes, on a filesystem of the given size.
func (s Size) Of(filesystemBytes int64) int64 {
	share := int64(float64(filesystemBytes) * s.Percent / 100)
	if s.Percent == 0 || s.Bytes != 0 && s.Bytes < share {
		return s.Bytes
	}
	return share
}

// A Schedule says when snapshots are due: Next returns the first such time
// after the one given.
type Schedule struct {
	cron.Schedule
	// Text is the schedule in cron syntax.
	Text string
}

// Default returns the configuration of a user who has no file.
func Default() Config {
	return Config{
		Home:  Home{MaxFileSize: 100 << 20, Wait: 30 * time.Second},
		Store: Store{MaxSize: Size{Percent: 20}, MinFree: Size{Bytes: 5 << 30, Percent: 5}, Seal: true},
		Schedule: Schedules{
			Workspace: Schedule{cron.Every(time.Minute), "@every 1m"},
			Home:      Schedule{cron.Every(5 * time.Minute), "@every 5m"},
		},
		Keep:    snap.Keep{All: 6 * time.Hour, Hourly: 48, Daily: 14, Weekly: 8, Sessions: 30 * 24 * time.Hour},
		Metrics: Metrics{Listen: "127.0.0.1:9847"},
		Agents:  Agents{Tell: true},
		Vault:   Vault{Wait: 10 * time.Second},
	}
}

// Path returns where the file is when the user names no other.
func Path(getenv func(string) string) string {
	dir := getenv("XDG_CONFIG_HOME")
	if !filepath.IsAbs(dir) {
		// Never relative: a file in the workspace must not be taken for it.
		dir = filepath.Join("/", getenv("HOME"), ".config")
	}
	return filepath.Join(dir, "snapguard", "config.toml")
}

// Load reads a file, which may be missing unless the user named it. Like Parse,
// it returns a usable Config even with an error.
func Load(path, home string, named bool) (Config, error) {
	source, err := read(path)
	if err == nil {
		c, err := Parse(path, source, home)
		c.Named = named
		return c, err
	}
	c := Default()
	c.Path = path
	if !named && (errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)) {
		return c, nil
	}
	c.Faulty = true
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	}
	return c, fmt.Errorf("cannot read the configuration %s: %w", excerpt(path, len(path)), err)
}

func read(path string) ([]byte, error) {
	// Without O_NONBLOCK, opening a FIFO would wait for a writer.
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() && path != os.DevNull {
		return nil, errors.New("it is not a regular file")
	}
	source, err := io.ReadAll(io.LimitReader(f, maxSource+1))
	if len(source) > maxSource {
		return nil, errors.New("it is larger than the limit of 1 MiB")
	}
	return source, err
}
