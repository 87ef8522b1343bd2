package history

import (
	"slices"
	"strings"
	"time"

	"github.com/snapguard/snapguard/internal/paths"
	"github.com/snapguard/snapguard/snap"
)

// A When is a moment that the user named, with the text that they named it by.
type When struct {
	snap.When
	Typed string
}

// IsBareID reports whether the When is an id with no :start or :end.
func (w When) IsBareID() bool { return w.Kind == snap.ByID && w.Bound == 0 }

// A Moment is the snapshot that a When stands for, with those that the user may
// have meant instead.
type Moment struct {
	// Snapshot is nil for now.
	Snapshot *snap.Snapshot
	// Older is the newest snapshot before the time, if a session's start was
	// chosen over it.
	Older *snap.Snapshot
	// NoneSoOld says that a session's start was chosen, and no snapshot is older than the time.
	NoneSoOld bool
	// LastGood is the last snapshot before a mass deletion that Snapshot shows.
	LastGood *snap.Snapshot
	// Better are snapshots of workspaces in the scope that are nearer to the time.
	Better []*snap.Snapshot
	// StartOf is the session whose id alone stood for its start.
	StartOf *Session
}

// Resolve finds the snapshot that a When stands for in a scope. It refuses "now".
func (h *History) Resolve(scope Scope, when When) (Moment, error) {
	var moment Moment
	var err error
	switch when.Kind {
	case snap.AtNow:
		err = &NowError{}
	case snap.AtTime:
		moment, err = h.atTime(scope, when)
	case snap.ByID:
		moment, err = h.atID(scope, when)
	case snap.AtLatest:
		when.Time = endOfTime
		moment, err = h.atTime(scope, when)
	case snap.ByLabel:
		moment.Snapshot, err = h.byLabel(scope, when.Text)
	case snap.AtStart, snap.AtEnd:
		moment.Snapshot, err = h.sessionBound(scope, when.Kind)
	}
	if err != nil {
		return Moment{}, err
	}
	moment.Snapshot = h.UnderOldName(scope, when, moment.Snapshot)
	if good := h.lastGood(scope, moment.Snapshot); good != nil && h.Lacking(scope, good) == "" {
		moment.LastGood = good
	}
	return moment, nil
}

// endOfTime is later than any snapshot, also than one from before the clock was set back.
var endOfTime = time.Date(9999, time.January, 1, 0, 0, 0, 0, time.UTC)

func (h *History) atTime(scope Scope, when When) (Moment, error) {
	// The start of a session in this workspace may stand for a time just before it.
	workspace := ""
	if !scope.Named && scope.Workspace != h.Env.Home {
		workspace = scope.Workspace
		if session := h.LastSession(scope); session != nil {
			workspace = session.Workspace
		}
	}
	holds := func(s *snap.Snapshot) bool { return scope.CoveredBy(s) && !h.homeLeavesOut(s, scope) }
	choice, found := snap.Choose(h.Snapshots, when.Time, holds, workspace, h.IsLive)
	if !found {
		choice, found = snap.Choose(h.Snapshots, when.Time, scope.CoveredBy, workspace, h.IsLive)
	}
	// A first session's start stands for "before the agent ran", but not for another day.
	const farthestStart = 24 * time.Hour
	noneSoOld := found && choice.Older == nil && choice.Snapshot.Time.After(when.Time)
	if found && (!noneSoOld || choice.Snapshot.Time.Sub(when.Time) <= farthestStart) {
		return Moment{Snapshot: choice.Snapshot, Older: choice.Older, NoneSoOld: noneSoOld, Better: h.nearer(scope, choice.Snapshot, when.Time)}, nil
	}
	usable := h.Usable(scope)
	for i := range h.Snapshots {
		if s := &h.Snapshots[i]; usable(s) {
			return Moment{}, &NoneSoOldError{Scope: scope, When: when, Oldest: s}
		}
	}
	return Moment{}, h.noSnapshot(scope)
}

// homeLeavesOut reports whether s covers some of the scope only as part of home,
// and has a gap there. A workspace in an excluded directory must resolve to its
// own snapshots.
func (h *History) homeLeavesOut(s *snap.Snapshot, scope Scope) bool {
	var inHome []string
	for _, path := range scope.Paths {
		if root := s.Root(path); root.Role == snap.Home && root.Path != path {
			inHome = append(inHome, path)
		}
	}
	if len(inHome) == 0 {
		return false
	}
	view, err := h.Reader.View(s, inHome...)
	if err != nil {
		return false // The damage is reported if the snapshot is used.
	}
	cursor := view.Cursor()
	defer cursor.Close()
	return slices.ContainsFunc(inHome, func(path string) bool {
		node, err := cursor.Find(path)
		return err == nil && node.Gap != 0
	})
}

// nearer returns, for each workspace strictly inside the scope, its newest
// snapshot that is later than chosen and not later than the time.
func (t *Timeline) nearer(scope Scope, chosen *snap.Snapshot, at time.Time) []*snap.Snapshot {
	var nearer []*snap.Snapshot
	seen := map[string]bool{}
	for i := len(t.Snapshots) - 1; i >= 0 && t.Snapshots[i].ID != chosen.ID; i-- {
		s := &t.Snapshots[i]
		root := MainRoot(s)
		if IsSafety(s) || s.Time.After(at) || root.Role != snap.Workspace || seen[root.Path] {
			continue
		}
		if outer := paths.Innermost(scope.Paths, root.Path); outer != "" && outer != root.Path {
			seen[root.Path] = true
			nearer = append(nearer, s)
		}
	}
	return nearer
}

// lookBack is how many snapshots after a mass deletion a When still tells of it.
const lookBack = 1000

// lastGood returns the last snapshot before a mass deletion in the scope, if
// chosen was taken after it and still lacks most of what was deleted.
func (t *Timeline) lastGood(scope Scope, chosen *snap.Snapshot) *snap.Snapshot {
	if IsSafety(chosen) {
		return nil
	}
	end := t.Position(chosen) + 1
	for _, deletion := range slices.Backward(snap.MassDeletions(t.Snapshots[max(0, end-1-lookBack):end])) {
		root := chosen.Root(deletion.Root)
		concerns := func(path string) bool { return chosen.Root(path) == root || snap.Within(root.Path, path) }
		if root == nil || !slices.ContainsFunc(scope.Paths, concerns) {
			continue
		}
		before := t.Snapshot(deletion.Before)
		stillMissing := root.Totals().Files < before.Root(deletion.Root).Totals().Files-deletion.Files/2
		if root.Path != deletion.Root || stillMissing || deletion.After == chosen.ID {
			return before
		}
		return nil
	}
	return nil
}

// Fuller returns the last snapshot before s in which a root at or below some paths
// had more files, if that was at least twice as many. It finds the losses that are too
// small for a mass deletion.
func (t *Timeline) Fuller(s *snap.Snapshot, wanted []string) *snap.Snapshot {
	for i := range s.Roots {
		root, end := &s.Roots[i], t.Position(s)
		if !paths.WithinAny(root.Path, wanted) || !root.Totals().Counted {
			continue
		}
		for at := end - 1; at >= max(0, end-lookBack); at-- {
			earlier := &t.Snapshots[at]
			then := RootAt(earlier, root.Path)
			if then == nil || IsSafety(earlier) || then.Totals().Files <= root.Totals().Files {
				continue
			}
			if then.Totals().Files >= 2*root.Totals().Files {
				return earlier
			}
			break
		}
	}
	return nil
}

// byLabel prefers a snapshot that covers the scope to a later one that does not.
func (t *Timeline) byLabel(scope Scope, label string) (*snap.Snapshot, error) {
	labelled := func(s *snap.Snapshot) bool { return strings.EqualFold(s.Label, label) }
	if s := t.Last(func(s *snap.Snapshot) bool { return labelled(s) && scope.CoveredBy(s) }); s != nil {
		return s, nil
	}
	if s := t.Last(labelled); s != nil {
		return s, nil
	}
	return nil, &NoLabelError{Label: label}
}

func (h *History) sessionBound(scope Scope, bound snap.WhenKind) (*snap.Snapshot, error) {
	session := h.LastSession(scope)
	switch {
	case session == nil:
		return nil, h.noSession(scope)
	case bound == snap.AtStart:
		return session.From, nil
	case session.To == nil:
		return nil, &NoEndError{Session: session.ID}
	default:
		return session.To, nil
	}
}

func (h *History) noSession(scope Scope) error {
	if h.Last(h.Usable(scope)) == nil {
		return h.noSnapshot(scope)
	}
	err := &NoSessionError{Scope: scope}
	for _, session := range h.Sessions() {
		if session.Workspace != scope.Workspace && snap.Within(session.Workspace, scope.Workspace) {
			err.Inside = session
		}
	}
	return err
}

func (t *Timeline) noSnapshot(scope Scope) error {
	err := &NoSnapshotError{Scope: scope, HasOthers: len(t.Snapshots) > 0, Covered: t.LastWhole(scope.CoveredBy) != nil}
	inside := t.LastWhole(func(s *snap.Snapshot) bool { return paths.WithinAny(MainRoot(s).Path, scope.Paths) })
	if inside != nil {
		err.Inside = MainRoot(inside).Path
	}
	return err
}

// ResolveAll returns the snapshots that some Whens stand for. A session's id
// stands for all that are left of it.
func (h *History) ResolveAll(scope Scope, whens []When) ([]snap.ID, error) {
	var ids []snap.ID
	for _, when := range whens {
		if when.IsBareID() {
			_, session, _ := h.ByID(when.Text) // Resolve meets the same error.
			if session != nil {
				for _, s := range session.Snapshots {
					ids = append(ids, s.ID)
				}
				continue
			}
		}
		moment, err := h.Resolve(scope, when)
		if err != nil {
			return nil, err
		}
		ids = append(ids, moment.Snapshot.ID)
	}
	return ids, nil
}
