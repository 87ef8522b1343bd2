package guard

import (
	"context"
	"iter"
	"slices"

	"github.com/snapguard/snapguard/backends/portable"
	"github.com/snapguard/snapguard/snap"
)

// turns yields, newest first, the snapshots that tell a path's history: the last,
// the first, and those on either side of a change. It halves the list, and passes
// over each stretch in which the path was left alone, so its time goes by the
// number of changes. If ctx ends, it stops early.
func (g *Guard) turns(ctx context.Context, snapshots []*snap.Snapshot, path string) iter.Seq[*snap.Snapshot] {
	return func(yield func(*snap.Snapshot) bool) {
		epochs, yielded := epochsOf(snapshots, path), len(snapshots)
		emit := func(i int) bool {
			was := yielded
			yielded = i
			return i == was || yield(snapshots[i])
		}
		look := func(i int) sighting { return g.sight(snapshots[i], path) }
		var between func(i, j int, older, newer sighting) bool
		between = func(i, j int, older, newer sighting) bool {
			switch {
			case ctx.Err() != nil:
				return false
			case j-i < 2:
				return older.alike(newer) || emit(j) && emit(i)
			case epochs[i] == epochs[j] && older.leftAlone(newer):
				return true
			}
			half := (i + j) / 2
			middle := look(half)
			return between(half, j, middle, newer) && between(i, half, older, middle)
		}
		if last := len(snapshots) - 1; emit(last) && between(0, last, look(0), look(last)) {
			emit(0)
		}
	}
}

// epochsOf numbers the stretches of snapshots in which the part that holds path
// is one and the same directory. A rename or a mount above a part can put another
// in its place for a while, and leaves no trace in the part itself.
func epochsOf(snapshots []*snap.Snapshot, path string) []int {
	epochs := make([]int, len(snapshots))
	var epoch int
	var lastPath string
	var lastInode uint64
	for i, s := range snapshots {
		var holder *snap.Part
		for parts, k := s.Root(path).Parts, 0; k < len(parts); k++ {
			if snap.Within(path, parts[k].Path) {
				holder = &parts[k]
			}
		}
		inode := portable.TopInode(holder)
		if inode == 0 || inode != lastInode || holder.Path != lastPath {
			epoch++
		}
		epochs[i], lastPath, lastInode = epoch, holder.Path, inode
	}
	return epochs
}

// A sighting is the entries from a root down to a path. It is empty where a
// snapshot cannot be read.
type sighting []*snap.Entry

func (g *Guard) sight(s *snap.Snapshot, path string) sighting {
	view, err := g.view(s, path)
	if err != nil {
		return nil
	}
	cursor := view.Cursor()
	defer cursor.Close()
	at := s.Root(path).Path
	way := sighting{view[at].Entry}
	for _, name := range snap.Steps(at, path) {
		at = snap.Join(at, name)
		n, err := cursor.Find(at)
		if err != nil {
			return nil
		}
		way = append(way, n.Entry)
	}
	return way
}

// alike reports whether two sightings are plainly of one version.
func (s sighting) alike(o sighting) bool {
	if len(s) == 0 || len(o) == 0 {
		return false
	}
	a, b := s[len(s)-1], o[len(o)-1]
	return a.Gap == b.Gap && (a.Gap != 0 || a.Kind == b.Kind && a.SameMetadata(b) &&
		(a.Kind == snap.Absent || a.Digest.Known() && a.Digest == b.Digest || a.Kind != snap.Dir && a.Untouched(b)))
}

// leftAlone reports whether the path was as it is in both at all times between
// them: no directory on the way to it gained, lost or renamed an entry, and the
// file itself was not touched. A directory's own stamp says nothing of its files.
func (s sighting) leftAlone(o sighting) bool {
	return s.alike(o) && s[len(s)-1].Kind != snap.Dir && slices.EqualFunc(s, o, func(a, b *snap.Entry) bool {
		return a.Gap == 0 && b.Gap == 0 && !a.Torn && !b.Torn && (a.Untouched(b) || a.Kind == snap.Absent && b.Kind == snap.Absent)
	})
}
