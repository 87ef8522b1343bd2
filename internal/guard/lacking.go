package guard

import (
	"os"
	"slices"

	"github.com/snapguard/snapguard/snap"
)

// A snapshot of home says of a project that was made or renamed later that it
// was absent. To go back to that snapshot there would remove the whole project,
// so it is refused, and never suggested.

// lacking returns a directory that the user is working in and that going back to
// s would remove: the workspace, or a named directory that holds the current
// one. It returns "" if there is none.
func (g *Guard) lacking(sc *scope, s *snap.Snapshot) string {
	if s.Trigger == snap.BeforeRestore {
		return "" // To take a restore back is to remove what it made.
	}
	for _, path := range sc.paths {
		if !snap.Within(sc.dir, path) || s.Root(path) == nil {
			continue
		}
		info, err := os.Lstat(path)
		if err == nil && !info.IsDir() || !exists(path) {
			continue
		}
		// A restore removes nothing where its source is damaged or unknown.
		e, err := g.entryAt(s, path)
		if err == nil && e.Gap == 0 && e.Kind != snap.Dir {
			return path
		}
	}
	return ""
}

// checkHolds refuses a source that lacks the directory that the user is working in.
func (g *Guard) checkHolds(sc *scope, s *snap.Snapshot) error {
	path := g.lacking(sc, s)
	if path == "" {
		return nil
	}
	return fail(NotCovered, "snapshot %s has no directory %s, so going back to it would remove all of that. Nothing was changed.\n  %s",
		s.ID, g.show(path), g.renamedHint())
}

func (g *Guard) renamedHint() string {
	return "If it had another name then, its snapshots are under that name: snapguard status" + g.Flags
}

// usable returns a test for the snapshots that a restore of the scope could go back to.
func (g *Guard) usable(sc *scope) func(*snap.Snapshot) bool {
	return func(s *snap.Snapshot) bool {
		return s.Trigger != snap.BeforeRestore && sc.covers(s) && g.lacking(sc, s) == ""
	}
}

// isCovered reports whether any snapshot has a root around all of the scope.
func (sc *scope) isCovered() bool {
	return slices.ContainsFunc(sc.snapshots, func(s snap.Snapshot) bool { return s.Trigger != snap.BeforeRestore && sc.covers(&s) })
}
