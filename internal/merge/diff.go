package merge

import (
	"slices"

	"github.com/aymanbagabas/go-udiff/lcs"
)

const (
	// exactEdits is how many changed lines the library finds for certain. Past
	// that it matches what it can near both ends, and replaces the middle.
	exactEdits = 100
	// maxRounds bounds how often a replaced middle is searched again, and so
	// keeps the time close to linear.
	maxRounds = 6
)

// An edit replaces some lines of the old text by some of the new one.
type edit struct{ old, new lineRange }

// diff returns the edits from one text to another, in order. At least one
// unchanged line lies between any two.
func diff(from, to text) []edit {
	a, b := compare(from, to)
	slide(a, b)
	slide(b, a)
	var edits []edit
	x, y := a.firstGroup(), b.firstGroup()
	for {
		if x.end > x.start || y.end > y.start {
			edits = append(edits, edit{x, y})
		}
		if x.end == len(a.ids) {
			return edits
		}
		x, y = a.nextGroup(x), b.nextGroup(y)
	}
}

// compare marks the lines that two texts do not share.
func compare(from, to text) (a, b side) {
	a = side{from.ids, make([]bool, len(from.ids))}
	b = side{to.ids, make([]bool, len(to.ids))}
	make(tally, max(from.different, to.different)).markChanges(a, b, maxRounds)
	return a, b
}

// A side is some lines, with a mark on each that the other side does not share.
// The unmarked lines of two sides pair up in order.
type side struct {
	ids     []rune
	changed []bool
}

func (s side) part(start, end int) side { return side{s.ids[start:end], s.changed[start:end]} }

func (s side) countChanged() (count int) {
	for _, changed := range s.changed {
		if changed {
			count++
		}
	}
	return count
}

func (s side) markAll() {
	for i := range s.changed {
		s.changed[i] = true
	}
}

// A tally says, by a line's number, how it occurs in the sides that were counted last.
type tally []struct{ inA, inB, lastInB int32 }

// markChanges compares two sides that have no marks yet.
func (t tally) markChanges(a, b side, rounds int) {
	head, tail := commonEnds(a.ids, b.ids)
	a, b = a.part(head, len(a.ids)-tail), b.part(head, len(b.ids)-tail)
	if len(a.ids) == 0 || len(b.ids) == 0 || rounds == 0 {
		a.markAll()
		b.markAll()
		return
	}
	// A line that only one side has is changed for certain, and is left out of
	// the search. Most edits are then few enough for an exact answer.
	t.count(a.ids, b.ids)
	sharedA, sharedB := t.markUnshared(a), t.markUnshared(b)
	t.search(sharedA, sharedB, rounds)
	a.copyMarks(sharedA)
	b.copyMarks(sharedB)
}

func commonEnds(a, b []rune) (head, tail int) {
	shorter := min(len(a), len(b))
	for head < shorter && a[head] == b[head] {
		head++
	}
	for head+tail < shorter && a[len(a)-1-tail] == b[len(b)-1-tail] {
		tail++
	}
	return head, tail
}

func (t tally) count(a, b []rune) {
	for _, ids := range [][]rune{a, b} {
		for _, id := range ids {
			t[id].inA, t[id].inB = 0, 0
		}
	}
	for _, id := range a {
		t[id].inA++
	}
	for y, id := range b {
		t[id].inB++
		t[id].lastInB = int32(y)
	}
}

// markUnshared marks the lines that only one side has, and returns the rest.
func (t tally) markUnshared(s side) side {
	unshared := func(id rune) bool { return t[id].inA == 0 || t[id].inB == 0 }
	shared := s.ids
	if slices.ContainsFunc(s.ids, unshared) {
		shared = slices.DeleteFunc(slices.Clone(s.ids), unshared)
	}
	for i, id := range s.ids {
		s.changed[i] = unshared(id)
	}
	return side{shared, make([]bool, len(shared))}
}

// copyMarks gives each line that has no mark that of the next shared line.
func (s side) copyMarks(shared side) {
	next := 0
	for i, marked := range s.changed {
		if !marked {
			s.changed[i] = shared.changed[next]
			next++
		}
	}
}

// search takes the library's answer if it is exact. Otherwise it divides the
// problem at the lines that occur once on each side, or failing those at the
// lines that the library did match.
func (t tally) search(a, b side, rounds int) {
	found := lcs.DiffRunes(a.ids, b.ids)
	size := 0
	for _, d := range found {
		size += d.End - d.Start + d.ReplEnd - d.ReplStart
	}
	if size <= exactEdits {
		rounds = 1 // Nothing more is to be found within the edits.
	} else if anchors := t.uniqueAnchors(a.ids, b.ids); len(anchors) > 0 {
		x, y := 0, 0
		for _, at := range append(anchors, anchor{len(a.ids), len(b.ids)}) {
			t.markChanges(a.part(x, at.a), b.part(y, at.b), rounds-1)
			x, y = at.a+1, at.b+1
		}
		return
	}
	for _, d := range found {
		t.markChanges(a.part(d.Start, d.End), b.part(d.ReplStart, d.ReplEnd), rounds-1)
	}
}

// An anchor is the position of one line on both sides.
type anchor struct{ a, b int }

// uniqueAnchors returns the longest list of lines that occur once on each side
// and in the same order on both.
func (t tally) uniqueAnchors(a, b []rune) []anchor {
	t.count(a, b)
	// last[n] is where in a the best list of n+1 anchors ends, and lastInB[n] where in b.
	var last, lastInB []int
	previous := make([]int32, len(a))
	for x, id := range a {
		if t[id].inA != 1 || t[id].inB != 1 {
			continue
		}
		y := int(t[id].lastInB)
		n, _ := slices.BinarySearch(lastInB, y)
		if n == len(last) {
			last, lastInB = append(last, 0), append(lastInB, 0)
		}
		last[n], lastInB[n] = x, y
		if n > 0 {
			previous[x] = int32(last[n-1])
		}
	}
	if len(last) == 0 {
		return nil
	}
	anchors := make([]anchor, len(last))
	for n, x := len(last)-1, last[len(last)-1]; n >= 0; n, x = n-1, int(previous[x]) {
		anchors[n] = anchor{x, int(t[a[x]].lastInB)}
	}
	return anchors
}
