package pack

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/snapguard/snapguard/snap"
)

const (
	packDir    = "packs"
	indexDir   = "index"
	damagedDir = "damaged"
)

// A Store is the packs below one directory.
type Store struct {
	// AllowFast is asked before a Writer adds its first Fast record, which not every release
	// can read. If it is nil or refuses, the Writer stores such blobs Compressed.
	AllowFast func() bool

	dir, tmp string
	current  atomic.Pointer[view]
	mu       sync.Mutex
	// bad holds the files whose tables have failed a checksum.
	bad map[string]bool
}

// Open returns the store in dir, which writes its unfinished files in tmp.
// Nothing is read until it is needed.
func Open(dir, tmp string) *Store { return &Store{dir: dir, tmp: tmp, bad: map[string]bool{}} }

func (s *Store) path(sub string) string { return filepath.Join(s.dir, sub) }
func (s *Store) packPath(p Info) string { return s.dir + "/" + packDir + "/" + p.Name }

// Refresh forgets what is known about the packs. Has is only as fresh as the
// last Refresh, so call it after taking the lock that keeps collection out.
func (s *Store) Refresh() { s.current.Store(nil) }

func (s *Store) view() (*view, error) {
	v := s.current.Load()
	if v != nil {
		return v, nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	v = s.current.Load()
	if v != nil {
		return v, nil
	}
	v, err := s.load()
	s.current.Store(v)
	return v, err
}

// distrust stops using a table that proved damaged.
func (s *Store) distrust(path string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.bad[path] = true
	s.Refresh()
}

// Packs returns the packs, sorted by name.
func (s *Store) Packs() ([]Info, error) {
	v, err := s.view()
	if err != nil {
		return nil, err
	}
	packs := make([]Info, 0, len(v.sizes))
	for name, size := range v.sizes {
		packs = append(packs, Info{name, size})
	}
	slices.SortFunc(packs, func(a, b Info) int { return strings.Compare(a.Name, b.Name) })
	return packs, nil
}

// Holds reports whether all these packs are still there, whole.
func (s *Store) Holds(packs []Info) bool {
	v, err := s.view()
	return err == nil && !slices.ContainsFunc(packs, func(p Info) bool { return !v.holds(p) })
}

// A place is where one copy of a blob is.
type place struct {
	pack           Info
	offset, length uint32
}

// locate offers the copies of a blob to accept, until it takes one.
func (s *Store) locate(id ID, accept func(place) bool) (bool, error) {
	v, err := s.view()
	if err != nil {
		return false, err
	}
	for _, src := range v.sources {
		slots, err := src.find(&id)
		if err != nil && !src.scanned && (src.isIndex || errors.Is(err, errBadTable)) {
			s.distrust(src.path)
			return s.locate(id, accept)
		} else if err != nil {
			return false, err
		}
		for _, found := range slots {
			p := src.packs[found.pack]
			if v.holds(p) && accept(place{p, found.offset, found.length}) {
				return true, nil
			}
		}
	}
	return false, nil
}

// Has reports whether a pack lists the blob.
func (s *Store) Has(id ID) (bool, error) { return s.locate(id, func(place) bool { return true }) }

// hasSound is Has for a caller that holds the blob, and can replace a bad copy.
func (s *Store) hasSound(id ID) (bool, error) {
	return s.locate(id, func(p place) bool { return s.withRecord(p, func([]byte) error { return nil }) == nil })
}

// withRecord calls use with the record at p, if its checksum is right.
func (s *Store) withRecord(p place, use func(record []byte) error) error {
	// Not os.Open, which costs more system calls than the read, for each blob.
	path := s.packPath(p.pack)
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w: pack %s is gone", snap.ErrDamaged, p.pack.Name)
	} else if err != nil {
		return &fs.PathError{Op: "open", Path: path, Err: err}
	}
	defer unix.Close(fd)
	buf := records.Get().(*[]byte)
	defer records.Put(buf)
	record, err := readRange(descriptor(fd), *buf, int64(p.offset), int64(p.length))
	if errors.Is(err, errBadTable) || err == nil && (len(record) == 0 || recordLength(record) != len(record)) {
		return fmt.Errorf("%w: pack %s fails its checksum", snap.ErrDamaged, p.pack.Name)
	} else if err != nil {
		return &fs.PathError{Op: "read", Path: path, Err: err}
	}
	*buf = record
	return use(record)
}

// A descriptor is an open file that is read once.
type descriptor int

func (fd descriptor) ReadAt(p []byte, offset int64) (done int, err error) {
	for done < len(p) {
		n, err := unix.Pread(int(fd), p[done:], offset+int64(done))
		switch {
		case errors.Is(err, unix.EINTR):
		case err != nil:
			return done, err
		case n == 0:
			return done, io.EOF
		default:
			done += n
		}
	}
	return done, nil
}

// read calls use with each copy of a blob until one serves. Another process
// may have added the blob or moved it, so a failure counts only once the packs
// are seen to be the same as before.
func (s *Store) read(id ID, use func(record []byte) error) error {
	for {
		before, err := s.view()
		if err != nil {
			return err
		}
		var failure error
		found, err := s.locate(id, func(p place) bool {
			failure = s.withRecord(p, use)
			return failure == nil
		})
		if found || err != nil {
			return err
		}
		if s.unchanged(before) {
			if failure == nil {
				failure = fmt.Errorf("%w: no pack holds blob %x", snap.ErrDamaged, id[:6])
			}
			return failure
		}
		s.current.CompareAndSwap(before, nil)
	}
}

// unchanged reports whether the packs are those of v.
func (s *Store) unchanged(v *view) bool {
	packs, err := List(s.path(packDir))
	sizes := make(map[string]int64, len(packs))
	for _, p := range packs {
		sizes[p.Name] = p.Size
	}
	return err != nil || maps.Equal(sizes, v.sizes)
}

// Get returns a blob, in buf if that is large enough, after checking its hash.
func (s *Store) Get(id ID, buf []byte) (blob []byte, err error) {
	err = s.read(id, func(record []byte) error {
		blob, err = decodeChecked(buf, record, id)
		return err
	})
	return blob, err
}

func decodeChecked(buf, record []byte, id ID) ([]byte, error) {
	blob, err := decodeRecord(buf, record)
	if err == nil && Sum(blob) != id {
		return nil, fmt.Errorf("%w: blob %x has the wrong hash", snap.ErrDamaged, id[:6])
	}
	return blob, err
}

// Check reads a blob's stored bytes and checks their checksum.
func (s *Store) Check(id ID) error { return s.read(id, func([]byte) error { return nil }) }

// Size returns the bytes that packs and indexes take.
func (s *Store) Size() (total int64, err error) {
	for _, sub := range []string{packDir, indexDir, damagedDir} {
		files, err := List(s.path(sub))
		if err != nil {
			return 0, err
		}
		for _, f := range files {
			total += f.Size
		}
	}
	return total, nil
}
