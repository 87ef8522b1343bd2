package merge

import (
	"bytes"
	"slices"
)

// Lines are some consecutive lines of a text.
type Lines struct {
	// First counts the lines before these, and Offset the bytes.
	First, Offset int
	Count         int
	// Text is part of the text that was compared, not a copy.
	Text []byte
}

// A Hunk is one place where two versions differ. It holds no unchanged lines.
type Hunk struct{ Before, After Lines }

// Hunks returns the differences between two versions, in order. The only error
// is a Refusal.
func Hunks(before, after []byte) ([]Hunk, error) {
	texts, err := split(before, after)
	if err != nil {
		return nil, err
	}
	edits := diff(texts[0], texts[1])
	hunks := slices.Grow([]Hunk(nil), len(edits))
	for _, e := range edits {
		hunks = append(hunks, Hunk{texts[0].lines(e.old), texts[1].lines(e.new)})
	}
	return hunks, nil
}

// Count returns how many lines the Hunks of two versions add and remove, without making those.
func Count(before, after []byte) (added, removed int, err error) {
	texts, err := split(before, after)
	if err != nil {
		return 0, 0, err
	}
	a, b := compare(texts[0], texts[1])
	return b.countChanged(), a.countChanged(), nil
}

func (t *text) lines(r lineRange) Lines {
	return Lines{First: r.start, Offset: int(t.starts[r.start]), Count: r.end - r.start, Text: t.bytes(r)}
}

// TakeBack returns after without the chosen changes, which are some of those
// that Hunks returned for it, in the same order. If the file has changed again
// since, the result is the theirs of a Merge whose base is after.
func TakeBack(after []byte, chosen []Hunk) []byte {
	out := make([]byte, 0, len(after))
	copied := 0
	for _, h := range chosen {
		out = append(out, after[copied:h.After.Offset]...)
		out = append(out, h.Before.Text...)
		copied = h.After.Offset + len(h.After.Text)
	}
	return append(out, after[copied:]...)
}

// MiddleHunks is Hunks for a caller that compares many versions. It does not cut
// into lines what the two have in common at either end, so where equal lines leave
// a choice, it may place a hunk elsewhere than git does.
func MiddleHunks(before, after []byte) ([]Hunk, error) {
	const block = 256
	shorter, head, tail := min(len(before), len(after)), 0, 0
	for _, stride := range []int{block, 1} {
		for head+stride <= shorter && bytes.Equal(before[head:head+stride], after[head:head+stride]) {
			head += stride
		}
	}
	head = bytes.LastIndexByte(after[:head], '\n') + 1
	fromEnd := func(text []byte, stride int) []byte { return text[len(text)-tail-stride : len(text)-tail] }
	for _, stride := range []int{block, 1} {
		for head+tail+stride <= shorter && bytes.Equal(fromEnd(before, stride), fromEnd(after, stride)) {
			tail += stride
		}
	}
	_, wholeLines, _ := bytes.Cut(after[len(after)-tail:], []byte("\n"))
	hunks, err := Hunks(before[head:len(before)-len(wholeLines)], after[head:len(after)-len(wholeLines)])
	linesAbove := bytes.Count(after[:head], []byte("\n"))
	for i := range hunks {
		for _, lines := range []*Lines{&hunks[i].Before, &hunks[i].After} {
			lines.First += linesAbove
			lines.Offset += head
		}
	}
	return hunks, err
}
