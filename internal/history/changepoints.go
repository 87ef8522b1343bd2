package history

import (
	"context"
	"iter"
	"slices"

	"github.com/snapguard/snapguard/internal/repo"
	"github.com/snapguard/snapguard/snap"
)

// changePoints yields, newest first, the snapshots that tell a path's history: the
// last, the first, and those on either side of a change. It halves the list, and
// passes over each stretch in which the path was left alone, so its time goes by
// the number of changes. If ctx ends, it stops early.
func (h *History) changePoints(ctx context.Context, snapshots []*snap.Snapshot, path string) iter.Seq[*snap.Snapshot] {
	return func(yield func(*snap.Snapshot) bool) {
		epochs := epochsOf(snapshots, path)
		chainAt := func(i int) entryChain { return h.entryChain(snapshots[i], path) }

		// emit and search report whether the caller wants more.
		lastEmitted := len(snapshots)
		emit := func(i int) bool {
			if i == lastEmitted {
				return true
			}
			lastEmitted = i
			return yield(snapshots[i])
		}
		var search func(i, j int, older, newer entryChain) bool
		search = func(i, j int, older, newer entryChain) bool {
			switch {
			case ctx.Err() != nil:
				return false
			case j-i < 2 && older.sameVersion(newer):
				return true
			case j-i < 2:
				return emit(j) && emit(i)
			case epochs[i] == epochs[j] && older.leftAlone(newer):
				return true
			}
			half := (i + j) / 2
			middle := chainAt(half)
			return search(half, j, middle, newer) && search(i, half, older, middle)
		}

		last := len(snapshots) - 1
		if emit(last) && search(0, last, chainAt(0), chainAt(last)) {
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
	var previousPath string
	var previousInode uint64
	for i, s := range snapshots {
		part := partHolding(s.Root(path), path)
		inode := repo.TopInode(part)
		if inode == 0 || inode != previousInode || part.Path != previousPath {
			epoch++
		}
		epochs[i] = epoch
		previousPath, previousInode = part.Path, inode
	}
	return epochs
}

// partHolding returns the innermost part of a root that path is within.
func partHolding(root *snap.Root, path string) *snap.Part {
	holder := &root.Parts[0]
	for i := range root.Parts {
		if snap.Within(path, root.Parts[i].Path) {
			holder = &root.Parts[i]
		}
	}
	return holder
}

// An entryChain is the entries from a root down to a path. It is empty where a
// snapshot cannot be read.
type entryChain []*snap.Entry

func (h *History) entryChain(s *snap.Snapshot, path string) entryChain {
	view, err := h.Reader.View(s, path)
	if err != nil {
		return nil
	}
	cursor := view.Cursor()
	defer cursor.Close()
	at := s.Root(path).Path
	chain := entryChain{view[at].Entry}
	for _, name := range snap.Steps(at, path) {
		at = snap.Join(at, name)
		node, err := cursor.Find(at)
		if err != nil {
			return nil
		}
		chain = append(chain, node.Entry)
	}
	return chain
}

// sameVersion reports whether two chains plainly end in one version of the path.
func (c entryChain) sameVersion(other entryChain) bool {
	if len(c) == 0 || len(other) == 0 {
		return false
	}
	a, b := c[len(c)-1], other[len(other)-1]
	switch {
	case a.Gap != 0 || b.Gap != 0:
		return a.Gap == b.Gap
	case a.Kind != b.Kind || !a.SameMetadata(b):
		return false
	case a.Kind == snap.Absent || a.Digest.Known() && a.Digest == b.Digest:
		return true
	default:
		return a.Kind != snap.Dir && a.Untouched(b)
	}
}

// leftAlone reports whether the path was as it is in both chains at all times
// between them: no directory on the way to it gained, lost or renamed an entry,
// and the file itself was not touched. A directory's own stamp says nothing of
// its files, so this never holds for one.
func (c entryChain) leftAlone(other entryChain) bool {
	if !c.sameVersion(other) || c[len(c)-1].Kind == snap.Dir {
		return false
	}
	return slices.EqualFunc(c, other, func(a, b *snap.Entry) bool {
		if a.Gap != 0 || b.Gap != 0 || a.Torn || b.Torn {
			return false
		}
		return a.Untouched(b) || a.Kind == snap.Absent && b.Kind == snap.Absent
	})
}
