package review

import (
	"cmp"
	"slices"
	"strings"

	"github.com/snapguard/snapguard/internal/risks"
	"github.com/snapguard/snapguard/snap"
)

// A node is a row of the changes pane: a flagged line, a root, or a path below one.
type node struct {
	// The path is shown relative to within.
	path, within string
	depth        int
	line         *risks.Line
	// changes are the positions in the diff of all that the node stands for, in order.
	changes []int
	flagged bool
	open    bool
	parent  *node
	// children are made when they are first needed.
	children []*node
}

// A tree is one step's changes as rows, with the user's marks.
type tree struct {
	Diff
	tops   []*node
	rows   []*node
	cursor list
	// marked and partial go by position in the diff. No change is in both.
	marked  []bool
	partial map[int]*hunkMarks
	// partner links the two ends of each rename, which are marked together.
	partner map[int]int
}

func newTree(d Diff) *tree {
	t := &tree{Diff: d, marked: make([]bool, len(d.Changes.Changes)), partial: map[int]*hunkMarks{}, partner: map[int]int{}}
	for i := range d.Flags.Lines {
		n := &node{path: d.Flags.Lines[i].Path, within: d.Workspace, line: &d.Flags.Lines[i], flagged: true}
		for _, path := range n.line.Paths {
			for at := t.position(path); at < len(t.marked) && snap.Within(t.change(at).Path, path); at++ {
				n.changes = append(n.changes, at)
			}
		}
		slices.Sort(n.changes)
		if n.changes = slices.Compact(n.changes); len(n.changes) > 0 {
			t.tops = append(t.tops, n)
		}
	}
	roots := map[string]*node{}
	for i := range t.marked {
		change, root := t.change(i), "/"
		for _, dir := range d.Roots {
			if snap.Within(change.Path, dir) && len(dir) > len(root) {
				root = dir
			}
		}
		if roots[root] == nil {
			roots[root] = &node{path: root}
		}
		roots[root].changes = append(roots[root].changes, i)
		if old := t.position(change.OldPath); change.OldPath != "" && old < len(t.marked) && t.change(old).Path == change.OldPath {
			t.partner[i], t.partner[old] = old, i
		}
	}
	for _, dir := range slices.Concat([]string{d.Workspace}, d.Roots, []string{"/"}) {
		if root := roots[dir]; root != nil {
			delete(roots, dir)
			t.tops = append(t.tops, root)
			root.open = !t.isLeaf(root)
		}
	}
	t.layOut()
	return t
}

func (t *tree) change(i int) *snap.Change { return &t.Changes.Changes[i] }

func (t *tree) position(path string) int {
	at, _ := snap.Search(t.Changes.Changes, path)
	return at
}

// own returns the change to the node's own path, or nil if it only holds others.
func (t *tree) own(n *node) *snap.Change {
	if first := t.change(n.changes[0]); first.Path == n.path {
		return first
	}
	return nil
}

func (t *tree) isLeaf(n *node) bool { return len(n.changes) == 1 && t.own(n) != nil }

// children returns the rows below a node. A chain of directories that only lead to
// one thing takes one row.
func (t *tree) children(n *node) []*node {
	if t.isLeaf(n) || n.children != nil {
		return n.children
	}
	rest := n.changes
	if t.own(n) != nil {
		rest = rest[1:]
	}
	for len(rest) > 0 {
		first := t.change(rest[0]).Path
		child := &node{path: below(n.path, first), within: n.path, depth: n.depth + 1, parent: n}
		count := 0
		for ; count < len(rest) && snap.Within(t.change(rest[count]).Path, child.path); count++ {
			child.flagged = child.flagged || len(t.Flags.Of(t.change(rest[count]).Path)) > 0
		}
		for last := t.change(rest[count-1]).Path; child.path != first && snap.Within(last, below(child.path, first)); {
			child.path = below(child.path, first)
		}
		child.changes, rest = rest[:count], rest[count:]
		n.children = append(n.children, child)
	}
	rank := map[bool]int{false: 1}
	slices.SortStableFunc(n.children, func(a, b *node) int { return cmp.Compare(rank[a.flagged], rank[b.flagged]) })
	return n.children
}

// below returns the child of dir that leads to path.
func below(dir, path string) string {
	if end := strings.IndexByte(path[len(dir)+1:], '/'); end >= 0 {
		return path[:len(dir)+1+end]
	}
	return path
}

func (t *tree) layOut() {
	t.rows = t.rows[:0]
	var add func(nodes []*node)
	add = func(nodes []*node) {
		for _, n := range nodes {
			t.rows = append(t.rows, n)
			if n.open {
				add(t.children(n))
			}
		}
	}
	add(t.tops)
}

// current is nil if nothing changed.
func (t *tree) current() *node {
	if t == nil || len(t.rows) == 0 {
		return nil
	}
	return t.rows[t.cursor.at]
}

// allNodes returns the rows that there would be with every directory open, and the
// cursor's position among them. A flagged line that is closed stays so, since its
// paths are below their roots too.
func (t *tree) allNodes() (all []*node, cursor int) {
	var add func(nodes []*node)
	add = func(nodes []*node) {
		for _, n := range nodes {
			all = append(all, n)
			if n.line == nil || n.open {
				add(t.children(n))
			}
		}
	}
	add(t.tops)
	return all, slices.Index(all, t.current())
}

// reveal opens what is above a node, and puts the cursor on it.
func (t *tree) reveal(n *node) {
	for above := n.parent; above != nil; above = above.parent {
		above.open = true
	}
	t.layOut()
	t.cursor.at = slices.Index(t.rows, n)
}

// A list is a position among rows, and the first of them on the screen.
type list struct{ at, top int }

func (l *list) move(by, rows int) { l.at = max(0, min(l.at+by, rows-1)) }

// window scrolls as little as keeps the position in sight, and returns the rows to show.
func (l *list) window(height, rows int) (from, to int) {
	l.top = max(0, min(l.top, l.at, rows-height), l.at-height+1)
	return min(l.top, rows), min(l.top+height, rows)
}
