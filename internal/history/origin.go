package history

import (
	"slices"
	"sort"

	"github.com/snapguard/snapguard/internal/paths"
	"github.com/snapguard/snapguard/snap"
)

// An OriginKind says what is known of who made a change.
type OriginKind string

// The kinds.
const (
	// FromWork is a step or, where its steps do not tell, a session.
	FromWork OriginKind = "session"
	// FromSeveral is one of several calls that ran at once.
	FromSeveral OriginKind = "several"
	// FromNoCall is a person, or a program in the background.
	FromNoCall OriginKind = "no-call"
	// FromRestore is a restore, an undo or a redo.
	FromRestore OriginKind = "restore"
	// FromTheStart is what the oldest snapshot already holds.
	FromTheStart OriginKind = "first-seen"
	// FromUnread is a time whose snapshots are damaged, or do not cover the path.
	FromUnread OriginKind = "unknown"
)

// An Origin is one change to a file, and who made it.
type Origin struct {
	Kind OriginKind
	// Span is from the last snapshot without the change, which is nil if there is
	// none, to the first with it. For FromRestore, From is the safety snapshot.
	Span
	// Path is the file's name at that time. Existed is set if From has the file
	// under its newest name.
	Path    string
	Existed bool
	// Work is set for FromWork, and Candidates for FromSeveral.
	Work       Work
	Candidates []Work
}

// An originFinder tells whose changes are, by the rules of Trace, but from no one
// session's side. It works out each session's calls once.
type originFinder struct {
	*Timeline
	calls     map[sessionAndPath][]call
	steps     map[*Session][]Step
	lifetimes []lifetime
}

// A lifetime is the positions in the timeline between which a session ran.
type lifetime struct {
	session      *Session
	begins, ends int
}

type sessionAndPath struct {
	session *Session
	path    string
}

func (t *Timeline) newOriginFinder() *originFinder {
	f := &originFinder{Timeline: t, calls: map[sessionAndPath][]call{}, steps: map[*Session][]Step{}}
	for _, session := range t.Sessions() {
		f.lifetimes = append(f.lifetimes, lifetime{session, t.Position(session.From), t.lastPosition(session)})
	}
	return f
}

// find returns the origin of a change between two neighbouring snapshots of a
// path. If the first is a safety snapshot, it holds the path.
func (f *originFinder) find(path string, span Span) *Origin {
	origin := &Origin{Kind: FromNoCall, Span: span, Path: path}
	if IsSafety(span.From) {
		origin.Kind = FromRestore
		return origin
	}
	running := f.runningThroughout(path, span)
	claiming := slices.DeleteFunc(slices.Clone(running), func(c *call) bool { return !c.hasClaim(path) })
	// An agent in another project is no suspect in a workspace, unless it names the path.
	if len(claiming) > 0 || paths.WithinAny(path, f.Workspaces()) {
		running = owners(claiming, path)
	}
	switch len(running) {
	case 0:
	case 1:
		origin.Kind, origin.Work = FromWork, f.narrow(running[0].Work, path, span)
	default:
		origin.Kind = FromSeveral
		for _, c := range running {
			origin.Candidates = append(origin.Candidates, f.narrow(c.Work, path, span))
		}
	}
	return origin
}

// runningThroughout returns the calls that ran for all of a span, and can have written a path.
func (f *originFinder) runningThroughout(path string, span Span) (running []*call) {
	from, to := f.Position(span.From), f.Position(span.To)
	dir := path
	if root := span.From.Root(path); root != nil && root.Role == snap.Named {
		dir = root.Path // Each call that followed has a checkpoint of that.
	}
	for _, life := range f.lifetimes {
		if life.begins > from || life.ends < to {
			continue
		}
		session := life.session
		key := sessionAndPath{session, dir}
		calls, known := f.calls[key]
		if !known && session.madeCalls() {
			calls = f.callsOf(session, dir, life.ends)
		}
		f.calls[key] = calls
		i := sort.Search(len(calls), func(i int) bool { return calls[i].ends >= to })
		if i < len(calls) && calls[i].begins <= from && (!calls[i].onlyNamed || calls[i].namesIn(path)) {
			running = append(running, &calls[i])
		}
	}
	return running
}

// narrow returns the step of a session in which it changed a path, if that is known.
func (f *originFinder) narrow(work Work, path string, span Span) Work {
	session := work.Session
	if work.Step != nil || !session.Hooked() && !snap.Within(path, session.Workspace) {
		return work
	}
	if f.steps[session] == nil {
		f.steps[session] = session.AllSteps()
	}
	steps := f.steps[session]
	i := sort.Search(len(steps), func(i int) bool { return f.Position(steps[i].To) >= f.Position(span.To) })
	if i == len(steps) || !f.Contains(steps[i].Span, span) {
		return work
	}
	// Outside the workspace, a step also takes in the calls that changed nothing in it.
	if session.Hooked() && (steps[i].IsPause() || !steps[i].covers(path) && deepestMatch(steps[i].From.Named, path) < 0) {
		return work
	}
	return Work{Span: steps[i].Span, Session: session, Step: &steps[i]}
}
