package revert

import (
	"slices"
	"time"

	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/snap"
)

// earlierUndos tells what undos and redos have already done to a path, so that an
// undo neither repeats them nor takes them for the agent's work.
type earlierUndos struct {
	history *history.History
	undos   []history.Undo
	// restores are the safety snapshots of the plain restores that still stand.
	restores []*snap.Snapshot
	views    map[snap.ID]snap.View
	cursors  map[snap.ID]*snap.Cursor
}

func newEarlierUndos(s *selection) *earlierUndos {
	e := &earlierUndos{history: s.history, undos: s.undos, views: map[snap.ID]snap.View{}, cursors: map[snap.ID]*snap.Cursor{}}
	for _, safety := range s.history.Standing() {
		if safety.Reversal.Kind == snap.ByRestore && !e.isReversal(safety) {
			e.restores = append(e.restores, safety)
		}
	}
	return e
}

func (e *earlierUndos) close() {
	for _, cursor := range e.cursors {
		cursor.Close()
	}
}

// isReversal reports whether a safety snapshot is of an undo, or of a command that
// took back another. A plain restore is a change like any other.
func (e *earlierUndos) isReversal(safety *snap.Snapshot) bool {
	source := e.history.Snapshot(safety.Reversal.Source)
	return safety.Reversal.Kind == snap.ByUndo || source != nil && history.IsSafety(source)
}

// stateIn returns what a snapshot has at a path. It reports false if it does not know.
func (e *earlierUndos) stateIn(s *snap.Snapshot, path string) (state, bool) {
	if e.cursors[s.ID] == nil {
		// A snapshot that cannot be read knows nothing, and its undo is then done again.
		view, _ := e.history.Reader.View(s)
		e.views[s.ID], e.cursors[s.ID] = view, view.Cursor()
	}
	node, err := e.cursors[s.ID].Find(path)
	if err != nil || node.Gap != 0 {
		return state{}, false
	}
	return stateIn(e.views[s.ID], path, node.Entry), true
}

// made reports whether an edit is wholly the work of an undo or a redo: that found
// the path as the edit did, and nothing has touched it afterwards.
func (e *earlierUndos) made(edit *history.Edit) bool {
	safety := edit.Restore
	if safety == nil || !e.isReversal(safety) || safety.Reversal.Finished.IsZero() {
		return false
	}
	saved, known := e.stateIn(safety, edit.Path)
	if !known || !surelySame(saved, before(edit)) {
		return false
	}
	switch edit.After.Kind {
	case snap.Dir:
		return true
	case snap.Absent:
		source := e.history.Snapshot(safety.Reversal.Source)
		if source == nil {
			return false
		}
		then, known := e.stateIn(source, edit.Path)
		return known && then.Kind == snap.Absent
	default:
		return !touchedAfter(edit.After, safety.Reversal.Finished)
	}
}

// touchedAfter reports whether a path was written, or its metadata changed, after a time.
func touchedAfter(entry *snap.Entry, moment time.Time) bool {
	changed := entry.Stamp.Ctime
	if changed == (snap.Time{}) { // It was too recent to be recorded.
		changed = entry.Mtime
	}
	return changed.Time().After(moment)
}

// tookBack reports whether an undo has taken an edit back. now is the path on disk.
func (e *earlierUndos) tookBack(edit *history.Edit, whose share, now state) bool {
	for _, undo := range e.undos {
		how := undo.Safety.Reversal
		spared := how.Hunks || how.AgentOnly && whose == unowned
		if spared || how.Finished.IsZero() || !e.history.Covers(undo, edit.Stretch.Span) {
			continue
		}
		if e.history.Position(edit.Stretch.To) > e.history.Position(undo.Safety) {
			continue
		}
		// A path that is still as it was saved was skipped, or has been put back by hand.
		saved, held := e.stateIn(undo.Safety, edit.Path)
		if held && saved.Rest == 0 && !surelySame(saved, now) && !e.restoredAfter(undo.Safety, edit.Path) {
			return true
		}
	}
	return false
}

func (e *earlierUndos) restoredAfter(safety *snap.Snapshot, path string) bool {
	return slices.ContainsFunc(e.restores, func(later *snap.Snapshot) bool {
		if e.history.Position(later) < e.history.Position(safety) {
			return false
		}
		_, held := e.stateIn(later, path)
		return held
	})
}
