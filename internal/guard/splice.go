package guard

import (
	"maps"
	"slices"

	"github.com/snapguard/snapguard/snap"
)

// A splice says which of several captures of a directory, its layers, each path
// is taken from. A path that it does not name comes from layer 0.
type splice struct {
	layer int
	// bare says that the directory holds nothing of layer 0's.
	bare bool
	// ifNoDir, unless 0, is the layer to take a directory from if layer has none here.
	ifNoDir  int
	children map[string]*splice
	// used are the layers that anything below comes from.
	used []int
}

// reach returns the splices from s down to a path, making those that are missing.
func (s *splice) reach(names []string, layer int) (above []*splice, at *splice) {
	for _, name := range names {
		if s.children[name] == nil {
			if s.children == nil {
				s.children = map[string]*splice{}
			}
			s.children[name] = new(splice)
		}
		if !slices.Contains(s.used, layer) {
			s.used = append(s.used, layer)
		}
		above, s = append(above, s), s.children[name]
	}
	return above, s
}

// over returns the top of the tree that s makes of the layers.
func (s *splice) over(layers []snap.Node) snap.Node {
	name := layers[0].Name
	top := &splicedDir{
		splice: &splice{children: map[string]*splice{name: s}},
		get:    func(layer int, _ string) snap.Node { return layers[layer] },
	}
	e := top.entry(name)
	return snap.Node{Entry: &e, In: top}
}

// A splicedDir is a snap.Tree.
type splicedDir struct {
	*splice
	get     func(layer int, name string) snap.Node
	lists   map[int]snap.Listing
	entries []snap.Entry
}

func (d *splicedDir) source(name string) snap.Node {
	child := d.children[name]
	if child == nil {
		return d.get(0, name)
	}
	if n := d.get(child.layer, name); n.Kind == snap.Dir || n.Gap != 0 || child.ifNoDir == 0 {
		return n
	}
	return d.get(child.ifNoDir, name)
}

func (d *splicedDir) entry(name string) snap.Entry {
	e := *d.source(name).Entry
	if e.Name = name; e.Kind == snap.Dir && d.children[name] != nil {
		e.Digest, e.Totals = snap.Digest{}, snap.Totals{} // They were of other contents.
	}
	return e
}

func (d *splicedDir) Entries() []snap.Entry { return d.entries }

func (d *splicedDir) File(e *snap.Entry) (snap.Content, error) { return d.source(e.Name).Open() }

func (d *splicedDir) Dir(e *snap.Entry) (snap.Tree, error) {
	s := d.children[e.Name]
	if s == nil {
		n := d.get(0, e.Name)
		return n.In.Dir(n.Entry)
	}
	dir := &splicedDir{splice: s, lists: map[int]snap.Listing{}}
	dir.get = func(layer int, name string) snap.Node { return dir.lists[layer].Get(name) }
	layers := s.used
	if !s.bare {
		layers = append([]int{0}, layers...)
	}
	for _, layer := range layers {
		list, err := d.get(layer, e.Name).List()
		if dir.lists[layer] = list; err != nil {
			dir.Close()
			return nil, err
		}
	}
	names := slices.AppendSeq(snap.Names(dir.lists[0]), maps.Keys(s.children))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if child := dir.entry(name); child.Kind != snap.Absent || child.Gap != 0 {
			dir.entries = append(dir.entries, child)
		}
	}
	return dir, nil
}

func (d *splicedDir) Close() {
	for _, list := range d.lists {
		list.Close()
	}
}
