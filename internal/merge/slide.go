package merge

// A group is a run of changed lines. There is one, perhaps empty, before each
// unchanged line and at the end, so the groups of two sides pair up in order.

func (s side) firstGroup() lineRange { return s.grown(lineRange{}) }

func (s side) nextGroup(g lineRange) lineRange { return s.grown(lineRange{g.end + 1, g.end + 1}) }

func (s side) previousGroup(g lineRange) lineRange {
	return s.grown(lineRange{g.start - 1, g.start - 1})
}

// grown extends a group over the changed lines that touch it.
func (s side) grown(g lineRange) lineRange {
	for g.start > 0 && s.changed[g.start-1] {
		g.start--
	}
	for g.end < len(s.ids) && s.changed[g.end] {
		g.end++
	}
	return g
}

func (s side) canMoveUp(g lineRange) bool { return g.start > 0 && s.ids[g.start-1] == s.ids[g.end-1] }

func (s side) canMoveDown(g lineRange) bool {
	return g.end < len(s.ids) && s.ids[g.start] == s.ids[g.end]
}

func (s side) moveUp(g lineRange) lineRange {
	s.changed[g.start-1], s.changed[g.end-1] = true, false
	return s.grown(lineRange{g.start - 1, g.end - 1})
}

func (s side) moveDown(g lineRange) lineRange {
	s.changed[g.start], s.changed[g.end] = false, true
	return s.grown(lineRange{g.start + 1, g.end + 1})
}

// slide settles where a group lies when repeated lines leave a choice, in the
// way that git does, since that decides whether two edits touch. A group joins
// the groups that it can reach, and then goes as far down as it can, unless it
// can lie opposite a change on the other side.
func slide(s, other side) {
	g, opposite := s.firstGroup(), other.firstGroup()
	for {
		if g.end > g.start {
			g, opposite = slideGroup(s, other, g, opposite)
		}
		if g.end == len(s.ids) {
			return
		}
		g, opposite = s.nextGroup(g), other.nextGroup(opposite)
	}
}

func slideGroup(s, other side, g, opposite lineRange) (lineRange, lineRange) {
	canAlign := false
	for size := 0; size != g.end-g.start; {
		size = g.end - g.start
		for s.canMoveUp(g) {
			g, opposite = s.moveUp(g), other.previousGroup(opposite)
		}
		canAlign = opposite.end > opposite.start
		for s.canMoveDown(g) {
			g, opposite = s.moveDown(g), other.nextGroup(opposite)
			canAlign = canAlign || opposite.end > opposite.start
		}
	}
	for canAlign && opposite.end == opposite.start {
		g, opposite = s.moveUp(g), other.previousGroup(opposite)
	}
	return g, opposite
}
