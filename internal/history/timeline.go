package history

import (
	"maps"
	"slices"
	"sync"

	"github.com/snapguard/snapguard/snap"
)

// A Timeline is a store's snapshots, in the order in which they were taken, and
// the sessions that they tell of. It reads no stored data.
type Timeline struct {
	Snapshots []snap.Snapshot

	live map[snap.ID]bool
	// These are worked out when they are first needed.
	positions  func() map[snap.ID]int
	sessions   func() sessionIndex
	workspaces func() []string
	standing   func() []*snap.Snapshot
}

// NewTimeline returns the timeline of snapshots, given the sessions that are running.
func NewTimeline(snapshots []snap.Snapshot, live map[snap.ID]bool) *Timeline {
	t := &Timeline{Snapshots: snapshots, live: live}
	t.positions = sync.OnceValue(t.indexPositions)
	t.sessions = sync.OnceValue(t.indexSessions)
	t.workspaces = sync.OnceValue(t.findWorkspaces)
	t.standing = sync.OnceValue(t.findStanding)
	return t
}

// IsSafety reports whether a restore took s, to save what it was about to replace.
// Such a snapshot holds only those paths, so it never stands for a whole root.
func IsSafety(s *snap.Snapshot) bool { return s.Trigger == snap.BeforeRestore }

// MainRoot returns the root that s was taken for: a session's workspace, or the
// first directory that was named.
func MainRoot(s *snap.Snapshot) *snap.Root { return &s.Roots[0] }

// RootPaths returns the paths of a snapshot's roots.
func RootPaths(s *snap.Snapshot) []string {
	roots := make([]string, len(s.Roots))
	for i := range s.Roots {
		roots[i] = s.Roots[i].Path
	}
	return roots
}

// RootAt returns the root of s that is at exactly this path, or nil.
func RootAt(s *snap.Snapshot, path string) *snap.Root {
	if root := s.Root(path); root != nil && root.Path == path {
		return root
	}
	return nil
}

// IsLive reports whether a session is running.
func (t *Timeline) IsLive(session snap.ID) bool { return t.live[session] }

// Last returns the newest snapshot that accept takes, or nil.
func (t *Timeline) Last(accept func(*snap.Snapshot) bool) *snap.Snapshot {
	for i := range slices.Backward(t.Snapshots) {
		if s := &t.Snapshots[i]; accept(s) {
			return s
		}
	}
	return nil
}

// LastWhole is Last among the snapshots that hold whole roots.
func (t *Timeline) LastWhole(accept func(*snap.Snapshot) bool) *snap.Snapshot {
	return t.Last(func(s *snap.Snapshot) bool { return !IsSafety(s) && accept(s) })
}

// LastRoot returns the newest whole capture of the root at path, or nil.
func (t *Timeline) LastRoot(path string) *snap.Root {
	return t.LastRootWhere(path, func(*snap.Snapshot) bool { return true })
}

// LastRootWhere is LastRoot among the snapshots that accept takes. Accept is asked
// only about those that have the root.
func (t *Timeline) LastRootWhere(path string, accept func(*snap.Snapshot) bool) *snap.Root {
	s := t.LastWhole(func(s *snap.Snapshot) bool { return RootAt(s, path) != nil && accept(s) })
	if s == nil {
		return nil
	}
	return RootAt(s, path)
}

// Snapshot returns the snapshot with this id, or nil.
func (t *Timeline) Snapshot(id snap.ID) *snap.Snapshot {
	i, found := t.positions()[id]
	if !found {
		return nil
	}
	return &t.Snapshots[i]
}

// Position returns how many snapshots came before s, which is one of the
// timeline's. Nil stands for now, which comes after them all.
func (t *Timeline) Position(s *snap.Snapshot) int {
	if s == nil {
		return len(t.Snapshots)
	}
	return t.positions()[s.ID]
}

func (t *Timeline) indexPositions() map[snap.ID]int {
	positions := make(map[snap.ID]int, len(t.Snapshots))
	for i := range t.Snapshots {
		positions[t.Snapshots[i].ID] = i
	}
	return positions
}

// Workspaces returns the workspaces that snapshots have been taken of, sorted.
func (t *Timeline) Workspaces() []string { return t.workspaces() }

func (t *Timeline) findWorkspaces() []string {
	found := map[string]bool{}
	previous := "" // Most snapshots are of the same workspace as the one before.
	for i := range t.Snapshots {
		s := &t.Snapshots[i]
		for _, root := range s.Roots {
			if root.Role == snap.Workspace && root.Path != previous && !IsSafety(s) {
				found[root.Path] = true
				previous = root.Path
			}
		}
	}
	return slices.Sorted(maps.Keys(found))
}

// RestoredSince reports whether a restore has worked in a root after its mass deletion.
func (t *Timeline) RestoredSince(deletion snap.MassDeletion) bool {
	for i := len(t.Snapshots) - 1; i >= 0 && t.Snapshots[i].ID != deletion.After; i-- {
		if s := &t.Snapshots[i]; IsSafety(s) && s.Root(deletion.Root) != nil {
			return true
		}
	}
	return false
}
