package crash

import (
	"encoding/json"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/internal/testing/treecmp"
	"github.com/snapguard/snapguard/internal/testing/world"
)

// A ledger has what the workspace was at each snapshot that was reported.
type ledger map[string]treecmp.Tree

// take snapshots the workspace, and returns the id.
func (l ledger) take(w *world.World, args ...string) string {
	w.T.Helper()
	id := w.Snapshot(args...).ID
	l[id] = w.Tree()
	return id
}

// note enters the snapshot that a command reported, if it got that far.
func (l ledger) note(w *world.World, r world.Result) {
	var s world.Snapshot
	if json.Unmarshal([]byte(r.Stdout), &s) == nil && s.ID != "" {
		l[s.ID] = w.Tree()
	}
}

// check requires that every snapshot restores exactly, and only then that verify
// passes, since verify also mends.
func (l ledger) check(w *world.World) {
	w.T.Helper()
	l.restore(w)
	w.Run("verify")
}

func (l ledger) restore(w *world.World) {
	w.T.Helper()
	for id, want := range l {
		got, result := extract(w, id)
		result.Exits(0)
		treecmp.Equal(w.T, want, got)
	}
}

// extract restores a snapshot's workspace elsewhere, and returns what it got.
func extract(w *world.World, id string) (treecmp.Tree, world.Result) {
	w.T.Helper()
	out := w.Top + "/out"
	result := w.Try("restore", "--yes", "--to", out, id)
	got := treecmp.Read(w.T, out)
	testenv.Must(w.T, testenv.RemoveAll(out))
	return got, result
}

// snapshots returns those of the workspace, and so not the safety snapshots that
// extract leaves.
func snapshots(w *world.World) []world.Snapshot {
	return slices.DeleteFunc(w.List().Snapshots, func(s world.Snapshot) bool { return s.Roots[0].Path != w.Work })
}

func listed(w *world.World) (ids []string) {
	for _, s := range snapshots(w) {
		ids = append(ids, s.ID)
	}
	return ids
}

// keepLittle has prune drop all that is not pinned, newest or otherwise special.
const keepLittle = "[keep]\nall = \"0s\"\nhourly = 0\ndaily = 0\nweekly = 0\n"

// noise returns bytes that do not compress, the same for the same seed.
func noise(seed, size int) string {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(seed), byte(seed >> 8), byte(seed >> 16)}).Read(data)
	return string(data)
}

// storeFiles returns the space that each file in the store takes, by path. It
// lifts the seal for as long as it looks.
func storeFiles(w *world.World) map[string]int64 {
	w.T.Helper()
	files := map[string]int64{}
	sealed := map[string]fs.FileMode{}
	testenv.Must(w.T, filepath.WalkDir(w.Store, func(path string, d fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := d.Info()
		if err == nil && !d.IsDir() {
			files[path] = info.Sys().(*syscall.Stat_t).Blocks * 512
		} else if err == nil && info.Mode()&0o400 == 0 && os.Geteuid() != 0 {
			sealed[path], err = info.Mode(), os.Chmod(path, 0o500)
		}
		return err
	}))
	for path, mode := range sealed {
		testenv.Must(w.T, os.Chmod(path, mode))
	}
	return files
}

// filesOf returns the store's files of one kind, sorted.
func filesOf(w *world.World, kind string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(storeFiles(w))), func(path string) bool { return kindOf(path) != kind })
}

// stored returns the space that the store's files of one kind take.
func stored(w *world.World, kind string) (total int64) {
	for path, size := range storeFiles(w) {
		if kindOf(path) == kind {
			total += size
		}
	}
	return total
}

// kindOf names a file of the store by its directory if it is one of many, and
// otherwise by itself.
func kindOf(path string) string {
	if dir := filepath.Base(filepath.Dir(path)); slices.Contains([]string{"packs", "index", "heads", "clones", "damaged", "restores", "sessions", "tmp"}, dir) {
		return dir
	}
	return filepath.Base(path)
}

func isTemporary(path string) bool {
	return kindOf(path) == "tmp" || strings.HasPrefix(filepath.Base(path), ".tmp-") || strings.HasSuffix(path, ".new")
}

// checkTidy requires that prune leaves no temporary file in the store, and no
// dead session's lock.
func checkTidy(w *world.World) {
	w.T.Helper()
	w.Run("prune", "--yes")
	for path := range storeFiles(w) {
		if isTemporary(path) || kindOf(path) == "sessions" {
			w.T.Fatalf("prune left %s", path)
		}
	}
}

// in returns the world as part of a subtest.
func in(t *testing.T, w *world.World) *world.World {
	inner := *w
	inner.T = t
	return &inner
}
