package repo

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/snapguard/snapguard/backends/portable"
	"github.com/snapguard/snapguard/internal/paths"
	"github.com/snapguard/snapguard/snap"
)

// A pathSearch finds the paths that are to be forgotten.
type pathSearch struct {
	plan *ForgetPlan
	// found is by a part's place and ref, and edits by its place alone.
	found map[[2]string]partFinding
	edits map[string]*portable.Edit
	// known holds the named paths that some snapshot has or had.
	known map[string]bool
	// The distinct files that go are copied or clones, by size. counter adds those in a directory.
	copied, clones map[int64][]snap.Node
	counted        map[fileKey]bool
	counter        *portable.Selector
	// compared says of each other file that has been read whether it is a copy.
	compared map[fileKey]bool
}

func newPathSearch(plan *ForgetPlan) *pathSearch {
	s := &pathSearch{
		plan: plan, found: map[[2]string]partFinding{}, edits: map[string]*portable.Edit{}, known: map[string]bool{},
		copied: map[int64][]snap.Node{}, clones: map[int64][]snap.Node{}, counted: map[fileKey]bool{}, compared: map[fileKey]bool{},
	}
	s.counter = portable.NewSelector(func(n snap.Node) (bool, error) {
		s.count(n)
		return false, nil
	}, nil)
	return s
}

// A place is where a part has, or would have, one of the named paths.
type place struct {
	// path lies within the part.
	path, named string
	// sidecar is the suffix of a database's log, which holds the database's data too.
	sidecar string
}

// placesIn returns where a part has the named paths. Home's copy of a project that has
// been moved is still stored under the project's old path.
func (ps *pathSearch) placesIn(s *snap.Snapshot, root *snap.Root, part snap.Part) (places []place) {
	origin := root.Parts[0].Origin
	for _, named := range ps.plan.Paths {
		for _, path := range earlierPaths(named, s.Moves) {
			if origin != "" && snap.Within(path, origin) && !snap.Within(path, root.Path) {
				path = root.Path + path[len(origin):]
			}
			for _, member := range snap.Unit(path) {
				at := place{path: member, named: named, sidecar: member[len(path):]}
				if snap.Within(part.Path, member) {
					at.path = part.Path
				}
				if snap.Within(at.path, part.Path) {
					places = append(places, at)
				}
			}
		}
	}
	return places
}

// earlierPaths returns the paths that what is now at and below a path has had. That is
// the path itself too, unless it was another project's, which has moved away.
func earlierPaths(path string, moves []snap.Move) []string {
	all := []string{path}
	movedIn, movedOut := false, false
	for _, move := range slices.Backward(moves) {
		for _, later := range all {
			if snap.Within(later, move.New) {
				all = append(all, move.Old+later[len(move.New):])
			} else if snap.Within(move.New, later) {
				all = append(all, move.Old)
			}
		}
		all = sortedPaths(all)
		movedIn, movedOut = movedIn || snap.Within(path, move.New), movedOut || snap.Within(path, move.Old)
	}
	return slices.DeleteFunc(all, func(other string) bool { return other == path && movedOut && !movedIn })
}

func (ps *pathSearch) inPart(ctx context.Context, s *snap.Snapshot, root *snap.Root, part snap.Part) (partFinding, error) {
	places := ps.placesIn(s, root, part)
	if len(places) == 0 {
		return partFinding{}, nil
	}
	var where strings.Builder
	where.WriteString(part.Path)
	for _, at := range places {
		where.WriteString("\x00" + at.path)
	}
	key := [2]string{where.String(), part.Ref}
	found, seen := ps.found[key]
	if seen {
		return found, nil
	}
	found, isEdited, err := ps.look(ctx, part, places)
	if errors.Is(err, snap.ErrDamaged) && IsNative(part.Backend) {
		ps.plan.Unsearched = append(ps.plan.Unsearched, part.Path)
	} else if err != nil {
		return found, err
	}
	if isEdited {
		found.edit = ps.editOf(key[0], part.Path, places)
	}
	ps.found[key] = found
	return found, nil
}

// editOf returns the same edit for all parts at one path, so that they share the rewritten nodes.
func (ps *pathSearch) editOf(key, top string, places []place) *portable.Edit {
	if ps.edits[key] == nil {
		ps.edits[key] = new(portable.Edit)
		for _, at := range places {
			ps.edits[key].At(snap.Steps(top, at.path)).Replace = unknown
		}
	}
	return ps.edits[key]
}

func (ps *pathSearch) look(ctx context.Context, part snap.Part, places []place) (found partFinding, isEdited bool, err error) {
	top, err := ps.plan.repo.openAlone(part)
	if err != nil {
		return found, false, err
	}
	cursor := snap.View{part.Path: top}.Cursor()
	defer cursor.Close()
	for _, at := range places {
		n, err := cursor.Find(at.path)
		if err != nil {
			return found, false, err
		}
		if n.Kind == snap.Absent {
			if n.Gap == 0 && at.sidecar == "" {
				found.absent = append(found.absent, at.named)
			}
			continue
		}
		// A path that is waiting its turn must not be filled in later.
		ps.known[at.named], isEdited = true, isEdited || n.Gap != snap.Excluded
		if !n.Present() {
			continue
		}
		found.holds = true
		ps.plan.Held = append(ps.plan.Held, at.named+at.sidecar)
		if !IsNative(part.Backend) {
			ps.count(n)
			if _, err := ps.counter.Below(ctx, n); err != nil {
				return found, false, err
			}
		}
	}
	return found, isEdited, nil
}

// leastClone is the size from which files are cloned. A smaller one is remembered by its digest alone.
const leastClone = 1 << 20

func (ps *pathSearch) count(n snap.Node) {
	if key, _ := keyOf(n); isFile(n) && !ps.counted[key] {
		ps.counted[key] = true
		if !n.Digest.Known() {
			ps.clones[n.Size] = append(ps.clones[n.Size], n)
		} else if n.Size >= leastClone {
			ps.copied[n.Size] = append(ps.copied[n.Size], n)
		}
		ps.plan.Versions++
		ps.plan.Bytes += n.Size
		ps.plan.Progress.Files.Add(1)
	}
}

func (*pathSearch) keptAt(n snap.Node) (bool, error) { return n.Kind != snap.Absent, nil }

// finish refuses a path that no snapshot knows of, and finds the copies.
func (ps *pathSearch) finish(ctx context.Context, snapshots []snap.Snapshot) error {
	p := ps.plan
	for _, path := range p.Paths {
		isUnsure := len(p.Unsearched) > 0 || len(p.Fixed) > 0
		if !ps.known[path] && !isUnsure && !ps.liesInGap(path, snapshots) {
			return &NeverHeldError{Path: path}
		}
	}
	if p.Bytes == 0 {
		return nil
	}
	copies, seen := portable.NewSelector(ps.isCopy, unknown), editSet{}
	for i := range snapshots {
		s := &snapshots[i]
		for k := range s.Roots {
			for _, part := range s.Roots[k].Parts {
				if err := ps.findCopies(ctx, copies, seen, s, &s.Roots[k], part); err != nil {
					return err
				}
			}
		}
	}
	p.Copies = sortedPaths(p.Copies)
	return nil
}

// liesInGap reports whether a directory above a path is excluded, or was forgotten, in the
// newest snapshot that has a root around it. The path then need not be a typing error.
func (ps *pathSearch) liesInGap(path string, snapshots []snap.Snapshot) bool {
	for i := range slices.Backward(snapshots) {
		if s := &snapshots[i]; s.Root(path) != nil && s.Trigger != snap.BeforeRestore {
			entry, err := (&Reader{repo: ps.plan.repo}).Entry(s, path)
			return err == nil && entry.Gap == snap.Excluded
		}
	}
	return false
}

func (ps *pathSearch) findCopies(ctx context.Context, copies *portable.Selector, seen editSet, s *snap.Snapshot, root *snap.Root, part snap.Part) error {
	if IsNative(part.Backend) {
		return nil
	}
	top, err := ps.plan.repo.openAlone(part)
	if err != nil {
		return err
	}
	below, err := copies.Below(ctx, top)
	var going []string
	for _, at := range ps.placesIn(s, root, part) {
		going = append(going, at.path)
	}
	note := func(path string) {
		if !paths.WithinAny(path, going) {
			ps.plan.Copies = append(ps.plan.Copies, shownPath(s, root, path))
		}
	}
	for name, edit := range below {
		seen.each(snap.Join(part.Path, name), edit, note)
	}
	isCopy, topErr := ps.isCopy(top)
	if isCopy {
		note(part.Path)
	}
	return errors.Join(err, topErr)
}

// isCopy reports whether n has the bytes of a file that goes. Only clones need be read for that.
func (ps *pathSearch) isCopy(n snap.Node) (bool, error) {
	if !isFile(n) || n.Size == 0 {
		return false, nil
	}
	key, _ := keyOf(n)
	if ps.counted[key] {
		return true, nil
	}
	if same, compared := ps.compared[key]; compared {
		return same, nil
	}
	// Files that both have a digest need no comparing, and there may be very many of one size.
	candidates := ps.clones[n.Size]
	if !n.Digest.Known() {
		candidates = slices.Concat(candidates, ps.copied[n.Size])
	}
	for _, going := range candidates {
		same, err := snap.SameContent(n, going)
		if ps.compared[key] = same; same || err != nil && !errors.Is(err, snap.ErrDamaged) {
			return same, err
		}
	}
	return false, nil
}

// shownPath returns the path by which a file is known now, given where its root stores it.
func shownPath(s *snap.Snapshot, root *snap.Root, path string) string {
	if root.Parts[0].Renames == "" {
		return path
	}
	for _, move := range s.Moves {
		path = snap.Moves{move}.Apply(path)
	}
	return path
}
