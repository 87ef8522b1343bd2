package e2e

import (
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/internal/testing/treecmp"
	"github.com/snapguard/snapguard/internal/testing/world"
)

func dryRun(w *world.World, args ...string) world.Restore {
	w.T.Helper()
	return world.Decode[world.Restore](w.Run(slices.Concat(args, []string{"--json", "--dry-run"})...))
}

func TestPlanShowsWhatIsInALockedDirectory(t *testing.T) {
	w := begin(t, `mkdir d; echo old >d/f`)
	want, id := mark(w)
	w.Sh(`echo new | tee d/n1 d/n2; chmod 0 d`)
	locked := w.Tree()
	if plan := dryRun(w, "restore", id); !plan.Removed.Has(w.Path("d/n1")) || !plan.Removed.Has(w.Path("d/n2")) {
		t.Errorf("the plan is %+v", plan)
	}
	w.Check(locked)
	w.Restore(id)
	w.Check(want)
}

// lockSome makes a few of the workspace's files and directories unreadable.
func lockSome(w *world.World, seed uint64) {
	tree := w.Tree()
	paths := slices.DeleteFunc(slices.Sorted(maps.Keys(tree)), func(path string) bool {
		return path == "." || tree[path].Type != unix.S_IFDIR && tree[path].Type != unix.S_IFREG
	})
	random := rand.New(rand.NewPCG(seed, 0))
	for _, path := range slices.Backward(paths) { // Children before their directories.
		if random.IntN(4) == 0 {
			_ = os.Chmod(w.Path(path), 0) // Some lie in directories that are locked already.
		}
	}
}

// What a restore changes lies within the plan that it showed, whatever is locked
// and whatever happens while it waits for its answer.
func TestRandomRestoreStaysWithinItsPlan(t *testing.T) {
	for name, args := range map[string][]string{"restore": {"restore", "start"}, "undo": {"undo"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			forSeeds(t, func(w *world.World, seed uint64) {
				finish := session(w, pause)
				damage(w, 7000+seed)
				lockSome(w, seed)
				finish().Exits(0)
				shown := w.Tree()
				planned := w.Try(slices.Concat(args, []string{"--json", "--dry-run"})...)
				plan := world.Decode[world.Restore](planned)
				// A native snapshot keeps a directory locked, so undo cannot see what the session left in it.
				if name == "undo" && os.Getenv("SNAPGUARD_TEST_BACKEND") == "btrfs" && len(plan.Skipped) > 0 {
					planned.Exits(3).Says("unreadable")
				} else {
					planned.Exits(0)
				}
				answer := untilQuestion(w, args...)
				w.Check(shown)
				meanwhile := workMeanwhile(w, shown, seed)
				before := w.Tree()
				r := answer("y")
				if strings.Contains(r.Stdout, "NOT restored") {
					r.Exits(3)
				} else {
					r.Exits(0)
				}
				changes := treecmp.Changes(before, w.Tree())
				if len(changes) == 0 {
					w.T.Error("nothing was restored")
				}
				for path, change := range changes {
					listed := plan.Written.Has(w.Path(path))
					if change == "deleted" {
						listed = plan.Removed.Has(w.Path(path))
					}
					if !listed || meanwhile[path] {
						w.T.Errorf("%q: %s; in the plan: %t, written since: %t", path, change, listed, meanwhile[path])
					}
				}
			})
		})
	}
}

// workMeanwhile adds and rewrites files wherever it may, and returns their paths.
func workMeanwhile(w *world.World, tree treecmp.Tree, seed uint64) map[string]bool {
	random := rand.New(rand.NewPCG(seed, 1))
	written := map[string]bool{}
	for _, path := range slices.Sorted(maps.Keys(tree)) {
		if tree[path].Type == unix.S_IFDIR {
			path = filepath.Join(path, "meanwhile")
		} else if tree[path].Type != unix.S_IFREG {
			continue
		}
		if random.IntN(3) == 0 && os.WriteFile(w.Path(path), []byte("written meanwhile"), 0o644) == nil {
			written[path] = true
		}
	}
	return written
}

func TestNoLockIsHeldWhileTheQuestionWaits(t *testing.T) {
	for _, args := range [][]string{{"restore", "start"}, {"undo"}} {
		t.Run(args[0], func(t *testing.T) {
			w := begin(t, `echo old >a`)
			w.Run("wrap", "--no-home", "rm", "a")
			answer := untilQuestion(w, args...)
			w.Sh(`flock --exclusive --timeout 5 "$1/sealed/store/use.lock" true`, w.Store)
			w.Run("prune", "--yes")
			answer("y").Exits(0)
			holds(w, "a", "old")
		})
	}
}

func TestRestoreOfOneFileLeavesAnotherRestoreUnfinished(t *testing.T) {
	w := begin(t, `echo old | tee a b`)
	want, _ := mark(w)
	when := time.Now().Format(time.RFC3339Nano)
	w.Sh(`echo new | tee a b`)

	// The restore records its intent, and is killed while it waits for the catalog.
	lock := must[*os.File](t)(os.Open(w.Store + "/sealed/store/catalog.lock"))
	testenv.Must(t, unix.Flock(int(lock.Fd()), unix.LOCK_EX))
	cutOff := w.Start(w.Command("snapguard", "restore", "--yes", when))
	testenv.Eventually(t, "the intent", func() bool {
		intents, _ := os.ReadDir(w.Store + "/sealed/store/restores")
		return len(intents) > 0
	})
	testenv.Must(t, cutOff.Cmd.Process.Kill())
	cutOff.Wait()
	testenv.Must(t, unix.Flock(int(lock.Fd()), unix.LOCK_UN))
	testenv.Must(t, lock.Close())

	w.Restore(when, "a")
	w.Run("restore", "--yes", when).Says("finishes a restore that was cut off")
	w.Check(want)
	w.Run("restore", "--yes", when).Omits("cut off")
}
