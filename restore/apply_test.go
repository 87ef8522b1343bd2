package restore

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/snapguard/snapguard/backends"
	"github.com/snapguard/snapguard/backends/dirtree"
	"github.com/snapguard/snapguard/backends/portable"
	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/snap"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// header begins every SQLite database.
const header = "SQLite format 3\x00"

type files map[string]string

func (f files) write(t *testing.T, root string) string {
	for name, text := range f {
		path := filepath.Join(root, name)
		testenv.Must(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)))
	}
	return root
}

// race restores source over live, and calls meanwhile between the safety snapshot
// and the first change. It returns the paths skipped.
func race(t *testing.T, source files, root string, room int64, meanwhile func()) map[string]snap.Reason {
	want, err := dirtree.Open(dirtree.Options{Path: source.write(t, testenv.Dir(t))})
	testenv.Must(t, err)
	have, err := dirtree.Open(dirtree.Options{Path: root})
	testenv.Must(t, err)
	plan, err := Make(t.Context(), Request{Root: root, Source: want, Live: have, Paths: []string{root}})
	testenv.Must(t, err)
	store, req := portable.Open(testenv.Dir(t)), backends.Request{Path: root, Room: new(atomic.Int64), Overdraft: 1 << 20}
	req.Room.Store(room)
	part, err := store.Save(t.Context(), req, nil, plan.Touched())
	testenv.Must(t, err)
	safety, err := store.Open(part)
	testenv.Must(t, err)
	meanwhile()
	testenv.Must(t, plan.Apply(t.Context(), safety, new(atomic.Int64)))
	skipped := map[string]snap.Reason{}
	for _, item := range plan.Report().Skipped {
		skipped[item.Path[len(root)+1:]] = item.Reason
	}
	return skipped
}

func expect(t *testing.T, root string, want files, skipped, wantSkipped map[string]snap.Reason) {
	t.Helper()
	got := files{}
	testenv.Must(t, filepath.WalkDir(root, func(path string, e os.DirEntry, err error) error {
		if err == nil && e.Type().IsRegular() {
			var text []byte
			text, err = os.ReadFile(path)
			got[path[len(root)+1:]] = string(text)
		}
		return err
	}))
	if !maps.Equal(got, want) || !maps.Equal(skipped, wantSkipped) {
		t.Errorf("got  %v, skipping %v\nwant %v, skipping %v", got, skipped, want, wantSkipped)
	}
}

func TestWhatChangesAfterTheSafetySnapshotIsLeft(t *testing.T) {
	root := files{"edited": "damage", "extra": "damage", "dir/extra": "damage", "still": "damage", "db": header + "damage", "db-wal": "damage"}.write(t, testenv.Dir(t))
	later := files{"edited": "DAMAGE", "extra": "later", "dir/new": "later", "missing": "later", "db": "later"}
	source := files{"edited": "old", "missing": "old", "still": "old", "db": "old", "db-wal": "old"}
	skipped := race(t, source, root, 1<<20, func() { later.write(t, root) })
	later["still"], later["db-wal"] = "old", "damage"
	expect(t, root, later, skipped, map[string]snap.Reason{
		"edited": snap.Conflict, "extra": snap.Conflict, "dir": snap.Conflict, "missing": snap.Conflict, "db": snap.Conflict, "db-wal": snap.Conflict,
	})
}

func TestWhatCouldNotBeSavedIsLeft(t *testing.T) {
	live := files{"edited": "new", "dir/extra": "new"}
	root := live.write(t, testenv.Dir(t))
	skipped := race(t, files{"edited": "old", "missing": "old"}, root, 0, func() {})
	live["missing"] = "old"
	expect(t, root, live, skipped, map[string]snap.Reason{"edited": snap.Unsaved, "dir/extra": snap.Unsaved, "dir": snap.Conflict})
}

func TestADirectorySwappedForASymlinkIsNotFollowed(t *testing.T) {
	root, victim := files{"dir/f": "new", "dir/extra": "new"}.write(t, testenv.Dir(t)), testenv.Dir(t)
	skipped := race(t, files{"dir/f": "old", "dir/missing": "old"}, root, 1<<20, func() {
		dir := filepath.Join(root, "dir")
		testenv.Must(t, errors.Join(os.Rename(dir, filepath.Join(victim, "dir")), os.Symlink(filepath.Join(victim, "dir"), dir)))
	})
	expect(t, victim, files{"dir/f": "new", "dir/extra": "new"}, skipped, map[string]snap.Reason{"dir": snap.Conflict})
}

func TestAFileThatWasChangingComesBackWithAWarning(t *testing.T) {
	source, root := files{"log": "torn"}.write(t, testenv.Dir(t)), testenv.Dir(t)
	want, err := dirtree.Open(dirtree.Options{Path: source + "/log"})
	testenv.Must(t, err)
	have, err := dirtree.Open(dirtree.Options{Path: root + "/log"})
	testenv.Must(t, err)
	want.Torn = true
	plan, err := Make(t.Context(), Request{Root: root + "/log", Source: want, Live: have, Paths: []string{root + "/log"}})
	testenv.Must(t, err)
	if written := plan.Report().Written; len(written) != 1 || written[0].Reason != snap.Changing {
		t.Errorf("written: %+v", written)
	}
}

func TestAUnitThatCannotBeFinishedIsTakenBack(t *testing.T) {
	root := files{"db-wal": "new"}.write(t, testenv.Dir(t))
	later := files{"db": "later"}
	skipped := race(t, files{"db": header, "db-wal": "old", "db-shm": "old"}, root, 1<<20, func() { later.write(t, root) })
	expect(t, root, files{"db": "later", "db-wal": "new"}, skipped, map[string]snap.Reason{"db": snap.Conflict, "db-wal": snap.Conflict, "db-shm": snap.Conflict})
}
