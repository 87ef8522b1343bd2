// Package guard is snapguard's operations, one for each command, and the only
// place where the store, the catalog, the backends and restore meet. It returns
// values and prints nothing.
package guard

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/snapguard/snapguard/backends"
	"github.com/snapguard/snapguard/backends/portable"
	"github.com/snapguard/snapguard/internal/agents"
	"github.com/snapguard/snapguard/internal/config"
	"github.com/snapguard/snapguard/internal/exclude"
	"github.com/snapguard/snapguard/internal/storage/catalog"
	"github.com/snapguard/snapguard/internal/storage/store"
	"github.com/snapguard/snapguard/internal/sys/flock"
	"github.com/snapguard/snapguard/internal/ui/term"
	"github.com/snapguard/snapguard/snap"
)

// Options are the circumstances of a command.
type Options struct {
	// Store is the store's top directory, and Home the home directory or "".
	// Both are absolute.
	Store, Home string
	// Dir is the current directory, which need not exist. PWD is the shell's name
	// for it, if that may be another.
	Dir, PWD string
	Config   config.Config
	// Backend is the only backend to capture with, or "" for the best one.
	Backend snap.BackendName
	// Flags are those, each after a space, that a printed command must repeat.
	Flags string
	// Getenv and Now default to the process's environment and the wall clock.
	Getenv func(string) string
	Now    func() time.Time
	// Progress, if set, is advanced by whatever takes long.
	Progress *backends.Progress
	// Warn, if set, is told of what the user should know and that stops nothing.
	Warn func(message string)
}

// A Guard works on one store. Its methods may be called from several goroutines.
type Guard struct {
	Options
	store    store.Store
	catalog  catalog.Catalog
	portable *portable.Store
	backends backends.Set
	watch    atomic.Pointer[watch]
}

// Open changes nothing on disk. The store is made by the first snapshot.
func Open(opts Options) (*Guard, error) {
	if opts.Getenv == nil {
		opts.Getenv = os.Getenv
	}
	if opts.Now == nil {
		opts.Now = time.Now
	}
	if opts.Progress == nil {
		opts.Progress = new(backends.Progress)
	}
	if opts.Warn == nil {
		opts.Warn = func(string) {}
	}
	if opts.Store = resolve(opts.Store); opts.Home != "" {
		opts.Home = resolve(opts.Home)
	}
	g := &Guard{Options: opts, store: store.At(opts.Store)}
	if _, err := g.store.Check(); errors.Is(err, store.ErrNewer) {
		return nil, &Error{NewerStore, err}
	} else if err != nil {
		return nil, &Error{BadStore, err}
	}
	g.catalog, g.portable = catalog.In(g.store.Dir), portable.Open(g.store.Dir)
	g.announceWaits()
	g.backends = g.chooseBackends()
	return g, nil
}

// With returns a guard on the same store whose options have been changed.
func (g *Guard) With(change func(*Options)) *Guard {
	other := &Guard{Options: g.Options, store: g.store, catalog: g.catalog, portable: g.portable}
	change(&other.Options)
	other.announceWaits()
	other.backends = other.chooseBackends()
	return other
}

// announceWaits has a long wait for a lock reported to whatever Warn is by then.
func (g *Guard) announceWaits() {
	notice := func(message string) { g.Warn(message) }
	g.store.Notice, g.catalog.Notice = notice, notice
}

// StoreDir returns the directory, below the seal, that holds the store's data.
func (g *Guard) StoreDir() string { return g.store.Dir }

// Binary returns the path of the store's copy of snapguard.
func (g *Guard) Binary() string { return g.store.Binary() }

// AppState tells which paths are applications' own state.
func (g *Guard) AppState() *exclude.AppState {
	return exclude.NewAppState(g.Home, g.Getenv, agents.Footprints())
}

// LiveSessions returns the sessions that are running.
func (g *Guard) LiveSessions() map[snap.ID]bool { return g.store.LiveSessions() }

// Snapshots returns every snapshot, in the order in which they were taken. The
// caller must not change them.
func (g *Guard) Snapshots() ([]snap.Snapshot, error) {
	contents, err := g.contents()
	if contents.Lost > 0 {
		g.Warn(fmt.Sprintf("%s lost to damage in the store; run snapguard verify", term.Count(int64(contents.Lost), "snapshot record")))
	}
	return contents.Snapshots, err
}

func (g *Guard) contents() (catalog.Contents, error) {
	contents, err := g.catalog.Read()
	if !errors.Is(err, catalog.ErrGone) {
		return contents, err
	}
	if g.isNew() {
		return catalog.Contents{}, nil
	}
	// Another process may have just finished making the store.
	if contents, err = g.catalog.Read(); errors.Is(err, catalog.ErrGone) {
		err = fail(Damaged, "%w, so no snapshot in %s can be found.\n  Salvage what the store still holds with: snapguard verify%s", err, g.show(g.Store), g.Flags)
	}
	return contents, err
}

// isNew reports whether nothing has ever been kept in the store.
func (g *Guard) isNew() bool {
	state, _ := g.store.Check() // Open has reported what is wrong.
	size, _ := g.portable.Size()
	return state != store.Ready && size == 0
}

// Create makes the store if need be, and puts its seal in place.
func (g *Guard) Create(ctx context.Context) error {
	state, err := g.store.Check()
	if err == nil && state != store.Ready {
		err = g.makeStore(ctx)
	}
	if err == nil {
		err = g.store.Seal(g.Config.Store.Seal)
	}
	if _, known := errors.AsType[*Error](err); err != nil && !known {
		return g.unwritable(err)
	}
	return err
}

func (g *Guard) makeStore(ctx context.Context) error {
	if _, err := g.contents(); err != nil {
		return err
	}
	if err := g.store.Make(g.makeStoreDir); err != nil {
		return err
	}
	lock, err := g.store.Share(ctx)
	if err != nil {
		return err
	}
	defer lock.Release()
	if err := g.catalog.Create(ctx); err != nil {
		return err
	}
	return g.store.Mark()
}

// share keeps collection out until release is called, and returns the
// snapshots, all of which can be read until then.
func (g *Guard) share(ctx context.Context) (snapshots []snap.Snapshot, release func(), err error) {
	if g.isMissing() {
		return nil, func() {}, nil
	}
	lock, err := g.store.Share(ctx)
	if err != nil {
		return nil, nil, err
	}
	return g.snapshotsUnder(lock)
}

func (g *Guard) isMissing() bool {
	state, _ := g.store.Check() // Open has reported what is wrong.
	return state == store.Missing
}

// snapshotsUnder reads the snapshots, and releases the lock if it cannot.
func (g *Guard) snapshotsUnder(lock *flock.Lock) (snapshots []snap.Snapshot, release func(), err error) {
	snapshots, err = g.Snapshots()
	if err != nil {
		lock.Release()
		return nil, nil, err
	}
	return snapshots, sync.OnceFunc(lock.Release), nil
}

// show returns a path as messages print it, and arg as printed commands do.
func (g *Guard) show(path string) string { return term.Path(path, g.Home) }
func (g *Guard) arg(path string) string  { return term.ShellPath(path, g.Home) }
