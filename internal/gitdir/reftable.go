package gitdir

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"strings"

	"github.com/snapguard/snapguard/snap"
)

// A reftable is the refs of a repository that keeps them in that format, as
// git's Documentation/technical/reftable describes it.
type reftable struct {
	// refs holds what a loose ref's file would: an id in hex, or "ref: NAME".
	refs map[string]string
	// stashes holds the log of StashRef, by key.
	stashes map[string]ID
	// room is how many more bytes may be read, inflated or spelled out as keys.
	room int
}

var errReftable = errors.New("not a reftable that can be read")

// readReftable returns an empty table for a repository that keeps refs in files.
func readReftable(c *snap.Cursor, gitDir string) (*reftable, error) {
	t := &reftable{map[string]string{}, map[string]ID{}, maxTable}
	list, err := readWhole(c, gitDir+"/reftable/tables.list", MaxConfig)
	if errors.Is(err, fs.ErrNotExist) {
		return t, nil
	}
	for name := range strings.FieldsSeq(string(list)) {
		file := gitDir + "/reftable/" + name
		data, err := readWhole(c, file, int64(t.room))
		if err != nil {
			return t, err
		}
		if t.room -= len(data); !t.add(data) {
			return t, snap.At(file, errReftable)
		}
	}
	return t, err
}

// add applies one table over the older ones.
func (t *reftable) add(data []byte) bool {
	const footerFields, logField = 44, 24
	header, idSize := 24, int(SHA1)
	if len(data) < header+header+footerFields || string(data[:4]) != "REFT" {
		return false
	}
	if data[4] == 2 {
		if header = 28; string(data[24:28]) == "s256" {
			idSize = int(SHA256)
		}
	}
	footer := len(data) - footerFields - header
	logs := binary.BigEndian.Uint64(data[len(data)-footerFields+logField:])
	data = data[:footer]
	// The first block counts the file's header as its own.
	for start, at := 0, header; at+4 <= len(data); start = at {
		size := int(binary.BigEndian.Uint32(data[at:]) & 0xffffff)
		switch {
		case size < at+4-start:
			return false
		case data[at] == 'r' && start+size <= len(data):
			if !t.records(data[at+4:start+size], idSize, t.ref) {
				return false
			}
			at = len(data) - len(bytes.TrimLeft(data[start+size:], "\x00"))
		case data[at] == 'g':
			rest := bytes.NewReader(data[at+4:])
			if !t.records(t.inflate(rest, size-(at+4-start)), idSize, t.log) {
				return false
			}
			at = len(data) - rest.Len()
		case logs > uint64(at) && logs < uint64(len(data)): // Indexes lie between refs and logs.
			at = int(logs)
		default:
			return data[at] != 'r'
		}
	}
	return true
}

func (t *reftable) inflate(from *bytes.Reader, size int) []byte {
	t.room -= max(size, blockSize/16)
	r, err := zlib.NewReader(from)
	if err != nil || t.room < 0 {
		return nil
	}
	data, _ := io.ReadAll(io.LimitReader(r, int64(size)+1))
	return data
}

// records hands each record of a block to read, which takes its value.
func (t *reftable) records(block []byte, idSize int, read func(f *fields, key string, kind, idSize int)) bool {
	if len(block) < 2 {
		return false
	}
	end := len(block) - 2 - 3*int(binary.BigEndian.Uint16(block[len(block)-2:]))
	f := &fields{data: block[:max(end, 0)], bad: end < 0}
	for key := ""; len(f.data) > 0; {
		shared, tag := f.number(), f.number()
		if t.room -= shared; shared > len(key) || t.room < 0 {
			return false
		}
		key = key[:shared] + string(f.take(tag>>3))
		read(f, key, tag&7, idSize)
	}
	return !f.bad
}

func (t *reftable) ref(f *fields, name string, kind, idSize int) {
	f.number() // When it was updated.
	switch kind {
	case 0:
		delete(t.refs, name)
	case 1, 2:
		t.refs[name] = hex.EncodeToString(f.take(idSize))
		f.take((kind - 1) * idSize) // What a tag peels to.
	default:
		t.refs[name] = "ref: " + string(f.take(f.number()))
	}
}

func (t *reftable) log(f *fields, key string, kind, idSize int) {
	if kind == 0 {
		delete(t.stashes, key)
		return
	}
	f.take(idSize)
	id := ID(f.take(idSize))
	f.take(f.number()) // Name.
	f.take(f.number()) // Address.
	f.number()         // Time.
	f.take(2)          // Zone.
	f.take(f.number()) // Message.
	if strings.HasPrefix(key, StashRef+"\x00") && strings.Trim(string(id), "\x00") != "" {
		t.stashes[key] = id
	}
}

// fields reads a record. Once it is bad, it is empty.
type fields struct {
	data []byte
	bad  bool
}

func (f *fields) take(n int) (taken []byte) {
	if n < 0 || n > len(f.data) {
		f.data, f.bad = nil, true
		return nil
	}
	taken, f.data = f.data[:n], f.data[n:]
	return taken
}

func (f *fields) number() int {
	value, n := offsetVarint(f.data)
	if n == 0 {
		n = -1
	}
	f.take(n)
	return int(value)
}
