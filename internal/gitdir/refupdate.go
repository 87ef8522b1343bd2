package gitdir

import (
	"maps"
	"path"
	"slices"

	"github.com/snapguard/snapguard/snap"
)

// A RefUpdate gives a ref a value, or deletes it if that is empty.
type RefUpdate struct {
	Name  string
	Value RefValue
	// Log is added to the ref's log or, with ReplaceLog, takes its place.
	Log        []LogEntry
	ReplaceLog bool
}

// A File is to be written with Data, or removed if that is nil.
type File struct {
	Path string
	Data []byte
}

// Update returns the files that carry out updates, which name each ref once. If
// they are written in order, each ref has its old value or its new one at every
// moment. Those in last only delete refs, so other worktrees' HEADs can be
// moved before them. c is a cursor on the view that s was read from.
func (s *RefStore) Update(c *snap.Cursor, format Format, updates []RefUpdate) (first, last []File, err error) {
	if len(updates) == 0 {
		return nil, nil, nil
	}
	if s.Reftable() {
		first, err = s.table.update(s.dir, format, updates)
		return first, nil, err
	}
	w := &fileUpdate{RefStore: s, cursor: c, format: format, newPacked: maps.Clone(s.packed), logs: map[string][]byte{}}
	for _, u := range updates {
		if err := w.ref(u); err != nil {
			return nil, nil, err
		}
		if err := w.log(u); err != nil {
			return nil, nil, err
		}
	}
	for _, file := range slices.Sorted(maps.Keys(w.logs)) {
		first = append(first, File{file, w.logs[file]})
	}
	first = append(first, w.refs...)
	if !maps.Equal(w.newPacked, s.packed) {
		// A packed value goes before the loose one that hides it.
		packed := File{s.dir + "/packed-refs", encodePacked(w.newPacked, s.peeled && !w.packedGains)}
		if w.packedGains {
			first = append(first, packed)
		} else {
			last = append(last, packed)
		}
	}
	return append(first, w.head...), append(last, w.removals...), nil
}

// A fileUpdate collects the changes to refs that are kept in files.
type fileUpdate struct {
	*RefStore
	cursor               *snap.Cursor
	format               Format
	refs, head, removals []File
	logs                 map[string][]byte
	newPacked            map[string]packedRef
	packedGains          bool
}

func (w *fileUpdate) ref(u RefUpdate) error {
	file := File{w.dir + "/" + u.Name, []byte(u.Value + "\n")}
	switch {
	case u.Value == w.Values[u.Name]:
	case u.Value == "":
		delete(w.newPacked, u.Name)
		if w.loose[u.Name] {
			w.removals = append(w.removals, File{Path: file.Path})
		}
	case u.Name == "HEAD":
		w.head = append(w.head, file)
	default:
		// The file of a/b cannot be made while that of a is still there, nor the reverse.
		blocked, err := w.blocked(file.Path)
		if err != nil {
			return err
		}
		if blocked && u.Value.ID() != "" {
			w.newPacked[u.Name], w.packedGains = packedRef{value: u.Value}, true
		} else {
			w.refs = append(w.refs, file)
		}
	}
	return nil
}

// blocked reports whether there is a directory at file, or a file above it.
func (w *fileUpdate) blocked(file string) (bool, error) {
	for at := file; at != w.dir; at = path.Dir(at) {
		n, err := w.cursor.Find(at)
		if err != nil {
			return false, err
		}
		if n.Kind != snap.Absent {
			return (n.Kind == snap.Dir) == (at == file), nil
		}
	}
	return false, nil
}

func (w *fileUpdate) log(u RefUpdate) error {
	file := w.dir + "/logs/" + u.Name
	blocked, err := w.blocked(file)
	if blocked || err != nil {
		return err
	}
	old, there, err := readIfThere(w.cursor, file)
	if err != nil {
		return err
	}
	switch {
	case u.Value == "" && there:
		w.removals = append(w.removals, File{Path: file})
		if !u.ReplaceLog {
			return w.retire(u.Name, old)
		}
	case u.ReplaceLog && u.Value != "":
		w.logs[file] = appendLog([]byte{}, u.Log, w.format)
	case len(u.Log) > 0:
		w.logs[file] = appendLog(old, u.Log, w.format)
	}
	return nil
}

// retire keeps the log of a deleted ref under another name. Under its own, the
// log of a/b would stop git from ever making a branch named a.
func (w *fileUpdate) retire(name string, log []byte) error {
	file := w.dir + "/logs/refs/undone/" + ID(SHA1.sum([]byte(name))).Hex()
	older, _, err := readIfThere(w.cursor, file)
	w.logs[file] = appendLog(older, parseLog(log), w.format)
	if w.logs[file] == nil {
		delete(w.logs, file)
	}
	return err
}
