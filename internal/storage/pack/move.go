package pack

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/snapguard/snapguard/internal/sys/durable"
	"github.com/snapguard/snapguard/snap"
)

// A Move empties some packs and then deletes them. Blobs are copied first, so a
// reader always finds them in one place or the other. Only one process at a
// time may make moves; the callers of this package see to that.
type Move struct {
	store   *Store
	packs   []Info
	damaged map[Info]bool
	// tight has the records that take the place of Fast ones.
	tight map[ID][]byte
}

// NewMove prepares to empty packs.
func (s *Store) NewMove(packs []Info) *Move {
	return &Move{store: s, packs: packs, damaged: map[Info]bool{}}
}

// Save makes sure that every wanted blob in the packs has a sound copy outside
// them. A damaged one is lost already, and is passed over.
func (m *Move) Save(ctx context.Context, wanted func(ID) bool) error {
	w := m.store.NewWriter()
	defer w.Close()
	for _, p := range m.packs {
		slots, sound, err := m.store.slotsOf(p)
		if err != nil {
			return err
		}
		m.damaged[p] = m.damaged[p] || !sound
		for _, s := range slots {
			if !wanted(s.id) {
				continue
			}
			err := m.save(w, s.id, place{p, s.offset, s.length})
			if errors.Is(err, snap.ErrDamaged) {
				m.damaged[p] = true
			} else if err != nil {
				return err
			}
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	return w.Commit()
}

func (m *Move) save(w *Writer, id ID, from place) error {
	w.used.Store(true)
	elsewhere, err := m.store.locate(id, func(p place) bool {
		return !slices.Contains(m.packs, p.pack) && m.store.sound(id, p) == nil
	})
	if elsewhere || err != nil {
		return err
	}
	if m.damaged[from.pack] {
		if err := m.store.sound(id, from); err != nil {
			return err
		}
	}
	return m.store.withRecord(from, func(record []byte) error {
		mine, err := w.claim(id)
		if !mine || err != nil {
			return err
		}
		if tight, ok := m.tight[id]; ok {
			record = tight
		}
		return w.append(id, record)
	})
}

// sound checks one copy of a blob in full.
func (s *Store) sound(id ID, p place) error {
	buf := records.Get().(*[]byte)
	defer records.Put(buf)
	return s.withRecord(p, func(record []byte) (err error) {
		*buf, err = decodeChecked(*buf, record, id)
		return err
	})
}

// Finish deletes the packs. Damaged ones are set aside for a while instead, in
// case the fault was in the reading.
func (m *Move) Finish() error {
	defer m.store.Refresh()
	var failures error
	for _, p := range m.packs {
		path := m.store.packPath(p)
		if !m.damaged[p] {
			failures = errors.Join(failures, durable.Remove(path))
			continue
		}
		aside := filepath.Join(m.store.dir, damagedDir, p.Name)
		now := time.Now()
		failures = errors.Join(failures, durable.MkdirAll(filepath.Dir(aside)), os.Chtimes(path, now, now), os.Rename(path, aside))
	}
	return failures
}

// MetDamage reports whether any of the packs has proved damaged.
func (m *Move) MetDamage() bool {
	return slices.ContainsFunc(m.packs, func(p Info) bool { return m.damaged[p] })
}

// Sync makes the removal of packs and indexes survive a power cut.
func (s *Store) Sync() (failures error) {
	for _, dir := range []string{packDir, indexDir, damagedDir} {
		if err := durable.SyncDir(s.path(dir)); !errors.Is(err, os.ErrNotExist) {
			failures = errors.Join(failures, err)
		}
	}
	return failures
}

// HasTable reports whether a pack's own table is sound, and so accounts for all its bytes.
func (s *Store) HasTable(p Info) bool {
	_, sound, err := s.slotsOf(p)
	return sound && err == nil
}

// SetAside returns the paths of the damaged packs that were set aside at least so long ago.
func (s *Store) SetAside(ago time.Duration) (paths []string, err error) {
	files, err := List(s.path(damagedDir))
	for _, f := range files {
		path := filepath.Join(s.dir, damagedDir, f.Name)
		info, err := os.Stat(path)
		if err == nil && (ago == 0 || time.Since(info.ModTime()) > ago) {
			paths = append(paths, path)
		}
	}
	return paths, err
}

// Live returns how many of a pack's bytes are wanted, and how many are not. Of
// several copies of a blob, only the first sound one counts as wanted.
func (s *Store) Live(p Info, wanted func(ID) bool) (live, dead int64, err error) {
	slots, _, err := s.slotsOf(p)
	for _, sl := range slots {
		keep := wanted(sl.id)
		if keep && err == nil {
			var earlier bool
			earlier, err = s.locate(sl.id, func(other place) bool { return other.pack.Name < p.Name && s.sound(sl.id, other) == nil })
			keep = !earlier
		}
		if keep {
			live += int64(sl.length) + slotSize
		} else {
			dead += int64(sl.length) + slotSize
		}
	}
	return live, dead, err
}

// Sound reads and hashes every blob of a pack, and reports whether all is well.
func (s *Store) Sound(p Info) (bool, error) {
	slots, sound, err := s.slotsOf(p)
	for i := 0; i < len(slots) && err == nil; i++ {
		err = s.sound(slots[i].id, place{p, slots[i].offset, slots[i].length})
	}
	if errors.Is(err, snap.ErrDamaged) {
		return false, nil
	}
	return sound, err
}

// Salvage moves what is sound out of damaged packs and sets them aside. The
// rest is then seen to be missing, so the next capture stores it afresh.
func (s *Store) Salvage(ctx context.Context, packs []Info) error {
	m := s.NewMove(packs)
	for _, p := range packs {
		m.damaged[p] = true
	}
	if err := m.Save(ctx, everything); err != nil {
		return err
	}
	return m.Finish()
}

func everything(ID) bool { return true }
