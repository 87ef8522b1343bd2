package snap

import (
	"slices"
	"strings"
)

// Show returns the top of a captured root with the renamed directories at their
// new paths. The path that one has left is unknown, and so is the path of one that
// came from outside. Were they absent, a restore would remove what is there now.
func (r Renames) Show(top Node) Node {
	for _, rename := range r.list() {
		top = showRename(top, rename)
	}
	return top
}

// showRename leaves the tree as it is if that has no directory at the old path, has
// something else at the new one, or is damaged on the way to either.
func showRename(top Node, rename Move) Node {
	oldSteps, newSteps := Steps("", rename.Old), Steps("", rename.New)
	toOld, oldErr := entriesTo(top, oldSteps)
	toNew, newErr := entriesTo(top, newSteps)
	if oldErr != nil || newErr != nil || !top.IsDir() {
		return top
	}
	// dirs counts the names on the way to the new path that are directories.
	dirs := 0
	for dirs < len(newSteps) && toNew[dirs+1].IsDir() {
		dirs++
	}
	if len(newSteps) > 0 && dirs == len(newSteps) {
		return top
	}
	isFree := false
	if len(newSteps) > 0 {
		inTheWay := toNew[dirs+1]
		isFree = inTheWay.Gap == Outside || inTheWay.Gap == 0 && inTheWay.Kind == Absent
	}
	if len(oldSteps) == 0 {
		if !isFree {
			return top
		}
		return put(top, newSteps[:dirs+1], Unknown(Outside), top.Entry)
	}
	dir, parent := toOld[len(oldSteps)], toOld[len(oldSteps)-1]
	if dir.Kind != Dir {
		return top
	}
	shown := put(top, oldSteps, Unknown(Outside), parent)
	if isFree {
		way := wayDown{top: top, path: "/" + strings.Join(oldSteps, "/")}
		shown = put(shown, newSteps, Node{Entry: dir, In: way}, parent)
	}
	return shown
}

// entriesTo returns the entry of top, and that of each name on the way down from it.
func entriesTo(top Node, steps []string) ([]*Entry, error) {
	cursor := View{"/": top}.Cursor()
	defer cursor.Close()
	entries := []*Entry{top.Entry}
	path := "/"
	for _, name := range steps {
		path = Join(path, name)
		n, err := cursor.Find(path)
		if err != nil {
			return nil, err
		}
		entries = append(entries, new(*n.Entry))
	}
	return entries, nil
}

// put returns dir with child at the end of steps. Directories that are missing on
// the way are made to look like model.
func put(dir Node, steps []string, child Node, model *Entry) Node {
	if len(steps) == 0 {
		return child
	}
	if !dir.IsDir() {
		made := *model
		made.Stamp = Stamp{}
		dir = Node{Entry: &made, In: emptyDir{}}
	}
	e := *dir.Entry
	e.Digest, e.Totals = Digest{}, Totals{}
	return Node{Entry: &e, In: putPoint{dir: dir, steps: steps, child: child, model: model}}
}

// An emptyDir is a directory that holds nothing, and the Tree that opens one.
type emptyDir struct{}

func (emptyDir) Entries() []Entry             { return nil }
func (emptyDir) Dir(*Entry) (Tree, error)     { return emptyDir{}, nil }
func (emptyDir) File(*Entry) (Content, error) { return nil, ErrDamaged }
func (emptyDir) Close()                       {}

// A putPoint is the Tree that opens a result of put.
type putPoint struct {
	emptyDir
	dir, child Node
	steps      []string
	model      *Entry
}

func (p putPoint) Dir(*Entry) (Tree, error) {
	tree, err := p.dir.In.Dir(p.dir.Entry)
	if err != nil {
		return nil, err
	}
	name := p.steps[0]
	entries := slices.Clone(tree.Entries())
	i, found := slices.BinarySearchFunc(entries, name, func(e Entry, name string) int { return strings.Compare(e.Name, name) })
	next := Unknown(0)
	if found {
		next = Node{Entry: &tree.Entries()[i], In: tree}
	} else {
		entries = slices.Insert(entries, i, Entry{})
	}
	next = put(next, p.steps[1:], p.child, p.model)
	entries[i] = *next.Entry
	entries[i].Name = name
	return &grafted{Tree: tree, entries: entries, points: map[string]Tree{name: next.In}}, nil
}

// A wayDown is the Tree that opens the directory at a path below top.
type wayDown struct {
	emptyDir
	top  Node
	path string
}

func (w wayDown) Dir(*Entry) (Tree, error) {
	cursor := View{"/": w.top}.Cursor()
	n, err := cursor.Find(w.path)
	if err == nil && !n.IsDir() {
		err = ErrDamaged // It was one when it was first looked at.
	}
	var tree Tree
	if err == nil {
		tree, err = n.In.Dir(n.Entry)
	}
	if err != nil {
		cursor.Close()
		return nil, err
	}
	return treeBelow{Tree: tree, above: cursor}, nil
}

// A treeBelow keeps the directories above it open for as long as it is.
type treeBelow struct {
	Tree
	above *Cursor
}

func (t treeBelow) Close() {
	t.Tree.Close()
	t.above.Close()
}
