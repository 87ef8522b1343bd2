package snap

import (
	"slices"
	"time"
)

// A Choice is the snapshot that a time stands for.
type Choice struct {
	Snapshot *Snapshot
	// Older is the newest snapshot at or before the time, if a session's start
	// was chosen over it.
	Older *Snapshot
}

// Choose resolves a time to the newest snapshot at or before it that covers the
// scope, and never to a BeforeRestore one. The next snapshot is chosen instead
// if it starts a session in workspace (in any, if that is empty), is nearer to
// the time, and no other session was live in between.
//
// Snapshots are in the order in which they were taken, and newest means last in
// that order: a clock that was set back does not bring an old state to the front.
func Choose(snapshots []Snapshot, at time.Time, covers func(*Snapshot) bool, workspace string, live func(ID) bool) (Choice, bool) {
	eligible := func(s *Snapshot) bool { return s.Trigger != BeforeRestore && covers(s) }
	var older, next *Snapshot
	after := 0
	for i := range slices.Backward(snapshots) {
		s := &snapshots[i]
		if !s.Time.After(at) && eligible(s) {
			older, after = s, i+1
			break
		}
	}
	for i := after; i < len(snapshots); i++ {
		if eligible(&snapshots[i]) {
			next = &snapshots[i]
			break
		}
	}
	if next != nil && next.Trigger == SessionStart {
		inWorkspace := workspace == "" || next.Session.Workspace == workspace
		nearer := older == nil || next.Time.Sub(at) < at.Sub(older.Time)
		if inWorkspace && nearer && !otherSession(snapshots, at, next, covers, live) {
			return Choice{Snapshot: next, Older: older}, true
		}
	}
	return Choice{Snapshot: older}, older != nil
}

// otherSession reports whether a session that could have changed the scope was
// live at any moment between at and start.
func otherSession(snapshots []Snapshot, at time.Time, start *Snapshot, covers func(*Snapshot) bool, live func(ID) bool) bool {
	overlaps := map[ID]bool{}
	for i := range snapshots {
		s := &snapshots[i]
		id := s.Session.ID
		if id == "" || id == start.Session.ID || s.Trigger == BeforeRestore || !s.Session.Began.Before(start.Time) {
			continue
		}
		// A session that began before start overlaps if it has a snapshot after
		// at, or is still live. That is asked only once for each.
		overlapped, seen := overlaps[id]
		overlaps[id] = overlapped || s.Time.After(at) || (!seen && live(id))
	}
	for i := range snapshots {
		s := &snapshots[i]
		if overlaps[s.Session.ID] && covers(s) {
			return true
		}
	}
	return false
}
