package guard

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/snapguard/snapguard/internal/term"
	"github.com/snapguard/snapguard/snap"
)

// A Version is one state of a path.
type Version struct {
	// Snapshot is the first that has it, or nil for what is on disk now.
	Snapshot *snap.Snapshot
	// Entry is absent or unknown in a version that cannot be restored.
	Entry *snap.Entry
	// Changes lead to it from the last known version. The first has none.
	Changes []snap.Change
	// Session and Step, where set, are those that it came about in.
	Session *PastSession
	Step    *Step
}

// Log returns a path as snapshots name it, and its distinct versions, oldest first.
func (h *History) Log(ctx context.Context, typed string) (path string, versions []Version, err error) {
	sc, err := h.g.scope(h.Snapshots, []string{typed})
	if err != nil {
		return "", nil, err
	}
	l := logger{History: h, path: sc.paths[0]}
	var lastWhole *snap.Snapshot
	for i := range h.Snapshots {
		s := &h.Snapshots[i]
		if !sc.covers(s) {
			continue
		}
		if s.Trigger != snap.BeforeRestore {
			lastWhole = s
		}
		if l.last != nil && l.last.Root(l.path).Same(s.Root(l.path)) {
			l.last = s
			continue
		}
		view, err := h.g.view(s, l.path)
		if err == nil {
			err = l.look(ctx, s, view)
		}
		if errors.Is(err, snap.ErrDamaged) {
			h.g.Warn("snapshot " + string(s.ID) + " is passed over: " + Explain(err).Error())
		} else if err != nil {
			return "", nil, err
		}
	}
	if lastWhole == nil {
		return "", nil, h.g.noSnapshot(sc)
	}
	live, err := h.g.liveView(lastWhole, snap.View{lastWhole.Root(l.path).Path: {}}, h.Snapshots)
	if err == nil {
		err = l.look(ctx, nil, live)
	}
	if err == nil && len(l.versions) == 0 {
		err = fail(NotFound, "%s is in no snapshot, and not on disk; snapguard diff --full lists what has changed", h.g.show(l.path))
	}
	return l.path, l.versions, err
}

// A logger follows one path from snapshot to snapshot.
type logger struct {
	*History
	path     string
	versions []Version
	// last is the last snapshot that knew the path, with its view and entry.
	last  *snap.Snapshot
	view  snap.View
	entry *snap.Entry
}

func (l *logger) look(ctx context.Context, s *snap.Snapshot, view snap.View) error {
	e, err := entryIn(view, l.path)
	if err != nil || e.Gap == snap.Outside {
		return err
	}
	v := Version{Snapshot: s, Entry: e}
	if e.Gap != 0 {
		if len(l.versions) == 0 || l.versions[len(l.versions)-1].Entry.Gap != e.Gap {
			l.versions = append(l.versions, v)
		}
		return nil
	}
	if l.last != nil && !plainlySame(l.entry, e) {
		diff, err := snap.Compare(ctx, l.view, view, []string{l.path})
		if err != nil {
			return err
		}
		v.Changes = diff.Changes
	}
	if len(v.Changes) > 0 {
		v.Session, v.Step = l.during(l.last, s)
	}
	if len(v.Changes) > 0 || l.last == nil && e.Present() {
		l.versions = append(l.versions, v)
	}
	l.last, l.view, l.entry = s, view, e
	return nil
}

// plainlySame spares most snapshots of a long history the comparison.
func plainlySame(a, b *snap.Entry) bool {
	return a.Kind == b.Kind && a.SameMetadata(b) && (a.Kind == snap.Absent || a.Digest.Known() && a.Digest == b.Digest)
}

// during returns the session, and the step, that went on all the way from one
// snapshot to another. Of sessions that overlapped, it takes to's own.
func (l *logger) during(from, to *snap.Snapshot) (found *PastSession, step *Step) {
	for _, session := range l.Sessions {
		holds := func(span Span) bool {
			ended := span.To != nil && (to == nil || span.To.Time.Before(to.Time))
			lost := span.To == nil && !session.Live && (to == nil || to.Session.ID != session.ID)
			return !span.From.Time.After(from.Time) && !ended && !lost
		}
		if !holds(session.Span) || session.From.Root(l.path) == nil || found != nil && to != nil && found.ID == to.Session.ID {
			continue
		}
		found, step = session, nil
		if i := slices.IndexFunc(session.Steps, func(s Step) bool { return holds(s.Span) }); i >= 0 && snap.Within(l.path, session.Workspace) {
			step = &session.Steps[i]
		}
	}
	return found, step
}

// Show finds a file or a symlink as it was, and calls use with its bytes or target.
func (h *History) Show(when, typed string, use func(m Moment, path string, e *snap.Entry, content io.Reader) error) error {
	g := h.g
	sc, err := g.scope(h.Snapshots, []string{typed})
	if err != nil {
		return err
	}
	m, err := g.resolveSnapshot(sc, when)
	if err != nil {
		return err
	}
	path, id := sc.paths[0], m.Snapshot.ID
	view, err := g.view(m.Snapshot, path)
	if err != nil {
		return err
	}
	cursor := view.Cursor()
	defer cursor.Close()
	n, err := cursor.Find(path)
	versions := "\n  See its versions with: snapguard log " + g.arg(path)
	switch {
	case err != nil:
		return err
	case n.Gap != 0:
		return fail(NotCovered, "snapshot %s does not cover %s (%s).%s", id, g.show(path), n.Gap, versions)
	case n.Kind == snap.Absent:
		return fail(NotFound, "%s did not exist in snapshot %s (%s).%s", g.show(path), id, term.Moment(m.Snapshot.Time, g.Now()), versions)
	case n.Kind == snap.Symlink:
		return use(m, path, n.Entry, strings.NewReader(n.Target))
	case n.Kind != snap.File:
		return fail(Failed, "%s was not a regular file in snapshot %s.\n  Write it elsewhere with: snapguard restore %s %s --to DIR", g.show(path), id, id, g.arg(path))
	}
	content, err := n.Open()
	if err != nil {
		return snap.At(path, err)
	}
	defer content.Close()
	if err := content.Check(); err != nil {
		return snap.At(path, err)
	}
	if n.Torn {
		g.Warn(g.show(path) + " was changing while it was captured, so these bytes may be a mix of two versions")
	}
	return use(m, path, n.Entry, io.NewSectionReader(content, 0, n.Size))
}
