package history

// A snapshot of home says of a project that was made or copied later that it
// was absent. To go back to that snapshot there would remove the whole project,
// so it is refused, and never suggested.

import (
	"os"

	"github.com/snapguard/snapguard/internal/paths"
	"github.com/snapguard/snapguard/snap"
)

// Lacking returns a directory that the user is working in and that going back to
// s would remove: the workspace, or a named directory that holds the current
// one. It returns "" if there is none.
func (h *History) Lacking(scope Scope, s *snap.Snapshot) string {
	if IsSafety(s) {
		return "" // To take a restore back is to remove what it made.
	}
	for _, path := range scope.Paths {
		if !snap.Within(scope.Dir, path) || s.Root(path) == nil {
			continue
		}
		info, err := os.Lstat(path)
		if err == nil && !info.IsDir() || !paths.MayExist(path) {
			continue
		}
		// A restore removes nothing where its source is damaged or unknown.
		entry, err := h.Reader.Entry(s, path)
		// A path is outside a whole snapshot if its directory has since been moved in or out.
		if err == nil && (entry.Gap == 0 || entry.Gap == snap.Outside) && entry.Kind != snap.Dir {
			return path
		}
	}
	return ""
}

// CheckHolds refuses a source that lacks the directory that the user is working in.
func (h *History) CheckHolds(scope Scope, s *snap.Snapshot) error {
	if path := h.Lacking(scope, s); path != "" {
		return &LacksDirectoryError{Snapshot: s.ID, Path: path}
	}
	return nil
}

// Usable returns a test for the snapshots that a restore of the scope could go back to.
func (h *History) Usable(scope Scope) func(*snap.Snapshot) bool {
	return func(s *snap.Snapshot) bool {
		return !IsSafety(s) && scope.CoveredBy(s) && h.Lacking(scope, s) == ""
	}
}
