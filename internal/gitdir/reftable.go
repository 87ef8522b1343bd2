package gitdir

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"github.com/snapguard/snapguard/snap"
)

// A reftable is the refs of a repository that keeps them in that format, as
// git's Documentation/technical/reftable describes it.
type reftable struct {
	refs map[string]RefValue
	// logs holds each ref's log, by the number of the update.
	logs map[string]map[uint64]LogEntry
	// names lists the tables, oldest first. It is nil if there is no such list.
	names []string
	// lastUpdate is the highest number that an update has had.
	lastUpdate uint64
	// room is how many more bytes may be read, inflated or spelled out as keys.
	room int
}

func newReftable(room int) *reftable {
	return &reftable{refs: map[string]RefValue{}, logs: map[string]map[uint64]LogEntry{}, room: room}
}

// readReftable returns an empty table for a repository that keeps refs in files.
func readReftable(c *snap.Cursor, gitDir string) (*reftable, error) {
	t := newReftable(maxTable)
	list, there, err := readIfThere(c, gitDir+"/reftable/tables.list")
	if !there || err != nil {
		return t, err
	}
	t.names = append([]string{}, strings.Fields(string(list))...)
	for _, name := range t.names {
		file := gitDir + "/reftable/" + name
		data, err := readWhole(c, file, int64(t.room))
		if errors.Is(err, fs.ErrNotExist) {
			return t, snap.At(file, fmt.Errorf("missing, so its list is %w", ErrMalformed))
		}
		if err != nil {
			return t, err
		}
		t.room -= len(data)
		if !t.add(data) {
			return t, snap.At(file, ErrMalformed)
		}
	}
	return t, nil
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
	if footer < header || !bytes.Equal(data[:header], data[footer:footer+header]) {
		return false
	}
	t.lastUpdate = max(t.lastUpdate, binary.BigEndian.Uint64(data[16:]))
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
		t.refs[name] = RefValue(hex.EncodeToString(f.take(idSize)))
		f.take((kind - 1) * idSize) // What a tag peels to.
	default:
		t.refs[name] = symbolic + RefValue(f.take(f.number()))
	}
}

// log takes a record whose key is the ref's name, a zero byte, and the number
// of the update with its bits inverted.
func (t *reftable) log(f *fields, key string, kind, idSize int) {
	name, number, _ := strings.Cut(key, "\x00")
	if len(number) != 8 {
		f.take(-1)
		return
	}
	update := ^binary.BigEndian.Uint64([]byte(number))
	if kind == 0 {
		delete(t.logs[name], update)
		return
	}
	var e LogEntry
	e.Old, e.New = nonZero(ID(f.take(idSize))), nonZero(ID(f.take(idSize)))
	e.Name, e.Email = string(f.take(f.number())), string(f.take(f.number()))
	e.Time = int64(f.number())
	e.Zone = int16(f.uint16())
	e.Message = strings.TrimSuffix(string(f.take(f.number())), "\n")
	if t.logs[name] == nil {
		t.logs[name] = map[uint64]LogEntry{}
	}
	t.logs[name][update] = e
}
