// Package catalog is the list of snapshots: an append-only log, kept twice so
// that damage to either copy loses nothing. Readers take no lock. It imports
// snap and leaf packages.
package catalog

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/snapguard/snapguard/internal/sys/durable"
	"github.com/snapguard/snapguard/internal/sys/flock"
	"github.com/snapguard/snapguard/snap"
)

// A Catalog is the catalog in one directory.
type Catalog struct {
	// Notice is told whom a wait for the catalog's lock is for.
	Notice flock.Notice
	// TopInode tells directories apart in records that have no identities.
	TopInode func(*snap.Part) uint64

	dir    string
	limits limits
	memo   *memo
}

// In returns the catalog in dir.
func In(dir string) Catalog { return Catalog{dir: dir, limits: usualLimits, memo: new(memo)} }

// Contents is what a catalog says.
type Contents struct {
	// Snapshots are in the order in which they were recorded.
	Snapshots []snap.Snapshot
	// Lost counts records that were damaged in both copies, until an Update
	// sets it to zero.
	Lost int
}

// ErrGone means that neither copy holds anything.
var ErrGone = fmt.Errorf("%w: both copies of the catalog are unreadable", snap.ErrDamaged)

// ErrNotFound means that no snapshot has the id.
var ErrNotFound = errors.New("no such snapshot")

func (c Catalog) copies() [2]string {
	return [2]string{filepath.Join(c.dir, "catalog.a"), filepath.Join(c.dir, "catalog.b")}
}

// A state is the catalog as it was read.
type state struct {
	Contents
	generation, next uint64
	// appendable says that both copies are sound, as far as was looked.
	appendable bool
	end        ending
	// places are those of the snapshots in the first copy. They are known only just after it has been read, and is sound.
	places []place
}

// load reads the second copy only if thorough, or if the first is in doubt.
func (c Catalog) load(thorough bool) (state, error) {
	paths := c.copies()
	if s, ok := c.memo.recall(paths); ok && !thorough {
		return s, nil
	}
	first, errFirst := os.ReadFile(paths[0])
	frames, clean := split(first)
	if clean && !thorough {
		s := stateOf(frames)
		if s.end = endingOf(first, int64(len(first))); s.appendable && s.end.ends(paths[1]) {
			c.memo.keep(s)
			s.Snapshots = slices.Clip(s.Snapshots)
			return s, nil
		}
	}
	if !clean {
		c.removeIndex() // So that the next append mends the copy.
	}
	second, errSecond := os.ReadFile(paths[1])
	others, _ := split(second)
	// A crash tears at most one copy, since the first is synced before the second
	// is written.
	lostLast := !endsWhole(first, frames) && !endsWhole(second, others)
	if frames = merge(frames, others); len(frames) > 0 {
		s := stateOf(frames)
		if lostLast && s.appendable {
			s.Lost++
		}
		s.appendable = s.appendable && clean && bytes.Equal(first, second)
		s.places = nil
		return s, nil
	}
	for _, err := range []error{errFirst, errSecond} {
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return state{}, err
		}
	}
	return state{}, ErrGone
}

func stateOf(frames []frame) state {
	contents, places, missing := replay(frames)
	last := frames[len(frames)-1]
	return state{Contents: contents, places: places, generation: last.generation, next: last.number + 1, appendable: missing == 0 && frames[0].number == 0}
}

// Read returns the catalog's contents, which the caller must not change.
func (c Catalog) Read() (Contents, error) {
	s, err := c.load(false)
	return s.Contents, err
}

func (c Catalog) locked(ctx context.Context, work func() error) error {
	lock, err := c.Notice.Patiently(ctx, filepath.Join(c.dir, "catalog.lock"), flock.Exclusive)
	if err != nil {
		return err
	}
	defer lock.Release()
	return work()
}

// Create makes an empty catalog, unless there is one.
func (c Catalog) Create(ctx context.Context) error { return c.begin(ctx, Contents{}) }

// Replace is Create in place of a catalog that is gone. No one knows how many
// records that held, so the new one counts one as lost.
func (c Catalog) Replace(ctx context.Context) error { return c.begin(ctx, Contents{Lost: 1}) }

func (c Catalog) begin(ctx context.Context, contents Contents) error {
	return c.locked(ctx, func() error {
		if _, err := c.load(false); !errors.Is(err, ErrGone) {
			return err
		}
		return c.rewrite(1, contents)
	})
}

// Add records a snapshot, and gives it an id that no other has.
func (c Catalog) Add(ctx context.Context, s *snap.Snapshot) error {
	return c.locked(ctx, func() error {
		var err error
		if s.ID, err = c.NewID(); err != nil {
			return err
		}
		if done, err := c.appendThrough(s, false); done {
			return err
		}
		return c.put(s)
	})
}

// Amend changes one snapshot's record. It costs as little as Add.
func (c Catalog) Amend(ctx context.Context, id snap.ID, change func(*snap.Snapshot)) error {
	return c.locked(ctx, func() error {
		s, err := c.find(id)
		if err != nil {
			return err
		}
		change(&s)
		if done, err := c.appendThrough(&s, true); done {
			return err
		}
		return c.put(&s)
	})
}

// find returns a record that the caller may change.
func (c Catalog) find(id snap.ID) (snap.Snapshot, error) {
	var found *snap.Snapshot
	if c.through(func(v *view, first *os.File) bool {
		if i := v.rows.find(id); i >= 0 {
			found = v.record(first, i)
		}
		return found != nil
	}) {
		return detached(*found), nil
	}
	now, err := c.load(false)
	if err != nil {
		return snap.Snapshot{}, err
	}
	i := lastIndex(now.Snapshots, id)
	if i < 0 {
		return snap.Snapshot{}, fmt.Errorf("%w: %s", ErrNotFound, id)
	}
	return detached(now.Snapshots[i]), nil
}

// detached returns a snapshot that shares no root or part with s.
func detached(s snap.Snapshot) snap.Snapshot {
	s.Roots = slices.Clone(s.Roots)
	for i := range s.Roots {
		s.Roots[i].Parts = slices.Clone(s.Roots[i].Parts)
	}
	return s
}

// Update writes the catalog anew, as change leaves it. If change reports false,
// it is written only to mend it. Either way it is then safe from a power cut,
// so what it no longer names may be deleted.
func (c Catalog) Update(ctx context.Context, change func(*Contents) (bool, error)) (mended bool, err error) {
	err = c.locked(ctx, func() error {
		now, err := c.load(true)
		if err != nil {
			return err
		}
		mended = !now.appendable
		changed, err := change(&now.Contents)
		if err != nil {
			return err
		}
		if changed || mended {
			return c.rewrite(now.generation+1, now.Contents)
		}
		return durable.SyncDir(c.dir)
	})
	return mended, err
}

// put writes a record, in place of any with its id. The caller holds the lock.
func (c Catalog) put(s *snap.Snapshot) error {
	now, err := c.load(false)
	if err != nil {
		return err
	}
	i := lastIndex(now.Snapshots, s.ID)
	if i < 0 {
		now.Snapshots = append(now.Snapshots, detached(*s))
	} else {
		now.Snapshots = slices.Clone(now.Snapshots)
		now.Snapshots[i] = detached(*s)
	}
	record, err := encodeRecord(now.generation, now.next, s, i >= 0)
	if err != nil {
		return err
	}
	if !now.appendable {
		return c.rewrite(now.generation+1, now.Contents)
	}
	if err := c.appendToBoth(record); err != nil {
		return err
	}
	if now.end.size > 0 {
		now.next, now.end, now.places = now.next+1, endingOf(record, now.end.size+int64(len(record))), nil
		c.memo.keep(now)
	}
	return nil
}

func encodeRecord(generation, number uint64, s *snap.Snapshot, replaces bool) ([]byte, error) {
	record := appendSnapshot(nil, generation, number, s, replaces)
	if len(record) > maxFrame {
		return nil, fmt.Errorf("a snapshot's record would take %d bytes, and the limit is %d", len(record), maxFrame)
	}
	return record, nil
}

func (c Catalog) appendToBoth(record []byte) error {
	for _, path := range c.copies() {
		if err := appendTo(path, record); err != nil {
			return err
		}
	}
	// A rewrite may have been killed after its renames and before their sync.
	return durable.SyncDir(c.dir)
}

func appendTo(path string, record []byte) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	defer f.Close()
	if _, err := f.Write(record); err != nil {
		return err
	}
	return f.Sync()
}

func (c Catalog) rewrite(generation uint64, contents Contents) error {
	c.removeIndex()
	data := encodeLog(generation, contents)
	for _, path := range c.copies() {
		// The lock makes a fixed name safe, so a crash leaves at most this one file.
		f, err := os.OpenFile(filepath.Join(c.dir, "catalog.new"), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
		if err != nil {
			return err
		}
		temp := durable.Temp{File: f}
		if _, err := temp.Write(data); err != nil {
			temp.Discard()
			return err
		}
		if err := temp.Keep(path); err != nil {
			return err
		}
	}
	return durable.SyncDir(c.dir)
}
