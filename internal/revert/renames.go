package revert

import (
	"errors"
	"slices"

	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/paths"
	"github.com/snapguard/snapguard/restore"
	"github.com/snapguard/snapguard/snap"
)

// followRenames settles the files whose edits are now under another name. One that
// was renamed later gets the undone edits taken out of it there. One that the undone
// work renamed, and that has been edited since, goes back to its old name with
// those edits.
func (d *decider) followRenames(changed []string) error {
	for _, path := range changed {
		mayBeRenamed := slices.ContainsFunc(d.trace.Edits(path), func(e history.Edit) bool {
			return e.After.Kind == snap.File
		})
		if !mayBeRenamed || d.settled[path] || d.policyFor(path) >= restore.IfMissing || d.opts.Force {
			continue
		}
		now, err := d.now(path)
		if err != nil {
			return err
		}
		v := d.verdictOn(path, now)
		switch {
		case len(v.runs) == 0 || len(v.sharedWith) > 0 || now.Gap != 0 || v.last.After.Kind != snap.File:
		case now.Kind == snap.Absent && v.runs[0].before.Kind == snap.File:
			err = d.followForward(path, v)
		case now.Kind == snap.Absent && v.first.Type == snap.Added && v.first.OldPath == "":
			err = d.listIfRenamed(path, v)
		case now.Kind == snap.File && v.first.Type == snap.Added && (len(v.stay) > 0 || !surelySame(now, after(v.last))):
			err = d.moveBack(path, now, v)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// followForward takes a path's runs out of the file that it was renamed to, if there is one.
func (d *decider) followForward(path string, v verdict) error {
	target, err := d.laterName(path, v.last.Stretch.To)
	if target == "" || err != nil || d.settled[target] {
		return err
	}
	now, err := d.now(target)
	if err != nil {
		return err
	}
	// The session may have gone on editing it under its new name.
	further := d.verdictOn(target, now)
	if len(further.sharedWith) > 0 || further.first != nil && further.first.Type == snap.Added {
		return nil
	}
	result, conflict := rewind(now, slices.Concat(v.runs, further.runs), d.markers(v))
	d.settled[path], d.settled[target] = true, true
	d.leave(path, absent)
	d.notes.Followed[target] = path
	if conflict != nil {
		d.leave(target, now)
		d.conflict(target, conflict)
		return nil
	}
	result.merged = true // It has the later name, whatever its bytes are.
	d.noteMerge(target, result)
	d.replace(target, now, result.state)
	d.widen(target)
	return nil
}

// listIfRenamed is for a file that the undone work made, and that is gone. If it has
// been renamed, someone wants it, so it stays. But that must be said.
func (d *decider) listIfRenamed(path string, v verdict) error {
	target, err := d.laterName(path, v.last.Stretch.To)
	if target != "" && err == nil && len(d.trace.Edits(target)) == 0 {
		d.notes.Followed[target] = path
		d.conflict(target, &Conflict{Cause: Renamed})
	}
	return err
}

// moveBack gives a file that the undone work renamed its old name, and keeps the
// edits that were made to it since.
func (d *decider) moveBack(path string, now state, v verdict) error {
	stretch := v.first.Stretch
	if d.renames[stretch.Span] == nil {
		d.renames[stretch.Span] = newRenameIndex(stretch.Changes, stretch.Before, stretch.After)
	}
	oldPath := d.renames[stretch.Span].otherName(path)
	if oldPath == "" {
		return nil
	}
	oldNow, err := d.now(oldPath)
	if err != nil || oldNow.Gap != 0 || oldNow.Kind != snap.Absent || d.settled[oldPath] || !paths.WithinAny(oldPath, d.request.Paths) {
		return err
	}
	old := d.verdictOn(oldPath, oldNow)
	if old.last == nil || old.last.Stretch != v.first.Stretch || len(old.sharedWith) > 0 || old.runs[0].before.Kind != snap.File {
		return nil
	}
	// Joined at the rename, the two paths' runs are those of one file.
	runs := slices.Concat(old.runs, v.runs[1:])
	runs[len(old.runs)-1].after = v.runs[0].after
	result, conflict := rewind(now, runs, d.markers(v))
	if conflict != nil {
		return nil // Each path is then decided alone: the old one comes back, and the new one stays.
	}
	result.merged = true
	d.settled[path], d.settled[oldPath] = true, true
	d.noteMerge(oldPath, result)
	d.replace(oldPath, oldNow, result.state)
	d.replace(path, now, absent)
	return nil
}

// widen lets a job of named paths write to one more.
func (d *decider) widen(path string) {
	if !paths.WithinAny(path, d.request.Paths) {
		d.request.Paths = append(d.request.Paths, path)
	}
}

// maxRenames is through how many renames a file is followed.
const maxRenames = 16

// laterName returns the name that the file which was at path in a snapshot has now, or "".
func (d *decider) laterName(path string, since *snap.Snapshot) (string, error) {
	for range maxRenames {
		if since == nil {
			return "", nil
		}
		span, found, err := d.findRemoval(path, since)
		if !found || err != nil {
			return "", err
		}
		path, since = d.renames[span].otherName(path), span.To
		if path == "" {
			return "", nil
		}
		now, err := d.now(path)
		if err != nil || isWholeFile(now) {
			return path, err
		}
	}
	return "", nil
}

// findRemoval returns a span after a snapshot in which a file went away, and indexes it.
func (d *decider) findRemoval(path string, since *snap.Snapshot) (span history.Span, found bool, err error) {
	h := d.sel.history
	// Files tend to go together, so the span of the last one is tried first.
	if last := d.lastRemoval; last != nil && h.Position(last.From) >= h.Position(since) && d.renames[*last].deletes(path) {
		return *last, true, nil
	}
	spans, err := h.SpansOfChange(d.ctx, path, since)
	if errors.Is(err, snap.ErrDamaged) {
		return span, false, nil // The path is then a conflict.
	}
	for _, span := range spans {
		if d.renames[span] == nil {
			c, err := h.Compare(d.ctx, span, []string{d.request.Root})
			if err != nil {
				return span, false, err
			}
			d.renames[span] = newRenameIndex(c.Changes, c.Before, c.After)
		}
		if d.renames[span].deletes(path) {
			d.lastRemoval = &span
			return span, true, nil
		}
	}
	return span, false, err
}
