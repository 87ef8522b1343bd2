package gitdir

import (
	"bufio"
	"encoding/binary"
	"io"
	"math"
	"sort"
)

// maxDepth is git's own limit on a chain of deltas. It also ends a loop.
const maxDepth = 4095

// A pack is a pair of files in the forms of gitformat-pack(5).
type pack struct{ index, data *blockFile }

// The index of a pack starts with packMagic, and its sorted ids at packNames.
const packMagic, packNames = 0xff744f63, 8 + 256*4

// AnyPacked reports whether a pack's index lists an id for which match is true.
func AnyPacked(index io.Reader, format Format, match func(ID) bool) (bool, error) {
	r := bufio.NewReaderSize(index, blockSize)
	header := make([]byte, packNames)
	if _, err := io.ReadFull(r, header); err != nil {
		return false, err
	}
	if binary.BigEndian.Uint64(header) != packMagic<<32|2 {
		return false, ErrMalformed
	}
	id := make([]byte, format)
	for range binary.BigEndian.Uint32(header[packNames-4:]) {
		if _, err := io.ReadFull(r, id); err != nil {
			return false, err
		}
		if match(ID(id)) {
			return true, nil
		}
	}
	return false, nil
}

// find searches a version 2 index where it lies.
func (p *pack) find(id ID) (offset int64, ok bool) {
	const fanout, names, large = 8, packNames, 1 << 31
	if p.word(0) != packMagic || p.word(4) != 2 {
		return 0, false
	}
	size, first := int64(len(id)), int64(id[0])
	low, high, count := int64(0), p.word(fanout+4*first), p.word(names-4)
	if first > 0 {
		low = p.word(fanout + 4*(first-1))
	}
	name := make([]byte, size)
	i, ok := sort.Find(int(high-low), func(i int) int {
		if _, err := p.index.ReadAt(name, names+(low+int64(i))*size); err != nil || string(id) < string(name) {
			return -1
		} else if string(id) > string(name) {
			return 1
		}
		return 0
	})
	if !ok {
		return 0, false
	}
	offsets := names + count*(size+4)
	if offset = p.word(offsets + 4*(low+int64(i))); offset >= large {
		at := offsets + 4*count + 8*(offset-large)
		offset = p.word(at)<<32 | p.word(at+4)
	}
	return offset, offset > 0
}

func (p *pack) word(at int64) int64 {
	var word [4]byte
	if _, err := p.index.ReadAt(word[:], at); err != nil {
		return 0
	}
	return int64(binary.BigEndian.Uint32(word[:]))
}

func (o *Objects) unpack(p *pack, offset int64, depth int) object {
	key := blockKey{p.data, offset}
	if known, ok := o.bases.held[key]; ok {
		return known
	}
	var buffer [64]byte
	n, _ := p.data.ReadAt(buffer[:], offset)
	if n == 0 || depth > maxDepth || !o.afford(0) {
		return object{}
	}
	head := buffer[:n]
	kind, size, at := objectType(head[0]>>4&7), uint64(head[0]&0x0f), 1
	if head[0]&0x80 != 0 {
		high, n := binary.Uvarint(head[1:])
		if n <= 0 || high > maxObject {
			return object{}
		}
		size, at = size|high<<4, 1+n
	}
	var base object
	switch kind {
	case offsetDelta:
		if back, n := offsetVarint(head[at:]); back > 0 {
			base, at = o.unpack(p, offset-back, depth+1), at+n
		}
	case refDelta:
		if end := at + int(o.format); end <= len(head) {
			base, at = o.read(ID(head[at:end]), depth+1), end
		}
	}
	if kind > tagObject && base.kind == 0 || o.startInflating(io.NewSectionReader(p.data, offset+int64(at), math.MaxInt32)) != nil {
		return object{}
	}
	data, err := o.take(o.zlib, int64(size))
	if err != nil {
		return object{}
	}
	result := object{kind, data}
	if kind > tagObject {
		result = o.applyDelta(base, data)
	}
	o.bases.put(key, result, len(result.data)+64)
	return result
}

func (o *Objects) applyDelta(base object, delta []byte) object {
	var sizes [2]uint64
	for i := range sizes {
		size, n := binary.Uvarint(delta)
		if n <= 0 {
			return object{}
		}
		sizes[i], delta = size, delta[n:]
	}
	if sizes[0] != uint64(len(base.data)) || !o.afford(int64(sizes[1])) {
		return object{}
	}
	data := make([]byte, 0, sizes[1])
	for len(delta) > 0 {
		var piece []byte
		if piece, delta = deltaPiece(base.data, delta); len(piece) == 0 || len(piece) > cap(data)-len(data) {
			return object{}
		}
		data = append(data, piece...)
	}
	if len(data) != cap(data) {
		return object{}
	}
	return object{base.kind, data}
}

// deltaPiece runs one instruction: literal bytes, or a range of the base. The
// piece is empty if the instruction is invalid.
func deltaPiece(base, delta []byte) (piece, rest []byte) {
	op, rest := delta[0], delta[1:]
	if op&0x80 == 0 {
		if int(op) > len(rest) {
			return nil, nil
		}
		return rest[:op], rest[op:]
	}
	var operands uint64 // Four bytes of offset, then three of length.
	for bit := range 7 {
		if op&(1<<bit) == 0 {
			continue
		}
		if len(rest) == 0 {
			return nil, nil
		}
		operands, rest = operands|uint64(rest[0])<<(8*bit), rest[1:]
	}
	offset, length := operands&math.MaxUint32, operands>>32
	if length == 0 {
		length = 0x10000
	}
	if offset+length > uint64(len(base)) {
		return nil, nil
	}
	return base[offset : offset+length], rest
}
