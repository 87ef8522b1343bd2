package snap

import (
	"cmp"
	"slices"
	"strings"
)

// An Identity tells a directory from all others, wherever it is moved within its
// filesystem. It holds no device number, since those change from boot to boot.
type Identity struct {
	Inode uint64
	// Born is the birth time in Unix nanoseconds, or zero if the filesystem keeps none.
	Born int64
	// Handle is the kernel's file handle, or "". It holds the inode's generation
	// and, on btrfs, the subvolume.
	Handle string
}

// Known reports whether the identity has more than an inode number, which is soon reused.
func (i Identity) Known() bool { return i.Born != 0 || i.Handle != "" }

// Same reports whether both are known to be of one directory: the inodes are
// equal, a second sign agrees, and none disagrees.
func (i Identity) Same(o Identity) bool {
	haveBirths := i.Born != 0 && o.Born != 0
	haveHandles := i.Handle != "" && o.Handle != ""
	if i.Inode != o.Inode || haveBirths && i.Born != o.Born || haveHandles && i.Handle != o.Handle {
		return false
	}
	return haveBirths || haveHandles
}

// A Move says that the directory at Old, with all below it, went to New.
type Move struct{ Old, New string }

// Moves are moves that happen at once, so that two directories can change places.
type Moves []Move

// Apply returns where a path is afterwards. The innermost move decides.
func (moves Moves) Apply(path string) string {
	var chosen Move
	for _, move := range moves {
		if Within(path, move.Old) && len(move.Old) > len(chosen.Old) {
			chosen = move
		}
	}
	return chosen.New + path[len(chosen.Old):]
}

// Relocated returns the record as it would be if the directories had been at their
// new paths when it was taken. Home and the configured roots show them there too,
// unless the move is also among inProjects. A workspace never does: whatever is
// moved in a project is a change to that project.
func (s *Snapshot) Relocated(moves, inProjects Moves) Snapshot {
	moved := *s
	moved.Roots = make([]Root, len(s.Roots))
	for i := range s.Roots {
		moved.Roots[i] = s.Roots[i].relocated(moves, inProjects)
		isAtSamePath := func(other Root) bool { return other.Path == moved.Roots[i].Path }
		if slices.ContainsFunc(moved.Roots[:i], isAtSamePath) {
			return *s // It holds both the old directory and the new one.
		}
	}
	if s.Session.ID != "" {
		moved.Session.Workspace = moves.Apply(s.Session.Workspace)
	}
	moved.Step.Dir = moves.Apply(s.Step.Dir)
	moved.Named = slices.Clone(s.Named)
	for i, path := range s.Named {
		moved.Named[i] = moves.Apply(path)
	}
	moved.Forgotten = slices.Clone(s.Forgotten)
	for i, path := range s.Forgotten {
		moved.Forgotten[i] = moves.Apply(path)
	}
	moved.SavedLate = slices.Clone(s.SavedLate)
	for i, path := range s.SavedLate {
		moved.SavedLate[i] = moves.Apply(path)
	}
	for _, move := range moves {
		isMoved := func(root Root) bool { return Within(root.Path, move.Old) }
		if s.holdsAround(move.Old) || moved.holdsAround(move.New) || slices.ContainsFunc(s.Roots, isMoved) {
			moved.Moves = append(slices.Clip(moved.Moves), move)
		}
	}
	return moved
}

// holdsAround reports whether home or a configured root holds a path.
func (s *Snapshot) holdsAround(path string) bool {
	return slices.ContainsFunc(s.Roots, func(root Root) bool { return root.showsMoves() && Within(path, root.Path) })
}

func (r Root) showsMoves() bool { return r.Role == Home || r.Role == Extra }

func (r Root) relocated(moves, inProjects Moves) Root {
	from, to := r.Path, moves.Apply(r.Path)
	r.Path, r.Parts = to, slices.Clone(r.Parts)
	if to != from {
		for i := range r.Parts {
			part := &r.Parts[i]
			part.Origin = cmp.Or(part.Origin, part.Path)
			part.Path = to + part.Path[len(from):]
		}
	}
	if !r.showsMoves() {
		return r
	}
	for _, move := range moves {
		rename := Move{Old: restBelow(from, move.Old), New: restBelow(to, move.New)}
		if rename.Old != rename.New && !Within(from, move.Old) && !slices.Contains(inProjects, move) {
			r.Parts[0].Renames = r.Parts[0].Renames.with(rename)
		}
	}
	return r
}

// restBelow returns the rest of a path that lies strictly below dir, or else "".
func restBelow(dir, path string) string {
	if !Within(path, dir) {
		return ""
	}
	return path[len(dir):]
}

// Renames are the moves, in order, of directories inside a root since it was
// captured. Each is two paths from the root's top, each ended by a NUL, of which an
// empty one lies outside the root. They are a string so that parts can be compared.
type Renames string

func (r Renames) list() []Move {
	var list []Move
	for paths := strings.Split(string(r), "\x00"); len(paths) > 2; paths = paths[2:] {
		list = append(list, Move{Old: paths[0], New: paths[1]})
	}
	return list
}

// NestedPaths returns where the root's nested parts were captured and, for those in
// a renamed directory, where they have gone.
func (r *Root) NestedPaths() []string {
	var paths []string
	for _, part := range r.Parts[1:] {
		paths = append(paths, part.Path)
	}
	for _, rename := range r.Parts[0].Renames.list() {
		if rename.Old == "" || rename.New == "" {
			continue
		}
		move := Moves{{Old: r.Path + rename.Old, New: r.Path + rename.New}}
		for _, path := range slices.Clone(paths) {
			if moved := move.Apply(path); !slices.Contains(paths, moved) {
				paths = append(paths, moved)
			}
		}
	}
	return paths
}

// with adds a rename or, if that takes back the last one, drops that.
func (r Renames) with(rename Move) Renames {
	added := Renames(rename.Old + "\x00" + rename.New + "\x00")
	list := r.list()
	if len(list) > 0 && list[len(list)-1] == (Move{Old: rename.New, New: rename.Old}) {
		return r[:len(r)-len(added)]
	}
	return r + added
}
