package merge

import (
	"bytes"
	"strings"
)

// Labels name the two sides in conflict markers.
type Labels struct{ Ours, Theirs string }

// A Result is the outcome of a merge.
type Result struct {
	// Text is nil if there are conflicts and no markers were asked for.
	Text []byte
	// Conflicts counts the places where the sides changed the same or adjacent
	// lines in different ways.
	Conflicts int
}

// Clean reports whether the merge had no conflict.
func (r Result) Clean() bool { return r.Conflicts == 0 }

// Merge combines the changes from base to ours with those from base to theirs.
// If markers is not nil, conflicts are written out between git's markers. The
// only error is a Refusal.
func Merge(base, ours, theirs []byte, markers *Labels) (Result, error) {
	texts, err := split(base, ours, theirs)
	if err != nil {
		return Result{}, err
	}
	our := &branch{text: texts[1], edits: diff(texts[0], texts[1])}
	their := &branch{text: texts[2], edits: diff(texts[0], texts[2])}
	result := Result{Text: make([]byte, 0, len(ours))}
	copied := 0 // The lines of ours that are dealt with.
	for len(our.edits)+len(their.edits) > 0 {
		inBase, inOurs, inTheirs := nextRegion(our, their)
		was, ourLines, theirLines := texts[0].bytes(inBase), our.bytes(inOurs), their.bytes(inTheirs)
		if bytes.Equal(theirLines, was) || bytes.Equal(theirLines, ourLines) {
			continue
		}
		if bytes.Equal(ourLines, was) {
			result.Text = append(result.Text, our.bytes(lineRange{copied, inOurs.start})...)
			result.Text = append(result.Text, theirLines...)
			copied = inOurs.end
			continue
		}
		result.Conflicts++
		if markers != nil {
			head, tail := commonEnds(our.ids[inOurs.start:inOurs.end], their.ids[inTheirs.start:inTheirs.end])
			inOurs = lineRange{inOurs.start + head, inOurs.end - tail}
			inTheirs = lineRange{inTheirs.start + head, inTheirs.end - tail}
			result.Text = append(result.Text, our.bytes(lineRange{copied, inOurs.start})...)
			result.Text = markers.appendConflict(result.Text, our.bytes(inOurs), their.bytes(inTheirs))
			copied = inOurs.end
		}
	}
	result.Text = append(result.Text, our.bytes(lineRange{copied, len(our.ids)})...)
	if !result.Clean() && markers == nil {
		result.Text = nil
	}
	return result, nil
}

// A branch is one of the two changed texts, as a merge goes through it.
type branch struct {
	text
	// edits are those from the base that are not yet dealt with.
	edits []edit
	// shift is how many lines the edits that are dealt with have added.
	shift int
}

// take consumes the next edit if it touches the region, and extends the region over it.
func (b *branch) take(region *lineRange) bool {
	if len(b.edits) == 0 || b.edits[0].old.start > region.end {
		return false
	}
	next := b.edits[0]
	b.edits, b.shift = b.edits[1:], next.new.end-next.old.end
	region.end = max(region.end, next.old.end)
	return true
}

// nextRegion consumes the next edit and all that touch it, from both branches.
// It returns the lines that they cover in each text.
func nextRegion(our, their *branch) (inBase, inOurs, inTheirs lineRange) {
	first := our
	if len(our.edits) == 0 || len(their.edits) > 0 && their.edits[0].old.start < our.edits[0].old.start {
		first = their
	}
	inBase = first.edits[0].old
	inOurs.start, inTheirs.start = inBase.start+our.shift, inBase.start+their.shift
	for grew := true; grew; {
		grew = our.take(&inBase) || their.take(&inBase)
	}
	inOurs.end, inTheirs.end = inBase.end+our.shift, inBase.end+their.shift
	return inBase, inOurs, inTheirs
}

// appendConflict ends each marker as the line before it ends or, at the top of
// a file, as the first line within it does.
func (l *Labels) appendConflict(out, ours, theirs []byte) []byte {
	model := out
	if len(model) == 0 {
		model = ours[:bytes.IndexByte(ours, '\n')+1]
	}
	ending := "\n"
	if bytes.HasSuffix(model, []byte("\r\n")) {
		ending = "\r\n"
	}
	marker := func(sign, label string) {
		if len(out) > 0 && out[len(out)-1] != '\n' {
			out = append(out, ending...)
		}
		words := append([]string{strings.Repeat(sign, 7)}, strings.Fields(label)...)
		out = append(out, strings.Join(words, " ")+ending...)
	}
	marker("<", l.Ours)
	out = append(out, ours...)
	marker("=", "")
	out = append(out, theirs...)
	marker(">", l.Theirs)
	return out
}
