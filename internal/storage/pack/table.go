package pack

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math/bits"
	"slices"

	"github.com/snapguard/snapguard/internal/storage/wire"
)

// A slot says where a blob's record is. Its pack is an index into the packs
// that its table lists.
type slot struct {
	id                   ID
	pack, offset, length uint32
}

const (
	slotSize = 44
	// bucketSlots is about how many slots a lookup reads and checks.
	bucketSlots = 16
	// Tables up to inMemory bytes are read whole.
	inMemory = 32 << 10
	// maxDirectory bounds what a damaged length can make a reader allocate.
	maxDirectory = 64 << 20
)

var errBadTable = errors.New("damaged table")

// A table maps IDs to slots, and is searched without being loaded. It ends a
// pack, and is all of an index. Slots are sorted by ID into buckets, each with
// its own checksum; after them comes a directory of packs and bucket ends.
type table struct {
	packs []Info
	bits  int
	// ends holds, for each bucket, the number of slots up to its end.
	ends  []byte
	data  io.ReaderAt
	start int64
}

func bucketOf(id *ID, bits int) int { return int(binary.BigEndian.Uint64(id[:]) >> (64 - bits)) }

// slotsBefore counts the slots in the buckets before this one.
func (t *table) slotsBefore(bucket int) int64 {
	if bucket == 0 {
		return 0
	}
	return int64(binary.LittleEndian.Uint32(t.ends[4*bucket-4:]))
}

func (t *table) count() int64 { return t.slotsBefore(1 << t.bits) }

// size is the length of the buckets.
func (t *table) size() int64 { return t.count()*slotSize + 4<<t.bits }

// readTable reads the directory of the table at the end of data.
func readTable(data io.ReaderAt, size int64) (*table, error) {
	tail, err := readRange(data, nil, size-4, 4)
	if err != nil {
		return nil, err
	}
	length := int64(binary.LittleEndian.Uint32(tail))
	if length > maxDirectory {
		return nil, errBadTable
	}
	sealed, err := readRange(data, nil, size-4-length, length)
	if err != nil {
		return nil, err
	}
	directory, ok := wire.CheckCRC(sealed)
	r := wire.NewReader(string(directory))
	t := &table{data: data, packs: ReadInfos(&r)}
	t.ends = []byte(r.String())
	t.bits = bits.Len(uint(len(t.ends)/4)) - 1
	if !ok || r.Err() != nil || t.bits < 0 || len(t.ends) != 4<<t.bits {
		return nil, errBadTable
	}
	t.start = size - 4 - length - t.size()
	if t.start < 0 {
		return nil, errBadTable
	}
	if t.size() <= inMemory {
		buckets, err := readRange(data, nil, t.start, t.size())
		t.data, t.start = bytes.NewReader(buckets), 0
		return t, err
	}
	return t, nil
}

func readRange(data io.ReaderAt, buf []byte, offset, length int64) ([]byte, error) {
	if offset < 0 {
		return nil, errBadTable
	}
	buf = slices.Grow(buf[:0], int(length))[:length]
	n, err := data.ReadAt(buf, offset)
	if n == len(buf) {
		return buf, nil
	} else if errors.Is(err, io.EOF) {
		return nil, errBadTable
	}
	return nil, err
}

// bucket appends the slots of one bucket, or only those for one ID.
func (t *table) bucket(slots []slot, bucket int, only *ID) ([]slot, error) {
	first, end := t.slotsBefore(bucket), t.slotsBefore(bucket+1)
	if first > end || end > t.count() {
		return nil, errBadTable
	}
	buf := records.Get().(*[]byte)
	defer records.Put(buf)
	sealed, err := readRange(t.data, *buf, t.start+first*slotSize+4*int64(bucket), (end-first)*slotSize+4)
	if err != nil {
		return nil, err
	}
	*buf = sealed
	data, ok := wire.CheckCRC(sealed)
	if !ok {
		return nil, errBadTable
	}
	for ; len(data) > 0; data = data[slotSize:] {
		if only != nil && ID(data) != *only {
			continue
		}
		le := binary.LittleEndian
		s := slot{ID(data), le.Uint32(data[32:]), le.Uint32(data[36:]), le.Uint32(data[40:])}
		if int(s.pack) >= max(len(t.packs), 1) || s.length > MaxBlob+recordOverhead {
			return nil, errBadTable
		}
		slots = append(slots, s)
	}
	return slots, nil
}

func (t *table) find(id *ID) ([]slot, error) { return t.bucket(nil, bucketOf(id, t.bits), id) }

func (t *table) all() (slots []slot, err error) {
	for bucket := 0; bucket < 1<<t.bits && err == nil; bucket++ {
		slots, err = t.bucket(slots, bucket, nil)
	}
	return slots, err
}

// A tableWriter encodes slots that it is given in order.
type tableWriter struct {
	bits    int
	count   uint32
	ends    []byte
	current []byte
	// out is what is encoded so far. The caller may take it and empty it.
	out []byte
}

func newTableWriter(slots int64) *tableWriter {
	return &tableWriter{bits: bits.Len64(uint64(slots / (2 * bucketSlots)))}
}

// add encodes slots, none of which sorts before one that was added earlier.
func (w *tableWriter) add(slots []slot) {
	slices.SortFunc(slots, func(a, b slot) int { return bytes.Compare(a.id[:], b.id[:]) })
	for _, s := range slots {
		w.advance(bucketOf(&s.id, w.bits))
		w.current = append(w.current, s.id[:]...)
		for _, n := range [...]uint32{s.pack, s.offset, s.length} {
			w.current = binary.LittleEndian.AppendUint32(w.current, n)
		}
		w.count++
	}
}

func (w *tableWriter) advance(bucket int) {
	for len(w.ends)/4 < bucket {
		w.out = append(w.out, wire.AppendCRC(w.current, 0)...)
		w.ends = binary.LittleEndian.AppendUint32(w.ends, w.count)
		w.current = w.current[:0]
	}
}

// finish returns the rest of the table. A pack's own table lists no packs.
func (w *tableWriter) finish(packs []Info) []byte {
	w.advance(1 << w.bits)
	var directory wire.Writer
	WriteInfos(&directory, packs)
	directory.String(string(w.ends))
	sealed := wire.AppendCRC(directory, 0)
	return binary.LittleEndian.AppendUint32(append(w.out, sealed...), uint32(len(sealed)))
}

func encodeTable(slots []slot) []byte {
	w := newTableWriter(int64(len(slots)))
	w.add(slots)
	return w.finish(nil)
}
