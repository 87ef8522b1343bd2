package guard

import (
	"slices"

	"github.com/snapguard/snapguard/internal/ui/term"
	"github.com/snapguard/snapguard/snap"
)

// A Span is a stretch of time: a session, a step, or any other.
type Span struct {
	// To is nil for now.
	From, To *snap.Snapshot
}

// lastSession returns a snapshot of the scope's last session, or nil. That is
// the last in a workspace around the scope or else, for named paths and for
// home, the last that covers the scope, the current workspace's first.
func (sc *scope) lastSession() *snap.Snapshot {
	starts := func(s *snap.Snapshot) bool { return s.Trigger == snap.SessionStart && sc.covers(s) }
	if s := sc.last(func(s *snap.Snapshot) bool {
		return starts(s) && s.Roots[0].Role != snap.Home &&
			!slices.ContainsFunc(sc.paths, func(path string) bool { return !snap.Within(path, s.Session.Workspace) })
	}); s != nil {
		return s
	}
	if s := sc.last(func(s *snap.Snapshot) bool { return starts(s) && s.Session.Workspace == sc.workspace }); s != nil {
		return s
	}
	return sc.last(func(s *snap.Snapshot) bool {
		return starts(s) && (sc.named || s.Root(sc.workspace).Path == sc.workspace)
	})
}

// sessionSpan returns a session from its start to its end or, if it has none, to now.
func (sc *scope) sessionSpan(id snap.ID) (span Span) {
	for i := range sc.snapshots {
		if s := &sc.snapshots[i]; s.Session.ID == id {
			if span.From == nil {
				span.From = s
			}
			if s.Trigger == snap.SessionEnd {
				span.To = s
			}
		}
	}
	return span
}

// checkSpan refuses a session that retention has cut the start off.
func (g *Guard) checkSpan(span Span, isSession bool) error {
	if isSession && span.From.Trigger != snap.SessionStart {
		return fail(NotFound, "the start of session %s has been dropped; its oldest snapshot is %s", span.From.Session.ID, span.From.ID)
	}
	return nil
}

func (g *Guard) noSession(sc *scope) error {
	if sc.last(g.usable(sc)) == nil {
		return g.noSnapshot(sc)
	}
	return fail(NotFound, "no session has run in %s, according to the store %s.\n  Go back to a snapshot instead; snapguard list shows them", g.showScope(sc), g.show(g.Store))
}

func (g *Guard) atBound(sc *scope, bound snap.WhenKind) (*snap.Snapshot, error) {
	start := sc.lastSession()
	if start == nil {
		return nil, g.noSession(sc)
	}
	if bound == snap.AtStart {
		return start, nil
	}
	if end := sc.sessionSpan(start.Session.ID).To; end != nil {
		return end, nil
	}
	return nil, fail(NotFound, "session %s has no end: it is still running, or it was killed; snapguard list shows its checkpoints", start.Session.ID)
}

// spanOf finds the session or the step that an id names or, with none, the
// scope's last session.
func (g *Guard) spanOf(sc *scope, id string) (span Span, isSession bool, err error) {
	if id == "" {
		start := sc.lastSession()
		if start == nil {
			return span, false, g.noSession(sc)
		}
		return sc.sessionSpan(start.Session.ID), true, nil
	}
	when, err := snap.ParseWhen(id, g.Now())
	if err != nil || when.Kind != snap.ByID {
		return span, false, fail(Usage, "%s is not the id of a session or a step; snapguard list shows the ids, and snapguard restore goes back to a time", term.Quote(id))
	}
	if span, isSession, err = g.byID(sc, when.Text); err != nil || isSession {
		return span, isSession, err
	}
	span, err = g.stepSpan(sc.snapshots, span.From)
	return span, false, err
}
