// Package upkeep tests, from outside, the commands that keep the store.
package upkeep

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/internal/testing/world"
)

func TestMain(m *testing.M) { world.Main(m) }

const keepNothing = "[keep]\nall = 0\nhourly = 0\ndaily = 0\nweekly = 0\n"

type dropped struct {
	DryRun  bool `json:"dry_run"`
	Dropped []struct{ ID string }
	Kept    int
	Freed   int64 `json:"freed_bytes"`
}

// byCopy returns a world in which the store's size says what it holds.
func byCopy(t *testing.T) *world.World { return world.New(t).With("SNAPGUARD_BACKEND=copy") }

// snapshot takes one that holds a mebibyte of its own.
func snapshot(w *world.World, args ...string) string {
	w.Sh("head -c 1M /dev/urandom > churn")
	return world.Decode[world.Snapshot](w.Run(append([]string{"snapshot", "--json"}, args...)...)).ID
}

func ids(w *world.World) (all []string) {
	for _, s := range w.List().Snapshots {
		all = append(all, s.ID)
	}
	return all
}

func left(w *world.World, want ...string) {
	w.T.Helper()
	if got := ids(w); !slices.Equal(got, want) {
		w.T.Fatalf("%v are left, want %v", got, want)
	}
}

// running starts a session, and returns what ends it.
func running(w *world.World) (end func()) {
	p := w.Start(w.Shell(`snapguard wrap --no-home sh -c 'touch ../began; until [ -e ../over ]; do sleep 0.05; done'`))
	testenv.Eventually(w.T, "the session to begin", func() bool { return w.Exists("../began") })
	return func() {
		w.Write("../over", "")
		p.Wait().Exits(0)
	}
}

func TestPrune(t *testing.T) {
	t.Parallel()
	w := byCopy(t)
	pinned := snapshot(w, "-m", "Good")
	want := w.Tree()
	old, newest := snapshot(w), snapshot(w)
	w.Run("pin", "@good").Says("Pinned", pinned)
	w.Run("prune").Says("Nothing is due")

	w.Configure(keepNothing)
	w.Try("prune").Exits(2).Says(old, "--yes").Omits(pinned, newest)
	plan := world.Decode[dropped](w.Run("prune", "--dry-run", "--json"))
	left(w, pinned, old, newest)
	done := world.Decode[dropped](w.Run("prune", "--yes", "--json"))
	for _, d := range []dropped{plan, done} {
		if fmt.Sprint(d.Dropped) != "[{"+old+"}]" || d.Kept != 2 || d.Freed>>20 != 1 || !plan.DryRun || done.DryRun {
			t.Errorf("planned %+v, did %+v", plan, done)
		}
	}
	w.Restore(pinned)
	w.Check(want)

	w.Run("unpin", strings.ToUpper(pinned[:4])).Says("Unpinned")
	w.Run("prune", "--yes").Says("Dropped 1 snapshot")
	w.Try("restore", "--yes", pinned).Exits(1).Says("no snapshot")
	w.Run("verify")
}

func TestPruneThinsToTheBudget(t *testing.T) {
	t.Parallel()
	w := byCopy(t)
	all := []string{snapshot(w), snapshot(w), snapshot(w), snapshot(w)}
	w.Configure("store.max_size = '2.5 MiB'")
	w.Run("status").Says("has reached store.max_size")
	w.Run("prune", "--yes").Says("2 of them would go early").Omits("still short")
	left(w, all[2:]...)
	w.Configure("store.max_size = 1000")
	w.Run("prune", "--yes").Says("still short")
	left(w, all[3])
}

// A delete that takes minutes, while snapshots and pruning go on.
func TestSlowDeleteKeepsTheLastGoodSnapshot(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	w.Configure(keepNothing)
	w.Sh("for d in $(seq 30); do mkdir $d; (cd $d; seq 100 | split -l 1); done")
	w.Snapshot()
	w.Write("work", "the latest")
	good, want := w.Snapshot().ID, w.Tree()
	for step := range 10 {
		w.Sh("rm -r $(seq $1 10 30); echo $1 >> log", fmt.Sprint(step+1))
		w.Snapshot()
		w.Run("prune", "--yes")
	}
	if all := ids(w); all[0] != good || len(all) > 5 {
		t.Errorf("%v are left, and %s was the last good one", all, good)
	}
	w.Run("status").Says("mass deletion", "snapguard restore "+good)
	w.Run("restore", "--dry-run", "0s-ago").Says("snapguard restore " + good)
	w.Restore(good)
	w.Check(want)
	w.Snapshot()
	w.Run("status").Omits("mass deletion")
}

func TestMassDeletionHiddenByAdditions(t *testing.T) {
	t.Parallel()
	w := byCopy(t)
	w.Configure(keepNothing)
	w.Sh("mkdir src; cd src; seq 40 | split -l 1")
	good := snapshot(w)
	w.Sh("rm -r src; mkdir node_modules; cd node_modules; seq 100 200 | split -l 1")
	after := snapshot(w)
	snapshot(w)
	newest := snapshot(w)
	w.Run("prune", "--yes")
	left(w, good, after, newest)
}

func TestWrapPrunes(t *testing.T) {
	t.Parallel()
	w := byCopy(t)
	w.Configure(keepNothing + "sessions = 0\n")
	old := snapshot(w)
	w.Wrap("echo 1 > a")
	testenv.Eventually(t, "wrap to prune", func() bool { return !slices.Contains(ids(w), old) })
	snapshot(w)
	w.Run("prune", "--yes")
	w.Restore("start")
	if w.Exists("a") {
		t.Error("that was not the session's start")
	}
}

func TestDelete(t *testing.T) {
	t.Parallel()
	w := byCopy(t)
	first, pinned, newest := snapshot(w), snapshot(w), snapshot(w)
	w.Run("pin", pinned)
	w.Try("delete").Exits(2)
	w.Try("delete", "--yes", "now").Exits(2)
	w.Try("delete", first).Exits(2).Says("--yes")
	w.Try("delete", "--yes", first, "aaaa").Exits(1).Says("aaaa")
	w.Try("delete", "--yes", first, pinned).Exits(1).Says("snapguard unpin " + pinned)
	w.Run("delete", "--dry-run", newest).Says("newest snapshot of a place")
	left(w, first, pinned, newest)

	want := w.Tree()
	w.Run("delete", "--yes", first, newest, first).Says("Dropped 2 snapshots and freed 2.0 MiB")
	left(w, pinned)
	w.Check(want)
	// The next snapshot must not count on the data that has just gone.
	again := world.Decode[world.Snapshot](w.Run("snapshot", "--json")).ID
	w.Sh("rm churn")
	w.Restore(again)
	w.Check(want)
}

func TestSessions(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	before := snapshot(w)
	end := running(w)
	session := w.List().Sessions[0].ID
	w.Run("status").Says("Session " + session)
	w.Try("delete", "--yes", session).Exits(1).Says("running")
	w.Try("purge", "--yes").Exits(1).Says("1 session")
	end()
	w.Run("pin", session).Says("Pinned 2 snapshots")
	w.Run("unpin", "start", "end").Says("Unpinned 2 snapshots")
	w.Run("delete", "--yes", "start").Says("which undo needs")
	w.Run("delete", "--yes", session)
	left(w, before)
}

func TestPurge(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	w.Run("purge").Says("no store")
	id := snapshot(w)
	want := w.Tree()
	w.Try("purge").Exits(2).Says("1 snapshot", "--yes")
	w.Run("purge", "--dry-run")
	left(w, id)
	if !world.Decode[struct{ Removed bool }](w.Run("purge", "--yes", "--json")).Removed || w.Exists(w.Store) {
		t.Error("the store is still there")
	}
	w.Check(want)

	snapshot(w)
	w.Write(w.Store+"/mine", "kept")
	w.Sh(`rm "$1"/sealed/store/{catalog.?,format}`, w.Store)
	w.Run("purge", "--yes")
	if got := w.Sh(`ls -A "$1"`, w.Store); got != "mine" {
		t.Errorf("of a damaged store, this is left: %s", got)
	}
}

func TestPurgeFinishesOneThatWasCutOff(t *testing.T) {
	t.Parallel()
	w := byCopy(t)
	snapshot(w)
	w.Sh(`cd "$1"; chmod 700 sealed; mv sealed/store sealed/removed; rm sealed/removed/format`, w.Store)
	if w.Run("purge", "--yes"); w.Exists(w.Store) {
		t.Error("the store is still there")
	}
}

func TestPurgeLeavesWhatIsNoStore(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	w.Write("README.txt", "mine")
	w.Write("sealed/store/letter", "mine too")
	want := w.Tree()
	w.Run("purge", "--yes", "--store", w.Work).Says("no store")
	w.Check(want)
}
