// Package wire is the binary encoding shared by the store's files: varints,
// length-prefixed strings and a checksum. It imports only snap.
package wire

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"sync"
	"unsafe"
)

var castagnoli = sync.OnceValue(func() *crc32.Table { return crc32.MakeTable(crc32.Castagnoli) })

// Checksum returns the CRC-32C of data.
func Checksum(data []byte) uint32 { return crc32.Checksum(data, castagnoli()) }

// AppendCRC appends to buf the checksum of buf[from:].
func AppendCRC(buf []byte, from int) []byte {
	return binary.LittleEndian.AppendUint32(buf, Checksum(buf[from:]))
}

// CheckCRC returns data without the checksum at its end, if that is right.
func CheckCRC(data []byte) ([]byte, bool) {
	n := len(data) - 4
	if n < 0 || Checksum(data[:n]) != binary.LittleEndian.Uint32(data[n:]) {
		return nil, false
	}
	return data[:n], true
}

// A Writer is the bytes encoded so far.
type Writer []byte

// Uint appends an unsigned number.
func (w *Writer) Uint(v uint64) { *w = binary.AppendUvarint(*w, v) }

// Int appends a signed number.
func (w *Writer) Int(v int64) { *w = binary.AppendVarint(*w, v) }

// Count appends the length of a list.
func (w *Writer) Count(n int) { w.Uint(uint64(n)) }

// Bool appends one byte.
func (w *Writer) Bool(v bool) {
	if v {
		*w = append(*w, 1)
	} else {
		*w = append(*w, 0)
	}
}

// String appends a length and that many bytes.
func (w *Writer) String(s string) {
	w.Count(len(s))
	*w = append(*w, s...)
}

// Fixed appends bytes whose length the reader knows.
func (w *Writer) Fixed(b []byte) { *w = append(*w, b...) }

// ErrMalformed is what a Reader reports for input that no Writer made.
var ErrMalformed = errors.New("malformed record")

// A Reader decodes what a Writer encoded. After a failure every method returns
// zero, so callers check Err once. Strings share the input's memory.
type Reader struct {
	rest   string
	failed bool
}

// NewReader returns a reader of data.
func NewReader(data string) Reader { return Reader{rest: data} }

// Fail marks the input as malformed.
func (r *Reader) Fail() { r.rest, r.failed = "", true }

// Err reports whether anything so far was malformed.
func (r *Reader) Err() error {
	if r.failed {
		return ErrMalformed
	}
	return nil
}

// More reports whether anything is left to read.
func (r *Reader) More() bool { return r.rest != "" }

// Uint reads an unsigned number.
func (r *Reader) Uint() uint64 {
	var v uint64
	for i := 0; i < len(r.rest) && i < binary.MaxVarintLen64; i++ {
		b := r.rest[i]
		v |= uint64(b&0x7f) << (7 * i)
		if b < 0x80 {
			r.rest = r.rest[i+1:]
			return v
		}
	}
	r.Fail()
	return 0
}

// Int reads a signed number.
func (r *Reader) Int() int64 {
	v := r.Uint()
	return int64(v>>1) ^ -int64(v&1) // The lowest bit is the sign, as binary.AppendVarint writes it.
}

// Size reads a signed number that must not be negative.
func (r *Reader) Size() int64 {
	v := r.Int()
	if v < 0 {
		r.Fail()
		return 0
	}
	return v
}

// Count reads the length of a list whose items take at least itemSize bytes
// each. A count that the input is too short for fails, so that a damaged one
// cannot make its caller allocate much.
func (r *Reader) Count(itemSize int) int {
	n := r.Uint()
	rest := uint64(len(r.rest))
	// The first test keeps the product in the second from overflowing.
	if n > rest || n*uint64(itemSize) > rest {
		r.Fail()
		return 0
	}
	return int(n)
}

// Bool reads what Writer.Bool wrote.
func (r *Reader) Bool() bool { return r.Uint() != 0 }

// String reads what Writer.String wrote.
func (r *Reader) String() string {
	n := r.Count(1)
	s := r.rest[:n]
	r.rest = r.rest[n:]
	return s
}

// Fixed fills b.
func (r *Reader) Fixed(b []byte) {
	if len(r.rest) < len(b) {
		r.Fail()
		return
	}
	r.rest = r.rest[copy(b, r.rest):]
}

// Share returns data as a string without copying it. The caller never changes
// data again.
func Share(data []byte) string { return unsafe.String(unsafe.SliceData(data), len(data)) }
