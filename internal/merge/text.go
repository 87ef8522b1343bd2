// Package merge compares and merges text by lines, as git does. It works on
// bytes in memory and touches no file. A line includes its ending, so CRLF,
// mixed endings and a missing last newline pass through as they are.
package merge

import "bytes"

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
	numbers := map[string]rune{}
	texts := make([]text, len(versions))
	for i, data := range versions {
		count := bytes.Count(data, []byte("\n")) + 1
		t := text{data: data, starts: make([]int32, 1, count+1), ids: make([]rune, 0, count)}
		end := 0
		for line := range bytes.Lines(data) {
			id, known := numbers[string(line)]
			if !known {
				id = rune(len(numbers))
				numbers[string(line)] = id
			}
			end += len(line)
			t.starts, t.ids = append(t.starts, int32(end)), append(t.ids, id)
		}
		t.different = len(numbers)
		texts[i] = t
	}
	return texts, nil
}

// A lineRange is the lines from start up to, but not including, end.
type lineRange struct{ start, end int }

func (t text) bytes(r lineRange) []byte { return t.data[t.starts[r.start]:t.starts[r.end]] }
