package revert

import (
	"bytes"
	"errors"
	"slices"

	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/merge"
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
		mayBeRenamed := slices.ContainsFunc(d.trace.Edits[path], func(e history.Edit) bool {
			return e.After.Kind == snap.File
		})
		if !mayBeRenamed || d.settled[path] || d.policyFor(path) >= restore.IfMissing || d.opts.Force {
			continue
		}
		now, err := d.now(path)
		if err != nil {
			return err
		}
		v := d.sort(path, now)
		switch {
		case len(v.runs) == 0 || len(v.sharedWith) > 0 || now.Gap != 0 || v.last.After.Kind != snap.File:
		case now.Kind == snap.Absent && v.runs[0].before.Kind == snap.File:
			err = d.followForward(path, v)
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
	further := d.sort(target, now)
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

// moveBack gives a file that the undone work renamed its old name, and keeps the
// edits that were made to it since.
func (d *decider) moveBack(path string, now state, v verdict) error {
	stretch := v.first.Stretch
	oldPath := otherName(v.first.Change, stretch.Changes, stretch.Before, stretch.After)
	if oldPath == "" {
		return nil
	}
	oldNow, err := d.now(oldPath)
	if err != nil || oldNow.Gap != 0 || oldNow.Kind != snap.Absent || d.settled[oldPath] || !paths.WithinAny(oldPath, d.request.Paths) {
		return err
	}
	old := d.sort(oldPath, oldNow)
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
		span, change, err := d.findRemoval(path, since)
		if change == nil || err != nil {
			return "", err
		}
		c := d.renames[span]
		path, since = otherName(*change, c.Changes, c.Before, c.After), span.To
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

// findRemoval returns the first span after a snapshot in which a path went away.
func (d *decider) findRemoval(path string, since *snap.Snapshot) (history.Span, *snap.Change, error) {
	h := d.sel.history
	spans, err := h.SpansOfChange(d.ctx, path, since)
	if errors.Is(err, snap.ErrDamaged) {
		return history.Span{}, nil, nil // The path is then a conflict.
	}
	for _, span := range spans {
		if d.renames[span] == nil {
			d.renames[span], err = h.Compare(d.ctx, span, []string{d.request.Root})
			if err != nil {
				return span, nil, err
			}
		}
		changes := d.renames[span].Changes
		if i, found := snap.Search(changes, path); found && changes[i].Type == snap.Deleted {
			return span, &changes[i], nil
		}
	}
	return history.Span{}, nil, err
}

// maxCandidates is how many files are read in search of one that was both
// renamed and edited. Those with the same inode or the same name come first.
const maxCandidates = 100

// otherName returns the path that holds the file which one change deletes or adds,
// among other changes of the same time: the one with the same bytes or, failing
// that, the one that has most of its lines. It returns "" if there is none.
func otherName(one snap.Change, others []snap.Change, before, after snap.View) string {
	fileOf := func(c snap.Change) state {
		if c.Type == snap.Added {
			return stateIn(after, c.Path, c.After)
		}
		return stateIn(before, c.Path, c.Before)
	}
	if one.OldPath != "" {
		return one.OldPath
	}
	file, opposite := fileOf(one), snap.Added
	if one.Type == snap.Added {
		opposite = snap.Deleted
	}
	var likely, rest []state
	for _, other := range others {
		candidate := fileOf(other)
		switch {
		case other.OldPath == one.Path:
			return other.Path
		case other.Type != opposite || other.OldPath != "" || candidate.Kind != snap.File || candidate.Size > merge.MaxSize:
		case candidate.Stamp.Inode == file.Stamp.Inode || candidate.Name == file.Name:
			likely = append(likely, candidate)
		default:
			rest = append(rest, candidate)
		}
	}
	candidates := slices.Concat(likely, rest)
	if len(candidates) == 0 || file.Size > merge.MaxSize {
		return ""
	}
	text, err := file.read()
	if err != nil {
		return ""
	}
	best, bestShare := "", 0.5 // As in git, half of the text must be the same.
	for _, candidate := range candidates[:min(len(candidates), maxCandidates)] {
		otherText, err := candidate.read()
		if share := similarity(text, otherText); err == nil && share > bestShare {
			best, bestShare = candidate.path, share
		}
	}
	return best
}

// similarity returns the share of the longer text that is in lines which both have.
func similarity(a, b []byte) float64 {
	unmatched := map[string]int{}
	for line := range bytes.Lines(a) {
		unmatched[string(line)]++
	}
	common := 0
	for line := range bytes.Lines(b) {
		if unmatched[string(line)] > 0 {
			unmatched[string(line)]--
			common += len(line)
		}
	}
	return float64(common) / float64(max(len(a), len(b), 1))
}
