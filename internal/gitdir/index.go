package gitdir

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io/fs"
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
	// Mode is git's, and Flags hold the stage of a merge.
	Mode  uint32
	Flags uint16
}

var errIndex = errors.New("not a git index that can be read")

// ReadIndex reads the index of one work tree. Without an index file nothing is
// tracked. Of a split index it returns only the part in that file.
func ReadIndex(c *snap.Cursor, gitDir string, format Format) (Index, error) {
	data, err := readWhole(c, snap.Join(gitDir, "index"), maxTable)
	if errors.Is(err, fs.ErrNotExist) {
		return Index{}, nil
	} else if err != nil {
		return nil, err
	}
	return parseIndex(data, int(format))
}

// SameStaged reports whether two index files stage the same things. They may
// differ in the stat results that git status refreshes.
func SameStaged(a, b snap.Node) bool {
	x, y := indexIn(a), indexIn(b)
	_, split := x[""] // Its entries are mostly in another file.
	return len(x) > 0 && !split && maps.EqualFunc(x, y, func(x, y Staged) bool {
		return x.ID == y.ID && x.Mode == y.Mode && x.Flags == y.Flags
	})
}

// indexIn returns nil for anything but an index that can be read.
func indexIn(n snap.Node) Index {
	cursor := snap.View{"/index": n}.Cursor()
	defer cursor.Close()
	index, err := ReadIndex(cursor, "/", SHA1)
	if err != nil {
		index, _ = ReadIndex(cursor, "/", SHA256)
	}
	return index
}

// parseIndex reads versions 2 to 4 of gitformat-index(5).
func parseIndex(data []byte, idSize int) (Index, error) {
	const header, stat, extended = 12, 40, 0x4000
	be := binary.BigEndian
	if len(data) < header || string(data[:4]) != "DIRC" {
		return nil, errIndex
	}
	version, count := be.Uint32(data[4:]), int(be.Uint32(data[8:]))
	if version < 2 || version > 4 || count > len(data)/(stat+idSize) {
		return nil, errIndex
	}
	index, name, names := make(Index, count), "", 0
	for data = data[header:]; count > 0; count-- {
		at := stat + idSize + 2
		if len(data) < at+2 {
			return nil, errIndex
		}
		if be.Uint16(data[at-2:])&extended != 0 {
			at += 2
		}
		kept := 0
		if version == 4 { // A name is told by how it differs from the last.
			drop, n := offsetVarint(data[at:])
			if n == 0 || drop > int64(len(name)) {
				return nil, errIndex
			}
			kept, at = len(name)-int(drop), at+n
		}
		length := bytes.IndexByte(data[at:], 0)
		if names += kept + length; length < 0 || names > maxTable {
			return nil, errIndex
		}
		name = name[:kept] + string(data[at:at+length])
		timeAt := func(i int) snap.Time {
			return snap.Time{Sec: int64(be.Uint32(data[i:])), Nsec: int64(be.Uint32(data[i+4:]))}
		}
		index[name] = Staged{ID(data[stat : stat+idSize]), timeAt(0), timeAt(8), be.Uint32(data[36:]), be.Uint32(data[24:]), be.Uint16(data[stat+idSize:])}
		if at += length + 1; version != 4 {
			at = (at + 7) &^ 7
		}
		data = data[min(at, len(data)):]
	}
	return index, nil
}

// offsetVarint decodes git's big-endian number in which every value has one
// encoding. The length is zero if there is none.
func offsetVarint(data []byte) (value int64, length int) {
	for i, b := range data[:min(len(data), 8)] {
		value = value<<7 | int64(b&0x7f)
		if b&0x80 == 0 {
			return value, i + 1
		}
		value++
	}
	return 0, 0
}
