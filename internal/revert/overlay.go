package revert

import (
	"cmp"
	"slices"
	"strings"
	"syscall"

	"github.com/snapguard/snapguard/snap"
)

// An overlay is a tree in which some paths are replaced. It is how a plan comes to
// write what no one snapshot holds: the earlier states of paths from several
// steps, a merged file, or a ref.
type overlay struct {
	root string
	base snap.Node
	top  replacement
}

// A replacement is one path of an overlay, on the way to those that are replaced.
type replacement struct {
	// state is nil if the path itself is as in the base.
	state *state
	// dir, if set, stands in if the path is no directory, since something below needs one.
	dir      *snap.Entry
	children map[string]*replacement
	// bare says that it holds nothing of what the base has below it.
	bare bool
}

func newOverlay(root string, base snap.Node) *overlay { return &overlay{root: root, base: base} }

// set replaces one path. A directory keeps the children that the base has for it.
// If the path exists, so do the directories above it: where the overlay has none,
// they are as in the state's own view.
func (o *overlay) set(path string, s state) {
	o.reach(path).state = &s
	if s.Kind != snap.Absent {
		o.needDirsAbove(path, s.view)
	}
}

// remove makes a path absent, with all below it.
func (o *overlay) remove(path string) { *o.reach(path) = replacement{state: &absent} }

// leave makes a path unknown, so that a plan does not touch it. That holds for all
// below it too, except what is set there.
func (o *overlay) leave(path string) {
	o.reach(path).state = &state{Entry: &snap.Entry{Gap: snap.Outside}}
}

// needDirsAbove sees to it that the directories above a path exist. Those that the
// overlay lacks are as in view, or else new.
func (o *overlay) needDirsAbove(path string, view snap.View) {
	cursor := view.Cursor()
	defer cursor.Close()
	at, end := &o.top, len(o.root)
	for _, name := range snap.Steps(o.root, path) {
		if at.dir == nil {
			at.dir = newEntry(snap.Dir, 0o755)
			if node, err := cursor.Find(path[:end]); err == nil && node.IsDir() {
				at.dir = node.Entry
			}
		}
		at, end = at.child(name), len(strings.TrimSuffix(path[:end], "/"))+1+len(name)
	}
}

// replaceTree makes a path, and all below it, exactly what a view has there.
func (o *overlay) replaceTree(path string, view snap.View) error {
	*o.reach(path) = replacement{bare: true}
	return o.setTree(path, view)
}

// setTree sets a path and all that a view has below it.
func (o *overlay) setTree(path string, view snap.View) error {
	cursor := view.Cursor()
	defer cursor.Close()
	top, err := cursor.Find(path)
	if err != nil {
		return err
	}
	return snap.Walk(path, top, nil, func(path string, node snap.Node) error {
		o.set(path, stateIn(view, path, node.Entry))
		return nil
	})
}

func (o *overlay) reach(path string) *replacement {
	at := &o.top
	for _, name := range snap.Steps(o.root, path) {
		at = at.child(name)
	}
	return at
}

func (r *replacement) child(name string) *replacement {
	if r.children == nil {
		r.children = map[string]*replacement{}
	}
	if r.children[name] == nil {
		r.children[name] = new(replacement)
	}
	return r.children[name]
}

// node returns the top of the tree. Later changes to the overlay need a new call.
func (o *overlay) node() snap.Node {
	if o.top.state == nil && len(o.top.children) == 0 {
		return o.base
	}
	return o.top.over(o.base.Name, o.base)
}

// over returns the node for a replacement, given what the base has at its path.
func (r *replacement) over(name string, base snap.Node) snap.Node {
	if r.bare {
		base = snap.Unknown(0)
	}
	node := base
	if r.state != nil {
		node = r.state.node()
	}
	entry := *node.Entry
	switch {
	case entry.Gap == snap.Outside && r.dir != nil:
		entry = *r.dir
		base = snap.Unknown(snap.Outside)
	case entry.Gap == snap.Outside:
		entry.Kind = base.Kind // By their kinds, the planner knows a git directory.
	case entry.Kind != snap.Dir && entry.Gap == 0 && r.dir != nil:
		entry = *r.dir
	}
	entry.Name = name
	if !entry.IsDir() {
		return snap.Node{Entry: &entry, In: forwarder{node}}
	}
	entry.Digest, entry.Totals = snap.Digest{}, snap.Totals{} // They were of other contents.
	entry.Rest = unlisted(base)
	return snap.Node{Entry: &entry, In: dirOpener{r, base}}
}

// unlisted returns why the names that a node does not list are unknown, or zero if
// they are absent. What is unknown must never pass for absent: a plan would remove it.
func unlisted(node snap.Node) snap.Reason { return cmp.Or(node.Gap, node.Rest) }

// A forwarder is a snap.Tree that opens one file, whichever copy of its entry it is given.
type forwarder struct{ snap.Node }

func (forwarder) Entries() []snap.Entry                    { return nil }
func (forwarder) Dir(*snap.Entry) (snap.Tree, error)       { return nil, syscall.ENOTDIR }
func (f forwarder) File(*snap.Entry) (snap.Content, error) { return f.Open() }
func (forwarder) Close()                                   {}

// A dirOpener is a snap.Tree that opens one directory of an overlay.
type dirOpener struct {
	*replacement
	base snap.Node
}

func (dirOpener) Entries() []snap.Entry                  { return nil }
func (dirOpener) File(*snap.Entry) (snap.Content, error) { return nil, syscall.EISDIR }
func (dirOpener) Close()                                 {}

func (d dirOpener) Dir(*snap.Entry) (snap.Tree, error) {
	base, err := d.base.List()
	if err != nil {
		return nil, err
	}
	dir := &overlaidDir{base: base, replaced: map[string]snap.Node{}}
	for _, entry := range base.Entries {
		if d.children[entry.Name] == nil {
			dir.entries = append(dir.entries, entry)
		}
	}
	for name, child := range d.children {
		node := child.over(name, base.Get(name))
		dir.replaced[name] = node
		if node.Kind != snap.Absent || node.Gap != 0 || unlisted(d.base) != 0 {
			dir.entries = append(dir.entries, *node.Entry)
		}
	}
	slices.SortFunc(dir.entries, func(a, b snap.Entry) int { return strings.Compare(a.Name, b.Name) })
	return dir, nil
}

// An overlaidDir is an open directory of an overlay.
type overlaidDir struct {
	base     snap.Listing
	replaced map[string]snap.Node
	entries  []snap.Entry
}

func (d *overlaidDir) child(name string) snap.Node {
	if node, ok := d.replaced[name]; ok {
		return node
	}
	return d.base.Get(name)
}

func (d *overlaidDir) Entries() []snap.Entry                    { return d.entries }
func (d *overlaidDir) File(e *snap.Entry) (snap.Content, error) { return d.child(e.Name).Open() }
func (d *overlaidDir) Close()                                   { d.base.Close() }

func (d *overlaidDir) Dir(e *snap.Entry) (snap.Tree, error) {
	node := d.child(e.Name)
	return node.In.Dir(node.Entry)
}
