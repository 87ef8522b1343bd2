package report

import (
	"cmp"
	"path"
	"slices"

	"github.com/snapguard/snapguard/snap"
)

// A row is one line of the text view. Each change is counted in exactly one.
type row struct {
	*node
	// folded says that the row stands for everything below the node as well.
	folded bool
	// rest, if set, counts the node's children that got no row of their own.
	rest *counts
}

// hides reports whether the row stands for paths that --full would list, other
// than a repository's own.
func (r row) hides() bool {
	return r.rest != nil || r.folded && len(r.children) > 0 && path.Base(r.path) != ".git"
}

// fewestSplit is the fewest rows worth spending on part of a directory.
const fewestSplit = 4

// fold lists the changes at and below n in at most budget rows, at least one.
func fold(n *node, budget int) []row {
	var rows []row
	if n.change != nil {
		rows = []row{{node: n}}
	}
	room := budget - len(rows)
	switch {
	case n.closed:
		// A new public/ that holds only blog/ says more as public/blog/.
		for short := len(n.path) + 30; n.change.Type == snap.Added && len(n.children) == 1 && n.children[0].whole() && len(n.children[0].path) <= short; {
			n = n.children[0]
		}
		return []row{{node: n, folded: true}}
	case len(n.children) <= room:
		return append(rows, slices.Concat(share(n.children, room)...)...)
	case room < fewestSplit:
		return []row{{node: n, folded: true}}
	}
	byWeight := slices.SortedStableFunc(slices.Values(n.children), func(a, b *node) int { return cmp.Compare(b.weight(), a.weight()) })
	shown, rest := byWeight[:room-1], new(counts)
	for _, child := range byWeight[room-1:] {
		rest.add(child.counts)
	}
	slices.SortFunc(shown, func(a, b *node) int { return snap.ComparePaths(a.path, b.path) })
	rows = append(rows, slices.Concat(share(shown, len(shown))...)...)
	return append(rows, row{node: n, rest: rest})
}

// weight ranks what to name when not everything can be: losses come first.
func (n *node) weight() int64 {
	return n.counts.total() + 1000*int64(n.counts.by[deleted]+n.counts.by[retyped])
}

// share folds each node into its part of budget. All get a row. The smallest
// choose first, and what they do not use passes to the larger.
func share(nodes []*node, budget int) [][]row {
	order := make([]int, len(nodes))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(nodes[a].rows, nodes[b].rows) })
	rows := make([][]row, len(nodes))
	for done, i := range order {
		rows[i] = fold(nodes[i], max(1, budget/(len(nodes)-done)))
		budget -= len(rows[i])
	}
	return rows
}
