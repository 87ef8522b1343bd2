// Package agents tests steps and hooks from outside. The tests with the build tag
// agents use the real command lines, against a scripted model; run.sh starts them.
package agents

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/repo"
	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/internal/testing/world"
	"github.com/snapguard/snapguard/snap"
)

func TestMain(m *testing.M) { world.Main(m) }

const prompt = "tidy up the project"

func open(w *world.World) *repo.Repo {
	w.T.Helper()
	r, err := repo.Open(repo.Options{Path: w.Store})
	if err != nil {
		w.T.Fatal(err)
	}
	return r
}

// sessions returns the snapshots of each session, oldest first.
func sessions(w *world.World) (all [][]snap.Snapshot) {
	w.T.Helper()
	snapshots, err := open(w).Snapshots()
	if err != nil {
		w.T.Fatal(err)
	}
	for _, s := range snapshots {
		if s.Trigger == snap.SessionStart {
			all = append(all, []snap.Snapshot{s})
		} else if i := slices.IndexFunc(all, func(o []snap.Snapshot) bool { return o[0].Session.ID == s.Session.ID }); i >= 0 {
			all[i] = append(all[i], s)
		}
	}
	return all
}

// stepsIn returns the steps in the snapshots of one session.
func stepsIn(session []snap.Snapshot) []history.Step {
	return history.NewTimeline(session, nil).Sessions()[0].Steps()
}

// steps returns those of the only session, once it has ended.
func steps(w *world.World) []history.Step {
	w.T.Helper()
	return stepsIn(onlySession(w))
}

// awaitEnd waits until no session is live, and no process of snapguard's is left
// to write to the store.
func awaitEnd(w *world.World) {
	w.T.Helper()
	testenv.Eventually(w.T, "the sessions to end", func() bool {
		live, err := open(w).LiveSessions()
		testenv.Must(w.T, err)
		return len(live) == 0 && len(keepers(w)) == 0
	})
}

// keepers returns the processes that hooks have started in this world.
func keepers(w *world.World) (pids []int) {
	files, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, file := range files {
		if words, _ := os.ReadFile(file); strings.HasPrefix(string(words), "snapguard\x00keep-session") && strings.Contains(string(words), w.Top+"/") {
			pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(file)))
			pids = append(pids, pid)
		}
	}
	return pids
}
