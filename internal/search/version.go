package search

import (
	"errors"
	"slices"
	"strings"

	"github.com/snapguard/snapguard/snap"
)

// A Version is one content of a path, or one reason why it is unknown. It is never
// absent. A change of mode, owner or time makes no new version. Where a backend keeps
// no digests, two versions may have the same bytes.
type Version struct {
	// Node is as Last has it. A directory whose Rest is set is not held whole.
	snap.Node
	// First and Last are the oldest and the newest snapshot that have it. Those between
	// them need not. Either may be a safety snapshot.
	First, Last *snap.Snapshot

	// first and last are their positions in the timeline.
	first, last int
	unsearched  *Unsearched
}

func isDir(v Version) bool  { return v.IsDir() }
func isHeld(v Version) bool { return v.Present() }

// Failed takes the result of reading the version at path. It adds damage, or a gap, to
// what the walk has not searched, and returns any other error.
func (v *Version) Failed(path string, err error) error {
	switch why := snap.GapOf(err); {
	case err == nil:
	case errors.Is(err, snap.ErrDamaged):
		v.unsearched.noteDamage(Damage{Path: path, Snapshot: v.Last.ID, Err: err})
	case why != 0:
		v.unsearched.noteGap(snap.Gap{Path: path, Reason: why})
	default:
		return snap.At(path, err)
	}
	return nil
}

// alsoIn records that the snapshots which have other have v too.
func (v *Version) alsoIn(other *Version) {
	if other.first < v.first {
		v.First, v.first = other.First, other.first
	}
	if other.last > v.last {
		v.Last, v.last = other.Last, other.last
	}
}

// A contentKey is equal for two entries of one path only if they have the same content.
type contentKey struct {
	kind      snap.Kind
	gap, rest snap.Reason
	torn      bool
	digest    snap.Digest
	// name is a symlink's target, or the name of a file's clone.
	name string
	// These stand in for the digest of a file in a native snapshot.
	inode        uint64
	size         int64
	ctime, mtime snap.Time
}

// keyOf returns false for an entry that cannot be told to be the same as any other.
func keyOf(e *snap.Entry) (key contentKey, known bool) {
	key = contentKey{kind: e.Kind, gap: e.Gap, rest: e.Rest, torn: e.Torn}
	switch {
	case e.Gap != 0:
	case e.Digest.Known():
		key.digest = e.Digest
	case e.Kind == snap.Dir:
		return key, false
	case e.Kind != snap.File || e.Size == 0:
		key.name, key.inode = e.Target, e.Rdev
	case e.Ref != "":
		key.name = e.Ref
	default:
		key.inode, key.size, key.ctime, key.mtime = e.Stamp.Inode, e.Size, e.Stamp.Ctime, e.Mtime
		return key, e.Untouched(e)
	}
	return key, true
}

// A versionSet gathers the distinct versions of a path.
type versionSet struct {
	versions []Version
	// recent is the one that was met last, and so most likely comes next.
	recent int
	// positions is made only for a path that has several.
	positions map[contentKey]int
}

// merge reports whether the set has the entry's content. If so, that is from now on in
// the snapshots of holder too.
func (s *versionSet) merge(e *snap.Entry, holder *Version) bool {
	if len(s.versions) == 0 {
		return false
	}
	// Nearly every call ends here.
	if v := &s.versions[s.recent]; e.Kind == snap.File && v.Kind == snap.File && e.Digest == v.Digest && e.Digest.Known() && e.Gap == v.Gap && e.Torn == v.Torn {
		v.alsoIn(holder)
		return true
	}
	key, known := keyOf(e)
	if !known {
		return false
	}
	if recent, _ := keyOf(s.versions[s.recent].Entry); key != recent {
		position, found := s.positions[key]
		if !found {
			return false
		}
		s.recent = position
	}
	s.versions[s.recent].alsoIn(holder)
	return true
}

// add adds a version that merge did not find.
func (s *versionSet) add(n snap.Node, holder *Version) {
	v := *holder
	v.Node = n
	s.versions, s.recent = append(s.versions, v), len(s.versions)
	if len(s.versions) == 2 {
		s.positions = map[contentKey]int{}
		s.index(0)
	}
	if len(s.versions) > 1 {
		s.index(s.recent)
	}
}

func (s *versionSet) index(position int) {
	if key, known := keyOf(s.versions[position].Entry); known {
		s.positions[key] = position
	}
}

// addTops adds the captures of a root to what the roots around it have at its path.
// Nothing can be added afterwards.
func (s *versionSet) addTops(tops []Version) {
	for i := range tops {
		if top := &tops[i]; isListed(top.Entry) && !s.merge(top.Entry, top) {
			s.add(top.Node, top)
		}
	}
	slices.SortStableFunc(s.versions, func(a, b Version) int { return b.last - a.last })
}

// isListed reports whether a snapshot has anything to say of an entry. A safety snapshot
// also lists what was absent, and a moved project leaves a path that is outside.
func isListed(e *snap.Entry) bool {
	return e.Gap != snap.Outside && (e.Gap != 0 || e.Kind != snap.Absent)
}

// A mergedDir is the names in all versions of a directory.
type mergedDir struct {
	// only, unless it is nil, holds the names to keep.
	only []string
	// children are sorted by name.
	children []*child
	open     []snap.Tree
}

type child struct {
	name string
	versionSet
}

// An entryDropper is a Tree that can stay open without its entries.
type entryDropper interface{ DropEntries() }

// add lists one more version of the directory. Versions come newest first.
func (d *mergedDir) add(dir *Version) error {
	tree, err := dir.In.Dir(dir.Entry)
	if err != nil {
		return err
	}
	entries, isFirst := tree.Entries(), len(d.open) == 0
	known, next, isNeeded := d.children, 0, false
	for i := range entries {
		e := &entries[i]
		if !isListed(e) || d.only != nil && !slices.Contains(d.only, e.Name) {
			continue
		}
		for next < len(known) && known[next].name != e.Name && known[next].name < e.Name {
			next++
		}
		var c *child
		if next < len(known) && known[next].name == e.Name {
			c = known[next]
			next++
			if c.merge(e, dir) {
				continue
			}
		}
		if !isFirst {
			e = e.Clone()
		}
		if c == nil {
			c = &child{name: e.Name}
			d.children = append(d.children, c)
		}
		c.add(snap.Node{Entry: e, In: tree}, dir)
		isNeeded = true
	}
	if len(known) > 0 && len(d.children) > len(known) {
		slices.SortFunc(d.children, func(a, b *child) int { return strings.Compare(a.name, b.name) })
	}
	if !isNeeded {
		tree.Close()
		return nil
	}
	d.open = append(d.open, tree)
	if dropper, can := tree.(entryDropper); can && !isFirst {
		dropper.DropEntries()
	}
	return nil
}

func (d *mergedDir) close() {
	for _, tree := range d.open {
		tree.Close()
	}
}
