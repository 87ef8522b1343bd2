package gitdir

import (
	"maps"

	"github.com/snapguard/snapguard/snap"
)

// An Index maps each tracked path, relative to the work tree, to what git has
// staged for it.
type Index map[string]Staged

// Staged is one entry of the index.
type Staged struct {
	ID ID
	// Ctime, Mtime and Size are what the file had when git last hashed it.
	Ctime, Mtime snap.Time
	Size         uint32
	// Mode is git's.
	Mode  uint32
	Flags Flags
	// identity is the file's device, inode, owner and group at that time.
	identity [4]uint32
}

// Flags are the stage of an entry and the marks on it, such as intent-to-add.
type Flags uint32

const (
	stageFlags   Flags = 0x3000
	assumeValid  Flags = 0x8000
	skipWorktree Flags = 0x4000 << 16
	intentToAdd  Flags = 0x2000 << 16
)

// Stage is zero, except for the versions of a file that is not yet merged.
func (f Flags) Stage() int { return int(f & stageFlags >> 12) }

// ReadIndex reads the index of one work tree. Without an index file nothing is
// tracked.
func ReadIndex(c *snap.Cursor, gitDir string, format Format) (Index, error) {
	file, err := ReadIndexFile(c, gitDir, format)
	if err != nil {
		return nil, err
	}
	index := make(Index, len(file.Entries))
	for _, e := range file.Entries {
		index[e.Path] = e.Staged
	}
	return index, nil
}

// SameStaged reports whether two index files stage the same things. They may
// differ in the stat results that git status refreshes.
func SameStaged(a, b snap.Node) bool {
	x, y := indexIn(a), indexIn(b)
	return len(x) > 0 && maps.EqualFunc(x, y, func(x, y Staged) bool {
		return x.ID == y.ID && x.Mode == y.Mode && x.Flags == y.Flags
	})
}

// indexIn returns nil for anything but an index that can be read by itself.
func indexIn(n snap.Node) Index {
	cursor := snap.View{"/index": n}.Cursor()
	defer cursor.Close()
	index, err := ReadIndex(cursor, "/", SHA1)
	if err != nil {
		index, _ = ReadIndex(cursor, "/", SHA256)
	}
	return index
}
