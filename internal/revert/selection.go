package revert

import (
	"context"
	"slices"

	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/snap"
)

// A Pick is a session or a step, or some of what changed in it.
type Pick struct {
	history.Work
	// Paths are changed paths, each without what is below it, and Hunks the files of
	// which only some lines are picked. If both are nil, all is picked.
	Paths []string
	Hunks map[string]Hunks
}

// Hunks are some of the changes to a text file.
type Hunks struct {
	// Left is the text that the work left, and Wanted that text without those changes.
	Left, Wanted []byte
}

func (p *Pick) isWhole() bool { return p.Paths == nil && p.Hunks == nil }

// A share says whose an edit is, as far as an undo is concerned.
type share uint8

const (
	// unpicked edits are the session's, but not to be taken back now.
	unpicked share = iota
	// own edits belong to the session's calls alone.
	own
	// unowned edits were made while no call ran.
	unowned
	// shared edits may be the session's, or another's.
	shared
	// foreign edits belong to other sessions.
	foreign
)

// shareOf says whose a change is, given the calls that it may belong to.
func shareOf(session *history.Session, by []history.Work) share {
	isOwn := func(w history.Work) bool { return w.Session == session }
	isOther := func(w history.Work) bool { return w.Session != session }
	switch {
	case len(by) == 0:
		return unowned
	case !slices.ContainsFunc(by, isOwn):
		return foreign
	case slices.ContainsFunc(by, isOther):
		return shared
	default:
		return own
	}
}

// A selection is what an undo is asked to take back, all of one session.
type selection struct {
	history *history.History
	session *history.Session
	// whole are the spans of which all is picked, in order, with neighbours joined.
	whole []history.Span
	// partial are the other picks.
	partial []partialPick
	// undos are the earlier undos of this session that still stand.
	undos []history.Undo
}

type partialPick struct {
	history.Span
	paths map[string]bool
	hunks map[string]Hunks
}

// newSelection takes picks in the order in which they began.
func newSelection(h *history.History, picks []Pick) (*selection, error) {
	s := &selection{history: h, session: picks[0].Session}
	s.undos = h.Undos(s.session)
	for _, pick := range picks {
		if pick.Session != s.session {
			return nil, &history.DifferentSessionsError{First: s.session.ID, Second: pick.Session.ID}
		}
		last := len(s.whole) - 1
		switch {
		case !pick.isWhole():
			partial := partialPick{Span: pick.Span, paths: map[string]bool{}, hunks: pick.Hunks}
			for _, path := range pick.Paths {
				partial.paths[path] = true
			}
			s.partial = append(s.partial, partial)
		case last < 0 || h.Position(s.whole[last].To) < h.Position(pick.From):
			s.whole = append(s.whole, pick.Span)
		case h.Position(s.whole[last].To) < h.Position(pick.To):
			s.whole[last].To = pick.To
		}
	}
	return s, nil
}

func (s *selection) spans() []history.Span {
	spans := slices.Clone(s.whole)
	for _, pick := range s.partial {
		spans = append(spans, pick.Span)
	}
	return spans
}

// span returns the time from the first pick's beginning to the last one's end.
func (s *selection) span() history.Span {
	spans := s.spans()
	all := spans[0]
	for _, span := range spans[1:] {
		if s.history.Position(span.From) < s.history.Position(all.From) {
			all.From = span.From
		}
		if s.history.Position(span.To) > s.history.Position(all.To) {
			all.To = span.To
		}
	}
	return all
}

// trace returns who changed what at and below some paths of a root, except in some directories.
// No stretch of it is partly picked, or partly undone.
func (s *selection) trace(ctx context.Context, span history.Span, root string, wanted, except []string) (*history.Trace, error) {
	spans := s.spans()
	for _, undo := range s.undos {
		for _, work := range undo.Works {
			spans = append(spans, work.Span)
		}
	}
	cuts := map[snap.ID]bool{}
	for _, span := range spans {
		cuts[span.From.ID] = true
		if span.To != nil {
			cuts[span.To.ID] = true
		}
	}
	wanted = slices.DeleteFunc(wanted, func(path string) bool { return !snap.Within(path, root) })
	return s.history.Trace(ctx, history.TraceRequest{Session: s.session, Span: span, Paths: wanted, Except: except, Cuts: cuts})
}

// picks reports whether what happened to any of some paths during a stretch is picked whole.
func (s *selection) picks(stretch *history.Stretch, anyOf ...string) bool {
	holds := func(span history.Span) bool { return s.history.Contains(span, stretch.Span) }
	if slices.ContainsFunc(s.whole, holds) {
		return true
	}
	return slices.ContainsFunc(s.partial, func(pick partialPick) bool {
		return holds(pick.Span) && slices.ContainsFunc(anyOf, func(path string) bool { return pick.paths[path] })
	})
}

// pickedHunks returns the pick, if there is one, that takes some lines of a path
// out of a span that holds this stretch.
func (s *selection) pickedHunks(stretch *history.Stretch, path string) *partialPick {
	for i := range s.partial {
		pick := &s.partial[i]
		if _, picked := pick.hunks[path]; picked && s.history.Contains(pick.Span, stretch.Span) {
			return pick
		}
	}
	return nil
}
