// Package moves tests, from outside, that a project keeps its history when it is moved.
package moves

import (
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/internal/testing/treecmp"
	"github.com/snapguard/snapguard/internal/testing/world"
)

func TestMain(m *testing.M) { world.Main(m) }

// project has enough files for their loss to be a mass deletion, in it and in home.
const project = `git init -q; echo secret >.env; mkdir src; for i in $(seq 40); do echo $i >src/f$i; done; `

func begin(t *testing.T, script string) *world.World {
	t.Helper()
	t.Parallel()
	w := world.New(t)
	w.Sh(script)
	return w
}

// damaged returns a world in which a session has deleted .env, and the workspace as it was before.
func damaged(t *testing.T) (*world.World, treecmp.Tree) {
	t.Helper()
	w := begin(t, project)
	want := w.Tree()
	w.Wrap(`rm .env`)
	return w, want
}

// undoes requires that undo, run in dir, makes it what is wanted.
func undoes(w *world.World, dir string, want treecmp.Tree) {
	w.T.Helper()
	w.In(dir).Undo()
	treecmp.Check(w.T, want, w.Path(dir))
}

func hasNoSession(w *world.World, dir string) {
	w.T.Helper()
	w.In(dir).Try("undo", "--yes").Exits(1)
}

// runDaemonUntilSnapshotOf returns what the daemon has said by then.
func runDaemonUntilSnapshotOf(w *world.World, dir string) world.Result {
	w.T.Helper()
	w.Configure("[schedule]\nworkspace = '@every 1s'\nhome = '@every 1s'\n")
	daemon := w.Start(w.Command("snapguard", "daemon"))
	isOfDir := func(s world.Snapshot) bool { return s.Trigger == "schedule" && s.Roots[0].Path == w.Path(dir) }
	deadline := time.Now().Add(time.Minute)
	for !slices.ContainsFunc(w.List("--all").Snapshots, isOfDir) {
		if time.Now().After(deadline) {
			w.T.Fatalf("the daemon takes no snapshot of %s", dir)
		}
		time.Sleep(100 * time.Millisecond)
	}
	testenv.Must(w.T, daemon.Cmd.Process.Signal(syscall.SIGTERM))
	return daemon.Wait()
}

func prints(w *world.World, script, want string) {
	w.T.Helper()
	if got := strings.Join(strings.Fields(w.Sh(script)), " "); got != want {
		w.T.Fatalf("%s printed %q, want %q", script, got, want)
	}
}
