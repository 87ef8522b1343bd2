package snap_test

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/snapguard/snapguard/backends/dirtree"
	"github.com/snapguard/snapguard/snap"
)

func TestIdentityNeedsASecondSign(t *testing.T) {
	whole := snap.Identity{Inode: 256, Born: 5, Handle: "a"}
	for name, c := range map[string]struct {
		other snap.Identity
		same  bool
	}{
		"itself":                      {whole, true},
		"with handles forbidden":      {snap.Identity{Inode: 256, Born: 5}, true},
		"with no birth time":          {snap.Identity{Inode: 256, Handle: "a"}, true},
		"only the inode":              {snap.Identity{Inode: 256}, false},
		"a reused inode":              {snap.Identity{Inode: 256, Born: 6}, false},
		"a snapshot of its subvolume": {snap.Identity{Inode: 256, Born: 5, Handle: "b"}, false},
		"born in the same tick":       {snap.Identity{Inode: 257, Born: 5}, false},
	} {
		if whole.Same(c.other) != c.same || c.other.Same(whole) != c.same {
			t.Errorf("%s: want %v", name, c.same)
		}
	}
}

// filesBelow lists each known file below a node, with its bytes.
func filesBelow(t *testing.T, top snap.Node) []string {
	t.Helper()
	var files []string
	cursor := snap.View{"/h": top}.Cursor()
	defer cursor.Close()
	err := snap.Walk("/h", top, nil, func(path string, n snap.Node) error {
		if !n.Present() || n.Kind != snap.File {
			return nil
		}
		data, err := cursor.ReadFile(path, 100)
		files = append(files, path+"="+string(data))
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func TestRenamesAreShownAsTheDiskHasThem(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	open := func(dir string) snap.Node {
		top, err := dirtree.Open(dirtree.Options{Path: dir})
		must(err)
		return top
	}
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 0))
		captured, disk := t.TempDir(), t.TempDir()
		projects := []string{"/a/p", "/a/q", "/b/c/p"}
		for _, project := range projects {
			for _, top := range []string{captured, disk} {
				must(os.MkdirAll(top+project+"/src", 0o700))
				must(os.WriteFile(top+project+"/src/f", []byte(project), 0o600))
			}
		}
		s := snap.Snapshot{Roots: []snap.Root{{Path: "/h", Role: snap.Home, Parts: []snap.Part{{Path: "/h"}}}}}
		for range 6 {
			i := random.IntN(len(projects))
			to := []string{"", "/a", "/b/c", "/d/e"}[random.IntN(4)] + []string{"/p", "/q"}[random.IntN(2)]
			if slices.Contains(projects, to) {
				continue
			}
			must(os.MkdirAll(filepath.Dir(disk+to), 0o700))
			must(os.Rename(disk+projects[i], disk+to))
			s = s.Relocated(snap.Moves{{Old: "/h" + projects[i], New: "/h" + to}}, nil)
			projects[i] = to
		}
		got, want := filesBelow(t, s.Roots[0].Parts[0].Renames.Show(open(captured))), filesBelow(t, open(disk))
		if !slices.Equal(got, want) || len(want) != len(projects) {
			t.Fatalf("seed %d: after %v the files are %q, want %q", seed, s.Moves, got, want)
		}
	}
}

func TestMoveInAWorkspaceIsAChangeToIt(t *testing.T) {
	s := snap.Snapshot{Roots: []snap.Root{{Path: "/w", Role: snap.Workspace, Parts: []snap.Part{{Path: "/w"}}}}}
	moved := s.Relocated(snap.Moves{{Old: "/w/a", New: "/w/b"}}, nil)
	if moved.Roots[0].Parts[0] != s.Roots[0].Parts[0] || moved.Moves != nil {
		t.Fatalf("the record became %+v", moved)
	}
}

func FuzzRenames(f *testing.F) {
	dir := f.TempDir()
	if err := os.MkdirAll(dir+"/a/b", 0o700); err != nil {
		f.Fatal(err)
	}
	if err := os.WriteFile(dir+"/a/b/f", nil, 0o600); err != nil {
		f.Fatal(err)
	}
	f.Add("/a\x00/c/d\x00\x00/e\x00")
	f.Add("/a\x00/a/b/c\x00/a/b\x00\x00")
	f.Add("a\x00c\x00")
	f.Fuzz(func(t *testing.T, renames string) {
		if len(renames) > 200 || strings.Contains(renames, ".") {
			return // A record's paths are clean.
		}
		top, err := dirtree.Open(dirtree.Options{Path: dir})
		if err != nil {
			t.Fatal(err)
		}
		if files := filesBelow(t, snap.Renames(renames).Show(top)); len(files) > 1 {
			t.Fatalf("one file is shown as %q", files)
		}
	})
}
