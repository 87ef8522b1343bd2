package guard

import (
	"maps"
	"slices"

	"github.com/snapguard/snapguard/snap"
)

// A graft says which of several captures of a directory, its layers, each path
// is taken from. A path that it does not name comes from layer 0.
type graft struct {
	layer int
	// bare says that the directory holds nothing of layer 0's.
	bare bool
	// ifNoDir, unless 0, is the layer to take a directory from if layer has none here.
	ifNoDir  int
	children map[string]*graft
	// used are the layers that anything below comes from.
	used []int
}

// reach returns the grafts from g down to a path, making those that are missing.
func (g *graft) reach(names []string, layer int) (above []*graft, at *graft) {
	for _, name := range names {
		if g.children[name] == nil {
			if g.children == nil {
				g.children = map[string]*graft{}
			}
			g.children[name] = new(graft)
		}
		if !slices.Contains(g.used, layer) {
			g.used = append(g.used, layer)
		}
		above, g = append(above, g), g.children[name]
	}
	return above, g
}

// over returns the top of the tree that g makes of the layers.
func (g *graft) over(layers []snap.Node) snap.Node {
	name := layers[0].Name
	top := &graftedDir{
		graft: &graft{children: map[string]*graft{name: g}},
		get:   func(layer int, _ string) snap.Node { return layers[layer] },
	}
	e := top.entry(name)
	return snap.Node{Entry: &e, In: top}
}

// A graftedDir is a snap.Tree.
type graftedDir struct {
	*graft
	get     func(layer int, name string) snap.Node
	lists   map[int]snap.Listing
	entries []snap.Entry
}

func (d *graftedDir) source(name string) snap.Node {
	child := d.children[name]
	if child == nil {
		return d.get(0, name)
	}
	if n := d.get(child.layer, name); n.Kind == snap.Dir || n.Gap != 0 || child.ifNoDir == 0 {
		return n
	}
	return d.get(child.ifNoDir, name)
}

func (d *graftedDir) entry(name string) snap.Entry {
	e := *d.source(name).Entry
	if e.Name = name; e.Kind == snap.Dir && d.children[name] != nil {
		e.Digest, e.Totals = snap.Digest{}, snap.Totals{} // They were of other contents.
	}
	return e
}

func (d *graftedDir) Entries() []snap.Entry { return d.entries }

func (d *graftedDir) File(e *snap.Entry) (snap.Content, error) { return d.source(e.Name).Open() }

func (d *graftedDir) Dir(e *snap.Entry) (snap.Tree, error) {
	g := d.children[e.Name]
	if g == nil {
		n := d.get(0, e.Name)
		return n.In.Dir(n.Entry)
	}
	dir := &graftedDir{graft: g, lists: map[int]snap.Listing{}}
	dir.get = func(layer int, name string) snap.Node { return dir.lists[layer].Get(name) }
	layers := g.used
	if !g.bare {
		layers = append([]int{0}, layers...)
	}
	for _, layer := range layers {
		list, err := d.get(layer, e.Name).List()
		if dir.lists[layer] = list; err != nil {
			dir.Close()
			return nil, err
		}
	}
	names := slices.AppendSeq(snap.Names(dir.lists[0]), maps.Keys(g.children))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if child := dir.entry(name); child.Kind != snap.Absent || child.Gap != 0 {
			dir.entries = append(dir.entries, child)
		}
	}
	return dir, nil
}

func (d *graftedDir) Close() {
	for _, list := range d.lists {
		list.Close()
	}
}
