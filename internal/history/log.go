package history

import (
	"context"
	"errors"
	"slices"

	"github.com/snapguard/snapguard/internal/repo"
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
	Session *Session
	Step    *Step
	// Before and After have the path as it was before the changes, and after them.
	Before, After snap.View
}

// PatchChanges are the version's changes or, for a file that is first seen, its addition.
func (v Version) PatchChanges(path string) []snap.Change {
	if len(v.Changes) > 0 || !v.Entry.Present() || v.Entry.Kind == snap.Dir {
		return v.Changes
	}
	return []snap.Change{{Path: path, Type: snap.Added, Before: new(snap.Entry), After: v.Entry}}
}

// A Log is the distinct versions of a path, oldest first.
type Log struct {
	// Path is as snapshots name it.
	Path     string
	Versions []Version
	// Cut is set if there are older versions.
	Cut bool
	// PassedOver has a PassedOverError for each damaged snapshot. They are not
	// given to Warn, since that may wait for a pipe while the History is open.
	PassedOver []error
}

// Log returns the newest versions of the scope's one path, up to limit, or all of
// them if limit is zero. With an error, a Log may still say what was passed over.
func (h *History) Log(ctx context.Context, scope Scope, limit int) (*Log, error) {
	path := scope.Paths[0]
	lastWhole := h.LastWhole(scope.CoveredBy)
	if lastWhole == nil {
		return nil, h.noSnapshot(scope)
	}
	covering := make([]*snap.Snapshot, 0, len(h.Snapshots))
	for i := range h.Snapshots {
		if s := &h.Snapshots[i]; scope.CoveredBy(s) {
			covering = append(covering, s)
		}
	}
	collector, err := h.collectRecent(ctx, covering, path, limit)
	if err != nil {
		return nil, err
	}
	log := &Log{Path: path, PassedOver: collector.passedOver}
	onDisk, err := h.LiveView(lastWhole, []string{lastWhole.Root(path).Path})
	if err != nil {
		return log, err
	}
	if err := collector.add(ctx, nil, onDisk); err != nil {
		return log, err
	}
	if len(collector.versions) == 0 {
		return log, &NeverSeenError{Path: path}
	}
	log.Versions = collector.versions
	if limit > 0 && len(log.Versions) > limit {
		log.Versions, log.Cut = log.Versions[len(log.Versions)-limit:], true
	}
	return log, nil
}

// collectRecent goes back only as far as it must to find limit versions.
func (h *History) collectRecent(ctx context.Context, snapshots []*snap.Snapshot, path string, limit int) (*versionCollector, error) {
	var newestFirst []*snap.Snapshot
	nextTry := limit + 1
	for s := range h.changePoints(ctx, snapshots, path) {
		newestFirst = append(newestFirst, s)
		if limit == 0 || len(newestFirst) < nextTry {
			continue
		}
		collector, err := h.collect(ctx, newestFirst, path)
		if err != nil {
			return nil, err
		}
		// The oldest known version does not count: it may go back further than has been read.
		oldest := slices.IndexFunc(collector.versions, func(v Version) bool { return v.Entry.Gap == 0 })
		if oldest >= 0 && len(collector.versions)-oldest > limit {
			return collector, nil
		}
		nextTry *= 2
	}
	return h.collect(ctx, newestFirst, path)
}

func (h *History) collect(ctx context.Context, newestFirst []*snap.Snapshot, path string) (*versionCollector, error) {
	collector := &versionCollector{timeline: h.Timeline, path: path, steps: map[*Session][]Step{}}
	for _, s := range slices.Backward(newestFirst) {
		view, err := h.Reader.View(s, path)
		if err == nil {
			err = collector.add(ctx, s, view)
		}
		if errors.Is(err, snap.ErrDamaged) {
			collector.passedOver = append(collector.passedOver, &PassedOverError{Snapshot: s.ID, Err: err})
		} else if err != nil {
			return nil, err
		}
	}
	return collector, ctx.Err()
}

// A versionCollector follows one path from snapshot to snapshot, oldest first.
type versionCollector struct {
	timeline   *Timeline
	path       string
	versions   []Version
	passedOver []error
	// known is the last snapshot that knew the path, and knownView its view.
	known     *snap.Snapshot
	knownView snap.View
	steps     map[*Session][]Step
}

// add looks at the path in one more snapshot or, if that is nil, on disk.
func (c *versionCollector) add(ctx context.Context, s *snap.Snapshot, view snap.View) error {
	entry, err := repo.EntryIn(view, c.path)
	if err != nil || entry.Gap == snap.Outside {
		return err
	}
	version := Version{Snapshot: s, Entry: entry, Before: c.knownView, After: view}
	if entry.Gap != 0 {
		repeated := len(c.versions) > 0 && c.versions[len(c.versions)-1].Entry.Gap == entry.Gap
		if !repeated {
			c.versions = append(c.versions, version)
		}
		return nil
	}
	if c.known != nil {
		diff, err := snap.Compare(ctx, c.knownView, view, []string{c.path})
		if err != nil {
			return err
		}
		version.Changes = diff.Changes
	}
	if len(version.Changes) > 0 {
		version.Session, version.Step = c.during(c.known, s)
	}
	if len(version.Changes) > 0 || c.known == nil && entry.Present() {
		c.versions = append(c.versions, version)
	}
	c.known, c.knownView = s, view
	return nil
}

// during returns the session, and the step, that went on all the way from one
// snapshot to another. Of sessions that overlapped, it takes the one that took to.
func (c *versionCollector) during(from, to *snap.Snapshot) (*Session, *Step) {
	var found *Session
	for _, session := range c.timeline.Sessions() {
		if !session.lasted(session.Span, from, to) || session.From.Root(c.path) == nil {
			continue
		}
		found = session
		if to != nil && session.ID == to.Session.ID {
			break
		}
	}
	if found == nil {
		return nil, nil
	}
	if c.steps[found] == nil {
		c.steps[found] = found.Steps()
	}
	for i, step := range c.steps[found] {
		if step.From.Root(c.path) != nil && step.covers(c.path) && found.lasted(step.Span, from, to) {
			return found, &c.steps[found][i]
		}
	}
	return found, nil
}

// lasted reports whether a span of the session went on all the way from one
// snapshot to another, or to now if that is nil.
func (s *Session) lasted(span Span, from, to *snap.Snapshot) bool {
	switch {
	case span.From.Time.After(from.Time):
		return false
	case span.To != nil:
		return to != nil && !span.To.Time.Before(to.Time)
	default: // A session that died is known to have lasted only as far as its own snapshots.
		return s.Live || to != nil && to.Session.ID == s.ID
	}
}
