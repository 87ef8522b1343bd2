package repo

import (
	"cmp"
	"context"

	"github.com/snapguard/snapguard/backends/portable"
	"github.com/snapguard/snapguard/snap"
)

// Replacements say, by absolute path, which entry takes the place of the old one.
// That may be absent or unknown, and is returned as it is to change nothing.
type Replacements map[string]func(old snap.Entry) snap.Entry

// editAt returns the edit of the directory at a path, or nil if nothing in it is replaced.
func (r Replacements) editAt(dir string) *portable.Edit {
	var edit *portable.Edit
	for path, replace := range r {
		if snap.Within(path, dir) {
			edit = cmp.Or(edit, new(portable.Edit))
			edit.At(snap.Steps(dir, path)).Replace = replace
		}
	}
	return edit
}

// ReplaceEntries replaces entries in each copied or reflinked part of a snapshot that
// holds their directory. The snapshot keeps its id. The data of the new entries must
// have been stored through this Reader, or belong to one of its snapshots.
func (r *Reader) ReplaceEntries(ctx context.Context, id snap.ID, replacements Replacements) error {
	if err := r.checkLocked(); err != nil {
		return err
	}
	var failure error
	err := r.repo.amend(ctx, id, func(s *snap.Snapshot) {
		var roots []snap.Root
		if roots, failure = r.repo.replaced(ctx, s.Roots, replacements); failure == nil {
			s.Roots = roots
		}
	})
	return cmp.Or(writeError(failure), err)
}

func (r *Repo) replaced(ctx context.Context, roots []snap.Root, replacements Replacements) ([]snap.Root, error) {
	w, err := r.portable.NewRewriter()
	if err != nil {
		return nil, err
	}
	defer w.Close()
	var replaced []snap.Root
	for _, root := range roots {
		parts := root.Parts
		root.Parts = nil
		for _, part := range parts {
			if !IsNative(part.Backend) {
				if part, err = w.Part(ctx, part, replacements.editAt(part.Path)); err != nil {
					return nil, err
				}
			}
			root.Parts = append(root.Parts, part)
		}
		replaced = append(replaced, root)
	}
	return replaced, w.Commit()
}
