package history

import (
	"path"
	"slices"
	"strings"
	"time"

	"github.com/snapguard/snapguard/internal/paths"
	"github.com/snapguard/snapguard/snap"
)

// A call is a time during which a session was at work: a tool call or, where its
// calls are not known one by one, the whole session.
type call struct {
	Work
	// begins and ends are positions in the timeline.
	begins, ends int
	// named are the paths that the call was given, and places those that it works
	// in: its workspace, its directory and its repository.
	named, places []string
	// onlyNamed is set if it can have written nothing but what it named.
	onlyNamed bool
}

// Hooked reports whether a hook told of the session's tool calls.
func (s *Session) Hooked() bool {
	return slices.ContainsFunc(s.Snapshots, func(snapshot *snap.Snapshot) bool {
		return snapshot.Step.Hooked || snapshot.Step.Tool != ""
	})
}

// Repository returns the git directory that the session's workspace uses, if it has one.
func (s *Session) Repository() string {
	for _, root := range s.From.Roots {
		if root.Role == snap.GitCommon {
			return root.Path
		}
	}
	return snap.Join(s.Workspace, ".git")
}

// OwnPaths returns the workspace and, if that lies outside it, its repository.
// They are what the session's checkpoints cover.
func (s *Session) OwnPaths() []string {
	return paths.Outermost([]string{s.Workspace, s.Repository()})
}

// IsPause reports whether no tool call of a hooked session ran during the step.
// Where checkpoints have been dropped, some may have.
func (s Step) IsPause() bool { return s.Tool == "" && !s.Merged }

// lastPosition returns the position up to which the session is known to have run.
func (t *Timeline) lastPosition(s *Session) int {
	if s.Live {
		return len(t.Snapshots)
	}
	return t.Position(s.Snapshots[len(s.Snapshots)-1])
}

// callsOf returns the times, in order, at which a session may have changed a
// directory. ends is the position at which it is taken to have ended.
func (t *Timeline) callsOf(s *Session, dir string, ends int) []call {
	if s.Hooked() && (paths.WithinAny(dir, s.OwnPaths()) || slices.Contains(s.namedRoots(), dir)) {
		return t.toolCalls(s, ends)
	}
	// A call that changed only what checkpoints do not cover has no step.
	whole := call{Work: Work{Span: s.Span, Session: s}, begins: t.Position(s.From), ends: ends}
	whole.places = []string{s.Workspace, s.Repository()}
	for _, snapshot := range s.Snapshots {
		whole.named = append(whole.named, snapshot.Named...)
	}
	return []call{whole}
}

func (t *Timeline) toolCalls(s *Session, ends int) []call {
	var calls []call
	for _, step := range s.AllSteps() {
		if step.IsPause() {
			continue
		}
		c := call{
			Work:   Work{Span: step.Span, Session: s, Step: &step},
			begins: t.Position(step.From), ends: min(t.Position(step.To), ends),
			named: step.From.Named, places: []string{s.Workspace, s.Repository()},
			onlyNamed: step.OnlyNamed && step.Missed == 0 && !step.Merged,
		}
		if step.Dir != "" && snap.Within(step.Dir, s.Workspace) {
			c.places = append(c.places, step.Dir)
		}
		calls = append(calls, c)
	}
	return calls
}

// madeCalls reports whether a session may have done anything at all.
func (s *Session) madeCalls() bool {
	return !s.Hooked() ||
		slices.ContainsFunc(s.Snapshots, func(snapshot *snap.Snapshot) bool { return len(snapshot.Named) > 0 }) ||
		slices.ContainsFunc(s.AllSteps(), func(step Step) bool { return !step.IsPause() })
}

// IsBystander reports whether a session made no tool call, while another session
// in its workspace did.
func (t *Timeline) IsBystander(s *Session) bool {
	worksThere := func(other *Session) bool { return other.Workspace == s.Workspace && other.madeCalls() }
	return !s.madeCalls() && slices.ContainsFunc(t.Overlapping(s, s.Span), worksThere)
}

// concerns reports whether a call works in a directory, or names a path there.
func (c *call) concerns(dir string) bool {
	return paths.Overlap(c.places, []string{dir}) || c.namesIn(dir)
}

// namesIn reports whether a call names a directory, or a path above or below it.
func (c *call) namesIn(dir string) bool {
	return slices.ContainsFunc(c.named, func(pattern string) bool {
		for depth(pattern) > depth(dir) {
			pattern = path.Dir(pattern)
		}
		return matchDepth(pattern, dir) >= 0
	})
}

// Names reports whether one of the session's calls named a path, or a directory
// above it that lies strictly below dir.
func (s *Session) Names(path, dir string) bool {
	for _, snapshot := range s.Snapshots {
		if deepestMatch(snapshot.Named, path) > depth(dir) {
			return true
		}
	}
	return false
}

// MayHaveMade reports whether a call that names a new path, as for Names, can have put
// it there. The path was made at born, and last touched or moved at touched. A time
// that is not within the session, as a zero one is not, rules nothing out.
func (s *Session) MayHaveMade(path, dir string, born, touched time.Time) bool {
	const lag = 20 * time.Millisecond // The file clock is behind by up to a tick.
	isTelling := func(t time.Time) bool { return t.After(s.From.Began) && (s.To == nil || t.Before(s.To.Time)) }
	for i, snapshot := range s.Snapshots {
		if deepestMatch(snapshot.Named, path) <= depth(dir) {
			continue
		}
		isEarlier := isTelling(touched) && touched.Add(lag).Before(snapshot.Began)
		isLater := isTelling(born) && i+1 < len(s.Snapshots) && born.After(s.Snapshots[i+1].Time)
		if !isEarlier && !isLater || slices.Contains(snapshot.Named, path) {
			return true
		}
	}
	return false
}

// owners returns the calls, of some that were all running, to which a change to a
// path belongs. It is those that name the path most exactly, below the innermost
// place that any of them works in. If none does, it is those that work in that
// place, and those that name it or a directory above it.
func owners(running []*call, path string) []*call {
	innermost := -1
	for _, c := range running {
		innermost = max(innermost, placeDepth(c, path))
	}
	best := -1
	var found []*call
	for _, c := range running {
		claim := placeDepth(c, path)
		if named := deepestMatch(c.named, path); named >= 0 {
			claim = max(named, innermost)
		}
		if claim > best {
			best, found = claim, nil
		}
		if claim == best {
			found = append(found, c)
		}
	}
	return found
}

// hasClaim reports whether a call names a path, or works in a place that holds it.
func (c *call) hasClaim(path string) bool {
	return placeDepth(c, path) >= 0 || deepestMatch(c.named, path) >= 0
}

// placeDepth returns the depth of the call's innermost place that holds path, or -1.
func placeDepth(c *call, path string) int {
	place := paths.Innermost(c.places, path)
	if place == "" {
		return -1
	}
	return depth(place)
}

func deepestMatch(patterns []string, path string) int {
	deepest := -1
	for _, pattern := range patterns {
		deepest = max(deepest, matchDepth(pattern, path))
	}
	return deepest
}

// matchDepth returns the depth of a pattern that matches name or a directory above
// it, and -1 if it does not.
func matchDepth(pattern, name string) int {
	levels := depth(pattern)
	if snap.Within(name, pattern) {
		return levels
	}
	if !strings.ContainsAny(pattern, `*?[\`) {
		return -1
	}
	for range depth(name) - levels {
		name = snap.Parent(name)
	}
	if matched, _ := path.Match(pattern, name); matched { // A malformed pattern matches nothing.
		return levels
	}
	return -1
}

// depth returns how many names a clean absolute path has.
func depth(path string) int {
	if path == "/" {
		return 0
	}
	return strings.Count(path, "/")
}
