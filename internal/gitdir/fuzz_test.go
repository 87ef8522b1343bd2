package gitdir

import (
	"bytes"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/snapguard/snapguard/internal/testing/testenv"
)

func seed(f *testing.F, pattern string) {
	files, _ := filepath.Glob(pattern)
	if len(files) == 0 {
		f.Fatalf("nothing matches %s", pattern)
	}
	for _, file := range files {
		f.Add(contents(f, file))
	}
}

func contents(t testing.TB, file string) []byte {
	data, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func smallRepo(f *testing.F, then string) string {
	dir := testenv.Dir(f)
	sh(f, dir, "git init -q r; cd r; mkdir d; for i in 1 2 3; do seq $i 99 >d/a; git add d; git commit -qm $i; done; git tag -am v v; "+then)
	return dir + "/r/.git"
}

func FuzzConfig(f *testing.F) {
	f.Add(oddConfig)
	f.Fuzz(func(t *testing.T, text string) {
		// Whatever comes before it, a setting on lines of its own is seen.
		got := ParseConfig(text + "\n\n[core]\npager=x")
		if len(got) == 0 || got[len(got)-1] != (Setting{"core", "", "pager", "x"}) {
			t.Errorf("lost the last setting: %q", got)
		}
	})
}

func FuzzIndex(f *testing.F) {
	seed(f, smallRepo(f, "cp .git/index .git/index2; git update-index --index-version 4; cp .git/index .git/index4; git update-index --split-index")+"/*index*")
	f.Fuzz(func(t *testing.T, data []byte) {
		// The input's checksum is replaced by the zeros that stand for none.
		data = append(slices.Clone(data[:max(0, len(data)-int(SHA1))]), make([]byte, SHA1)...)
		index, err := parseIndex(data, SHA1)
		if err != nil {
			return
		}
		if merged, err := index.over(index.Entries); err == nil && len(merged) > 2*len(index.Entries) {
			t.Errorf("%d entries from twice %d", len(merged), len(index.Entries))
		}
		again, err := parseIndex(index.Encode(SHA1), SHA1)
		if err != nil || len(again.Entries) != len(index.Entries) {
			t.Errorf("what was written cannot be read: %v", err)
		}
	})
}

func FuzzPackedRefs(f *testing.F) {
	seed(f, smallRepo(f, "git pack-refs --all")+"/packed-refs")
	f.Fuzz(func(t *testing.T, data []byte) {
		refs, whole := parsePacked(data)
		again, _ := parsePacked(encodePacked(refs, false))
		if whole && !maps.Equal(refs, again) {
			t.Errorf("%q was written as %q", refs, again)
		}
	})
}

func FuzzReflog(f *testing.F) {
	seed(f, smallRepo(f, "")+"/logs/HEAD")
	f.Fuzz(func(t *testing.T, data []byte) {
		log := parseLog(data)
		if again := parseLog(appendLog(nil, log, SHA1)); !slices.Equal(log, again) {
			t.Errorf("%+v was written as %+v", log, again)
		}
	})
}

func FuzzPackIndex(f *testing.F) {
	seed(f, smallRepo(f, "git gc -q")+"/objects/pack/*.idx")
	f.Fuzz(func(t *testing.T, data []byte) {
		count := 0
		_, err := AnyPacked(bytes.NewReader(data), SHA1, func(ID) bool { count++; return false })
		if count*int(SHA1) > len(data) {
			t.Errorf("%d ids from %d bytes, %v", count, len(data), err)
		}
	})
}

func FuzzReftable(f *testing.F) {
	seed(f, "testdata/reftable/*.ref")
	f.Fuzz(func(t *testing.T, data []byte) {
		table := newReftable(1 << 20)
		if table.add(data); len(table.refs) > len(data) {
			t.Errorf("%d refs from %d bytes", len(table.refs), len(data))
		}
	})
}

// FuzzObjects puts its input in place of a pack, a pack's index or a loose object.
func FuzzObjects(f *testing.F) {
	dir := smallRepo(f, "git gc -q; git commit -qm 4 --allow-empty; chmod -R u+w .git")
	files := strings.Fields(sh(f, dir, "ls $PWD/objects/pack/*.idx $PWD/objects/pack/*.pack $PWD/objects/??/*"))
	var tips []ID
	for id := range strings.FieldsSeq(sh(f, dir, "git rev-parse @ v")) {
		tips = append(tips, ParseID(id))
	}
	for i, file := range files {
		f.Add(uint8(i), contents(f, file))
	}
	f.Fuzz(func(t *testing.T, which uint8, data []byte) {
		file := files[int(which)%len(files)]
		write := func(data []byte) {
			if err := os.WriteFile(file, data, 0o600); err != nil {
				t.Fatal(err)
			}
		}
		defer write(contents(t, file))
		write(data)
		view, _ := open(t, dir)
		objects := OpenObjects(view, dir, SHA1)
		defer objects.Close()
		commits, _ := NewGraph(objects).Only(tips, nil)
		for _, commit := range commits {
			if blob, _ := objects.Blob(objects.Lookup(commit.Tree, "d/a")); len(blob) > maxObject {
				t.Errorf("a blob of %d bytes", len(blob))
			}
		}
	})
}

// FuzzInflated reaches the parsers that a checksum shields from FuzzObjects.
func FuzzInflated(f *testing.F) {
	f.Add([]byte("\x04\x05\x91\x01\x03\x02xy"))
	f.Add([]byte("tree a\nparent b\ncommitter a <a> 1 +0000\n\n100644 a\x00aaaaaaaaaaaaaaaaaaaa"))
	f.Fuzz(func(t *testing.T, data []byte) {
		parseCommit(string(data))
		parseTree(data, int(SHA1))
		if got := new(Objects).applyDelta(object{blobObject, []byte("base")}, data); len(got.data) > 4*len(data) {
			t.Errorf("%d bytes from a delta of %d", len(got.data), len(data))
		}
	})
}
