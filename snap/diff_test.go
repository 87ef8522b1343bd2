package snap

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// A memory is a tree in memory. A file's content is kept in its Ref.
type memory struct {
	entries []Entry
	dirs    map[string]*memory
}

func (m *memory) Entries() []Entry               { return m.entries }
func (m *memory) Dir(e *Entry) (Tree, error)     { return m.dirs[e.Name], nil }
func (m *memory) File(e *Entry) (Content, error) { return text{strings.NewReader(e.Ref)}, nil }
func (m *memory) Close()                         {}

type text struct{ *strings.Reader }

func (t text) Data() []Extent { return []Extent{{Length: t.Size()}} }
func (text) Check() error     { return nil }
func (text) Close() error     { return nil }

// drawTree also lists what it draws in flat, by path.
func drawTree(t *rapid.T, path string, depth int, flat map[string]Entry) *memory {
	m := &memory{dirs: map[string]*memory{}}
	for _, name := range []string{"a", "a-b", "b"} {
		e := Entry{Name: name, Kind: Kind(rapid.IntRange(0, min(depth+1, 2)).Draw(t, "kind")), Mode: uint32(rapid.IntRange(0, 3).Draw(t, "mode") / 3)}
		switch {
		case e.Kind == Absent:
			continue
		case rapid.IntRange(0, 9).Draw(t, "gap") == 9:
			e.Gap = TooLarge
		case e.Kind == File:
			e.Ref = rapid.SampledFrom([]string{"", "x", "y", "xy"}).Draw(t, "content")
			e.Size = int64(len(e.Ref))
		default:
			m.dirs[name] = drawTree(t, Join(path, name), depth-1, flat)
		}
		m.entries, flat[Join(path, name)] = append(m.entries, e), e
	}
	return m
}

func viewOf(m *memory) View {
	return View{"/r": {&Entry{Name: "r", Kind: Dir}, &memory{dirs: map[string]*memory{"r": m}}}}
}

func TestCompareEqualsANaiveComparison(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		before, after := map[string]Entry{}, map[string]Entry{}
		diff, err := Compare(t.Context(), viewOf(drawTree(t, "/r", 2, before)), viewOf(drawTree(t, "/r", 2, after)), []string{"/r"})
		if err != nil {
			t.Fatal(err)
		}
		all := slices.Concat(slices.Collect(maps.Keys(before)), slices.Collect(maps.Keys(after)))
		want, got := map[string]ChangeType{}, map[string]ChangeType{}
		for _, path := range all {
			switch a, b := before[path], after[path]; {
			case slices.ContainsFunc(all, func(p string) bool { return Within(path, p) && before[p].Gap+after[p].Gap != 0 }):
			case a.Kind == Absent:
				want[path] = Added
			case b.Kind == Absent:
				want[path] = Deleted
			case a.Kind != b.Kind:
				want[path] = Retyped
			case a.Ref != b.Ref:
				want[path] = Modified
			case a.Mode != b.Mode:
				want[path] = Metadata
			}
		}
		renamed := map[string]bool{}
		for _, c := range diff.Changes {
			got[c.Path] = c.Type
			if c.OldPath != "" && (renamed[c.OldPath] || want[c.OldPath] != Deleted || before[c.OldPath].Ref != c.After.Ref || c.After.Size == 0) {
				t.Fatalf("%s is no rename of %s", c.Path, c.OldPath)
			}
			renamed[c.OldPath] = true
		}
		if !maps.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestWalkMeetsPathsInTheOrderOfComparePaths(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		flat := map[string]Entry{"/r": {}}
		view := viewOf(drawTree(t, "/r", 2, flat))
		var met []string
		err := Walk("/r", view["/r"], nil, func(path string, _ Node) error { met = append(met, path); return nil })
		if want := slices.SortedFunc(maps.Keys(flat), ComparePaths); err != nil || !slices.Equal(met, want) {
			t.Fatalf("met %q, want %q; error %v", met, want, err)
		}
		cursor := view.Cursor()
		defer cursor.Close()
		for _, path := range rapid.Permutation(met[1:]).Draw(t, "order") {
			if n, err := cursor.Find(path); err != nil || n.Kind != flat[path].Kind || n.Ref != flat[path].Ref {
				t.Fatalf("%s: found %+v, error %v", path, n.Entry, err)
			}
		}
	})
}

// A counted tree counts how often a directory is opened.
type counted struct {
	*memory
	opened *int
}

func (c counted) Dir(e *Entry) (Tree, error) {
	*c.opened++
	return counted{c.dirs[e.Name], c.opened}, nil
}

func TestACursorOpensEachDirectoryOnceOnTheWayDownAndUp(t *testing.T) {
	const depth = 300
	tree, paths := &memory{}, []string{"/r"}
	for range depth {
		tree = &memory{entries: []Entry{{Name: "a", Kind: File}, {Name: "d", Kind: Dir}}, dirs: map[string]*memory{"d": tree}}
		dir := paths[len(paths)-1]
		paths = append(paths, dir+"/a", dir+"/d")
	}
	if !slices.IsSortedFunc(paths, ComparePaths) || ComparePaths(paths[2*depth]+"/x", paths[2*depth]+"-x") >= 0 {
		t.Error("deep paths are out of order")
	}
	opened := 0
	top := viewOf(tree)["/r"]
	cursor := View{"/r": {top.Entry, counted{top.In.(*memory), &opened}}}.Cursor()
	defer cursor.Close()
	for range 2 {
		for _, path := range paths {
			if n, err := cursor.Find(path); err != nil || Join(Parent(path), n.Name) != path {
				t.Fatalf("%s: found %+v, error %v", path, n.Entry, err)
			}
		}
		slices.Reverse(paths)
	}
	if opened != depth {
		t.Errorf("%d directories were opened %d times", depth, opened)
	}
}

func TestRenamesPairNamesakesFirstAndThenInOrder(t *testing.T) {
	dir := func(name string, files ...string) View {
		inner := &memory{}
		for _, file := range files {
			inner.entries = append(inner.entries, Entry{Name: file, Kind: File, Size: 1, Ref: "x"})
		}
		return viewOf(&memory{entries: []Entry{{Name: name, Kind: Dir}}, dirs: map[string]*memory{name: inner}})
	}
	diff, err := Compare(t.Context(), dir("old", "a", "b", "z"), dir("new", "b", "c", "d", "e"), []string{"/r"})
	got := map[string]string{}
	for _, c := range diff.Changes {
		if c.OldPath != "" {
			got[c.Path] = c.OldPath
		}
	}
	if want := map[string]string{"/r/new/b": "/r/old/b", "/r/new/c": "/r/old/a", "/r/new/d": "/r/old/z"}; err != nil || !maps.Equal(got, want) {
		t.Errorf("got %v, want %v; error %v", got, want, err)
	}
}
