package repo

import (
	"context"
	"errors"
	"slices"

	"github.com/snapguard/snapguard/backends"
	"github.com/snapguard/snapguard/internal/storage/catalog"
	"github.com/snapguard/snapguard/internal/storage/native"
	"github.com/snapguard/snapguard/snap"
)

// Capture stores a root by the best backend for each of its parts. Unless they
// are recorded before the Reader is closed, they may be collected.
func (r *Reader) Capture(ctx context.Context, req backends.Request) ([]snap.Part, error) {
	if err := r.checkLocked(); err != nil {
		return nil, err
	}
	// A native part is returned again if nothing has changed, and one that has been
	// moved would bring its old paths along.
	req.Previous = slices.DeleteFunc(slices.Clone(req.Previous), func(part snap.Part) bool {
		return IsNative(part.Backend) && (part.Origin != "" || part.Renames != "")
	})
	parts, err := r.repo.backends.Capture(ctx, req)
	return parts, writeError(err)
}

// Resume stores more of what a capture has left pending.
func (r *Reader) Resume(ctx context.Context, req backends.Request, parts []snap.Part) ([]snap.Part, error) {
	if err := r.checkLocked(); err != nil {
		return nil, err
	}
	parts, err := r.repo.backends.Resume(ctx, req, parts)
	return parts, writeError(err)
}

// Add records a snapshot, and gives it its id.
func (r *Reader) Add(ctx context.Context, s *snap.Snapshot) error {
	if err := r.checkLocked(); err != nil {
		return err
	}
	keepBlanks(s, r.Snapshots)
	return writeError(r.repo.catalog.Add(ctx, s))
}

// SetRoots replaces a snapshot's roots with more complete captures of them.
func (r *Reader) SetRoots(ctx context.Context, id snap.ID, roots []snap.Root) error {
	if err := r.checkLocked(); err != nil {
		return err
	}
	return r.repo.amend(ctx, id, func(s *snap.Snapshot) {
		// The record may have been moved since the roots were read from it.
		// It may have gained roots too.
		for i := range min(len(s.Roots), len(roots)) {
			s.Roots[i].Parts = PlacedLike(s.Roots[i].Parts, roots[i].Parts)
		}
	})
}

// AddRoots gives a snapshot more roots, where it has none at their paths.
func (r *Reader) AddRoots(ctx context.Context, id snap.ID, roots []snap.Root) error {
	if err := r.checkLocked(); err != nil {
		return err
	}
	return r.repo.amend(ctx, id, func(s *snap.Snapshot) {
		for _, root := range roots {
			if around := s.Root(root.Path); around == nil || around.Path != root.Path {
				s.Roots = append(s.Roots, root)
			}
		}
	})
}

// PlacedLike returns a root's parts at the path, and with the moves, of its recorded ones.
func PlacedLike(recorded, parts []snap.Part) []snap.Part {
	placed := slices.Clone(parts)
	for i := range placed {
		placed[i].Path = recorded[0].Path + parts[i].Path[len(parts[0].Path):]
		if i < len(recorded) {
			placed[i].Origin, placed[i].Renames = recorded[i].Origin, recorded[i].Renames
		}
	}
	return placed
}

// Count walks a native part that was taken in a hurry, and returns its totals.
func (r *Reader) Count(ctx context.Context, part snap.Part) (snap.Totals, error) {
	part.Renames = "" // The totals are those of what was captured.
	top, err := r.Open([]snap.Part{part})
	if err != nil {
		return snap.Totals{}, err
	}
	return native.Count(ctx, top)
}

// SetTotals records the totals of those of a snapshot's parts whose Ref has some.
func (r *Reader) SetTotals(ctx context.Context, id snap.ID, byRef map[string]snap.Totals) error {
	if err := r.checkLocked(); err != nil {
		return err
	}
	return r.repo.amend(ctx, id, func(s *snap.Snapshot) {
		for _, root := range s.Roots {
			for i := range root.Parts {
				if totals := byRef[root.Parts[i].Ref]; totals.Counted {
					root.Parts[i].Totals = totals
				}
			}
		}
	})
}

// SetStep changes the label of a snapshot's step, and the paths that its calls
// named. That refers to no stored data, so it needs no Reader.
func (r *Repo) SetStep(ctx context.Context, id snap.ID, step snap.Step, named []string) error {
	return r.amend(ctx, id, func(s *snap.Snapshot) {
		s.Step, s.Named = step, named
		recorded, _ := r.catalog.Excerpt(Want{Sessions: []snap.ID{s.Session.ID}}) // Amend has just read it, and holds its lock.
		keepBlanks(s, recorded.Snapshots)
	})
}

func (r *Repo) amend(ctx context.Context, id snap.ID, change func(*snap.Snapshot)) error {
	err := r.catalog.Amend(ctx, id, change)
	if errors.Is(err, catalog.ErrNotFound) {
		return &DroppedError{Snapshot: id}
	}
	return writeError(err)
}

// IsDropped reports whether a write failed because its snapshot is gone.
func IsDropped(err error) bool {
	_, dropped := errors.AsType[*DroppedError](err)
	return dropped
}

// Pin pins or unpins all of the snapshots or none, and returns them.
func (r *Reader) Pin(ctx context.Context, ids []snap.ID, pinned bool) ([]snap.Snapshot, error) {
	if err := r.checkLocked(); err != nil {
		return nil, err
	}
	r.repo.store.SpendReserve()
	var changed []snap.Snapshot
	_, err := r.repo.catalog.Update(ctx, func(c *catalog.Contents) (bool, error) {
		for _, id := range ids {
			i := slices.IndexFunc(c.Snapshots, func(s snap.Snapshot) bool { return s.ID == id })
			if i < 0 {
				return false, &DroppedError{Snapshot: id}
			}
			c.Snapshots[i].Pinned = pinned
		}
		changed, _ = Partition(c.Snapshots, ids)
		return true, nil
	})
	return changed, writeError(err)
}
