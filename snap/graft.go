package snap

import (
	"iter"
	"maps"
	"path"
	"slices"
	"strings"
)

// Graft returns the node at top, with each other node of the view in its place
// below it. A node whose directory is not held is left out.
func Graft(top string, view View) Node {
	return graft(top, view[top], view, pathsBelow(top, maps.Keys(view)))
}

func pathsBelow(dir string, paths iter.Seq[string]) []string {
	var below []string
	for p := range paths {
		if p != dir && Within(p, dir) {
			below = append(below, p)
		}
	}
	return below
}

// graft returns n as the node at dir, with the view's nodes at the paths in below
// put in their places. If there are any, n's digest and totals would leave them
// out, and so are cleared.
func graft(dir string, n Node, view View, below []string) Node {
	e := *n.Entry
	e.Name = path.Base(dir)
	if len(below) > 0 && n.IsDir() {
		e.Digest, e.Totals = Digest{}, Totals{}
	}
	return Node{Entry: &e, In: &graftPoint{dir: dir, node: n, view: view, below: below}}
}

// A graftPoint is the Tree that holds one node of a graft. It ignores the entry
// that it is asked to open, since that is graft's altered copy of the node's own.
type graftPoint struct {
	dir  string
	node Node
	view View
	// below are the view's paths that lie below dir.
	below []string
}

func (p *graftPoint) Entries() []Entry             { return nil }
func (p *graftPoint) Close()                       {}
func (p *graftPoint) File(*Entry) (Content, error) { return p.node.Open() }

// Dir opens the node, and replaces each child that is one of the view's paths or leads to one.
func (p *graftPoint) Dir(*Entry) (Tree, error) {
	tree, err := p.node.In.Dir(p.node.Entry)
	if err != nil || len(p.below) == 0 {
		return tree, err
	}
	g := &grafted{Tree: tree, entries: slices.Clone(tree.Entries()), points: map[string]Tree{}}
	for _, inner := range p.below {
		name := Steps(p.dir, inner)[0]
		i, found := slices.BinarySearchFunc(g.entries, name, func(e Entry, name string) int { return strings.Compare(e.Name, name) })
		if !found || g.points[name] != nil {
			continue
		}
		child := Join(p.dir, name)
		n, replaced := p.view[child]
		if !replaced {
			n = Node{Entry: &tree.Entries()[i], In: tree}
		}
		n = graft(child, n, p.view, pathsBelow(child, slices.Values(p.below)))
		g.entries[i], g.points[name] = *n.Entry, n.In
	}
	return g, nil
}

// Search implements searcher.
func (p *graftPoint) Search(e *Entry) (Tree, error) {
	if len(p.below) > 0 {
		return p.Dir(e)
	}
	return p.node.search()
}

// A grafted is a directory of which some children come from elsewhere.
type grafted struct {
	Tree
	entries []Entry
	// points holds those children, by name.
	points map[string]Tree
}

func (g *grafted) Entries() []Entry { return g.entries }

func (g *grafted) from(e *Entry) Tree {
	if tree := g.points[e.Name]; tree != nil {
		return tree
	}
	return g.Tree
}

func (g *grafted) Dir(e *Entry) (Tree, error)     { return g.from(e).Dir(e) }
func (g *grafted) File(e *Entry) (Content, error) { return g.from(e).File(e) }
