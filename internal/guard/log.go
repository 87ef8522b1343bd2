package guard

import (
	"context"
	"errors"
	"slices"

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

// A Log is the distinct versions of a path, oldest first.
type Log struct {
	// Path is as snapshots name it.
	Path     string
	Versions []Version
	// Cut is set if there are older versions.
	Cut bool
	// Warnings name the damaged snapshots that were passed over.
	Warnings []string
}

// Log returns the newest versions of a path, up to most, or all if most is zero.
func (h *History) Log(ctx context.Context, typed string, most int) (*Log, error) {
	sc, err := h.g.scope(h.Snapshots, []string{typed})
	if err != nil {
		return nil, err
	}
	covering := make([]*snap.Snapshot, 0, len(h.Snapshots))
	var lastWhole *snap.Snapshot
	for i := range h.Snapshots {
		if s := &h.Snapshots[i]; sc.covers(s) {
			if covering = append(covering, s); s.Trigger != snap.BeforeRestore {
				lastWhole = s
			}
		}
	}
	if lastWhole == nil {
		return nil, h.g.noSnapshot(sc)
	}
	l, err := h.followRecent(ctx, covering, sc.paths[0], most)
	if err != nil {
		return nil, err
	}
	live, err := h.g.liveView(lastWhole, snap.View{lastWhole.Root(l.path).Path: {}}, h.Snapshots)
	if err == nil {
		err = l.look(ctx, nil, live)
	}
	if err == nil && len(l.versions) == 0 {
		err = fail(NotFound, "%s is in no snapshot, and not on disk; snapguard diff --full lists what has changed", h.g.show(l.path))
	}
	log := &Log{Path: l.path, Versions: l.versions, Warnings: l.warnings, Cut: most > 0 && len(l.versions) > most}
	if log.Cut {
		log.Versions = l.versions[len(l.versions)-most:]
	}
	return log, err
}

// followRecent goes back only as far as it must to find most versions.
func (h *History) followRecent(ctx context.Context, snapshots []*snap.Snapshot, path string, most int) (*logger, error) {
	var turns []*snap.Snapshot
	enough := most + 1
	for s := range h.g.turns(ctx, snapshots, path) {
		if turns = append(turns, s); most == 0 || len(turns) < enough {
			continue
		}
		l, err := h.follow(ctx, turns, path)
		if err != nil {
			return nil, err
		}
		// The first that was seen whole may be older than it seems from here.
		first := slices.IndexFunc(l.versions, func(v Version) bool { return v.Entry.Gap == 0 })
		if first >= 0 && len(l.versions)-first > most {
			return l, nil
		}
		enough *= 2
	}
	return h.follow(ctx, turns, path)
}

// follow reads a path in snapshots that are given newest first.
func (h *History) follow(ctx context.Context, snapshots []*snap.Snapshot, path string) (*logger, error) {
	l := &logger{History: h, path: path}
	for _, s := range slices.Backward(snapshots) {
		view, err := h.g.view(s, path)
		if err == nil {
			err = l.look(ctx, s, view)
		}
		if errors.Is(err, snap.ErrDamaged) {
			l.warnings = append(l.warnings, "snapshot "+string(s.ID)+" is passed over: "+Explain(err).Error())
		} else if err != nil {
			return nil, err
		}
	}
	return l, ctx.Err()
}

// A logger follows one path from snapshot to snapshot.
type logger struct {
	*History
	path     string
	versions []Version
	warnings []string
	// last is the last snapshot that knew the path, and view is its view.
	last *snap.Snapshot
	view snap.View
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
	if l.last != nil {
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
	l.last, l.view = s, view
	return nil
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
