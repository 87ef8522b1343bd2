package revert

import (
	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/snap"
)

// lostLinks returns the symlinks to a workspace that were removed or replaced, with
// whatever was put in their places. To its user such a link is the workspace, so it
// comes back with it.
func lostLinks(changes []snap.Change, workspace string) []string {
	var lost []string
	link := ""
	for _, change := range changes {
		isLost := change.Type == snap.Deleted || change.Type == snap.Retyped
		if isLost && history.LeadsTo(change.Path, change.Before, workspace) {
			link = change.Path
		}
		if link != "" && snap.Within(change.Path, link) {
			lost = append(lost, change.Path)
		}
	}
	return lost
}
