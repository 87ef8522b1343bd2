package review

import (
	"slices"

	"github.com/snapguard/snapguard/internal/merge"
	"github.com/snapguard/snapguard/internal/ui/report"
	"github.com/snapguard/snapguard/snap"
)

// A marking says how much of a row is marked.
type marking uint8

const (
	unmarked marking = iota
	partlyMarked
	fullyMarked
)

func markingOf(marked, parts int) marking {
	switch marked {
	case 0:
		return unmarked
	case parts:
		return fullyMarked
	default:
		return partlyMarked
	}
}

// A tally counts marks.
type tally struct{ steps, paths, hunks int }

// hunkMarks are those of a file of which some hunks are marked, but not all. They
// keep the text that was shown, since a file that is live may change at any time.
type hunkMarks struct {
	*report.TextEdit
	marked []bool
}

func (h *hunkMarks) chosen() []merge.Hunk {
	var chosen []merge.Hunk
	for i, marked := range h.marked {
		if marked {
			chosen = append(chosen, h.Hunks[i])
		}
	}
	return chosen
}

func (t *tree) marking(n *node) marking {
	count, hasHunks := 0, false
	for _, i := range n.changes {
		if t.marked[i] {
			count++
		}
		hasHunks = hasHunks || t.partial[i] != nil
	}
	if hasHunks {
		return partlyMarked
	}
	return markingOf(count, len(n.changes))
}

func (t *tree) isHunkMarked(change, hunk int) bool {
	return t.marked[change] || t.partial[change] != nil && t.partial[change].marked[hunk]
}

// toggleHunk marks or unmarks one hunk. To mark them all is to mark the file.
func (t *tree) toggleHunk(change int, edit *report.TextEdit, hunk int) {
	marks := t.partial[change]
	if marks == nil {
		marks = &hunkMarks{edit, slices.Repeat([]bool{t.marked[change]}, len(edit.Hunks))}
	}
	marks.marked[hunk] = !marks.marked[hunk]
	t.marked[change] = !slices.Contains(marks.marked, false)
	delete(t.partial, change)
	if !t.marked[change] && slices.Contains(marks.marked, true) {
		t.partial[change] = marks
	}
}

// toggle marks all of a node or, if that is done, none. Applications' state is
// passed over unless the node itself is such, or it is gone.
func (t *tree) toggle(n *node) {
	isState := func(path string) bool { _, owned := t.State.Owner(path); return owned }
	changes := n.changes
	if t.State != nil && !isState(n.path) {
		changes = slices.DeleteFunc(slices.Clone(changes), func(i int) bool {
			return t.change(i).Type != snap.Deleted && isState(t.change(i).Path)
		})
	}
	mark := slices.ContainsFunc(changes, func(i int) bool { return !t.marked[i] })
	if !mark {
		changes = n.changes
	}
	for _, i := range changes {
		t.marked[i] = mark
		delete(t.partial, i)
		if other, renamed := t.partner[i]; renamed {
			t.marked[other] = mark
		}
	}
}

func (t *tree) markedPaths() (paths []string) {
	for i, marked := range t.marked {
		if marked {
			paths = append(paths, t.change(i).Path)
		}
	}
	return paths
}

func (t *tree) tally() tally {
	count := tally{paths: len(t.markedPaths())}
	for _, marks := range t.partial {
		count.hunks += len(marks.chosen())
	}
	return count
}

func (m *model) countWhole(e *entry) (count int) {
	for _, i := range e.steps {
		if m.whole[i] {
			count++
		}
	}
	return count
}

// toggleSteps marks all of an entry's steps or, if that is done, none.
func (m *model) toggleSteps(e *entry) {
	mark := m.countWhole(e) < len(e.steps)
	for _, i := range e.steps {
		m.whole[i] = mark
	}
}

// entryMarking counts, for a prompt, what is marked in its steps too.
func (m *model) entryMarking(at int) marking {
	e := &m.entries[at]
	if whole := markingOf(m.countWhole(e), len(e.steps)); whole != unmarked {
		return whole
	}
	for _, other := range m.entries[at:] {
		if other.steps[0] > e.last() {
			break
		}
		if other.marks != (tally{}) && (other.nested || other.steps[0] == e.steps[0]) {
			return partlyMarked
		}
	}
	return unmarked
}

func (m *model) tally() (all tally) {
	for i := range m.entries {
		e := &m.entries[i]
		if !e.isPrompt {
			all.steps += m.countWhole(e)
		}
		all.paths += e.marks.paths
		all.hunks += e.marks.hunks
	}
	return all
}

// An overlap is a file with marked hunks, whose lines another mark may cover in part.
type overlap struct{ name string }

func (o *overlap) Error() string {
	return "Marks in two rows overlap. Mark hunks in one of them only, or all of " + o.name
}

// collect returns the marks as picks. The only error is an overlap.
func (m *model) collect() ([]Pick, error) {
	var picks []Pick
	for at := range m.entries {
		e := &m.entries[at]
		if !e.isPrompt && m.whole[e.steps[0]] {
			picks = append(picks, Pick{First: e.steps[0], Last: e.steps[0]})
		}
		if e.marks.paths > 0 {
			paths := e.tree.markedPaths()
			for _, step := range e.steps {
				picks = append(picks, Pick{First: step, Last: step, Paths: paths})
			}
		}
		hunks, err := m.collectHunks(e)
		if err != nil {
			return nil, err
		}
		if len(hunks) > 0 {
			picks = append(picks, Pick{First: e.steps[0], Last: e.last(), Hunks: hunks})
		}
	}
	return picks, nil
}

// collectHunks leaves out the hunks that a larger mark takes back anyway. The hunks of
// the session or of a prompt cannot be told apart by step, so they do not go with
// marks that take back some of the same time.
func (m *model) collectHunks(e *entry) (map[string]Hunks, error) {
	if e.marks.hunks == 0 {
		return nil, nil
	}
	hunks := map[string]Hunks{}
	for i, marks := range e.tree.partial {
		path := e.tree.change(i).Path
		covered, overlapped := m.otherMarks(e, path)
		if covered {
			continue
		}
		if overlapped {
			return nil, &overlap{e.tree.name(path, e.tree.Workspace)}
		}
		hunks[path] = Hunks{Left: marks.After, Wanted: merge.TakeBack(marks.After, marks.chosen())}
	}
	return hunks, nil
}

// otherMarks reports whether other marks take back all that an entry did to a path,
// and whether they may take back some of it.
func (m *model) otherMarks(e *entry, path string) (covered, overlapped bool) {
	inWorkspace := snap.Within(path, e.tree.Workspace)
	for i := range m.entries {
		other := &m.entries[i]
		if !m.includes(other, e) && !m.spans(e, other) {
			continue
		}
		ofPath := other.markingOfPath(path)
		if inWorkspace && m.countWhole(other) == len(other.steps) {
			ofPath = fullyMarked
		}
		covered = covered || ofPath == fullyMarked && m.includes(other, e)
		overlapped = overlapped || ofPath != unmarked && other != e
	}
	return covered, overlapped
}

// includes reports whether a mark in one entry stands for all of another's steps.
func (m *model) includes(outer, inner *entry) bool {
	return outer == &m.entries[0] || len(outer.steps) >= len(inner.steps) && slices.Contains(outer.steps, inner.steps[0])
}

// spans reports whether one entry's patches show all that happened during another.
func (m *model) spans(outer, inner *entry) bool {
	return outer == &m.entries[0] || outer.steps[0] <= inner.steps[0] && inner.last() <= outer.last()
}

func (e *entry) markingOfPath(path string) marking {
	if e.marks == (tally{}) {
		return unmarked
	}
	i, changed := snap.Search(e.tree.Changes.Changes, path)
	if !changed {
		return unmarked
	}
	return e.tree.marking(&node{changes: []int{i}})
}
