package repo

// A directory that is renamed keeps its history. Its records are shown under the new
// path as soon as it has been found, and are written so by the next process that
// takes the lock in order to write. Nothing above this package sees the old path.

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/snapguard/snapguard/internal/paths"
	"github.com/snapguard/snapguard/internal/storage/catalog"
	"github.com/snapguard/snapguard/internal/sys/inode"
	"github.com/snapguard/snapguard/snap"
)

// A Search says where to look for roots that have been moved. Paths are absolute.
type Search struct {
	// At are directories that may be, or lie in, a moved root. They cost next to nothing.
	At []string
	// For are paths that are about to be used. If the root that holds one is no longer
	// there, it is looked for nearby, and then below Home.
	For []string
	// Below are directories that are about to be captured. The same is done for each
	// root in them, unless a snapshot has shown already that it is gone.
	Below []string
	Home  string
}

// Follow looks for roots that have been moved, and from then on shows their
// snapshots under their new paths. It writes nothing. What is not found, for
// whatever reason, stays under its old path.
func (r *Repo) Follow(search Search) {
	excerpt, err := r.catalog.Excerpt(Want{Named: len(search.Below) > 0})
	if err != nil {
		return // Whoever goes on to read the catalog reports that.
	}
	// An excerpt has every sighting, and so can tell that nothing has moved.
	f := newFinder(r, excerpt.Snapshots)
	places := slices.Concat(r.movedTo.get(), withAncestors(search.At))
	if !slices.ContainsFunc(places, f.mayHaveMovedTo) && len(f.missing(search, nil)) == 0 {
		return
	}
	contents, err := r.contents()
	if err != nil {
		return
	}
	f = newFinder(r, contents.Snapshots)
	places = append(places, f.lookFor(f.missing(search, f.movesTo(places)), search.Home)...)
	// When a directory above one root is moved, others go with it.
	places = append(places, f.besideMoved(f.movesTo(places))...)
	for _, move := range f.movesTo(places) {
		r.movedTo.add(move.New)
	}
}

// IdentityOf returns the identity to record for a root. It is zero if there is no such directory.
func IdentityOf(path string) snap.Identity {
	dir, _ := inode.Identify(path)
	if !dir.Known() {
		return snap.Identity{}
	}
	return dir.Identity
}

func withAncestors(dirs []string) []string {
	var all []string
	for _, dir := range dirs {
		for dir = paths.Resolve(dir); dir != "/" && !slices.Contains(all, dir); dir = filepath.Dir(dir) {
			all = append(all, dir)
		}
	}
	return all
}

// followed returns the records with what Follow has found under its new paths, and
// whether that changed any. It checks each move again, since another process may
// have recorded it meanwhile.
func (r *Repo) followed(snapshots []snap.Snapshot) ([]snap.Snapshot, bool) {
	places := r.movedTo.get()
	if len(places) == 0 {
		return snapshots, false
	}
	moves := newFinder(r, snapshots).movesTo(places)
	if len(moves) == 0 {
		return snapshots, false
	}
	return relocate(snapshots, moves), true
}

// recordFollowed writes into the catalog what Follow has found. If that fails, the
// records are still shown under their new paths, and the next writer tries again.
func (r *Repo) recordFollowed(ctx context.Context) {
	places := r.movedTo.get()
	if len(places) == 0 {
		return
	}
	_, err := r.catalog.Update(ctx, func(c *catalog.Contents) (changed bool, _ error) {
		c.Snapshots, changed = r.followed(c.Snapshots)
		return changed, nil
	})
	if err == nil {
		r.movedTo.remove(places)
	}
}

// A foundMove is a move, and the records that it concerns.
type foundMove struct {
	snap.Move
	// identity is that of the directory at the new path.
	identity snap.Identity
	// until is the position of the first record from after the move.
	until int
	// inProject is set if either end lies inside another project.
	inProject bool
}

// relocate returns the records under their new paths, and leaves snapshots as they are.
func relocate(snapshots []snap.Snapshot, found []foundMove) []snap.Snapshot {
	moved := slices.Clone(snapshots)
	for i := range snapshots {
		var moves, inProjects snap.Moves
		identities := map[string]snap.Identity{}
		for _, move := range found {
			if i >= move.until {
				continue
			}
			moves, identities[move.New] = append(moves, move.Move), move.identity
			if move.inProject {
				inProjects = append(inProjects, move.Move)
			}
		}
		if len(moves) == 0 {
			continue
		}
		moved[i] = snapshots[i].Relocated(moves, inProjects)
		// Earlier directories at the old path shared its history, and must not claim it back.
		for k, root := range moved[i].Roots {
			identity, isNewPath := identities[root.Path]
			if isNewPath && root.Path != snapshots[i].Roots[k].Path {
				moved[i].Roots[k].Identity = identity
			}
		}
	}
	return moved
}
