package revert

import (
	"path/filepath"
	"slices"

	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/snap"
)

// findMoves returns the paths that files and directories were moved to or from,
// each with the other end of its move.
//
// Equal bytes alone do not make a move: the new file may be the user's own copy.
// It must also be the same inode or, between filesystems, have been named by one of
// the session's calls. session may be nil.
func findMoves(changes []snap.Change, session *history.Session) map[string]string {
	type identity struct {
		inode uint64
		kind  snap.Kind
		size  int64
		mtime snap.Time
	}
	identityOf := func(e *snap.Entry) identity { return identity{e.Stamp.Inode, e.Kind, e.Size, e.Mtime} }
	deleted := map[identity]string{}
	for _, change := range changes {
		if change.Type == snap.Deleted {
			deleted[identityOf(change.Before)] = change.Path
		}
	}
	moves := map[string]string{}
	for _, change := range changes {
		if change.Type != snap.Added {
			continue
		}
		from := deleted[identityOf(change.After)]
		if from == "" && change.OldPath != "" && session != nil && session.Names(change.Path, "/") && session.Names(change.OldPath, "/") {
			from = change.OldPath
		}
		if from == "" {
			continue
		}
		moves[change.Path], moves[from] = from, change.Path
	}
	// A new directory that holds nothing but what was moved into it is part of the move.
	holdsMore := map[string]bool{}
	lastMoved := map[string]string{}
	for _, change := range slices.Backward(changes) {
		path, dir := change.Path, filepath.Dir(change.Path)
		if change.Type == snap.Added && moves[path] == "" && lastMoved[path] != "" && !holdsMore[path] {
			moves[path] = lastMoved[path]
		}
		if moves[path] == "" {
			holdsMore[dir] = true
		} else {
			lastMoved[dir] = moves[path]
		}
	}
	return moves
}
