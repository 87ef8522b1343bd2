// Package portable is the backend for any filesystem: a Merkle tree of
// directories and content-addressed file data, kept in packs. Where the
// filesystem can, large files are cloned instead of read. It imports backends,
// dirtree, snap and leaf packages.
//
// Callers hold a lock that Records.Exclusive waits for while they capture or read.
package portable

import (
	"path/filepath"

	"github.com/snapguard/snapguard/internal/storage/pack"
	"github.com/snapguard/snapguard/internal/sys/flock"
	"github.com/snapguard/snapguard/snap"
)

// The directories below the store's, besides those of package pack.
const (
	tmpDir   = "tmp"
	cloneDir = "clones"
	headDir  = "heads"
	// moveLock is held by the one process that may move blobs between packs.
	moveLock = "move.lock"
)

// A Store is the portable store in one directory. It is a backends.Backend.
type Store struct {
	dir    string
	packs  *pack.Store
	wide   *wideNodes
	name   snap.BackendName
	notice *flock.Notice // A pointer keeps Store comparable.
}

// Open returns the store in dir, as the backend that copies. The directory
// must exist by the time anything is captured.
func Open(dir string) *Store {
	return &Store{dir: dir, packs: pack.Open(dir, filepath.Join(dir, tmpDir)), wide: new(wideNodes), name: snap.Copy, notice: new(flock.Notice)}
}

// Reflinking returns the same store as the backend that clones large files.
// Either one opens and collects the parts of both.
func (s *Store) Reflinking() *Store {
	other := *s
	other.name = snap.Reflink
	return &other
}

// Telling returns the same store, which passes notice a message for the user
// whenever it has to wait for another process.
func (s *Store) Telling(notice func(message string)) *Store {
	other := *s
	other.notice = (*flock.Notice)(&notice)
	return &other
}

// Name implements backends.Backend.
func (s *Store) Name() snap.BackendName { return s.name }

func (s *Store) path(names ...string) string {
	return filepath.Join(s.dir, filepath.Join(names...))
}

// Size returns the bytes that the store takes. Clones are not counted, since
// they share their blocks with the user's files and with each other.
func (s *Store) Size() (int64, error) { return s.packs.Size() }

func holds(part snap.Part) bool { return part.Backend == snap.Copy || part.Backend == snap.Reflink }
