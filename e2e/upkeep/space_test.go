package upkeep

import (
	"fmt"
	"strings"
	"testing"

	"github.com/snapguard/snapguard/internal/testing/world"
)

// fiveSessions fills a fifth of a store of 10 MiB. Only the first session has .env.
func fiveSessions(t *testing.T) (*world.World, []string) {
	w := byCopy(t)
	w.Configure("store.max_size = '10MiB'")
	w.Write(".env", "secret")
	for range 5 {
		session(w, "rm -f .env; head -c 400K /dev/urandom >churn")
	}
	return w, ids(w)
}

func TestLargeFilesNeverCostTheLastSessions(t *testing.T) {
	t.Parallel()
	for name, script := range map[string]string{
		"one that would not fit":   "head -c 9420K /dev/urandom >big",
		"one that would then fit":  "head -c 8M /dev/urandom >big",
		"many that would not fit":  "head -c 20M /dev/urandom | split -b 100K",
		"many that would then fit": "head -c 8200K /dev/urandom | split -b 100K",
		"a few, of falling length": "for n in 5 4 3; do head -c ${n}M /dev/urandom >big$n; done",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w, all := fiveSessions(t)
			w.Sh(script)
			w.Try("snapshot").Exits(3).Says("no-space").Omits("dropped")
			session(w, "true").Omits("dropped")
			// The files that were left out do not take the room that edits need.
			session(w, "head -c 20K /dev/urandom >edit").Omits("dropped")
			w.Run("show", ids(w)[len(ids(w))-1], "edit")
			stillThere(w, all...)
			w.Run("show", all[0], ".env").Says("secret")
		})
	}
}

func TestALargeSafetySnapshotNeverCostsTheLastSessions(t *testing.T) {
	t.Parallel()
	w, all := fiveSessions(t)
	w.Sh("head -c 8500K /dev/urandom >big")
	safety := w.Restore(all[9]).Safety
	w.Run("prune", "--yes").Says("kept for restores", "snapguard delete "+safety)
	stillThere(w, all...)
}

func TestWhatGoesForSpaceIsSaid(t *testing.T) {
	t.Parallel()
	const change = "head -c 1M /dev/urandom >churn"
	for name, command := range map[string]func(*world.World) world.Result{
		"snapshot": func(w *world.World) world.Result { return w.TrySh(change + "; snapguard snapshot").Exits(0) },
		"wrap":     func(w *world.World) world.Result { return session(w, change) },
		"wrap, over the budget": func(w *world.World) world.Result {
			w.Configure("store.max_size = '3.5MiB'")
			return session(w, "true")
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := byCopy(t)
			w.Configure("store.max_size = '5.5MiB'")
			all := []string{snapshot(w), snapshot(w), snapshot(w), snapshot(w), snapshot(w)}
			result := command(w)
			remaining := strings.Join(ids(w), " ")
			gone := 0
			for _, id := range all {
				if !strings.Contains(remaining, id) {
					gone++
				}
			}
			result.Says(fmt.Sprintf("dropped %d snapshot", gone))
		})
	}
}

func TestEverySnapshotTriesAgainToMakeRoom(t *testing.T) {
	t.Parallel()
	w := byCopy(t)
	w.Configure("store.max_size = '3.5MiB'")
	all := []string{snapshot(w), snapshot(w), snapshot(w)}
	w.Run("pin", all[0], all[1])
	w.Sh("head -c 1M /dev/urandom >churn")
	w.Try("snapshot").Exits(3).Says("no-space")
	w.Run("unpin", all[0], all[1])
	if s := w.Snapshot(); len(s.Uncovered) > 0 {
		t.Errorf("%v is still left out", s.Uncovered)
	}
}

func TestBuildOutputMakesNoMassDeletion(t *testing.T) {
	t.Parallel()
	for _, dir := range []string{"build", "node_modules"} {
		t.Run(dir, func(t *testing.T) {
			t.Parallel()
			w := byCopy(t)
			w.Configure("store.max_size = '5MiB'")
			w.Write("main.c", "source")
			for range 6 {
				session(w, "mkdir "+dir+"; head -c 1000K /dev/urandom | split -b 10K - "+dir+"/").Omits("no-space")
				session(w, "rm -r "+dir)
			}
			w.Run("status").Omits("mass deletion")
		})
	}
}

func TestLostSourceIsHeldBesideManyPackages(t *testing.T) {
	t.Parallel()
	w := byCopy(t)
	w.Configure(keepNothing)
	w.Sh("mkdir src node_modules; seq 41 | split -l 1 - src/; seq 500 | split -l 1 - node_modules/")
	good := snapshot(w)
	w.Sh("rm -r src")
	snapshot(w)
	w.Sh("seq 600 | split -l 1 - node_modules/new")
	snapshot(w)
	w.Run("prune", "--yes")
	stillThere(w, good)
}

func TestACleanBuildGetsNoHintOfAMassDeletion(t *testing.T) {
	t.Parallel()
	w := byCopy(t)
	w.Sh("mkdir build src; seq 30 | split -l 1 - src/; seq 100 200 | split -l 1 - build/; echo all >Makefile")
	snapshot(w)
	for _, step := range []struct {
		removed string
		hinted  bool
	}{{"build", false}, {"src", true}} {
		w.Sh("rm -r " + step.removed)
		after := snapshot(w)
		w.Sh("echo more >>Makefile")
		for _, args := range [][]string{{"restore", "--dry-run", after}, {"diff", after}} {
			if r := w.Run(args...); strings.Contains(r.Stdout+r.Stderr, "after a mass deletion") != step.hinted {
				t.Errorf("without %s: %s", step.removed, r)
			}
		}
	}
}

func TestALostRepositoryIsStillHeld(t *testing.T) {
	t.Parallel()
	w := byCopy(t)
	w.Configure(keepNothing)
	w.Sh("git init -q --template=; for i in $(seq 30); do echo $i | git hash-object -w --stdin; done")
	good := snapshot(w)
	w.Sh("rm -rf .git")
	snapshot(w)
	snapshot(w)
	w.Run("prune", "--yes")
	stillThere(w, good)
}

func TestAFullStoreSaysWhatFreesIt(t *testing.T) {
	t.Parallel()
	w := byCopy(t)
	w.Sh("mkdir src; head -c 2M /dev/urandom | split -b 50K - src/")
	good := w.Snapshot().ID
	w.Sh("rm -r src")
	w.Snapshot()
	w.Configure("store.max_size = '1MiB'")
	w.Write("new", "text")
	command := "snapguard delete " + good
	w.Try("wrap", "--no-home", "true").Exits(125).Says("2.0 MiB is in snapshots from around a mass deletion", command)
	w.Sh(command + " --yes")
	session(w, "true")
}
