package history

import (
	"slices"
	"strings"

	"github.com/snapguard/snapguard/snap"
)

// A Span is a stretch of time: a session, a step, or any other.
type Span struct {
	// To is nil for now.
	From, To *snap.Snapshot
}

// A Session is one wrapped command, as its snapshots tell it. Its span begins with
// the oldest that is left, and has no end if the session still runs or has died.
type Session struct {
	snap.Session
	Span
	Snapshots []*snap.Snapshot
	// Pinned is set if any of its snapshots is.
	Live, Pinned bool
}

// HasStart reports whether the session's start snapshot is still there.
func (s *Session) HasStart() bool { return s.From.Trigger == snap.SessionStart }

type sessionIndex struct {
	inOrder []*Session
	byID    map[snap.ID]*Session
}

func (t *Timeline) indexSessions() sessionIndex {
	index := sessionIndex{byID: map[snap.ID]*Session{}}
	for i := range t.Snapshots {
		s := &t.Snapshots[i]
		if s.Session.ID == "" {
			continue
		}
		session := index.byID[s.Session.ID]
		if session == nil {
			session = &Session{Session: s.Session, Span: Span{From: s}, Live: t.live[s.Session.ID]}
			index.byID[session.ID] = session
			index.inOrder = append(index.inOrder, session)
		}
		session.Snapshots = append(session.Snapshots, s)
		session.Pinned = session.Pinned || s.Pinned
		if s.Trigger == snap.SessionEnd {
			session.To, session.Live = s, false
		}
	}
	return index
}

// Sessions returns the sessions, in the order in which they began.
func (t *Timeline) Sessions() []*Session { return t.sessions().inOrder }

// Session returns the session with this id, or nil.
func (t *Timeline) Session(id snap.ID) *Session { return t.sessions().byID[id] }

// FindSession finds a session by a prefix of its id, in any letter case.
func (t *Timeline) FindSession(prefix string) (*Session, error) {
	var ids []snap.ID
	for _, session := range t.Sessions() {
		if strings.HasPrefix(string(session.ID), strings.ToLower(prefix)) {
			ids = append(ids, session.ID)
		}
	}
	switch len(ids) {
	case 0:
		return nil, &NoIDError{Prefix: prefix, OfSession: true}
	case 1:
		return t.Session(ids[0]), nil
	default:
		return nil, &AmbiguousIDError{Prefix: prefix, IDs: ids}
	}
}

// LastSession returns the scope's last session that still has its start, or nil.
// It is the first of these that there is:
//
//  1. the last in a workspace that holds all of the scope;
//  2. the last in the current workspace that covers the scope;
//  3. for named paths, and for home, the last that covers the scope.
func (t *Timeline) LastSession(scope Scope) *Session {
	preferences := []func(start *snap.Snapshot) bool{
		func(start *snap.Snapshot) bool {
			return MainRoot(start).Role != snap.Home && scope.within(start.Session.Workspace)
		},
		func(start *snap.Snapshot) bool { return start.Session.Workspace == scope.Workspace },
		func(start *snap.Snapshot) bool { return scope.Named || RootAt(start, scope.Workspace) != nil },
	}
	for _, fits := range preferences {
		start := t.Last(func(s *snap.Snapshot) bool {
			return s.Trigger == snap.SessionStart && scope.reachedBy(s) && fits(s)
		})
		if start != nil {
			return t.Session(start.Session.ID)
		}
	}
	return nil
}

// A Step is what changed in a session's workspace during one tool call or, if it
// has no Tool, between calls or between timed checkpoints. It goes by From's id.
type Step struct {
	snap.Step
	// Span has no To if the call is still running, or its session was killed.
	Span
	// Merged says that checkpoints have been dropped, so that the step also holds
	// what later calls changed.
	Merged bool
}

// Steps returns the session's steps, oldest first, but not those in which the
// workspace, and what else they cover, is known to have stayed the same.
func (s *Session) Steps() []Step { return slices.DeleteFunc(s.AllSteps(), Step.changedNothing) }

func (s Step) changedNothing() bool {
	if s.Irreversible != "" {
		return false
	}
	if s.To == nil {
		return s.Tool == ""
	}
	reach := s.Reach()
	for i := range s.From.Roots {
		before := &s.From.Roots[i]
		if before.Path != s.From.Session.Workspace && before.Role != snap.GitCommon && !slices.Contains(reach, before.Path) {
			continue
		}
		after := s.To.Root(before.Path)
		if after == nil || !before.Same(after) {
			return false
		}
	}
	return true
}

// AllSteps returns every step. Each begins where the one before it ends.
func (s *Session) AllSteps() []Step {
	var steps []Step
	for i, snapshot := range s.Snapshots {
		if len(steps) > 0 {
			current := &steps[len(steps)-1]
			followsGap := snapshot.Step.Number > s.Snapshots[i-1].Step.Number+1
			current.Merged = current.Merged || followsGap
			if snapshot.Step.Continues && !followsGap {
				continue
			}
			current.To = snapshot
		}
		if snapshot.Trigger != snap.SessionEnd {
			steps = append(steps, Step{Step: snapshot.Step, Span: Span{From: snapshot}})
		}
	}
	return steps
}

// StepAt returns the step that begins with a snapshot, or that it was taken in
// the course of.
func (t *Timeline) StepAt(s *snap.Snapshot) (Step, error) {
	if s.Session.ID == "" || s.Trigger == snap.SessionEnd {
		return Step{}, &NoStepError{Snapshot: s.ID}
	}
	steps := t.Session(s.Session.ID).AllSteps()
	endsLater := func(step Step) bool { return t.Position(step.To) > t.Position(s) }
	return steps[slices.IndexFunc(steps, endsLater)], nil
}
