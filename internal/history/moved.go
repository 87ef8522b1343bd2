package history

import (
	"path/filepath"
	"slices"

	"github.com/snapguard/snapguard/internal/paths"
	"github.com/snapguard/snapguard/snap"
)

// NewPath returns where a path is now, if it lay in a root that has been moved and
// nothing has taken that one's place. Any other path is returned as it is.
func (t *Timeline) NewPath(path string) string {
	if paths.MayExist(path) {
		return path
	}
	hasLeft := func(move snap.Move) bool { return snap.Within(path, move.Old) && !paths.MayExist(move.Old) }
	for i := range slices.Backward(t.Snapshots) {
		s := &t.Snapshots[i]
		if root := s.Root(path); root != nil && root.Role == snap.Workspace {
			break // It has been in use under that path since.
		}
		if first := slices.IndexFunc(s.Moves, hasLeft); first >= 0 {
			return Through(s.Moves[first:], path)
		}
	}
	return path
}

// UnderOldName returns s with a moved root back at the path that it was taken of, if
// the scope lies there and s has nothing else to show for it. So after `mv app app.old`
// and a new app, a snapshot that is asked for by its id still serves in app.
func (h *History) UnderOldName(scope Scope, when When, s *snap.Snapshot) *snap.Snapshot {
	if when.Kind != snap.ByID {
		return s // The new directory inherits no history.
	}
	for i, move := range s.Moves {
		isThere := func(path string) bool { return snap.Within(path, move.Old) }
		if !slices.ContainsFunc(scope.Paths, isThere) {
			continue
		}
		if s.Root(move.Old) != nil {
			entry, err := h.Reader.Entry(s, move.Old)
			if err != nil || entry.Kind != snap.Absent {
				continue
			}
		}
		asTaken := s.Relocated(snap.Moves{{Old: Through(s.Moves[i:], move.Old), New: move.Old}}, nil)
		return &asTaken
	}
	return s
}

// Through returns where a path is after some moves, one after the other.
func Through(moves []snap.Move, path string) string {
	for _, move := range moves {
		path = snap.Moves{move}.Apply(path)
	}
	return path
}

// MovesDuring returns the roots that were found to have moved between the ends of a
// span, each from where it was to where it is now. No diff shows them, since both
// ends have such a root under its new path.
func MovesDuring(span Span) []snap.Move {
	during := slices.Clone(span.From.Moves)
	if span.To != nil {
		for _, later := range slices.Backward(span.To.Moves) {
			for i := range slices.Backward(during) {
				if during[i] == later {
					during = slices.Delete(during, i, i+1)
					break
				}
			}
		}
	}
	var moves []snap.Move
	for i, move := range during {
		continues := func(earlier snap.Move) bool { return earlier.New == move.Old }
		move.New = Through(span.From.Moves[slices.Index(span.From.Moves, move):], move.Old)
		if move.New != move.Old && !slices.ContainsFunc(during[:i], continues) {
			moves = append(moves, move)
		}
	}
	return moves
}

// A MovedError warns that a project was moved during a session, and that undo
// leaves it where it is.
type MovedError struct {
	snap.Move
	// OldIsTaken is set if something else is at the old path now.
	OldIsTaken bool
}

func (*MovedError) Error() string { return "a project was moved during the session" }

// WarnOfMoves tells of each root that was moved during a span.
func WarnOfMoves(span Span, warn func(error)) {
	for _, move := range MovesDuring(span) {
		// If the directory above has gone too, that is the one that was moved.
		for filepath.Base(move.Old) == filepath.Base(move.New) && !paths.MayExist(filepath.Dir(move.Old)) {
			move = snap.Move{Old: filepath.Dir(move.Old), New: filepath.Dir(move.New)}
		}
		warn(&MovedError{Move: move, OldIsTaken: paths.MayExist(move.Old)})
	}
}

// LastSession is Timeline.LastSession, but also finds a session that was begun
// through a symlink, from the directory that has been put in that one's place.
func (h *History) LastSession(scope Scope) *Session {
	session := h.Timeline.LastSession(scope)
	if session != nil || scope.Named {
		return session
	}
	// Only the last few are asked, since each answer takes a look into the store.
	const asked = 8
	sessions := h.Sessions()
	for _, session := range slices.Backward(sessions[max(0, len(sessions)-asked):]) {
		if session.HasStart() && h.linkedTo(session, scope.Dir) {
			return session
		}
	}
	return nil
}

// linkedTo reports whether dir, or a directory above it, was a symlink to a session's
// workspace when that began.
func (h *History) linkedTo(session *Session, dir string) bool {
	for ; session.From.Root(dir) != nil; dir = filepath.Dir(dir) {
		entry, err := h.Reader.Entry(session.From, dir)
		if err == nil && LeadsTo(dir, entry, session.Workspace) {
			return true
		}
	}
	return false
}

// LeadsTo reports whether the entry at path is a symlink to a workspace, or to a
// directory above it.
func LeadsTo(path string, entry *snap.Entry, workspace string) bool {
	if entry.Kind != snap.Symlink {
		return false
	}
	target := entry.Target
	if !filepath.IsAbs(target) {
		target = filepath.Join(filepath.Dir(path), target)
	}
	target = paths.Resolve(filepath.Clean(target))
	return snap.Within(workspace, target) && !snap.Within(path, target)
}

// RecordedName returns the name that snapshots know a directory by. That is the path
// itself if it has roots, since a symlink is often left where a directory was.
func (t *Timeline) RecordedName(path string) string {
	for _, name := range []string{path, filepath.Join(paths.Resolve(filepath.Dir(path)), filepath.Base(path))} {
		isBelow := func(root snap.Root) bool { return snap.Within(root.Path, name) }
		hasLeft := func(move snap.Move) bool { return snap.Within(move.Old, name) }
		knowsIt := func(s *snap.Snapshot) bool {
			return slices.ContainsFunc(s.Roots, isBelow) || slices.ContainsFunc(s.Moves, hasLeft)
		}
		if t.Last(knowsIt) != nil {
			return name
		}
	}
	return paths.Resolve(path)
}
