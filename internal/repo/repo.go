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
	// MinFree gives the free space, in bytes, below which a filesystem of the given
	// size gets no native snapshot.
	MinFree func(total int64) int64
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
	// movedTo are the new paths that Follow has found, and the catalog may not have yet.
	movedTo *pathSet
}

// Open changes nothing on disk, and the store need not exist. Create makes it.
func Open(opts Options) (*Repo, error) {
	opts.Path = paths.Resolve(opts.Path)
	dir := store.At(opts.Path)
	if _, err := dir.Check(); err != nil {
		return nil, &UnusableError{Err: err}
	}
	r := &Repo{opts: opts, store: dir, catalog: catalog.In(dir.Dir), portable: portable.Open(dir.Dir), movedTo: new(pathSet)}
	r.Exchange().Packs.AllowFast = r.Upgrade
	r.catalog.TopInode = TopInode
	return r.With(opts), nil
}

// With returns the same store with other options, whose Path is not looked at.
// The two share what they have read.
func (r *Repo) With(opts Options) *Repo {
	opts.Path = r.opts.Path
	other := &Repo{opts: opts, store: r.store, catalog: r.catalog, portable: r.portable, movedTo: r.movedTo}
	notice := func(message string) { other.warn(&LockWaitError{Notice: message}) }
	other.store.Notice, other.catalog.Notice = notice, notice
	other.portable = r.portable.Telling(notice)
	other.backends = other.chooseBackends()
	return other
}

func (r *Repo) warn(err error) {
	if r.opts.Warn != nil {
		r.opts.Warn(err)
	}
}

// Backend returns the only backend to capture with, or "" for the best one.
func (r *Repo) Backend() snap.BackendName { return r.opts.Backend }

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

// Snapshots returns every snapshot's record, in the order in which they were
// taken. The caller must not change them. To read their data, use Read.
func (r *Repo) Snapshots() ([]snap.Snapshot, error) {
	contents, err := r.contents()
	if contents.Lost > 0 {
		r.warn(&LostRecordsError{Count: contents.Lost})
	}
	snapshots, _ := r.followed(contents.Snapshots)
	return snapshots, err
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
	contents, err = r.catalog.Read()
	if errors.Is(err, catalog.ErrGone) {
		return contents, &CatalogGoneError{}
	}
	return contents, err
}

// IsNew reports whether it is certain that nothing has ever been kept in the store.
func (r *Repo) IsNew() bool {
	state, err := r.store.Check()
	if err != nil || state == store.Ready {
		return false
	}
	size, err := r.portable.Size()
	return err == nil && size == 0 && !r.mayHaveNative()
}

// mayHaveNative reports whether a native snapshot may ever have been taken. Its
// backend makes a directory in the store before it takes the first.
func (r *Repo) mayHaveNative() bool {
	return paths.MayExist(r.store.Path(string(snap.Btrfs))) || paths.MayExist(r.store.Path(string(snap.ZFS)))
}

func (r *Repo) isMissing() bool {
	state, _ := r.store.Check() // Open has reported what is wrong.
	return state == store.Missing
}

// CheckExists fails if the store has gone, or has become unusable, since Open.
func (r *Repo) CheckExists() error {
	state, err := r.store.Check()
	if err != nil {
		return &UnusableError{Err: err}
	}
	if state == store.Missing {
		return &GoneError{}
	}
	return nil
}

// PartsIn returns the parts of all the roots.
func PartsIn(roots []snap.Root) []snap.Part {
	var parts []snap.Part
	for _, root := range roots {
		parts = append(parts, root.Parts...)
	}
	return parts
}

// PartsOf returns the parts of all the snapshots.
func PartsOf(snapshots []snap.Snapshot) []snap.Part {
	var parts []snap.Part
	for i := range snapshots {
		for _, root := range snapshots[i].Roots {
			parts = append(parts, root.Parts...)
		}
	}
	return parts
}

// Partition returns the snapshots that have one of the ids, and the others.
func Partition(snapshots []snap.Snapshot, ids []snap.ID) (named, others []snap.Snapshot) {
	wanted := make(map[snap.ID]bool, len(ids))
	for _, id := range ids {
		wanted[id] = true
	}
	for _, s := range snapshots {
		if wanted[s.ID] {
			named = append(named, s)
		} else {
			others = append(others, s)
		}
	}
	return named, others
}
