package gitdir

import (
	"encoding/binary"
	"slices"
)

// fields reads binary data from its start. Once it is bad, it is empty.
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

func (f *fields) uint16() uint16 {
	if taken := f.take(2); taken != nil {
		return binary.BigEndian.Uint16(taken)
	}
	return 0
}

func (f *fields) uint32() uint32 { return uint32(f.uint16())<<16 | uint32(f.uint16()) }

func (f *fields) number() int {
	value, n := offsetVarint(f.data)
	if n == 0 {
		n = -1
	}
	f.take(n)
	return int(value)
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

// appendNumber is the reverse of offsetVarint.
func appendNumber(out []byte, value int) []byte {
	start := len(out)
	out = append(out, byte(value&0x7f))
	for value >>= 7; value > 0; value >>= 7 {
		value--
		out = append(out, 0x80|byte(value&0x7f))
	}
	slices.Reverse(out[start:])
	return out
}

func appendCounted(out []byte, text string) []byte {
	return append(appendNumber(out, len(text)), text...)
}

func commonPrefix(a, b string) (length int) {
	for length < min(len(a), len(b)) && a[length] == b[length] {
		length++
	}
	return length
}
