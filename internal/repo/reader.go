package repo

import (
	"context"
	"slices"
	"sync"

	"github.com/snapguard/snapguard/backends/portable"
	"github.com/snapguard/snapguard/internal/storage/store"
	"github.com/snapguard/snapguard/snap"
)

// A Reader is the store's shared lock. Until it is closed nothing is collected,
// so all of its snapshots can be read, and whatever is captured through it is
// still there when it is recorded.
type Reader struct {
	// Snapshots are those that there were when the lock was taken, in order. The
	// caller must not change them.
	Snapshots []snap.Snapshot

	repo   *Repo
	unlock func()
}

// Read takes the shared lock. The caller closes the result, and must do so
// before it collects, or waits for a person or a pipe.
func (r *Repo) Read(ctx context.Context) (*Reader, error) {
	state, _ := r.store.Check() // Open has reported what is wrong.
	if state == store.Missing {
		return &Reader{repo: r, unlock: func() {}}, nil
	}
	lock, err := r.store.Share(ctx)
	if err != nil {
		return nil, err
	}
	snapshots, err := r.Snapshots()
	if err != nil {
		lock.Release()
		return nil, err
	}
	return &Reader{Snapshots: snapshots, repo: r, unlock: sync.OnceFunc(lock.Release)}, nil
}

// Close lets collection go on. It may be called again.
func (r *Reader) Close() { r.unlock() }

// Open returns the top of a captured root, given its parts.
func (r *Reader) Open(parts []snap.Part) (snap.Node, error) { return r.repo.backends.Open(parts) }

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
