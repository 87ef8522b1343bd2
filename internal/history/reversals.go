package history

import (
	"slices"

	"github.com/snapguard/snapguard/snap"
)

// Standing returns the safety snapshots of the restores, undos and redos that have
// not themselves been taken back since, oldest first.
func (t *Timeline) Standing() []*snap.Snapshot { return t.standing() }

func (t *Timeline) findStanding() []*snap.Snapshot {
	var standing []*snap.Snapshot
	takenBack := map[snap.ID]bool{}
	for i := range slices.Backward(t.Snapshots) {
		s := &t.Snapshots[i]
		if !IsSafety(s) || takenBack[s.ID] {
			continue
		}
		standing = append(standing, s)
		if !s.Reversal.Partial {
			takenBack[s.Reversal.Source] = true
		}
	}
	slices.Reverse(standing)
	return standing
}

// An Undo is an undo that still stands.
type Undo struct {
	Safety *snap.Snapshot
	// Works are those of the sessions and steps that it took back which are still known.
	Works []Work
}

// Undos returns the undos of a session, or of its steps, that still stand, oldest first.
func (t *Timeline) Undos(session *Session) []Undo {
	var undos []Undo
	var steps map[snap.ID]*Step
	for _, safety := range t.Standing() {
		undo := Undo{Safety: safety}
		for _, id := range safety.Reversal.Undone {
			if id == session.ID {
				undo.Works = append(undo.Works, Work{Span: session.Span, Session: session})
				continue
			}
			if steps == nil {
				steps = stepsByID(session)
			}
			if step := steps[id]; step != nil {
				undo.Works = append(undo.Works, Work{Span: step.Span, Session: session, Step: step})
			}
		}
		if len(undo.Works) > 0 {
			undos = append(undos, undo)
		}
	}
	return undos
}

func stepsByID(session *Session) map[snap.ID]*Step {
	byID := map[snap.ID]*Step{}
	for _, step := range session.AllSteps() {
		byID[step.From.ID] = &step
	}
	return byID
}

// Contains reports whether all of one span lies within another.
func (t *Timeline) Contains(outer, inner Span) bool {
	return t.Position(outer.From) <= t.Position(inner.From) && t.Position(inner.To) <= t.Position(outer.To)
}

// Covers reports whether an undo was of a session or step that holds a span, and
// came after that span had begun.
func (t *Timeline) Covers(undo Undo, span Span) bool {
	holds := func(w Work) bool { return t.Contains(w.Span, span) }
	return t.Position(span.From) < t.Position(undo.Safety) && slices.ContainsFunc(undo.Works, holds)
}

// ReversalCommand returns the words of the command that made a safety snapshot,
// without its flags and paths. It is nil for other snapshots, and in older records.
func ReversalCommand(s *snap.Snapshot) []string {
	var ids []snap.ID
	switch s.Reversal.Kind {
	case snap.ByUndo:
		ids = s.Reversal.Undone
	case snap.ByRestore:
		ids = []snap.ID{s.Reversal.Source}
	case snap.ByRedo:
	default:
		return nil
	}
	words := []string{string(s.Reversal.Kind)}
	for _, id := range ids {
		words = append(words, string(id))
	}
	return words
}
