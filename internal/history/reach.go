package history

// A checkpoint holds, besides the workspace, the paths that the calls before and after
// it name. Each is a root of its own.

import (
	"path/filepath"
	"slices"

	"github.com/snapguard/snapguard/internal/paths"
	"github.com/snapguard/snapguard/snap"
)

// Reach returns the roots that a step covers besides its workspace and repository.
func (s Span) Reach() []string {
	// A session's start and end hold all its roots, whatever its calls do.
	endsWithCheckpoint := s.To != nil && s.To.Trigger == snap.Checkpoint
	if s.From.Trigger != snap.Checkpoint && !endsWithCheckpoint {
		return nil
	}
	var roots []string
	for _, root := range s.From.Roots[1:] {
		isCovered := endsWithCheckpoint || root.Role == snap.Named || s.From.Step.Tool != ""
		if isCovered && root.Role != snap.GitCommon && (s.To == nil || RootAt(s.To, root.Path) != nil) {
			roots = append(roots, root.Path)
		}
	}
	return roots
}

func (s Step) covers(path string) bool {
	return paths.WithinAny(path, append(s.Reach(), s.From.Session.Workspace))
}

// namedRoots returns the paths that the session has captured because a call named them.
func (s *Session) namedRoots() []string {
	var roots []string
	for _, snapshot := range s.Snapshots {
		for i := range snapshot.Roots {
			if root := &snapshot.Roots[i]; root.Role == snap.Named {
				roots = append(roots, root.Path)
			}
		}
	}
	slices.Sort(roots)
	return slices.Compact(roots)
}

// A LateRoot is a path that only a session's checkpoints hold.
type LateRoot struct {
	Path string
	// First is the earliest of them.
	First snap.ID
}

// LateRoots returns what the session's start had gained by the time of its end, and lacks
// now, because it has come back from a vault as it was first sent.
func (s *Session) LateRoots() (late []LateRoot) {
	if s.From.Pulled.IsZero() {
		return nil
	}
	seen := map[string]bool{}
	for _, snapshot := range s.Snapshots {
		for _, root := range snapshot.Roots {
			isLate := (root.Role == snap.Named || root.Role == snap.Linked) && s.From.Root(root.Path) == nil
			if isLate && !seen[root.Path] && snapshot.Trigger == snap.Checkpoint {
				seen[root.Path] = true
				late = append(late, LateRoot{Path: root.Path, First: snapshot.ID})
			}
		}
	}
	return late
}

// WithNamedRoots adds to the starts of a walk the named and linked roots below them, a
// checkpoint's home, and the roots in those. Such a root may have been captured at another moment than a root around
// it or in it, so the inner one must answer for itself.
func WithNamedRoots(s *snap.Snapshot, starts []string) []string {
	var named []string
	for i := range s.Roots {
		if role := s.Roots[i].Role; role == snap.Named || role == snap.Linked || role == snap.Home && s.Trigger == snap.Checkpoint {
			named = append(named, s.Roots[i].Path)
		}
	}
	all := slices.Clone(starts)
	for _, root := range RootPaths(s) {
		if paths.WithinAny(root, named) && paths.WithinAny(root, starts) && !slices.Contains(all, root) {
			all = append(all, root)
		}
	}
	return all
}

// reachedBy is CoveredBy, but a named path may also lie above a root that a call or a link led to.
func (s Scope) reachedBy(snapshot *snap.Snapshot) bool {
	return !slices.ContainsFunc(s.Paths, func(path string) bool {
		return snapshot.Root(path) == nil && !slices.ContainsFunc(snapshot.Roots, func(root snap.Root) bool {
			return s.Named && (root.Role == snap.Named || root.Role == snap.Linked) && snap.Within(root.Path, path)
		})
	})
}

// Places returns the directories under which to show the changes in some roots of s. A
// named root goes under the root around it, or else with the others on its side of /.
func Places(s *snap.Snapshot, roots []string) []string {
	var places, named []string
	for _, path := range roots {
		if root := RootAt(s, path); root != nil && root.Role == snap.Named {
			named = append(named, path)
		} else {
			places = append(places, path)
		}
	}
	var shared []string
	for _, path := range paths.Outermost(named) {
		place := filepath.Dir(path)
		if around := s.Root(place); around != nil {
			place = around.Path
		}
		last := len(shared) - 1
		switch {
		case paths.WithinAny(path, places):
		case last >= 0 && commonDir(shared[last], place) != "/":
			shared[last] = commonDir(shared[last], place)
		default:
			shared = append(shared, place)
		}
	}
	return append(places, shared...)
}

func commonDir(dir, other string) string {
	for !snap.Within(other, dir) {
		dir = filepath.Dir(dir)
	}
	return dir
}
