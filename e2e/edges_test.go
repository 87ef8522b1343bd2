package e2e

import (
	"strings"
	"testing"
	"time"

	"github.com/snapguard/snapguard/internal/testing/treecmp"
)

func TestKilledTakeBackFinishesTheDirectoriesThatItMade(t *testing.T) {
	for name, c := range map[string]struct {
		dir  string
		args []string
	}{
		"undo":              {"tree", []string{"undo"}},
		"missing":           {"tree", []string{"restore", "--missing", "start"}},
		"undo in home":      {"~/tree", []string{"undo", "--all"}},
		"application state": {"~/.mozilla", []string{"restore", "--all", "start"}},
	} {
		t.Run(name, func(t *testing.T) {
			w := begin(t, `mkdir -p `+c.dir+`/firefox/d{1..9}; for d in `+c.dir+`/firefox/d*; do seq 60 | split -l 1 - $d/; done`)
			args := append(c.args, "--yes")
			want := treecmp.Read(t, w.Path(c.dir))
			for killed, attempt := false, 0; !killed; attempt++ {
				if attempt == 20 {
					t.Fatal("it always ended before it could be killed")
				}
				w.Wrap(`rm -r ` + c.dir)
				p := w.Start(w.Command("snapguard", args...))
				for !w.Exists(c.dir+"/firefox/d1/ab") && !ended(p.Cmd) {
					time.Sleep(100 * time.Microsecond)
				}
				_ = p.Cmd.Process.Kill()
				killed = p.Wait().WasKilled()
			}
			w.Run(args...)
			treecmp.Equal(t, want, treecmp.Read(t, w.Path(c.dir)))
		})
	}
}

func TestWorktreesInABareRepository(t *testing.T) {
	w := begin(t, `echo lock >yarn.lock`+repository+`git clone -q --bare . ~/bare; cd ~/bare; git worktree add -q main; git worktree add -q other`)
	main := w.In("~/bare/main")
	want := treecmp.Read(t, w.Path("~/bare/main"))
	main.Wrap(`rm a yarn.lock ../other/a; echo x >>b; echo new >new`).Says("2 deleted")
	main.Run("diff").Says("yarn.lock", "other/a")
	damaged := treecmp.Read(t, w.Path("~/bare/main"))
	safety := main.Restore("start").Safety
	treecmp.Check(t, want, w.Path("~/bare/main"))
	holds(w, "~/bare/other/a", "")
	main.Restore(safety)
	treecmp.Check(t, damaged, w.Path("~/bare/main"))
	main.Undo("--all")
	holds(w, "~/bare/other/a", "a")
	w.Sh(`rm -rf ~/bare`)
	w.Restore("start", w.Path("~/bare"))
	treecmp.Check(t, want, w.Path("~/bare/main"))
	holds(w, "~/bare/other/yarn.lock", "lock")
}

func TestNamedSymlinkToHomeIsNotHome(t *testing.T) {
	w := begin(t, `echo a >a`)
	w.Wrap(`ln -s ~ link`)
	w.Sh(`echo later >~/note`)
	w.Restore("start", "link")
	holds(w, "link", "", "~/note", "later")
}

func TestSymlinkInADirectorysPlaceIsNotFollowedAfterManySnapshots(t *testing.T) {
	w := begin(t, `mkdir d ~/other; echo old | tee d/f ~/other/f`)
	w.Wrap(`rm -r d; ln -s ~/other d`)
	w.Sh(`echo later >~/other/f; for i in {1..8}; do snapguard snapshot; done`)
	w.Restore("start", "d/f")
	holds(w, "d/f", "old", "~/other/f", "later")
}

// Listing the directory once for each of these would take minutes.
func TestManyNamedPaths(t *testing.T) {
	w := begin(t, `mkdir ~/flat; cd ~/flat; seq 10000 | xargs touch; snapguard snapshot ~; seq 10000 | xargs rm`)
	const count = ` | grep -o '/flat/[0-9]*"' | wc -l`
	for _, command := range []string{`restore --dry-run 0s-ago`, `diff 0s-ago --`} {
		if got := w.Sh(`ulimit -t 15; cd ~/flat; snapguard --json ` + command + ` $(seq 10000)` + count); got != "10000" {
			t.Errorf("%s lists %s paths", command, got)
		}
	}
}

func TestPrintedCommandsWorkWhenPasted(t *testing.T) {
	w := begin(t, `mkdir ~/'the other'; echo old >~/'the other'/f`)
	for _, command := range []string{
		`snapshot ~/'the other'`,
		`snapshot ~`,
		`snapshot -C ~/'the other' --store ../store`,
		`diff 0s-ago -C ~/'the other' --store ../store`,
		`restore 1d-ago -C ~/'the other' --store ../store`,
		`wrap --store ~/store rm ~/'the other'/f 2>/dev/null; snapguard undo --yes --store ~/store`,
	} {
		w.Sh(`case $1 in diff*) rm ~/'the other'/f; esac`, command)
		r := w.TrySh(`snapguard ` + command + ` 2>&1 | grep -o 'snapguard \(restore\|undo --all\) .*' | tail -1 || true`).Says("snapguard ")
		w.Sh(`rm -f ~/'the other'/f; ` + strings.TrimSpace(r.Stdout) + ` --yes`)
		holds(w, "~/the other/f", "old")
	}
}

func TestHintsNameTheStoreThatWasNamed(t *testing.T) {
	w := begin(t, `mkdir dir; snapguard snapshot --store ~/other -m first; snapguard pin --store ~/other @first`)
	for _, args := range [][]string{{"delete", "--yes", "@first"}, {"show", "@first", "absent"}, {"show", "@first", "dir"}} {
		w.Try(append(args, "--store", w.Home+"/other")...).Exits(1).Says(" --store " + w.Home + "/other")
	}
	w.Run("status", "--store", w.Home+"/other").Says("snapguard snapshot ~ --store " + w.Home + "/other")
}

func TestMissingDoesNotClaimThatAllIsAsItWas(t *testing.T) {
	w := begin(t, `echo old >a; snapguard snapshot; echo new >a`)
	w.Run("restore", "--missing", "0s-ago").Says("nothing is missing").Omits("as it was")
}

func TestPathThatASafetySnapshotLacksIsRefused(t *testing.T) {
	w := begin(t, `echo old | tee a b; snapguard snapshot; echo new >a`)
	safety := w.Restore("0s-ago").Safety
	w.Sh(`echo later >b`)
	w.Try("restore", "--yes", safety, "b").Exits(1).Says("only what a restore touched")
	w.Restore(safety, "a")
	holds(w, "a", "new", "b", "later")
}

func TestAllOfACheckpointTellsOfDamageInHome(t *testing.T) {
	w := begin(t, `echo note >~/note`)
	w.Wrap(`echo a >a; snapguard wrap rm ~/note`)
	w.Run("restore", "--yes", "--all", newest(w, "checkpoint").ID).Says("outside the workspace", "snapguard undo --all")
}

func TestMissingTellsOfAFileInTheWayAndLeavesIt(t *testing.T) {
	w := begin(t, `mkdir d; echo old >d/f; snapguard snapshot; rm -r d; echo mine >d`)
	partly(w, "d", "conflict", "restore", "--missing", "0s-ago")
	partly(w, "d", "conflict", "restore", "--missing", "0s-ago", "d/f")
	holds(w, "d", "mine")
	w.Restore("--missing", "--force", "0s-ago")
	holds(w, "d/f", "old")
}

func TestPathThatNoSnapshotCanHoldIsRefused(t *testing.T) {
	w := begin(t, `echo a >a; snapguard snapshot --store store`)
	w.Try("restore", "--yes", "--store", "store", "0s-ago", "a/b").Exits(1).Says("neither in that snapshot nor on disk")
	w.Try("restore", "--yes", "--store", "store", "0s-ago", "store").Exits(1).Says("never captured")
}
