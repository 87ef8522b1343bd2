package revert

import (
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/snapguard/snapguard/backends/dirtree"
	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/snap"
)

func TestOverlay(t *testing.T) {
	dir := t.TempDir()
	testenv.Must(t, os.CopyFS(dir, fstest.MapFS{"a/b/f": {Data: []byte("old\n")}, "a/b/g": {}, "a/h": {}, "i": {}}))
	base, err := dirtree.Open(dirtree.Options{Path: dir})
	testenv.Must(t, err)
	in := func(name string) string { return filepath.Join(dir, name) }

	for _, c := range []struct {
		name   string
		change func(*overlay)
		want   map[string]string
	}{
		{"a file is replaced", func(o *overlay) { o.set(in("a/b/f"), text("new")) },
			map[string]string{"a/b/f": "new\n", "a/b/g": "", "a/b/none": "absent"}},
		{"a file gets its directories", func(o *overlay) { o.set(in("i/j/k"), text("new")) },
			map[string]string{"i": "dir", "i/j/k": "new\n", "i/none": "absent"}},
		{"a directory is removed", func(o *overlay) { o.set(in("a/b/f"), text("new")); o.remove(in("a")) },
			map[string]string{"a": "absent", "a/b/f": "absent", "i": ""}},
		{"a directory is left", func(o *overlay) { o.leave(in("a")) },
			map[string]string{"a": "unknown", "a/b/f": "unknown", "i": ""}},
		{"beside what is set in a left directory, all stays unknown", func(o *overlay) {
			o.leave(in("a"))
			o.set(in("a/b/f"), text("new"))
			o.remove(in("a/b/none"))
		}, map[string]string{"a/b": "dir", "a/b/f": "new\n", "a/b/g": "unknown", "a/h": "unknown", "a/b/none": "absent"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			o := newOverlay(dir, base)
			c.change(o)
			cursor := snap.View{dir: o.node()}.Cursor()
			defer cursor.Close()
			for name, want := range c.want {
				if got := describe(t, cursor, in(name)); got != want {
					t.Errorf("%s is %q, want %q", name, got, want)
				}
			}
		})
	}
}

// describe returns a file's bytes, or a word for what else a path is.
func describe(t *testing.T, cursor *snap.Cursor, path string) string {
	node, err := cursor.Find(path)
	testenv.Must(t, err)
	switch {
	case node.Gap != 0:
		return "unknown"
	case node.Kind != snap.File:
		return node.Kind.String()
	}
	data, err := cursor.ReadFile(path, 1<<10)
	testenv.Must(t, err)
	return string(data)
}
