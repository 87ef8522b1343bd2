package repo

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/snapguard/snapguard/backends"
	"github.com/snapguard/snapguard/backends/portable"
	"github.com/snapguard/snapguard/internal/storage/catalog"
	"github.com/snapguard/snapguard/internal/sys/flock"
	"github.com/snapguard/snapguard/internal/sys/inode"
	"github.com/snapguard/snapguard/snap"
)

// AwaitRescueTurn lets sessions that hold the same deleted files copy them one after
// the other, so that they are stored once. It only saves room, and so gives up
// waiting without an error.
func (r *Repo) AwaitRescueTurn(ctx context.Context) (release func()) {
	lock, err := flock.Patiently(ctx, r.store.Path("rescue.lock"), flock.Exclusive)
	if err != nil {
		return func() {}
	}
	return lock.Release
}

// SaveOpen stores open files, and returns their entries, of which some may be gaps.
// Unless they are recorded before the Reader is closed, they may be collected.
func (r *Reader) SaveOpen(ctx context.Context, req backends.Request, files []*inode.File) ([]snap.Entry, error) {
	if err := r.checkLocked(); err != nil {
		return nil, err
	}
	entries, err := r.repo.portable.SaveOpen(ctx, req, files)
	return entries, writeError(err)
}

// FillGaps is ReplaceEntries for every part that has a gap, in one rewrite of the
// catalog. Its paths are those that the parts were captured at. A part that is
// damaged on the way to one of them stays as it is.
func (r *Reader) FillGaps(ctx context.Context, fills Replacements) error {
	if err := r.checkLocked(); err != nil {
		return err
	}
	w, err := r.repo.portable.NewRewriter()
	if err != nil {
		return writeError(err)
	}
	defer w.Close()
	edits := map[string]*portable.Edit{} // With one edit for all its parts, each node is rewritten once.
	fill := func(part *snap.Part) (changed bool, err error) {
		if IsNative(part.Backend) || part.Totals.Gaps == 0 {
			return false, nil
		}
		dir := cmp.Or(part.Origin, part.Path)
		if _, made := edits[dir]; !made {
			edits[dir] = fills.editAt(dir)
		}
		filled, err := w.Part(ctx, *part, edits[dir])
		if err != nil || filled == *part {
			return false, err
		}
		*part = filled
		return true, nil
	}
	_, err = r.repo.catalog.Update(ctx, func(c *catalog.Contents) (anyChanged bool, err error) {
		for _, s := range c.Snapshots {
			for i := range s.Roots {
				parts := slices.Clone(s.Roots[i].Parts)
				for j := range parts {
					changed, err := fill(&parts[j])
					if err != nil && !errors.Is(err, snap.ErrDamaged) {
						return false, err
					}
					anyChanged = anyChanged || changed
				}
				s.Roots[i].Parts = parts
			}
		}
		return anyChanged, w.Commit()
	})
	return writeError(err)
}

// WalkPart is snap.Walk over one part, at the path that it was captured at. It takes no lock.
func (r *Repo) WalkPart(part snap.Part, wanted func(snap.Totals) bool, visit func(string, snap.Node) error) error {
	part.Renames = ""
	top, err := r.open([]snap.Part{part})
	if err != nil {
		return err
	}
	return snap.Walk(cmp.Or(part.Origin, part.Path), top, wanted, visit)
}
