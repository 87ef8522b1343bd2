package repo

import (
	"os"
	"path/filepath"
	"slices"
	"sort"
	"strings"
	"sync"

	"github.com/snapguard/snapguard/internal/paths"
	"github.com/snapguard/snapguard/internal/sys/inode"
	"github.com/snapguard/snapguard/snap"
)

// A finder tells, from the records and the disk, which roots have been moved.
type finder struct {
	reader *Reader
	// sightings are newest first.
	sightings []sighting
}

// A sighting is the last record of one directory as a root at one path.
type sighting struct {
	root     *snap.Root
	position int
	// identity holds only the inode if the record is older than identities.
	identity snap.Identity
}

func newFinder(r *Repo, snapshots []snap.Snapshot) *finder {
	f := &finder{reader: &Reader{Snapshots: snapshots, repo: r}}
	type key struct {
		path     string
		identity snap.Identity
	}
	seen := map[key]bool{}
	for i := range slices.Backward(snapshots) {
		for k := range snapshots[i].Roots {
			root := &snapshots[i].Roots[k]
			if root.Role == snap.Named {
				continue // To move one is a change, and is taken back as such.
			}
			identity, top := root.Identity, &root.Parts[0]
			if !identity.Known() {
				if top.Origin != "" || snapshots[i].Trigger == snap.BeforeRestore {
					continue
				}
				identity = snap.Identity{Inode: TopInode(top)}
			}
			if seen[key{root.Path, identity}] {
				continue
			}
			seen[key{root.Path, identity}] = true
			// A native snapshot must be opened to learn the inode, so that waits until it matters.
			if identity.Inode == 0 && IsNative(top.Backend) && !paths.MayExist(root.Path) {
				identity.Inode = f.inodeAt(i, root.Path)
			}
			if identity.Inode != 0 {
				f.sightings = append(f.sightings, sighting{root: root, position: i, identity: identity})
			}
		}
	}
	return f
}

// inodeAt returns the inode of the directory that a record shows at a path, or zero.
func (f *finder) inodeAt(position int, path string) uint64 {
	entry, err := f.reader.Entry(&f.reader.Snapshots[position], path)
	if err != nil || entry.Kind != snap.Dir {
		return 0
	}
	return entry.Stamp.Inode
}

// is reports whether the directory at path is known to be the one that was sighted.
func (f *finder) is(s sighting, path string, dir inode.Directory) bool {
	if s.identity.Known() || s.identity.Inode != dir.Inode {
		return s.identity.Same(dir.Identity)
	}
	// The record has only an inode. A directory that took that over was born later.
	if dir.Born == 0 || dir.Born > f.reader.Snapshots[s.position].Time.UnixNano() {
		return false
	}
	// One in another filesystem or subvolume may have had the same number all along.
	above, found := inode.Identify(nearestDir(filepath.Dir(s.root.Path)))
	return found && above.Device == dir.Device && !s.root.Parts[0].Mount && f.sharesAChild(s, path)
}

// sharesAChild reports whether a directory has an entry that the sighted one had, by
// name and inode, or whether either is empty and so can tell nothing.
func (f *finder) sharesAChild(s sighting, path string) bool {
	top, err := f.reader.Open(s.root.Parts)
	if err != nil {
		return false
	}
	list, err := top.List()
	defer list.Close()
	now, readErr := os.ReadDir(path)
	if err != nil || readErr != nil {
		return false
	}
	if len(list.Entries) == 0 || len(now) == 0 {
		return true
	}
	return slices.ContainsFunc(now, func(child os.DirEntry) bool {
		entry, err := inode.AtPath(filepath.Join(path, child.Name())).Stat()
		return err == nil && entry.Stamp.Inode == list.Get(child.Name()).Stamp.Inode
	})
}

// nearestDir returns the nearest path at or above path that may exist.
func nearestDir(path string) string {
	for !paths.MayExist(path) {
		path = filepath.Dir(path)
	}
	return path
}

// hasLeft reports whether the sighted directory is known to be at its path no more.
// It is gone from there too if the path now leads through a symlink.
func hasLeft(s sighting) bool {
	path := s.root.Path
	if !paths.MayExist(path) || paths.Resolve(path) != path {
		return true
	}
	dir, isDir := inode.Identify(path)
	if !isDir {
		info, err := os.Lstat(path)
		return err == nil && !info.IsDir()
	}
	return dir.Inode != s.identity.Inode || s.identity.Known() && !s.identity.Same(dir.Identity)
}

// mayHaveMovedTo reports whether the directory at a place has been a root at a path that it has left.
func (f *finder) mayHaveMovedTo(place string) bool {
	dir, found := inode.Identify(place)
	return found && slices.ContainsFunc(f.sightings, func(s sighting) bool { return f.cameTo(s, place, dir) })
}

func (f *finder) cameTo(s sighting, place string, dir inode.Directory) bool {
	return s.root.Path != place && f.is(s, place, dir) && hasLeft(s)
}

// movesTo returns the moves that have ended at some paths, which hold no symlink.
func (f *finder) movesTo(places []string) []foundMove {
	var moves []foundMove
	for _, place := range places {
		dir, found := inode.Identify(place)
		if !found || isTrash(place) {
			continue
		}
		for _, s := range f.sightings {
			move := snap.Move{Old: s.root.Path, New: place}
			isListed := func(other foundMove) bool { return other.Move == move }
			if !f.cameTo(s, place, dir) || slices.ContainsFunc(moves, isListed) {
				continue
			}
			until := f.firstAfterMove(s)
			if !f.splitsASession(move.Old, until) {
				moves = append(moves, foundMove{Move: move, identity: dir.Identity, until: until, inProject: f.inProject(move)})
			}
		}
	}
	return moves
}

// isTrash reports whether a path lies in a desktop's trash. To go there is to be deleted.
func isTrash(path string) bool {
	return strings.Contains(path, "/Trash/files/") || strings.Contains(path, "/.Trash")
}

// firstAfterMove returns the position of the first record that shows that the
// sighted directory has left its path, or else the number of records.
func (f *finder) firstAfterMove(s sighting) int {
	snapshots, path := f.reader.Snapshots, s.root.Path
	until := len(snapshots)
	var around []int // The records that hold the path only as part of another root.
	for i := s.position + 1; i < until; i++ {
		root := snapshots[i].Root(path)
		switch {
		case root == nil:
		case root.Path == path:
			// An older release's record of the same directory has no identity.
			if root.Identity.Known() || f.inodeAt(i, path) != s.identity.Inode {
				until = i
			}
		case snapshots[i].Trigger != snap.BeforeRestore:
			around = append(around, i)
		}
	}
	first := sort.Search(len(around), func(k int) bool { return f.showsGone(around[k], s) })
	if first < len(around) {
		return around[first]
	}
	return until
}

// showsGone reports whether a record shows that the sighted directory is not at its path.
func (f *finder) showsGone(position int, s sighting) bool {
	entry, err := f.reader.Entry(&f.reader.Snapshots[position], s.root.Path)
	return err == nil && entry.Gap == 0 && (entry.Kind != snap.Dir || entry.Stamp.Inode != s.identity.Inode)
}

// splitsASession reports whether a session went on at a path after the directory had
// left it. That session replaced its workspace, and undo takes that back by path.
func (f *finder) splitsASession(path string, until int) bool {
	live := sync.OnceValues(f.reader.repo.LiveSessions)
	began := map[snap.ID]bool{}
	for i := range f.reader.Snapshots {
		s := &f.reader.Snapshots[i]
		id := s.Session.ID
		switch {
		case id == "" || !snap.Within(s.Session.Workspace, path):
		case i < until:
			began[id] = s.Trigger != snap.SessionEnd
		case began[id]:
			return true
		}
	}
	info, err := os.Lstat(path)
	isReplaced := err == nil && info.IsDir() && paths.Resolve(path) == path
	for id, hasNoEnd := range began {
		if hasNoEnd && isReplaced {
			running, err := live()
			if running[id] || err != nil {
				return true
			}
		}
	}
	return false
}

// inProject reports whether either end of a move lies inside a git work tree that is a workspace.
func (f *finder) inProject(move snap.Move) bool {
	return slices.ContainsFunc(f.sightings, func(s sighting) bool {
		top := s.root.Path
		holds := func(path string) bool { return path != top && snap.Within(path, top) }
		return s.root.Role == snap.Workspace && (holds(move.Old) || holds(move.New)) && paths.MayExist(filepath.Join(top, ".git"))
	})
}
