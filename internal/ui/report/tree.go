package report

import (
	"path"
	"slices"
	"strings"

	"github.com/snapguard/snapguard/snap"
)

// A node is a changed path, or a directory with changes below it.
type node struct {
	path string
	// change is nil for a directory that itself stayed as it was.
	change *snap.Change
	// movedTo is set on what was renamed. It is listed under its old name,
	// which is the one that the reader will miss.
	movedTo  string
	children []*node
	counts   counts
	// rows is how many lines it takes to list everything.
	rows int
	// closed marks a whole directory that takes one row however many there are.
	closed bool
}

// whole reports whether n is a directory that came or went with all it held.
func (n *node) whole() bool {
	v, one := n.counts.only()
	return n.change != nil && n.change.Kind() == snap.Dir && one && (v == added || v == deleted) && v == verbOf(n.change.Type)
}

// grow builds the tree of changes at and below top, given in path order.
func grow(top string, changes []*snap.Change, lines map[string]LineCount) *node {
	moves := findMoves(changes)
	root := &node{path: top}
	stack := []*node{root}
	for i := 0; i < len(changes); i++ {
		c, move := changes[i], moves[i]
		i += move.below
		if move.arrival {
			continue
		}
		for !snap.Within(c.Path, stack[len(stack)-1].path) {
			stack = stack[:len(stack)-1]
		}
		n := stack[len(stack)-1]
		for n.path != c.Path {
			end := len(c.Path)
			if slash := strings.IndexByte(c.Path[len(n.path)+1:], '/'); slash >= 0 {
				end = len(n.path) + 1 + slash
			}
			next := &node{path: c.Path[:end]}
			n.children, stack = append(n.children, next), append(stack, next)
			n = next
		}
		n.change, n.movedTo = c, move.to
		switch {
		case move.to != "":
			n.counts.by[renamed], n.counts.files = int32(max(move.files, 1)), move.files
		case c.Kind() != snap.Dir:
			n.counts.by[verbOf(c.Type)], n.counts.files, n.counts.lines = 1, 1, lines[c.Path]
		}
	}
	root.count()
	return root
}

func (n *node) count() {
	if n.change != nil {
		n.rows = 1
	}
	for _, child := range n.children {
		child.count()
		n.counts.add(child.counts)
		n.rows += child.rows
	}
	if n.change == nil || n.change.Kind() != snap.Dir || n.movedTo != "" {
		return
	}
	if v := verbOf(n.change.Type); v != added && v != deleted {
		n.counts.by[v]++
	} else if n.counts.by[v] > 0 || len(n.children) == 0 {
		n.counts.by[v] = max(int32(n.counts.files)-n.counts.by[renamed], 1)
	}
}

// close gives one row each to the whole directories that match.
func (n *node) close(match func(*node) bool) {
	if n.closed = n.whole() && match(n); n.closed {
		n.rows = 1
		return
	}
	for _, child := range n.children {
		n.rows -= child.rows
		child.close(match)
		n.rows += child.rows
	}
}

// A move is one end of a rename. For a directory it spans the next changes too.
type move struct {
	to      string
	arrival bool
	below   int
	files   int64
}

// findMoves returns the renames with both ends among changes, by position. A
// directory counts if everything in it arrived unchanged.
func findMoves(changes []*snap.Change) map[int]move {
	moves, differs := map[int]move{}, map[int]bool{}
	position := func(path string) (int, bool) {
		return slices.BinarySearchFunc(changes, path, func(c *snap.Change, path string) int { return snap.ComparePaths(c.Path, path) })
	}
	for i := 0; i < len(changes); i++ {
		from, found := position(changes[i].OldPath)
		if changes[i].OldPath == "" || !found {
			continue
		}
		// Climb from the file to the outermost directory that moved with it.
		to, best := i, move{to: changes[i].Path, files: 1}
		for a, b := changes[from].Path, changes[i].Path; path.Base(a) == path.Base(b); {
			a, b = snap.Parent(a), snap.Parent(b)
			x, okA := position(a)
			y, okB := position(b)
			if !okA || !okB || differs[y] {
				break
			}
			whole, ok := sameTree(changes[x:], changes[y:])
			if !ok {
				differs[y] = true // Not to be compared again for each of its files.
				break
			}
			from, to, best = x, y, whole
		}
		moves[from], moves[to] = best, move{arrival: true, below: best.below}
		i = to + best.below
	}
	return moves
}

// sameTree reports whether the directory that begins news is the one that
// begins olds, renamed.
func sameTree(olds, news []*snap.Change) (m move, same bool) {
	from, to := olds[0].Path, news[0].Path
	for i := 0; ; i++ {
		inOld, inNew := i < len(olds) && snap.Within(olds[i].Path, from), i < len(news) && snap.Within(news[i].Path, to)
		if !inOld || !inNew {
			m.to, m.below = to, i-1
			return m, inOld == inNew
		}
		a, b := olds[i], news[i]
		if a.Type != snap.Deleted || b.Type != snap.Added || a.Path[len(from):] != b.Path[len(to):] ||
			a.Before.Kind != b.After.Kind || a.Before.Mode != b.After.Mode || a.Before.Target != b.After.Target ||
			a.Before.Size+b.After.Size > 0 && b.OldPath != a.Path {
			return m, false
		}
		if a.Kind() != snap.Dir {
			m.files++
		}
	}
}
