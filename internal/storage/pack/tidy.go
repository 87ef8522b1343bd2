package pack

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"

	"github.com/snapguard/snapguard/internal/sys/durable"
)

// Each checkpoint adds a small pack. Past these limits, small packs are merged,
// and the tables of large ones are merged into an index.
const (
	smallPack      = 2 << 20
	maxSmallPacks  = 32
	maxLargeTables = 3
)

// Untidy reports whether Tidy has anything to do.
func (s *Store) Untidy() bool {
	v, err := s.view()
	return err == nil && (len(v.smallPacks()) > maxSmallPacks || len(v.largeTables()) > maxLargeTables)
}

func (v *view) smallPacks() (packs []Info) {
	for name, size := range v.sizes {
		if size < smallPack {
			packs = append(packs, Info{name, size})
		}
	}
	return packs
}

func (v *view) largeTables() []source {
	return slices.DeleteFunc(slices.Clone(v.sources), func(src source) bool {
		return !src.isIndex && src.packs[0].Size < smallPack
	})
}

// smallest returns at least n of the smallest items, and then as many more as
// are each no larger than all before them. Merging those rewrites a byte only a
// logarithmic number of times.
func smallest[T any](items []T, n int, size func(T) int64) []T {
	slices.SortFunc(items, func(a, b T) int { return cmp.Compare(size(a), size(b)) })
	var sum int64
	for i, item := range items {
		if i >= n && size(item) > sum {
			return items[:i]
		}
		sum += size(item)
	}
	return items
}

// Tidy keeps the number of files, and the cost of a lookup, small. It counts
// as a Move.
func (s *Store) Tidy(ctx context.Context) error {
	s.Refresh()
	v, err := s.view()
	if err != nil {
		return err
	}
	small := v.smallPacks()
	if len(small) > maxSmallPacks {
		m := s.NewMove(smallest(small, len(small)-maxSmallPacks/4, func(p Info) int64 { return p.Size }))
		if err := m.Save(ctx, everything); err != nil {
			return err
		}
		if err := m.Finish(); err != nil {
			return err
		}
		v, err = s.view()
		if err != nil {
			return err
		}
	}
	large := v.largeTables()
	if len(large) > maxLargeTables {
		return s.writeIndex(v, smallest(large, len(large)-1, source.count))
	}
	return nil
}

// Reindex drops the indexes and makes a new one from the packs. It counts as a Move.
func (s *Store) Reindex() error {
	if err := s.dropIndexes(nil); err != nil {
		return err
	}
	v, err := s.view()
	if err != nil || len(v.largeTables()) <= 1 {
		return err
	}
	return s.writeIndex(v, v.largeTables())
}

// dropIndexes deletes every index but those to keep.
func (s *Store) dropIndexes(keep []string) error {
	defer s.Refresh()
	indexes, failures := List(s.path(indexDir))
	for _, index := range indexes {
		path := filepath.Join(s.dir, indexDir, index.Name)
		if !slices.Contains(keep, path) {
			failures = errors.Join(failures, durable.Remove(path))
		}
	}
	return failures
}

// writeIndex replaces tables with one index.
func (s *Store) writeIndex(v *view, tables []source) error {
	file, err := durable.Create(s.tmp)
	if err != nil {
		return err
	}
	if err := cmp.Or(s.mergeTables(file, v, tables), durable.MkdirAll(s.path(indexDir))); err != nil {
		file.Discard()
		return err
	}
	keep := []string{filepath.Join(s.dir, indexDir, NewName())}
	if err := file.Keep(keep[0]); err != nil {
		return err
	}
	for _, src := range v.sources {
		if !slices.ContainsFunc(tables, func(merged source) bool { return merged.path == src.path }) {
			keep = append(keep, src.path)
		}
	}
	return s.dropIndexes(keep)
}

// mergeTables goes through the IDs by their first byte, so that it holds only
// a small share of the slots at a time.
func (s *Store) mergeTables(file durable.Temp, v *view, tables []source) error {
	var packs []Info
	var total int64
	numbers := map[Info]uint32{}
	for _, src := range tables {
		total += src.count()
		for _, p := range src.packs {
			_, ok := numbers[p]
			if !ok && v.holds(p) {
				numbers[p] = uint32(len(packs))
				packs = append(packs, p)
			}
		}
	}
	w := newTableWriter(total)
	var share, found []slot
	for first := range 256 {
		share = share[:0]
		for _, src := range tables {
			// These are the buckets that can hold an ID with this first byte.
			low := first << src.bits >> 8
			for bucket := low; bucket < max(low+1, (first+1)<<src.bits>>8); bucket++ {
				var err error
				found, err = src.bucket(found[:0], bucket, nil)
				if err != nil {
					s.distrust(src.path)
					return err
				}
				for _, sl := range found {
					number, ok := numbers[src.packs[sl.pack]]
					if ok && int(sl.id[0]) == first {
						sl.pack = number
						share = append(share, sl)
					}
				}
			}
		}
		w.add(share)
		if len(w.out) > 256<<10 {
			if _, err := file.Write(w.out); err != nil {
				return err
			}
			w.out = w.out[:0]
		}
	}
	_, err := file.Write(w.finish(packs))
	return err
}
