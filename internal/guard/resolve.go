package guard

import (
	"slices"
	"strings"

	"github.com/snapguard/snapguard/internal/ui/term"
	"github.com/snapguard/snapguard/snap"
)

// A scope is what a command is about.
type scope struct {
	whereabouts
	snapshots []snap.Snapshot
	// paths are those that the user named or, if named is false, the workspace.
	paths []string
	named bool
}

func (g *Guard) scope(snapshots []snap.Snapshot, typed []string) (*scope, error) {
	sc := &scope{whereabouts: g.locate(snapshots), snapshots: snapshots, named: len(typed) > 0}
	var err error
	if sc.paths, err = g.paths(snapshots, sc.whereabouts, typed); !sc.named {
		sc.paths = []string{sc.workspace}
	}
	return sc, err
}

// covers reports whether all of the scope lies in the snapshot's roots.
func (sc *scope) covers(s *snap.Snapshot) bool {
	return !slices.ContainsFunc(sc.paths, func(path string) bool { return s.Root(path) == nil })
}

// last returns the newest snapshot that accept takes, or nil.
func (sc *scope) last(accept func(*snap.Snapshot) bool) *snap.Snapshot {
	for i := len(sc.snapshots) - 1; i >= 0; i-- {
		if accept(&sc.snapshots[i]) {
			return &sc.snapshots[i]
		}
	}
	return nil
}

func (sc *scope) byID(id snap.ID) *snap.Snapshot {
	return sc.last(func(s *snap.Snapshot) bool { return s.ID == id })
}

func (g *Guard) showScope(sc *scope) string {
	shown := g.show(sc.paths[0])
	if len(sc.paths) > 1 {
		shown += " and " + term.Count(int64(len(sc.paths)-1), "other path")
	}
	return shown
}

// A Moment is the snapshot that a WHEN stands for, with those that the user may
// have meant instead.
type Moment struct {
	Snapshot *snap.Snapshot
	// Older is the newest snapshot before the time, if a session's start was
	// chosen over it.
	Older *snap.Snapshot
	// LastGood is the last snapshot before a mass deletion that Snapshot shows.
	LastGood *snap.Snapshot
	// Better are snapshots of workspaces in the scope that are nearer to the time.
	Better []*snap.Snapshot
}

// resolve finds the snapshot for a WHEN. For "now" that is nil.
func (g *Guard) resolve(sc *scope, text string) (m Moment, err error) {
	when, err := snap.ParseWhen(text, g.Now())
	if err != nil {
		return m, &Error{Usage, err}
	}
	switch when.Kind {
	case snap.AtNow:
		return m, nil
	case snap.AtTime:
		m, err = g.atTime(sc, when, text)
	case snap.ByID:
		var span Span
		span, _, err = g.byID(sc, when.Text)
		m.Snapshot = span.From
	case snap.ByLabel:
		m.Snapshot, err = g.byLabel(sc, when.Text)
	case snap.AtStart, snap.AtEnd:
		m.Snapshot, err = g.atBound(sc, when.Kind)
	}
	if err == nil {
		m.LastGood = sc.lastGood(m.Snapshot)
	}
	if m.LastGood != nil && g.lacking(sc, m.LastGood) != "" {
		m.LastGood = nil
	}
	return m, err
}

// Resolve returns the snapshot that a WHEN stands for, given the paths that the
// user typed. It is for a caller that needs no more than the record.
func (g *Guard) Resolve(when string, typed []string) (Moment, error) {
	snapshots, err := g.Snapshots()
	if err != nil {
		return Moment{}, err
	}
	sc, err := g.scope(snapshots, typed)
	if err != nil {
		return Moment{}, err
	}
	return g.resolveSnapshot(sc, when)
}

// resolveSnapshot is resolve where "now" makes no sense.
func (g *Guard) resolveSnapshot(sc *scope, text string) (Moment, error) {
	m, err := g.resolve(sc, text)
	if err == nil && m.Snapshot == nil {
		err = fail(Usage, "now is not a snapshot; name an earlier moment, such as 5m-ago or start")
	}
	return m, err
}

func (g *Guard) atTime(sc *scope, when snap.When, text string) (Moment, error) {
	workspace := ""
	if session := sc.lastSession(); session != nil && !sc.named && sc.workspace != g.Home {
		workspace = session.Session.Workspace
	} else if !sc.named && sc.workspace != g.Home {
		workspace = sc.workspace
	}
	live := g.LiveSessions()
	isLive := func(id snap.ID) bool { return live[id] }
	choice, ok := snap.Choose(sc.snapshots, when.Time, g.holder(sc), workspace, isLive)
	if !ok {
		choice, ok = snap.Choose(sc.snapshots, when.Time, sc.covers, workspace, isLive)
	}
	if ok {
		return Moment{Snapshot: choice.Snapshot, Older: choice.Older, Better: sc.better(choice.Snapshot, when)}, nil
	}
	usable := g.usable(sc)
	for i := range sc.snapshots {
		s := &sc.snapshots[i]
		if usable(s) {
			return Moment{}, fail(NotFound, "no snapshot of %s is as old as %s; the oldest is %s (%s).\n  Go back to it with: snapguard restore %s%s",
				g.showScope(sc), term.Quote(text), s.ID, term.Moment(s.Time, g.Now()), s.ID, g.args(sc))
		}
	}
	return Moment{}, g.noSnapshot(sc)
}

// holder is covers, less the snapshots of home that leave the scope out. A
// workspace in an excluded directory must resolve to its own snapshots.
func (g *Guard) holder(sc *scope) func(*snap.Snapshot) bool {
	return func(s *snap.Snapshot) bool {
		if !sc.covers(s) {
			return false
		}
		inHome := slices.DeleteFunc(slices.Clone(sc.paths), func(path string) bool {
			root := s.Root(path)
			return root.Role != snap.Home || root.Path == path
		})
		if len(inHome) == 0 {
			return true
		}
		view, _ := g.view(s, inHome...) // Damage is reported once the snapshot is used.
		cursor := view.Cursor()
		defer cursor.Close()
		return len(view) == 0 || !slices.ContainsFunc(inHome, func(path string) bool {
			e, err := cursor.Find(path)
			return err == nil && e.Gap != 0
		})
	}
}

// args returns the flags and the named paths as the end of a printed command.
func (g *Guard) args(sc *scope) string {
	var text strings.Builder
	text.WriteString(g.Flags)
	for i := 0; sc.named && i < len(sc.paths); i++ {
		text.WriteString(" " + g.arg(sc.paths[i]))
	}
	return text.String()
}

func (g *Guard) noSnapshot(sc *scope) error {
	hint := "Take one with: snapguard snapshot"
	if inner := sc.last(func(s *snap.Snapshot) bool {
		return innermost(sc.paths, s.Roots[0].Path) != "" && s.Trigger != snap.BeforeRestore
	}); inner != nil {
		hint = "There are snapshots of " + g.show(inner.Roots[0].Path) + "; name that path alone"
	} else if sc.isCovered() {
		hint = g.renamedHint()
	} else if len(sc.snapshots) > 0 {
		hint = "See what there are snapshots of with: snapguard status"
	}
	return fail(NotCovered, "there is no snapshot of %s in %s.\n  %s", g.showScope(sc), g.show(g.Store), hint)
}

// better returns, for each workspace strictly inside the scope, its newest
// snapshot that is later than chosen and not later than the time.
func (sc *scope) better(chosen *snap.Snapshot, when snap.When) (better []*snap.Snapshot) {
	seen := map[string]bool{}
	for i := len(sc.snapshots) - 1; i >= 0 && &sc.snapshots[i] != chosen; i-- {
		s := &sc.snapshots[i]
		root := s.Roots[0]
		if s.Trigger == snap.BeforeRestore || s.Time.After(when.Time) || root.Role != snap.Workspace || seen[root.Path] {
			continue
		}
		if outer := innermost(sc.paths, root.Path); outer != "" && outer != root.Path {
			seen[root.Path], better = true, append(better, s)
		}
	}
	return better
}

// lookBack is how many snapshots after a mass deletion a WHEN still tells of it.
const lookBack = 1000

// lastGood returns the last snapshot before a mass deletion in the scope, if
// chosen was taken after it and before any restore could have mended it.
func (sc *scope) lastGood(chosen *snap.Snapshot) *snap.Snapshot {
	upTo := slices.IndexFunc(sc.snapshots, func(s snap.Snapshot) bool { return s.ID == chosen.ID })
	if chosen.Trigger == snap.BeforeRestore {
		return nil
	}
	for _, deletion := range slices.Backward(snap.MassDeletions(sc.snapshots[max(0, upTo-lookBack) : upTo+1])) {
		before := sc.byID(deletion.Before)
		root := chosen.Root(deletion.Root)
		if root == nil || !slices.ContainsFunc(sc.paths, func(p string) bool { return chosen.Root(p) == root || snap.Within(root.Path, p) }) {
			continue
		}
		if root.Path != deletion.Root || root.Totals().Files < before.Root(deletion.Root).Totals().Files-deletion.Files/2 || deletion.After == chosen.ID {
			return before
		}
		return nil
	}
	return nil
}

func (g *Guard) byLabel(sc *scope, label string) (*snap.Snapshot, error) {
	labelled := func(s *snap.Snapshot) bool { return strings.EqualFold(s.Label, label) }
	if s := sc.last(func(s *snap.Snapshot) bool { return labelled(s) && sc.covers(s) }); s != nil {
		return s, nil
	}
	if s := sc.last(labelled); s != nil {
		return s, nil
	}
	return nil, fail(NotFound, "no snapshot has the label %s; snapguard list shows those that there are", term.Quote(label))
}

// byID finds a snapshot or a session by a prefix of its id. For a snapshot, only
// the span's From is set.
func (g *Guard) byID(sc *scope, prefix string) (span Span, isSession bool, err error) {
	var ids []string
	for i := range sc.snapshots {
		s := &sc.snapshots[i]
		if strings.HasPrefix(string(s.ID), prefix) {
			ids, span, isSession = append(ids, string(s.ID)), Span{From: s}, false
		}
		if id := string(s.Session.ID); id != "" && strings.HasPrefix(id, prefix) && !slices.Contains(ids, id) {
			ids, span, isSession = append(ids, id), sc.sessionSpan(s.Session.ID), true
		}
	}
	switch len(ids) {
	case 0:
		err = fail(NotFound, "no snapshot or session has the id %s; snapguard list shows the ids, and a time looks like 5m-ago or 14:30", term.Quote(prefix))
	case 1:
		err = g.checkSpan(span, isSession)
	default:
		err = fail(Ambiguous, "%s could be %s; type more of the id", prefix, strings.Join(ids[:min(len(ids), 5)], " or "))
	}
	return span, isSession, err
}
