package catalog

// A long catalog has an index, which says where each record is and which ones matter
// most. It is derived, and holds no word of the user's. Nothing that drops or collects
// goes by it.

import (
	"encoding/binary"
	"math"
	"slices"
	"strings"

	"github.com/snapguard/snapguard/internal/storage/wire"
	"github.com/snapguard/snapguard/snap"
)

// A row tells of one snapshot: its id, its session's id or zeros, three u32s and its marks.
type row []byte

const (
	sessionAt = idLength
	firstAt   = sessionAt + idLength
	offsetAt  = firstAt + 4
	lengthAt  = offsetAt + 4
	marksAt   = lengthAt + 4
	rowSize   = marksAt + 1
)

func (r row) is(id snap.ID) bool   { return string(r[:sessionAt]) == string(id) }
func (r row) isOf(id snap.ID) bool { return string(r[sessionAt:firstAt]) == string(id) }
func (r row) has(some marks) bool  { return marks(r[marksAt])&some != 0 }

// first is the position of its session's oldest snapshot or, outside a session, its own.
func (r row) first() int { return int(binary.LittleEndian.Uint32(r[firstAt:])) }

func (r row) place() place {
	return place{int64(binary.LittleEndian.Uint32(r[offsetAt:])), int64(binary.LittleEndian.Uint32(r[lengthAt:]))}
}

type marks byte

const (
	// lastOfRoot is on the last snapshot for each rootKey, and lastOfNamed takes its
	// place where a call named the root.
	lastOfRoot marks = 1 << iota
	lastOfNamed
	// recentEntry is on the last RecentEntries entries of each kind.
	recentEntry
	safety
	sessionEnd
	// inTail is on what has been recorded or amended since the index was made.
	inTail
)

// RecentEntries is how many entries of any one workspace an excerpt can be relied on
// for. An entry is a session's oldest snapshot, or one outside any session.
const RecentEntries = 12

// rows are in the order of the snapshots.
type rows []byte

func (t rows) len() int     { return len(t) / rowSize }
func (t rows) at(i int) row { return row(t[i*rowSize : (i+1)*rowSize]) }

func (t rows) mark(i int, m marks) { t[i*rowSize+marksAt] |= byte(m) }

// find returns the position of the snapshot with an id, or -1.
func (t rows) find(id snap.ID) int {
	for i := t.len() - 1; i >= 0; i-- {
		if t.at(i).is(id) {
			return i
		}
	}
	return -1
}

// lastOf returns the position of a session's last snapshot, or -1.
func (t rows) lastOf(session snap.ID) int {
	for i := t.len() - 1; i >= 0; i-- {
		if t.at(i).isOf(session) {
			return i
		}
	}
	return -1
}

// mayHave reports true for every id of a snapshot or a session, and for few others.
func (t rows) mayHave(id snap.ID) bool { return strings.Contains(wire.Share(t), string(id)) }

// add reports false if no row can tell of the snapshot.
func (t *rows) add(s *snap.Snapshot, first int, at place) bool {
	if len(s.ID) != idLength || s.Session.ID != "" && len(s.Session.ID) != idLength || at.offset > math.MaxUint32 {
		return false
	}
	var r [rowSize]byte
	copy(r[:], s.ID)
	copy(r[sessionAt:], s.Session.ID)
	binary.LittleEndian.PutUint32(r[firstAt:], uint32(first))
	binary.LittleEndian.PutUint32(r[offsetAt:], uint32(at.offset))
	binary.LittleEndian.PutUint32(r[lengthAt:], uint32(at.length))
	switch s.Trigger {
	case snap.BeforeRestore:
		r[marksAt] = byte(safety)
	case snap.SessionEnd:
		r[marksAt] = byte(sessionEnd)
	}
	*t = append(*t, r[:]...)
	return true
}

// An index tells of the frames before the one numbered next, which take size bytes.
type index struct {
	generation, next uint64
	size             int64
	lost             int
	rows             rows
}

// A rootKey is equal for two roots if the later one makes the earlier one of no interest
// to a capture, or to the search for moved directories.
type rootKey struct {
	path          string
	role          snap.Role
	identity      snap.Identity
	safety, moved bool
}

func (c Catalog) keyOf(s *snap.Snapshot, root *snap.Root) rootKey {
	key := rootKey{path: root.Path, role: root.Role, safety: s.Trigger == snap.BeforeRestore}
	if root.Role == snap.Named {
		return key
	}
	if key.identity = root.Identity; !key.identity.Known() && c.TopInode != nil {
		key.identity.Inode, key.moved = c.TopInode(&root.Parts[0]), root.Parts[0].Origin != ""
	}
	return key
}

// appendKind appends what is equal for two entries if any listing would choose both or neither.
func appendKind(w wire.Writer, s *snap.Snapshot) wire.Writer {
	w.Bool(s.Trigger == snap.Schedule && !s.Pinned)
	for i := range s.Roots {
		w.String(s.Roots[i].Path)
		w.Bool(s.Roots[i].Role == snap.Home)
	}
	return w
}

// indexOf returns the index of a state that has just been read from a sound first copy.
func (c Catalog) indexOf(s state) (index, bool) {
	x := index{generation: s.generation, next: s.next, size: s.end.size, lost: s.Lost, rows: make(rows, 0, len(s.Snapshots)*rowSize)}
	firsts := map[snap.ID]int{}
	for i := range s.Snapshots {
		session := s.Snapshots[i].Session.ID
		first, found := firsts[session]
		if !found || session == "" {
			first, firsts[session] = i, i
		}
		if !x.rows.add(&s.Snapshots[i], first, s.places[i]) {
			return index{}, false
		}
	}
	seen, entries := map[rootKey]bool{}, map[string]int{}
	var kind wire.Writer
	for i := range slices.Backward(s.Snapshots) {
		snapshot := &s.Snapshots[i]
		for k := range snapshot.Roots {
			key := c.keyOf(snapshot, &snapshot.Roots[k])
			if seen[key] {
				continue
			}
			if seen[key] = true; key.role == snap.Named {
				x.rows.mark(i, lastOfNamed)
			} else {
				x.rows.mark(i, lastOfRoot)
			}
		}
		if x.rows.at(i).first() != i {
			continue
		}
		if kind = appendKind(kind[:0], snapshot); entries[string(kind)] < RecentEntries {
			entries[string(kind)]++
			x.rows.mark(i, recentEntry)
		}
	}
	return x, true
}

// keepsMarks reports whether a record, once amended, still stands for all that it did.
func (c Catalog) keepsMarks(old, amended *snap.Snapshot) bool {
	if old.Trigger != amended.Trigger || old.Pinned != amended.Pinned || old.Session.ID != amended.Session.ID || len(old.Roots) > len(amended.Roots) {
		return false
	}
	for i := range old.Roots {
		if c.keyOf(old, &old.Roots[i]) != c.keyOf(amended, &amended.Roots[i]) {
			return false
		}
	}
	// A home inside another root would hide it from the listings of the workspaces there.
	return !slices.ContainsFunc(amended.Roots[len(old.Roots):], func(root snap.Root) bool {
		return root.Role == snap.Home && old.Root(root.Path) != nil
	})
}

const indexVersion = 1

func (x index) encode() []byte {
	w := make(wire.Writer, 0, len(x.rows)+64)
	w.Uint(indexVersion)
	w.Uint(x.generation)
	w.Uint(x.next)
	w.Int(x.size)
	w.Int(int64(x.lost))
	w.Count(x.rows.len())
	w.Fixed(x.rows)
	return wire.AppendCRC(w, 0)
}

// decodeIndex returns an index whose rows share data's memory, and its spare capacity.
func decodeIndex(data []byte) (index, bool) {
	body, sound := wire.CheckCRC(data)
	r := wire.NewReader(wire.Share(body))
	known := r.Uint() == indexVersion
	x := index{generation: r.Uint(), next: r.Uint(), size: r.Size(), lost: int(r.Size())}
	count := r.Count(rowSize)
	if !sound || !known || r.Err() != nil {
		return index{}, false
	}
	x.rows = body[len(body)-count*rowSize:]
	for i := range count {
		r := x.rows.at(i)
		if at := r.place(); r.first() > i || at.offset+at.length > x.size {
			return index{}, false
		}
	}
	return x, true
}
