// Package moves tests, from outside, that a project keeps its history when it is moved.
package moves

import (
	"strings"
	"testing"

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

func prints(w *world.World, script, want string) {
	w.T.Helper()
	if got := strings.Join(strings.Fields(w.Sh(script)), " "); got != want {
		w.T.Fatalf("%s printed %q, want %q", script, got, want)
	}
}
