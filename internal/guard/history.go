package guard

import (
	"context"
	"slices"
	"strings"

	"github.com/snapguard/snapguard/internal/ui/term"
	"github.com/snapguard/snapguard/snap"
)

// A History is the store's snapshots, all of which can be read until Close.
type History struct {
	// Snapshots and Sessions are in the order in which they were begun.
	Snapshots []snap.Snapshot
	Sessions  []*PastSession
	// Workspace is the current one.
	Workspace string
	Close     func()
	g         *Guard
}

// A PastSession is a session as its snapshots tell it. Its span begins with the
// oldest that is left, and has no end if the session still runs or has died.
type PastSession struct {
	snap.Session
	Span
	// Pinned is set if any of its snapshots is.
	Live, Pinned bool
	Steps        []Step
}

// History opens the store for reading. The caller closes the result.
func (g *Guard) History(ctx context.Context) (*History, error) {
	live := g.LiveSessions() // First, so that one that ends meanwhile is not taken for dead.
	snapshots, release, err := g.read(ctx)
	if err != nil {
		return nil, err
	}
	h := &History{Snapshots: snapshots, Workspace: g.locate(snapshots).workspace, Close: release, g: g}
	members := map[snap.ID][]snap.Snapshot{}
	for _, s := range snapshots {
		if id := s.Session.ID; id != "" {
			if members[id] == nil {
				h.Sessions = append(h.Sessions, &PastSession{Session: s.Session})
			}
			members[id] = append(members[id], s)
		}
	}
	for _, session := range h.Sessions {
		own := members[session.ID]
		session.From, session.Steps = &own[0], Steps(own)
		if end := slices.IndexFunc(own, func(s snap.Snapshot) bool { return s.Trigger == snap.SessionEnd }); end >= 0 {
			session.To = &own[end]
		}
		session.Pinned = slices.ContainsFunc(own, func(s snap.Snapshot) bool { return s.Pinned })
		session.Live = session.To == nil && live[session.ID]
	}
	return h, nil
}

// Session finds a session by a prefix of its id.
func (h *History) Session(prefix string) (*PastSession, error) {
	found := slices.DeleteFunc(slices.Clone(h.Sessions), func(s *PastSession) bool {
		return !strings.HasPrefix(string(s.ID), strings.ToLower(prefix))
	})
	switch len(found) {
	case 0:
		return nil, fail(NotFound, "no session in the store %s has the id %s; snapguard list shows the ids", h.g.show(h.g.Store), term.Quote(prefix))
	case 1:
		return found[0], nil
	}
	return nil, fail(Ambiguous, "%s could be %s or %s; type more of the id", term.Quote(prefix), found[0].ID, found[1].ID)
}

// Compare compares the ends of a span of a session: the workspace, or all roots.
func (h *History) Compare(ctx context.Context, span Span, all bool) (*Comparison, error) {
	c := &Comparison{Span: span, Workspace: span.From.Session.Workspace, Close: func() {}}
	paths := []string{c.Workspace}
	if all {
		paths = outermost(rootPaths(span.From))
	}
	return c, h.g.compare(ctx, c, paths, h.Snapshots)
}
