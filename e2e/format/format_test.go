// Package format shows that a store of every released format still opens whole.
package format

import (
	"os"
	"testing"

	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/internal/testing/treecmp"
	"github.com/snapguard/snapguard/internal/testing/world"
)

func TestMain(m *testing.M) { world.Main(m) }

// recorded is the workspace that the fixtures are of.
const recorded = "/home/user/project"

// unpack returns a world whose store is a fixture, and whose workspace has the
// script that makes the fixture's trees, as tree.sh.
func unpack(t *testing.T, fixture, script string) *world.World {
	t.Helper()
	w := world.New(t)
	for from, to := range map[string]string{fixture: "fixture.tar.gz", script: "tree.sh"} {
		data, err := os.ReadFile("testdata/" + from)
		testenv.Must(t, err)
		w.Write(to, string(data))
	}
	w.Sh(`tar -xzf fixture.tar.gz --delay-directory-restore`)
	return w.With("SNAPGUARD_STORE=" + w.Path("snapguard"))
}

// checkRestore requires that the recorded workspace at WHEN is the tree in state.
func checkRestore(w *world.World, when, state string) {
	w.T.Helper()
	to := w.Sh(`mktemp --dry-run`)
	w.Run("restore", "--yes", "--to", to, when, recorded)
	treecmp.Check(w.T, treecmp.Read(w.T, w.Path(state)), to)
}

func TestFormat1(t *testing.T) {
	t.Parallel()
	testenv.NeedPrograms(t, "setfattr", "setfacl")
	w := unpack(t, "format-1.tar.gz", "tree.sh")
	w.Sh(`mkdir first second
		(cd first; bash ../tree.sh first)
		(cd second; bash ../tree.sh first; bash ../tree.sh second)`)

	w.Run("list", "--json").Says(`"label":"first"`, `"pinned":true`, "session-start", "session-end", "before-restore", "tree.sh")
	w.Run("verify")
	checkRestore(w, "@first", "first")
	checkRestore(w, "start", "first")
	checkRestore(w, "end", "second")

	// It can be added to and collected, too.
	w.Run("snapshot", "second")
	w.Run("prune", "--yes")
	w.Run("verify")
	checkRestore(w, "@first", "first")
}
