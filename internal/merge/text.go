// Package merge compares and merges text by lines, as git does. It works on
// bytes in memory and touches no file. A line includes its ending, so CRLF,
// mixed endings and a missing last newline pass through as they are.
package merge

import (
	"bytes"
	"hash/maphash"
)

// MaxSize is the size of the largest text that is compared or merged.
const MaxSize = 16 << 20

// A Refusal is the error for data that is never merged.
type Refusal uint8

// The refusals.
const (
	// Binary data holds a zero byte.
	Binary Refusal = iota + 1
	// TooLarge data is longer than MaxSize.
	TooLarge
)

func (r Refusal) Error() string {
	if r == Binary {
		return "binary data"
	}
	return "larger than 16 MiB"
}

// A text is one version of a file, cut into lines.
type text struct {
	data []byte
	// starts holds the offset of each line, and then the length of data.
	starts []int32
	// ids holds a number for each line. Equal lines have equal numbers in all
	// the texts that were split together. They are runes for the diff library.
	ids []rune
	// different is more than any of the ids.
	different int
}

// split cuts versions of one file into lines.
func split(versions ...[]byte) ([]text, error) {
	for _, data := range versions {
		if len(data) > MaxSize {
			return nil, TooLarge
		}
		if bytes.IndexByte(data, 0) >= 0 {
			return nil, Binary
		}
	}
	texts, mostDifferent := make([]text, len(versions)), 0
	for i, data := range versions {
		count := bytes.Count(data, []byte("\n")) + 1
		texts[i] = text{data: data, starts: make([]int32, 1, count+1), ids: make([]rune, 0, count)}
		mostDifferent += min(count, len(data)/4+1<<16) // There are no more lines of under 4 bytes than that.
	}
	seen := lineTable{texts: texts, slots: make([]linePlace, mostDifferent*3/2+1)}
	different := 0
	for i := range texts {
		t, end := &texts[i], 0
		for line := range bytes.Lines(t.data) {
			slot, id := seen.slotOf(line), rune(different)
			if *slot == 0 {
				*slot = linePlace((i+1)*MaxSize + len(t.ids))
				different++
			} else {
				first, number := seen.at(*slot)
				id = first.ids[number]
			}
			end += len(line)
			t.starts, t.ids = append(t.starts, int32(end)), append(t.ids, id)
		}
		t.different = different
	}
	return texts, nil
}

// A lineTable is a hash table of where each line was first seen. A map would take
// ten times the memory, which is more than all else that a comparison needs.
type lineTable struct {
	texts []text
	slots []linePlace
}

// A linePlace is MaxSize times a text's number, counted from 1, plus a line's.
type linePlace uint32

var lineSeed = maphash.MakeSeed()

func (l lineTable) at(place linePlace) (t *text, line int) {
	return &l.texts[place/MaxSize-1], int(place % MaxSize)
}

// slotOf returns the slot that has a line, or else the empty one that is to have it.
func (l lineTable) slotOf(line []byte) *linePlace {
	for i := maphash.Bytes(lineSeed, line); ; i++ {
		slot := &l.slots[i%uint64(len(l.slots))]
		if *slot == 0 {
			return slot
		}
		if t, number := l.at(*slot); bytes.Equal(t.bytes(lineRange{number, number + 1}), line) {
			return slot
		}
	}
}

// A lineRange is the lines from start up to, but not including, end.
type lineRange struct{ start, end int }

func (t *text) bytes(r lineRange) []byte { return t.data[t.starts[r.start]:t.starts[r.end]] }
