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

func TestFormat1(t *testing.T) {
	testenv.NeedPrograms(t, "setfattr", "setfacl")
	w := world.New(t)
	for _, name := range []string{"format-1.tar.gz", "tree.sh"} {
		data, err := os.ReadFile("testdata/" + name)
		if err != nil {
			t.Fatal(err)
		}
		w.Write(name, string(data))
	}
	w.Sh(`tar -xzf format-1.tar.gz --delay-directory-restore
		mkdir first second
		(cd first; bash ../tree.sh first)
		(cd second; bash ../tree.sh first; bash ../tree.sh second)`)
	w = w.With("SNAPGUARD_STORE=" + w.Path("snapguard"))
	check := func(when, state, to string) {
		t.Helper()
		w.Run("restore", "--yes", "--to", to, when, recorded)
		treecmp.Check(t, treecmp.Read(t, w.Path(state)), w.Path(to))
	}

	w.Run("list", "--json").Says(`"label":"first"`, `"pinned":true`, "session-start", "session-end", "before-restore", "tree.sh")
	w.Run("verify")
	check("@first", "first", "by-label")
	check("start", "first", "start")
	check("end", "second", "end")

	// It can be added to and collected, too.
	w.Run("snapshot", "second")
	w.Run("prune", "--yes")
	w.Run("verify")
	check("@first", "first", "afterwards")
}
