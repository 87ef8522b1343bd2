package repo

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/snapguard/snapguard/backends/portable"
	"github.com/snapguard/snapguard/internal/sys/flock"
	"github.com/snapguard/snapguard/snap"
)

// A Reader is the store's shared lock. Until it is closed nothing is collected,
// so all of its snapshots can be read, and whatever is captured through it is
// still there when it is recorded.
type Reader struct {
	// Snapshots are those that there were when the lock was taken, in order. The
	// caller must not change them.
	Snapshots []snap.Snapshot
	// OtherEntries counts the sessions, and the snapshots outside any, that an excerpt leaves out.
	OtherEntries int

	// isExcerpt is set if Snapshots may be only those that were wanted.
	isExcerpt bool
	repo      *Repo
	// lock is nil if it was never taken, or has been given up.
	lock atomic.Pointer[flock.Lock]
}

// Read takes the shared lock. The caller closes the result, and must do so
// before it collects, or waits for a person or a pipe.
func (r *Repo) Read(ctx context.Context) (*Reader, error) { return r.read(ctx, r.Peek) }

func (r *Repo) read(ctx context.Context, peek func() (*Reader, error)) (*Reader, error) {
	if r.isMissing() {
		return &Reader{repo: r}, nil
	}
	lock, err := r.store.Share(ctx)
	if err != nil {
		return nil, writeError(err)
	}
	r.recordFollowed(ctx)
	return readUnder(lock, peek)
}

// ReadOnly is Read for a caller that only looks. If the lock cannot soon be had,
// it goes on as Peek does.
func (r *Repo) ReadOnly(ctx context.Context) (*Reader, error) { return r.readOnly(ctx, r.Peek) }

func (r *Repo) readOnly(ctx context.Context, peek func() (*Reader, error)) (*Reader, error) {
	if r.isMissing() {
		return &Reader{repo: r}, nil
	}
	lock, err := r.store.ShareBriefly(ctx)
	if err == nil {
		return readUnder(lock, peek)
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if busy, ok := errors.AsType[*flock.BusyError](err); ok {
		r.warn(&ReadUnlockedError{Busy: busy})
	}
	return peek()
}

// Peek returns a Reader that has no lock, and so refuses to write. Its user can
// lose nothing: stored data is checked as it is read, so a snapshot that is
// collected meanwhile gives an error.
func (r *Repo) Peek() (*Reader, error) {
	snapshots, err := r.Snapshots()
	if err != nil {
		return nil, err
	}
	return &Reader{Snapshots: snapshots, repo: r}, nil
}

func readUnder(lock *flock.Lock, peek func() (*Reader, error)) (*Reader, error) {
	reader, err := peek()
	if err != nil {
		lock.Release()
		return nil, err
	}
	reader.lock.Store(lock)
	return reader, nil
}

// Close lets collection go on. It may be called again.
func (r *Reader) Close() {
	if lock := r.lock.Swap(nil); lock != nil {
		lock.Release()
	}
}

// checkLocked is the first step of every write through a Reader.
func (r *Reader) checkLocked() error {
	if r.lock.Load() != nil {
		return nil
	}
	if err := r.repo.CheckExists(); err != nil {
		return err
	}
	return errNotLocked
}

// CheckTop returns why the top of a captured root cannot be listed, or nil.
func (r *Reader) CheckTop(parts []snap.Part) error { return r.repo.checkTop(parts) }

func (r *Repo) checkTop(parts []snap.Part) error {
	top, err := r.open(parts)
	if err != nil {
		return err
	}
	list, err := top.List()
	list.Close()
	if snap.GapOf(err) != 0 {
		return nil
	}
	return err
}

// Open returns the top of a captured root, given its parts.
func (r *Reader) Open(parts []snap.Part) (snap.Node, error) { return r.repo.open(parts) }

// open reads parts under the paths that they were captured at, since a native
// snapshot's exclusion rules speak of those.
func (r *Repo) open(parts []snap.Part) (snap.Node, error) {
	captured := slices.Clone(parts)
	for i, part := range parts {
		// One that was filled in after a move has no origin of its own.
		captured[i].Path = cmp.Or(parts[0].Origin, parts[0].Path) + part.Path[len(parts[0].Path):]
	}
	top, err := r.backends.Open(captured)
	if err != nil {
		return top, err
	}
	return parts[0].Renames.Show(top), nil
}

// View opens the roots of a snapshot that hold any of paths, or lie below one.
// With no paths it opens them all.
func (r *Reader) View(s *snap.Snapshot, paths ...string) (snap.View, error) {
	view := snap.View{}
	for i := range s.Roots {
		root := &s.Roots[i]
		overlaps := func(path string) bool { return s.Root(path) == root || snap.Within(root.Path, path) }
		if len(paths) > 0 && !slices.ContainsFunc(paths, overlaps) {
			continue
		}
		top, err := r.Open(root.Parts)
		if err != nil {
			return nil, err
		}
		view[root.Path] = top
	}
	return view, nil
}

// Entry returns the state of a path in a snapshot.
func (r *Reader) Entry(s *snap.Snapshot, path string) (*snap.Entry, error) {
	view, err := r.View(s, path)
	if err != nil {
		return nil, err
	}
	return EntryIn(view, path)
}

// EntryIn returns the state of a path in a view.
func EntryIn(view snap.View, path string) (*snap.Entry, error) {
	cursor := view.Cursor()
	defer cursor.Close()
	node, err := cursor.Find(path)
	return node.Entry, err
}

// LastCapture returns the last copy that was made of a directory. A look at the
// disk takes from it the digests of the files that have not been touched since.
func (r *Reader) LastCapture(path string) snap.Node { return r.repo.portable.Known(path) }

// TopInode returns the inode number that a part's directory had, or zero if its
// backend does not say.
func TopInode(part *snap.Part) uint64 { return portable.TopInode(part) }

// Gaps returns the paths that a snapshot does not cover, sorted.
func (r *Reader) Gaps(s *snap.Snapshot) ([]snap.Gap, error) {
	var gaps []snap.Gap
	for i := range s.Roots {
		root := &s.Roots[i]
		if totals := root.Totals(); totals.Counted && totals.Gaps == 0 {
			continue
		}
		top, err := r.Open(root.Parts)
		if err != nil {
			return nil, err
		}
		err = snap.Gaps(root.Path, top, func(gap snap.Gap) {
			if s.Root(gap.Path) == root { // Otherwise an inner root answers for it.
				gaps = append(gaps, gap)
			}
		})
		if err != nil {
			return nil, err
		}
	}
	slices.SortFunc(gaps, func(a, b snap.Gap) int { return snap.ComparePaths(a.Path, b.Path) })
	return gaps, nil
}

// Gaps is Reader.Gaps for a snapshot that has just been taken. It takes no lock.
func (r *Repo) Gaps(s *snap.Snapshot) ([]snap.Gap, error) { return (&Reader{repo: r}).Gaps(s) }
