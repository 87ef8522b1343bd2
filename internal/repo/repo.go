// Package repo is the only owner of a store: its catalog, its locks and its
// backends. Stored data is read through a Reader, which is the shared lock, and
// each change is a method with a name. It knows no terminal, configuration file
// or environment, so a process can have several open.
package repo

import (
	"errors"

	"github.com/snapguard/snapguard/backends"
	"github.com/snapguard/snapguard/backends/btrfs"
	"github.com/snapguard/snapguard/backends/portable"
	"github.com/snapguard/snapguard/backends/zfs"
	"github.com/snapguard/snapguard/internal/paths"
	"github.com/snapguard/snapguard/internal/storage/catalog"
	"github.com/snapguard/snapguard/internal/storage/counters"
	"github.com/snapguard/snapguard/internal/storage/store"
	"github.com/snapguard/snapguard/snap"
)

// Options say where a store is, and what it may take.
type Options struct {
	// Path is the store's top directory. It is absolute.
	Path string
	// Backend is the only backend to capture with, or "" for the best one.
	Backend snap.BackendName
	// MaxSize and MinFree give the budget and the free-space floor, in bytes, for
	// a filesystem of the given size.
	MaxSize, MinFree func(total int64) int64
	// Seal keeps the store out of reach of rm -rf.
	Seal bool
	// Warn, if set, is told of trouble that stops nothing.
	Warn func(error)
}

// A Repo is one store. Its methods may be called from several goroutines.
type Repo struct {
	opts     Options
	store    store.Store
	catalog  catalog.Catalog
	portable *portable.Store
	backends backends.Set
}

// Open changes nothing on disk, and the store need not exist. Create makes it.
func Open(opts Options) (*Repo, error) {
	opts.Path = paths.Resolve(opts.Path)
	dir := store.At(opts.Path)
	if _, err := dir.Check(); err != nil {
		return nil, &UnusableError{Err: err}
	}
	r := &Repo{opts: opts, store: dir, catalog: catalog.In(dir.Dir), portable: portable.Open(dir.Dir)}
	r.backends = r.chooseBackends()
	return r, nil
}

func (r *Repo) chooseBackends() backends.Set {
	dir, floor := r.store.Dir, r.opts.MinFree
	set := backends.Set{
		All: []backends.Backend{zfs.New(dir, floor), btrfs.New(dir, floor), r.portable.Reflinking(), r.portable},
		// Another tool's snapshots cannot change, and can be a hundred times the root.
		Leave: btrfs.ReadOnly,
	}
	for _, backend := range set.All {
		if r.opts.Backend == "" || r.opts.Backend == backend.Name() {
			set.Candidates = append(set.Candidates, backend)
		}
	}
	return set
}

// IsNative reports whether a backend keeps its data in the filesystem's own
// snapshots, and not in the store.
func IsNative(name snap.BackendName) bool { return name == snap.ZFS || name == snap.Btrfs }

// Path returns the store's top directory, as the user names it.
func (r *Repo) Path() string { return r.opts.Path }

// Dir returns the directory, below the seal, that holds the store's data.
func (r *Repo) Dir() string { return r.store.Dir }

// OwnDirs returns the store's directories, which no capture shows.
func (r *Repo) OwnDirs() []string {
	return append([]string{r.opts.Path}, btrfs.Annexes(r.store.Dir)...)
}

// Counters returns the counts of the work done on the store.
func (r *Repo) Counters() counters.File { return counters.In(r.store.Dir) }

// LiveSessions returns the sessions that are running.
func (r *Repo) LiveSessions() (map[snap.ID]bool, error) { return r.store.ReadSessions() }

// Snapshots returns every snapshot's record, in the order in which they were
// taken. The caller must not change them. To read their data, use Read.
func (r *Repo) Snapshots() ([]snap.Snapshot, error) {
	contents, err := r.contents()
	if contents.Lost > 0 && r.opts.Warn != nil {
		r.opts.Warn(&LostRecordsError{Count: contents.Lost})
	}
	return contents.Snapshots, err
}

func (r *Repo) contents() (catalog.Contents, error) {
	contents, err := r.catalog.Read()
	if !errors.Is(err, catalog.ErrGone) {
		return contents, err
	}
	if r.IsNew() {
		return catalog.Contents{}, nil
	}
	// Another process may have just finished making the store.
	return r.catalog.Read()
}

// IsNew reports whether nothing has ever been kept in the store.
func (r *Repo) IsNew() bool {
	state, _ := r.store.Check() // Open has reported what is wrong.
	size, _ := r.portable.Size()
	return state != store.Ready && size == 0
}
