package snap

import (
	"path"
	"slices"
	"strings"
)

// Graft returns the node at top, with each other node of the view in its place
// below it. A node whose directory is not held is left out.
func Graft(top string, view View) Node {
	n := view[top]
	var below []string
	for dir := range view {
		if dir != top && Within(dir, top) {
			below = append(below, dir)
		}
	}
	return graft(top, n, view, below)
}

// graft returns n, whose digest and totals no longer tell all if anything is
// grafted below it.
func graft(dir string, n Node, view View, below []string) Node {
	e := *n.Entry
	e.Name = path.Base(dir)
	if len(below) > 0 && n.IsDir() {
		e.Digest, e.Totals = Digest{}, Totals{}
	}
	return Node{&e, &graftPoint{dir, n, view, below}}
}

// A graftPoint opens one node of a graft, whichever entry stands for it.
type graftPoint struct {
	dir   string
	node  Node
	view  View
	below []string
}

func (s *graftPoint) Entries() []Entry             { return nil }
func (s *graftPoint) Close()                       {}
func (s *graftPoint) File(*Entry) (Content, error) { return s.node.Open() }

func (s *graftPoint) Dir(*Entry) (Tree, error) {
	tree, err := s.node.In.Dir(s.node.Entry)
	if err != nil || len(s.below) == 0 {
		return tree, err
	}
	g := &grafted{Tree: tree, entries: slices.Clone(tree.Entries()), points: map[string]Tree{}}
	for _, inner := range s.below {
		name := Steps(s.dir, inner)[0]
		child := Join(s.dir, name)
		i, found := slices.BinarySearchFunc(g.entries, name, func(e Entry, name string) int { return strings.Compare(e.Name, name) })
		if !found || g.points[name] != nil {
			continue
		}
		n, replaced := s.view[child]
		if !replaced {
			n = Node{&tree.Entries()[i], tree}
		}
		deeper := slices.DeleteFunc(slices.Clone(s.below), func(p string) bool { return p == child || !Within(p, child) })
		n = graft(child, n, s.view, deeper)
		g.entries[i], g.points[name] = *n.Entry, n.In
	}
	return g, nil
}

// A grafted is a directory of which some children come from elsewhere.
type grafted struct {
	Tree
	entries []Entry
	points  map[string]Tree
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
