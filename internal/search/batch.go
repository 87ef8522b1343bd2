package search

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"os"

	"github.com/snapguard/snapguard/snap"
)

// A batch is the lines of one source that are gone, or those that are not, in order.
// Matches are sorted in batches, so that their text need not be in memory.
type batch struct {
	*Source
	gone  bool
	count int
	// packed has the lines. If it is nil, they are size bytes at offset in the spool's file.
	packed       []byte
	offset, size int64
}

func compareBatches(a, b batch) int {
	if order := cmp.Or(trueFirst(a.gone, b.gone), b.last-a.last); order != 0 {
		return order
	}
	return snap.ComparePaths(a.Path, b.Path)
}

// A packed line is its number, the length of its text, a byte that says whether that is clipped, and the text.
const packedHead = 8 + 2 + 1

func (b *batch) add(h hit) {
	b.count++
	b.packed = binary.LittleEndian.AppendUint64(b.packed, uint64(h.number))
	b.packed = binary.LittleEndian.AppendUint16(b.packed, uint16(len(h.text)))
	b.packed = append(append(b.packed, byte(min(h.whole, 1))), h.text...)
}

// unpack returns the first of some packed lines, and the others.
func (b *batch) unpack(packed []byte) (line Line, rest []byte) {
	end := packedHead + int(binary.LittleEndian.Uint16(packed[8:]))
	return Line{
		Source: b.Source, Gone: b.gone, Number: int(binary.LittleEndian.Uint64(packed)),
		Clipped: packed[packedHead-1] != 0, Text: string(packed[packedHead:end]),
	}, packed[end:]
}

// mostInMemory is how many bytes of lines a search holds before it uses a file.
const mostInMemory = 16 << 20

// A spool moves the lines for which there is no room to a temporary file that has no name.
type spool struct {
	room, written int64
	file          *os.File
}

func (s *spool) put(b *batch) (err error) {
	b.size = int64(len(b.packed))
	if b.size <= s.room || b.isSecret {
		s.room -= b.size
		return nil
	}
	if s.file == nil {
		if s.file, err = os.CreateTemp("", "snapguard-grep-"); err == nil {
			err = os.Remove(s.file.Name())
		}
	}
	if err == nil {
		_, err = s.file.WriteAt(b.packed, s.written)
	}
	if err != nil {
		// The cause is not wrapped, since it says nothing of the store.
		return errors.New("so many matches need a temporary file; set TMPDIR to a place with room, or name fewer paths: " + err.Error())
	}
	b.packed, b.offset = nil, s.written
	s.written += b.size
	return nil
}

func (s *spool) get(b *batch) ([]byte, error) {
	if b.packed != nil {
		return b.packed, nil
	}
	packed := make([]byte, b.size)
	if _, err := s.file.ReadAt(packed, b.offset); err != nil {
		return nil, fmt.Errorf("read the matches back: %w", err)
	}
	return packed, nil
}

func (s *spool) close() {
	if s.file != nil {
		s.file.Close()
	}
}
