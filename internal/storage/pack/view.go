package pack

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/snapguard/snapguard/internal/storage/wire"
)

// Info identifies a pack. Packs never change, so another size means damage.
type Info struct {
	Name string
	Size int64
}

// WriteInfos encodes a list of packs.
func WriteInfos(w *wire.Writer, packs []Info) {
	w.Count(len(packs))
	for _, p := range packs {
		w.String(p.Name)
		w.Int(p.Size)
	}
}

// ReadInfos decodes a list of packs.
func ReadInfos(r *wire.Reader) []Info {
	packs := make([]Info, r.Count(2))
	for i := range packs {
		packs[i] = Info{r.String(), r.Size()}
	}
	return packs
}

// NewName returns a name that no other file in the store has had.
func NewName() string { return rand.Text()[:16] }

// A source is a table with the file that it came from.
type source struct {
	*table
	path    string
	isIndex bool
	// scanned is set for a pack whose own table is damaged.
	scanned bool
}

// A view is the packs at one moment, and the tables that cover them: indexes,
// and the own table of each pack that no index lists. Files of large tables
// stay open until the garbage collector finds the view unused.
type view struct {
	sizes   map[string]int64
	sources []source
}

func (v *view) holds(p Info) bool {
	size, ok := v.sizes[p.Name]
	return ok && size == p.Size
}

// List returns the files in one of the store's directories.
func List(dir string) ([]Info, error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	files := make([]Info, 0, len(entries))
	for _, entry := range entries {
		info, err := entry.Info()
		if err == nil && info.Mode().IsRegular() {
			files = append(files, Info{entry.Name(), info.Size()})
		} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return files, nil
}

// load looks at the store. The caller holds s.mu.
func (s *Store) load() (*view, error) {
	indexes, err := List(s.path(indexDir))
	if err != nil {
		return nil, err
	}
	packs, err := List(s.path(packDir))
	if err != nil {
		return nil, err
	}
	v := &view{sizes: make(map[string]int64, len(packs))}
	covered := make(map[Info]bool, len(packs))
	for _, index := range indexes {
		path := filepath.Join(s.dir, indexDir, index.Name)
		// An index is only ever a shortcut, so any failure just drops it.
		t, err := openTable(path, index.Size)
		if err == nil && len(t.packs) > 0 && !s.bad[path] {
			v.sources = append(v.sources, source{table: t, path: path, isIndex: true})
			for _, p := range t.packs {
				covered[p] = true
			}
		}
	}
	for _, p := range packs {
		if !covered[p] {
			own, err := s.ownTable(p, s.bad[s.packPath(p)])
			if errors.Is(err, fs.ErrNotExist) {
				continue // Merged into another just now.
			} else if err != nil {
				return nil, err
			}
			v.sources = append(v.sources, own)
		}
		v.sizes[p.Name] = p.Size
	}
	slices.SortStableFunc(v.sources, func(a, b source) int { return cmp.Compare(b.count(), a.count()) })
	return v, nil
}

func openTable(path string, size int64) (*table, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	t, err := readTable(f, size)
	if err != nil || t.data != f {
		f.Close()
	}
	return t, err
}

// ownTable reads a pack's table, or makes one from its records.
func (s *Store) ownTable(p Info, damaged bool) (source, error) {
	own := source{path: s.packPath(p)}
	var err error
	if !damaged {
		own.table, err = openTable(own.path, p.Size)
	}
	if damaged || errors.Is(err, errBadTable) {
		own.scanned = true
		own.table, err = scanFile(own.path)
	}
	if err != nil {
		return source{}, err
	}
	own.packs = []Info{p}
	return own, nil
}

func scanFile(path string) (*table, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, 2*targetSize))
	if err != nil {
		return nil, err
	}
	rebuilt := encodeTable(scan(data))
	return readTable(bytes.NewReader(rebuilt), int64(len(rebuilt)))
}

// slotsOf returns a pack's slots in the order of its records, and whether its
// table was sound.
func (s *Store) slotsOf(p Info) (slots []slot, sound bool, err error) {
	own, err := s.ownTable(p, false)
	if err != nil {
		return nil, false, err
	}
	slots, err = own.all()
	f, ok := own.data.(*os.File)
	if ok {
		f.Close()
	}
	if errors.Is(err, errBadTable) {
		own, err = s.ownTable(p, true)
		if err == nil {
			slots, err = own.all()
		}
	}
	slices.SortFunc(slots, func(a, b slot) int { return cmp.Compare(a.offset, b.offset) })
	return slots, !own.scanned, err
}
