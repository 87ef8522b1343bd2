package history

import (
	"slices"
	"strings"

	"github.com/snapguard/snapguard/snap"
)

// ByID finds what a prefix of an id names: a snapshot or a session. Exactly one of
// the two is set, unless there is an error.
func (t *Timeline) ByID(prefix string) (*snap.Snapshot, *Session, error) {
	var ids []snap.ID
	var snapshot *snap.Snapshot
	for i := range t.Snapshots {
		s := &t.Snapshots[i]
		if strings.HasPrefix(string(s.ID), prefix) {
			ids = append(ids, s.ID)
			snapshot = s
		}
		if id := s.Session.ID; id != "" && strings.HasPrefix(string(id), prefix) && !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	switch {
	case len(ids) == 0:
		return nil, nil, &NoIDError{Prefix: prefix}
	case len(ids) > 1:
		return nil, nil, &AmbiguousIDError{Prefix: prefix, IDs: ids}
	case snapshot != nil:
		return snapshot, nil, nil
	default:
		return nil, t.Session(ids[0]), nil
	}
}

// atID resolves an id. Alone it is that snapshot, or that session's start. With
// :start or :end it is that end of a session or a step.
func (h *History) atID(scope Scope, when When) (Moment, error) {
	snapshot, session, err := h.ByID(when.Text)
	switch {
	case err != nil:
		return Moment{}, err
	case session == nil && when.IsBareID():
		return Moment{Snapshot: snapshot}, nil
	case session == nil:
		return h.stepBound(scope, when)
	case when.IsBareID():
		return Moment{Snapshot: session.From, StartOf: session}, session.checkStart()
	case when.Bound == snap.AtStart:
		return Moment{Snapshot: session.From}, session.checkStart()
	case session.To == nil:
		return Moment{}, &NoEndError{Session: session.ID}
	default:
		return Moment{Snapshot: session.To}, nil
	}
}

func (h *History) stepBound(scope Scope, when When) (Moment, error) {
	step, err := h.FindWork(scope, when.Text)
	switch {
	case err != nil:
		return Moment{}, err
	case when.Bound == snap.AtStart:
		return Moment{Snapshot: step.From}, nil
	case step.To == nil:
		return Moment{}, &NoEndError{Session: step.Session.ID, Step: step.ID()}
	default:
		return Moment{Snapshot: step.To}, nil
	}
}

func (s *Session) checkStart() error {
	if !s.HasStart() {
		return &StartDroppedError{Session: s.ID, Oldest: s.From.ID}
	}
	return nil
}

// Work is a whole session, or one of its steps.
type Work struct {
	Span
	Session *Session
	// Step is nil for the whole session.
	Step *Step
}

// IsSession reports whether there is work, and it is a whole session.
func (w *Work) IsSession() bool { return w != nil && w.Step == nil }

// ID returns the id that the work goes by.
func (w Work) ID() snap.ID {
	if w.Step == nil {
		return w.Session.ID
	}
	return w.From.ID
}

// FindWork finds the session or the step that a prefix of an id names or, given
// none, the scope's last session.
func (h *History) FindWork(scope Scope, prefix string) (Work, error) {
	if prefix == "" {
		session := h.LastSession(scope)
		if session == nil {
			return Work{}, h.noSession(scope)
		}
		return Work{Span: session.Span, Session: session}, nil
	}
	snapshot, session, err := h.ByID(prefix)
	if err != nil {
		return Work{}, err
	}
	if session != nil {
		return Work{Span: session.Span, Session: session}, session.checkStart()
	}
	step, err := h.StepAt(snapshot)
	if err != nil {
		return Work{}, err
	}
	if step.Merged {
		h.Env.Warn(&MergedStepError{Step: step.From.ID})
	}
	if step.Missed > 0 {
		h.Env.Warn(&MissedCheckpointError{Step: step.From.ID})
	}
	return Work{Span: step.Span, Session: h.Session(snapshot.Session.ID), Step: &step}, nil
}

// Refresh returns work that was found in an earlier timeline, with its snapshots as
// they are in this one. It still ends where it did.
func (t *Timeline) Refresh(work Work) (Work, error) {
	span := Span{From: t.Snapshot(work.From.ID)}
	if work.To != nil {
		span.To = t.Snapshot(work.To.ID)
	}
	if span.From == nil || work.To != nil && span.To == nil {
		return Work{}, &StepDroppedError{Step: work.From.ID}
	}
	fresh := Work{Span: span, Session: t.Session(work.Session.ID)}
	if work.Step != nil {
		fresh.Step = &Step{Step: work.Step.Step, Span: span, Merged: work.Step.Merged}
	}
	return fresh, nil
}
