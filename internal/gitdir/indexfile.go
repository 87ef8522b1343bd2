package gitdir

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/snapguard/snapguard/snap"
)

// An IndexFile is every entry of an index, in the forms of gitformat-index(5),
// versions 2 to 4.
type IndexFile struct {
	Entries []IndexEntry

	version uint32
	// written is when the file was written.
	written snap.Time
	// shared names the file that holds the rest of a split index, and bitmaps
	// say which of its entries are deleted or replaced.
	shared  ID
	bitmaps []byte
}

// An IndexEntry is one stage of one path.
type IndexEntry struct {
	Path string
	Staged
}

const (
	hasMoreFlags = 0x4000
	nameLength   = 0x0fff
)

// ReadIndexFile reads an index, with both parts of a split one. Without an index
// file there are no entries.
func ReadIndexFile(c *snap.Cursor, gitDir string, format Format) (*IndexFile, error) {
	index, there, err := readIndexPart(c, snap.Join(gitDir, "index"), format)
	if err != nil {
		return nil, err
	}
	if !there {
		return &IndexFile{}, nil
	}
	if index.shared == "" {
		return index, nil
	}
	file := snap.Join(gitDir, "sharedindex."+index.shared.Hex())
	base, there, err := readIndexPart(c, file, format)
	if err != nil {
		return nil, err
	}
	if !there {
		return nil, snap.At(file, fmt.Errorf("missing, so the index is %w", ErrMalformed))
	}
	index.Entries, err = index.over(base.Entries)
	return index, snap.At(snap.Join(gitDir, "index"), err)
}

func readIndexPart(c *snap.Cursor, file string, format Format) (index *IndexFile, there bool, err error) {
	data, there, err := readIfThere(c, file)
	if !there || err != nil {
		return nil, there, err
	}
	index, err = parseIndex(data, format)
	if err != nil {
		return nil, true, snap.At(file, err)
	}
	n, err := c.Find(file)
	if err != nil {
		return nil, true, err
	}
	index.written = n.Mtime
	return index, true, nil
}

func parseIndex(data []byte, format Format) (*IndexFile, error) {
	end := len(data) - int(format)
	if end < 0 || nonZero(ID(data[end:])) != "" && !bytes.Equal(data[end:], format.sum(data[:end])) {
		return nil, ErrMalformed
	}
	f := &fields{data: data[:end]}
	magic, version, count := string(f.take(4)), f.uint32(), int(f.uint32())
	if magic != "DIRC" || version < 2 || version > 4 || count > len(data)/(40+int(format)) {
		return nil, ErrMalformed
	}
	index := &IndexFile{version: version, Entries: make([]IndexEntry, count)}
	previous, spelled := "", 0
	for i := range index.Entries {
		index.Entries[i] = parseEntry(f, format, version, previous)
		previous = index.Entries[i].Path
		spelled += len(previous)
		if f.bad || spelled > maxTable {
			return nil, ErrMalformed
		}
	}
	for len(f.data) > 0 {
		name := string(f.take(4))
		body := &fields{data: f.take(int(f.uint32()))}
		switch {
		case f.bad:
		case name == "link":
			index.shared = nonZero(ID(body.take(int(format))))
			index.bitmaps = body.data
		case name != "sdir" && (name[0] < 'A' || name[0] > 'Z'): // Those in upper case are only caches.
			return nil, fmt.Errorf("the extension %q is not known", name)
		}
	}
	if f.bad {
		return nil, ErrMalformed
	}
	return index, nil
}

func parseEntry(f *fields, format Format, version uint32, previous string) (e IndexEntry) {
	available := len(f.data)
	e.Ctime = snap.Time{Sec: int64(f.uint32()), Nsec: int64(f.uint32())}
	e.Mtime = snap.Time{Sec: int64(f.uint32()), Nsec: int64(f.uint32())}
	e.identity[0], e.identity[1], e.Mode = f.uint32(), f.uint32(), f.uint32()
	e.identity[2], e.identity[3], e.Size = f.uint32(), f.uint32(), f.uint32()
	e.ID, e.Flags = ID(f.take(int(format))), Flags(f.uint16())
	if e.Flags&hasMoreFlags != 0 {
		e.Flags |= Flags(f.uint16()) << 16
	}
	e.Flags &= stageFlags | assumeValid | skipWorktree | intentToAdd
	if version == 4 { // A name is told by how it differs from the last.
		drop := f.number()
		if drop > len(previous) {
			f.take(-1)
			return e
		}
		e.Path = previous[:len(previous)-drop]
	}
	e.Path += string(f.take(bytes.IndexByte(f.data, 0)))
	if version == 4 {
		f.take(1)
	} else {
		f.take(8 - (available-len(f.data))%8)
	}
	return e
}

// over applies a split index to the entries of its shared part.
func (x *IndexFile) over(base []IndexEntry) ([]IndexEntry, error) {
	f := &fields{data: x.bitmaps}
	deleted, replaced := make([]bool, len(base)), make([]bool, len(base))
	if len(f.data) > 0 {
		readBitmap(f, deleted)
		readBitmap(f, replaced)
	}
	if f.bad {
		return nil, ErrMalformed
	}
	own := x.Entries
	merged := make([]IndexEntry, 0, len(base)+len(own))
	for i, e := range base {
		if replaced[i] {
			if len(own) == 0 {
				return nil, ErrMalformed
			}
			e.Staged, own = own[0].Staged, own[1:]
		}
		if !deleted[i] {
			merged = append(merged, e)
		}
	}
	// The rest are additions, and win over a shared entry of the same name.
	merged = slices.Concat(own, merged)
	slices.SortStableFunc(merged, compareEntries)
	return slices.CompactFunc(merged, func(a, b IndexEntry) bool { return compareEntries(a, b) == 0 }), nil
}

// readBitmap reads a bitmap in git's EWAH form. Each marker word stands for a
// run of equal words, and counts the literal words that follow it.
func readBitmap(f *fields, bits []bool) {
	f.uint32() // The number of bits.
	words := &fields{data: f.take(8 * int(f.uint32()))}
	f.uint32() // Where the last marker is.
	word := func() uint64 { return uint64(words.uint32())<<32 | uint64(words.uint32()) }
	at := 0
	push := func(word uint64) {
		for bit := 0; bit < 64 && at < len(bits); bit, at = bit+1, at+1 {
			bits[at] = word>>bit&1 != 0
		}
	}
	for len(words.data) > 0 {
		marker := word()
		for run := uint32(marker >> 1); run > 0 && at < len(bits); run-- {
			push(-(marker & 1))
		}
		for literals := marker >> 33; literals > 0 && !words.bad; literals-- {
			push(word())
		}
	}
	f.bad = f.bad || words.bad
}

func compareEntries(a, b IndexEntry) int {
	return cmp.Or(strings.Compare(a.Path, b.Path), cmp.Compare(a.Flags.Stage(), b.Flags.Stage()))
}

// Sparse reports whether some entries stand for whole directories.
func (x *IndexFile) Sparse() bool {
	return slices.ContainsFunc(x.Entries, func(e IndexEntry) bool { return e.Mode == treeMode })
}

// Expand puts its files in the place of each directory of a sparse index.
func (x *IndexFile) Expand(objects *Objects) error {
	var files []IndexEntry
	spelled := 0
	for pending := slices.Clone(x.Entries); len(pending) > 0; {
		e := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		if e.Mode != treeMode {
			files = append(files, e)
			continue
		}
		children := objects.tree(e.ID)
		if children == nil || spelled > maxTable {
			return fmt.Errorf("the tree %s of a sparse index cannot be read", e.ID.Hex())
		}
		for name, child := range children {
			path := strings.TrimSuffix(e.Path, "/") + "/" + name
			spelled += len(path) + 64
			pending = append(pending, IndexEntry{path, Staged{ID: child.ID, Mode: child.Mode, Flags: skipWorktree}})
		}
	}
	slices.SortFunc(files, compareEntries)
	x.Entries = files
	return nil
}

// Encode returns an index that is whole in itself and has no caches. Git splits
// it, or makes it sparse, again if it is configured to. x is not Sparse.
func (x *IndexFile) Encode(format Format) []byte {
	entries := slices.SortedFunc(slices.Values(x.Entries), compareEntries)
	version := max(x.version, 2)
	if slices.ContainsFunc(entries, func(e IndexEntry) bool { return e.Flags>>16 != 0 }) {
		version = max(version, 3)
	}
	out := appendWords([]byte("DIRC"), version, uint32(len(entries)))
	previous := ""
	for _, e := range entries {
		// Git does not trust the stat data of a file that is as new as the index.
		// A newer index would end that doubt, and a size of zero keeps it.
		if e.Mtime.Sec >= x.written.Sec {
			e.Size = 0
		}
		out = appendEntry(out, e, version, previous)
		previous = e.Path
	}
	if x.shared != "" {
		// A link to no file keeps it marked as split. Git would otherwise make it
		// sparse if it may, and then fail to split it.
		out = append(appendWords(append(out, "link"...), uint32(format)), format.orZero("")...)
	}
	return append(out, format.sum(out)...)
}

func appendEntry(out []byte, e IndexEntry, version uint32, previous string) []byte {
	start := len(out)
	out = appendWords(out, uint32(e.Ctime.Sec), uint32(e.Ctime.Nsec), uint32(e.Mtime.Sec), uint32(e.Mtime.Nsec),
		e.identity[0], e.identity[1], e.Mode, e.identity[2], e.identity[3], e.Size)
	out = append(out, e.ID...)
	flags, more := uint16(e.Flags)|uint16(min(len(e.Path), nameLength)), uint16(e.Flags>>16)
	if more != 0 {
		out = binary.BigEndian.AppendUint16(out, flags|hasMoreFlags)
		flags = more
	}
	out = binary.BigEndian.AppendUint16(out, flags)
	if version == 4 {
		kept := commonPrefix(previous, e.Path)
		out = appendNumber(out, len(previous)-kept)
		return append(append(out, e.Path[kept:]...), 0)
	}
	out = append(out, e.Path...)
	return append(out, make([]byte, 8-(len(out)-start)%8)...)
}

func appendWords(out []byte, words ...uint32) []byte {
	for _, word := range words {
		out = binary.BigEndian.AppendUint32(out, word)
	}
	return out
}
