package history

import (
	"context"
	"slices"
	"strings"

	"github.com/snapguard/snapguard/snap"
)

// Undone says how much of what a session or a step did to its workspace has been
// taken back. It is empty if none of it has.
type Undone string

// How much has been taken back.
const (
	PartlyUndone Undone = "partly"
	WhollyUndone Undone = "wholly"
)

// Marks tells what has been taken back of one session, while its History is open.
type Marks struct {
	history *History
	session *Session
	// undos are the undos and restores that took some of the session back, and still stand.
	undos []Undo
}

// Marks returns the marks of a session. It reads no stored data.
func (h *History) Marks(session *Session) *Marks {
	m := &Marks{history: h, session: session, undos: h.Undos(session)}
	for _, safety := range h.Standing() {
		source := h.Snapshot(safety.Reversal.Source)
		if !restoresWorkspace(safety, source, session.Workspace) {
			continue
		}
		// A restore takes back all that came between its source and itself, undos too.
		between := Span{From: source, To: safety}
		m.undos = slices.DeleteFunc(m.undos, func(undo Undo) bool {
			return h.Position(source) < h.Position(undo.Safety) && h.Position(undo.Safety) < h.Position(safety)
		})
		if h.Position(source) < h.lastPosition(session) && h.Position(session.From) < h.Position(safety) {
			m.undos = append(m.undos, Undo{Safety: safety, Works: []Work{{Span: between, Session: session}}})
		}
	}
	return m
}

// restoresWorkspace reports whether a safety snapshot is that of a restore of a whole workspace.
func restoresWorkspace(safety, source *snap.Snapshot, workspace string) bool {
	isWhole := safety.Reversal.Kind == snap.ByRestore && !safety.Reversal.Partial
	return isWhole && source != nil && !IsSafety(source) && RootAt(safety, workspace) != nil
}

// Of returns how much of the session, or of one of its steps, has been taken back.
// What cannot be read counts as not taken back.
func (m *Marks) Of(ctx context.Context, work Work) Undone {
	switch {
	case len(m.undos) == 0:
		return ""
	case slices.ContainsFunc(m.undos, func(undo Undo) bool { return m.tookAll(undo, work) }):
		return WhollyUndone
	case work.Step != nil:
		return m.ofStepByPaths(ctx, work)
	}
	var anyUndone, anyLeft bool
	steps := m.session.Steps()
	for i := 0; i < len(steps) && (!anyUndone || !anyLeft); i++ {
		mark := m.Of(ctx, Work{Span: steps[i].Span, Session: m.session, Step: &steps[i]})
		anyUndone = anyUndone || mark != ""
		if mark != WhollyUndone && !anyLeft {
			changes, err := m.changesThatCount(ctx, steps[i].Span)
			anyLeft = err != nil || len(changes) > 0
		}
	}
	return howMuch(anyUndone, anyLeft)
}

func howMuch(anyUndone, anyLeft bool) Undone {
	switch {
	case !anyUndone:
		return ""
	case anyLeft:
		return PartlyUndone
	default:
		return WhollyUndone
	}
}

// covering returns the undos that were of some work, or of work that holds it.
func (m *Marks) covering(work Work) []Undo {
	return slices.DeleteFunc(slices.Clone(m.undos), func(undo Undo) bool { return !m.history.Covers(undo, work.Span) })
}

// tookAll reports whether an undo's record shows that it took all of some work back.
func (m *Marks) tookAll(undo Undo, work Work) bool {
	how := undo.Safety.Reversal
	keptSome := how.Partial || how.AgentOnly && (work.Step == nil || work.Step.IsPause())
	return !keptSome && m.history.Covers(undo, work.Span) && m.finishedAfter(undo, work)
}

// finishedAfter reports whether an undo ran to its end, and began when some work was over.
func (m *Marks) finishedAfter(undo Undo, work Work) bool {
	if undo.Safety.Reversal.Finished.IsZero() {
		return false
	}
	if work.To == nil {
		return !m.session.Live
	}
	return m.history.Position(work.To) < m.history.Position(undo.Safety)
}

// ofStepByPaths is for a step of which no undo took all. A safety snapshot holds
// just the paths that its undo replaced.
func (m *Marks) ofStepByPaths(ctx context.Context, step Work) Undone {
	undos := m.covering(step)
	if len(undos) == 0 {
		return ""
	}
	changes, err := m.changesThatCount(ctx, step.Span)
	if err != nil {
		return ""
	}
	anyUndone := len(m.notReplaced(changes, undos)) < len(changes)
	return howMuch(anyUndone, len(m.Left(step, changes)) > 0)
}

// changesThatCount returns what changed in the workspace during a span. Of the
// repository's own files, only its branches, settings and hooks count.
func (m *Marks) changesThatCount(ctx context.Context, span Span) ([]snap.Change, error) {
	c, err := m.history.CompareWorkspace(ctx, span)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(c.Changes, func(change snap.Change) bool {
		name, inRepository := strings.CutPrefix(change.Path, m.session.Repository()+"/")
		top, _, _ := strings.Cut(name, "/")
		counts := name == "reftable/tables.list" || slices.Contains([]string{"HEAD", "config", "hooks", "refs"}, top)
		return inRepository && !counts
	}), nil
}

// Left returns those of some work's changes whose paths no undo of that work has replaced whole.
func (m *Marks) Left(work Work, changes []snap.Change) []snap.Change {
	undos := slices.DeleteFunc(m.covering(work), func(undo Undo) bool {
		return undo.Safety.Reversal.Hunks || !m.finishedAfter(undo, work)
	})
	return m.notReplaced(changes, undos)
}

// notReplaced returns the changes whose paths none of the undos has replaced.
func (m *Marks) notReplaced(changes []snap.Change, undos []Undo) []snap.Change {
	var safeties []*snap.Snapshot
	for _, undo := range undos {
		safeties = append(safeties, undo.Safety)
	}
	return m.history.notSavedIn(safeties, changes)
}

// NotReplacedSince returns the changes whose paths no restore or undo has replaced since a snapshot.
func (h *History) NotReplacedSince(s *snap.Snapshot, changes []snap.Change) []snap.Change {
	return h.notSavedIn(slices.DeleteFunc(slices.Clone(h.Standing()), func(safety *snap.Snapshot) bool {
		tookAnotherBack := safety.Reversal.Kind == snap.ByRedo
		if source := h.Snapshot(safety.Reversal.Source); source != nil && IsSafety(source) {
			tookAnotherBack = true
		}
		return tookAnotherBack || h.Position(safety) < h.Position(s)
	}), changes)
}

// notSavedIn returns the changes whose paths none of some safety snapshots holds.
func (h *History) notSavedIn(safeties []*snap.Snapshot, changes []snap.Change) []snap.Change {
	left := slices.Clone(changes)
	for _, safety := range safeties {
		if len(left) == 0 {
			break
		}
		view, err := h.Reader.View(safety)
		if err != nil {
			continue
		}
		saved := view.Cursor()
		left = slices.DeleteFunc(left, func(change snap.Change) bool {
			node, err := saved.Find(change.Path)
			return err == nil && node.Gap == 0
		})
		saved.Close()
	}
	return left
}
