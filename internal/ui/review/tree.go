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
	// children are made when the node is first opened.
	children []*node
}

// A tree is one step's changes as rows, with the user's marks.
type tree struct {
	Diff
	tops   []*node
	rows   []*node
	cursor list
	marked []bool
	// partner links the two ends of each rename, which are marked together.
	partner map[int]int
}

func newTree(d Diff) *tree {
	t := &tree{Diff: d, marked: make([]bool, len(d.Changes.Changes)), partner: map[int]int{}}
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
			t.unfold(root)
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

// unfold opens a node. A chain of directories that only lead to one thing takes one row.
func (t *tree) unfold(n *node) {
	if n.open = !t.isLeaf(n); !n.open || n.children != nil {
		return
	}
	rest := n.changes
	if t.own(n) != nil {
		rest = rest[1:]
	}
	for len(rest) > 0 {
		first := t.change(rest[0]).Path
		child := &node{path: below(n.path, first), within: n.path, depth: n.depth + 1}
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
			if t.rows = append(t.rows, n); n.open {
				add(n.children)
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

// parent returns the position of the row that row i is a child of, or i for a top one.
func (t *tree) parent(i int) int {
	for at := i; at >= 0; at-- {
		if t.rows[at].depth < t.rows[i].depth {
			return at
		}
	}
	return i
}

func (t *tree) countMarked(n *node) (count int) {
	for _, i := range n.changes {
		if t.marked[i] {
			count++
		}
	}
	return count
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

// A list is a position among rows, and the first of them on the screen.
type list struct{ at, top int }

func (l *list) move(by, rows int) { l.at = max(0, min(l.at+by, rows-1)) }

// window scrolls as little as keeps the position in sight, and returns the rows to show.
func (l *list) window(height, rows int) (from, to int) {
	l.top = max(0, min(l.top, l.at, rows-height), l.at-height+1)
	return min(l.top, rows), min(l.top+height, rows)
}
