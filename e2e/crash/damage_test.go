//go:build !race

package crash

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/internal/testing/treecmp"
	"github.com/snapguard/snapguard/internal/testing/world"
)

// A harm is done to a file of the given size.
type harm func(path string, size int64) error

var harms = map[string]harm{
	"first byte flipped":  func(path string, _ int64) error { return flip(path, 0) },
	"middle byte flipped": func(path string, size int64) error { return flip(path, size/2) },
	"late byte flipped":   func(path string, size int64) error { return flip(path, size-2) },
	"truncated":           func(path string, size int64) error { return os.Truncate(path, size/2) },
	"emptied":             func(path string, _ int64) error { return os.Truncate(path, 0) },
	"missing":             func(path string, _ int64) error { return os.Remove(path) },
}

// flip changes one bit and, as rot does, not the mtime.
func flip(path string, offset int64) error {
	f, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	var b [1]byte
	if _, err := f.ReadAt(b[:], offset); err != nil {
		return err
	}
	if _, err := f.WriteAt([]byte{b[0] ^ 2}, offset); err != nil {
		return err
	}
	return os.Chtimes(path, info.ModTime(), info.ModTime())
}

// TestDamage does every harm to each kind of file in the store.
func TestDamage(t *testing.T) {
	t.Parallel()
	d, w := newDisk(t, 400<<20)
	kept := ledger{}
	furnish(w)
	w.Configure("[store]\nseal = true\n")
	w.Write("big", noise(3, 2100<<10))
	first := kept.take(w)
	w.Write("big", noise(4, 2100<<10))
	kept.take(w)
	w.Wrap("echo edit >>a")
	kept.take(w)
	w.Run("verify") // It writes an index.
	killAt(w, func(c call) bool { return isRecord(c.path) }, "restore", "--yes", first)
	d.save(t)

	for _, kind := range []string{"packs", "index", "heads", "restores", "catalog.a", "catalog.b", "format", "snapguard", "config.toml", "reserve"} {
		if len(filesOf(w, kind)) == 0 {
			t.Fatalf("the store has no %s", kind)
		}
	}
	// Two packs will do: the smallest, which is mostly directories, and the largest.
	sizes := storeFiles(w)
	packs := filesOf(w, "packs")
	slices.SortFunc(packs, func(a, b string) int { return cmp.Compare(sizes[a], sizes[b]) })
	for _, path := range slices.Sorted(maps.Keys(sizes)) {
		if slices.Contains(packs[1:len(packs)-1], path) {
			continue
		}
		for name, harm := range harms {
			if sizes[path] == 0 && name != "missing" { // A lock has no bytes to harm.
				continue
			}
			t.Run(kindOf(path)+" "+name, func(t *testing.T) {
				d.rewind(t)
				checkHarm(in(t, w), kept, path, harm)
			})
		}
	}
}

// A clone's bytes are never read when it is made, so only its size can be checked.
func TestDamagedClone(t *testing.T) {
	t.Parallel()
	d, w := newXFS(t)
	kept := ledger{}
	furnish(w)
	kept.take(w)
	w.Run("verify").Says("clone")
	d.save(t)
	clones := filesOf(w, "clones")
	if len(clones) == 0 {
		t.Fatal("the store has no clone")
	}
	for _, name := range []string{"truncated", "missing"} {
		d.rewind(t)
		checkHarm(w, kept, clones[0], harms[name])
	}
}

func checkHarm(w *world.World, kept ledger, path string, harm harm) {
	t := w.T
	original, err := os.ReadFile(path)
	testenv.Must(t, err)
	testenv.Must(t, harm(path, int64(len(original))))

	// A flipped bit can make the format's number a higher one. The error says what to do.
	if now, _ := os.ReadFile(path); kindOf(path) == "format" && string(now) == "snapguard store format 3\n" {
		w.Try("list").Exits(1).Says("format is damaged: remove that file")
		testenv.Must(t, os.Remove(path))
	}
	sound, damaged := ledger{}, ledger{}
	for id, want := range kept {
		switch got, result := extract(w, id); {
		case result.Code == 0:
			treecmp.Equal(t, want, got)
			sound[id] = want
		case !isData(path):
			t.Fatalf("no data is lost, but %s", result)
		case len(got) > 0:
			t.Fatalf("files were written, but %s", result)
		default:
			result.Exits(1).Says("damaged")
			damaged[id] = want
		}
	}
	reported := checkVerdict(w, isData(path))
	for id := range damaged {
		if !slices.Contains(reported, id) {
			t.Fatalf("snapshot %s cannot be restored, but verify reports only %q", id, reported)
		}
	}
	if kind := kindOf(path); kind == "snapguard" || kind == "config.toml" || kind == "format" {
		if now, err := os.ReadFile(path); !bytes.Equal(now, original) {
			t.Fatalf("verify did not put %s right (%v)", path, err)
		}
	}
	// The next snapshot is whole, and a prune takes nothing more from any other:
	// with the file back as it was, the damaged ones are whole again too.
	sound.take(w)
	if len(reported) > 0 {
		pruned := w.Try("prune", "--json", "--yes")
		pruned.Exits(statusFor(pruned))
		sound.restore(w)
		w.Write(path, string(original))
		if strings.Contains(path, "/clones/") { // Its holes are part of what it holds.
			w.Sh(`fallocate --dig-holes "$1"`, path)
		}
	}
	// A damaged record of a restore may have held any snapshot.
	if kindOf(path) == "restores" && w.Exists(path) && w.Read(path) != string(original) {
		w.Try("prune", "--yes").Exits(1).Says(path, "remove it")
		w.Sh(`rm "$1"`, path)
	}
	checkTidy(w)
	sound.restore(w)
	damaged.restore(w)
	w.Run("verify")
}

// checkVerdict returns the snapshots that verify reports as damaged, which must
// be none unless data was harmed. It must fail exactly if there are some.
func checkVerdict(w *world.World, dataHarmed bool) (ids []string) {
	w.T.Helper()
	result := w.Try("verify", "--json")
	for _, s := range world.Decode[struct{ Damaged []struct{ ID string } }](result).Damaged {
		ids = append(ids, s.ID)
	}
	if dataHarmed && len(ids) > 0 {
		result.Exits(1)
	} else {
		result.Exits(0)
	}
	return ids
}

// rot flips a bit in the stored copy of content, which must not compress.
func rot(w *world.World, content string) {
	w.T.Helper()
	for _, path := range filesOf(w, "packs") {
		if at := strings.Index(w.Read(path), content); at >= 0 {
			testenv.Must(w.T, flip(path, int64(at)))
			return
		}
	}
	w.T.Fatal("no pack holds that content")
}

// The live file is then the only good copy, and the restore is about to replace it.
func TestSafetyDoesNotRelyOnRottenData(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	w.Write("f", "old")
	old := w.Snapshot().ID
	w.Write("f", noise(1, 1000))
	w.Snapshot()
	want := w.Tree()
	rot(w, noise(1, 1000))
	w.Restore(w.Restore(old).Safety)
	w.Check(want)
}

func TestSnapshotReplacesADirectoryThatItFindsRotten(t *testing.T) {
	t.Parallel()
	w, kept := world.New(t), ledger{}
	w.Write("dir/a-name-to-find", "text")
	w.Snapshot()
	rot(w, "a-name-to-find")
	kept.take(w)
	kept.restore(w)
}

func TestLostCatalogIsNotAnEmptyStore(t *testing.T) {
	t.Parallel()
	for name, harm := range harms {
		w := world.New(t).With("SNAPGUARD_BACKEND=copy") // Native snapshots cannot be salvaged.
		furnish(w)
		id, want := world.Decode[world.Snapshot](w.Run("snapshot", "--json")).ID, w.Tree()
		for path := range storeFiles(w) {
			if isRecord(path) {
				testenv.Must(t, harm(path, int64(len(w.Read(path)))))
			}
		}
		// The first byte is in the header, and every other harm reaches the one record.
		got, result := extract(w, id)
		if name == "first byte flipped" {
			result.Exits(0)
			treecmp.Equal(t, want, got)
			continue
		}
		result.Exits(1)
		packs := stored(w, "packs")
		pruned := w.Try("prune", "--json", "--yes").Says("snapguard verify")
		pruned.Exits(statusFor(pruned))
		if stored(w, "packs") < packs {
			t.Errorf("with both copies of the catalog %s, prune deleted the data", name)
		}
		salvaged := world.Decode[struct{ Salvaged []world.Snapshot }](w.Try("verify", "--json").Exits(1)).Salvaged
		if len(salvaged) != 1 {
			t.Fatalf("with both copies of the catalog %s, verify salvaged %+v", name, salvaged)
		}
		ledger{salvaged[0].ID: want}.check(w)
	}
}

func TestStoreInsideARoot(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	w.Store = filepath.Join(w.Work, "deep/store")
	w = w.With("SNAPGUARD_STORE=" + w.Store)
	furnish(w)
	id, want := w.Snapshot().ID, w.Tree().Without("deep/store")
	before := stored(w, "packs")
	for i := range 3 {
		w.Wrap(fmt.Sprint("rm -rf src deep 2>/dev/null || echo ", i, " >a"))
	}
	if after := stored(w, "packs"); after > before+256<<10 {
		t.Errorf("the store grew from %d to %d bytes", before, after)
	}
	w.Restore(id)
	treecmp.Equal(t, want, w.Tree().Without("deep/store"))
	w.Run("verify")
}
