package history

import (
	"slices"

	"github.com/snapguard/snapguard/internal/paths"
	"github.com/snapguard/snapguard/snap"
)

// HadCompany reports whether another session, or a restore, may have changed some
// paths during a span of a session. It reads no stored data.
func (t *Timeline) HadCompany(session *Session, span Span, wanted []string) bool {
	for p := t.Position(span.From) + 1; p < t.Position(span.To); p++ {
		if s := &t.Snapshots[p]; IsSafety(s) && paths.Overlap(RootPaths(s), wanted) {
			return true
		}
	}
	return slices.ContainsFunc(t.Overlapping(session, span), func(other *Session) bool {
		return other.madeCalls() && slices.ContainsFunc(wanted, func(dir string) bool {
			if !paths.WithinAny(dir, session.OwnPaths()) {
				return true
			}
			return slices.ContainsFunc(t.callsOf(other, dir, t.lastPosition(other)), func(c call) bool { return c.concerns(dir) })
		})
	})
}

// OtherProjects returns the workspaces of the other sessions that ran during a span
// of a session. It returns none for a span that begins outside any session.
func (t *Timeline) OtherProjects(span Span) []string {
	session := t.Session(span.From.Session.ID)
	if session == nil {
		return nil
	}
	var projects []string
	for _, other := range t.Overlapping(session, span) {
		// A session in home, or in a directory of projects, makes no project of that.
		if !snap.Within(session.Workspace, other.Workspace) && MainRoot(other.From).Role != snap.Home {
			projects = append(projects, other.Workspace)
		}
	}
	return projects
}
