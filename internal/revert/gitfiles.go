package revert

import (
	"errors"
	"path/filepath"

	"github.com/snapguard/snapguard/internal/gitundo"
	"github.com/snapguard/snapguard/snap"
)

// decideAsFiles is for a repository that cannot be taken back by value: one that
// was made, deleted or wrecked. Its files go back together, to one moment. If that
// would take anyone else's work, it stays whole, since half of one is a corrupt one.
func (r *repository) decideAsFiles(why error) error {
	now, err := r.now(r.dir)
	if err != nil {
		return err
	}
	var beforeWreck []snap.View
	if r.wreckedIn != nil {
		beforeWreck = append(beforeWreck, r.wreckedIn.Before)
	}
	lastByOthers, err := r.lastUseByOthers(r.dir, r.holdsValues, beforeWreck...)
	if err != nil {
		return err
	}
	// If others worked in it only before it was wrecked, it goes back to just before that.
	onlyBefore := r.wreckedIn != nil && lastByOthers < r.sel.history.Position(r.wreckedIn.From)
	takesTheirs := lastByOthers != never && !onlyBefore && now.Kind != snap.Absent

	conflict := &Conflict{Cause: Unreadable, Err: why}
	if errors.Is(why, gitundo.ErrNotContinued) {
		conflict = &Conflict{Cause: UsedSince}
	}
	if takesTheirs && !r.opts.Force {
		whole := r.dir
		if tree := filepath.Dir(r.dir); filepath.Base(r.dir) == ".git" && r.wasAdded(tree) {
			whole = tree // A clone without its files is of little use.
		}
		r.settle(whole)
		r.conflict(whole, conflict)
		return nil
	}
	for _, path := range r.changed {
		r.settled[path] = true
		r.markBusy(path)
	}
	if lastByOthers == never {
		return nil
	}
	if r.wreckedIn != nil {
		if err := r.source.replaceTree(r.dir, r.wreckedIn.Before); err != nil {
			return err
		}
	}
	if !takesTheirs {
		return nil
	}
	r.notes.Overridden[r.dir] = conflict
	return r.since.replaceTree(r.dir, r.liveRoot)
}

// holdsValues reports whether a change to a file of the repository is more than
// housekeeping. A mere look at a work tree rewrites its index.
func (r *repository) holdsValues(path string) bool {
	return r.classify(path) != gitundo.Housekeeping && filepath.Base(path) != "index"
}
