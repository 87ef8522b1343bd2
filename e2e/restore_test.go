package e2e

import (
	"testing"
	"time"

	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/internal/testing/treecmp"
	"github.com/snapguard/snapguard/internal/testing/world"
)

func TestRestoreOfOnePathMovesNothingElse(t *testing.T) {
	w := begin(t, repository)
	want, id := mark(w)
	w.Sh(`git checkout -q -- a; echo later >>b; echo new >new`)
	damaged := w.Tree()
	w.Run("restore", "--yes", id, "a").Says("--touch")
	treecmp.Equal(t, want.Only("a"), w.Tree().Only("a"))
	treecmp.Equal(t, damaged.Without("a", "."), w.Tree().Without("a", "."))
}

func TestRestoreTouchesOnlyWhatDiffers(t *testing.T) {
	w := begin(t, `mkdir d; echo a >d/a; echo b >d/b`)
	_, id := mark(w)
	const identity = `stat -c '%i %z' d/b; stat -c %i . d`
	before := w.Sh(identity)
	w.Sh(`echo x >d/a`)
	if done := w.Restore(id); !done.Written.Has(w.Path("d/a")) || done.Written.Has(w.Path("d/b")) || done.Source != id {
		t.Errorf("got %+v", done)
	}
	if after := w.Sh(identity); after != before {
		t.Errorf("inodes were %s, are %s", before, after)
	}
}

func TestPathsAreLiteralAndRelative(t *testing.T) {
	w := begin(t, `mkdir -p d/gone/deep; for f in 'd/*' d/a d/-rf d/gone/deep/f d/gone/other top; do echo old >"$f"; done`)
	_, id := mark(w)
	w.Sh(`rm -r d/gone; for f in 'd/*' d/a d/-rf top d/new; do echo new >"$f"; done`)
	w.In("d").Restore(id, "--", "*", "-rf", "gone/deep/f", "../top", "new", "./gone/deep/")
	holds(w, "d/*", "old", "d/a", "new", "d/-rf", "old", "d/gone/deep/f", "old", "d/gone/other", "", "top", "old", "d/new", "")
}

func TestSafetySnapshotHoldsOnlyWhatWasTouched(t *testing.T) {
	w := begin(t, `echo old | tee a b`)
	_, id := mark(w)
	w.Sh(`echo new | tee a b`)
	r := w.Run("restore", "--yes", id, "a")
	safety := newest(w, "before-restore").ID
	r.Says("snapguard restore " + safety)
	w.Sh(`echo later | tee b c`)
	w.Restore(safety)
	holds(w, "a", "new", "b", "later", "c", "later")
}

func TestDryRunAndNoTerminalChangeNothing(t *testing.T) {
	w := begin(t, `echo a >a`)
	_, id := mark(w)
	w.Sh(`rm a; echo b >b`)
	damaged := w.Tree()
	plan := world.Decode[world.Restore](w.Run("restore", "--json", "--dry-run", id))
	if !plan.DryRun || plan.Safety != "" || !plan.Written.Has(w.Path("a")) || !plan.Removed.Has(w.Path("b")) {
		t.Errorf("got %+v", plan)
	}
	w.TrySh(`yes | snapguard restore "$1"`, id).Exits(2).Says("--yes")
	w.Check(damaged)
	if n := len(w.List().Snapshots); n != 1 {
		t.Errorf("there are %d snapshots", n)
	}
}

func TestRestoreTo(t *testing.T) {
	w := begin(t, repository)
	want, id := mark(w)
	w.Sh(`rm -r src .env; mkdir ~/busy; echo mine >~/busy/mine`)
	damaged := w.Tree()
	w.Restore(id, "--to", "../copy")
	treecmp.Check(t, want, w.Path("~/copy"))
	w.Restore(id, "--to", "../busy")
	holds(w, "~/busy/mine", "mine")
	w.Restore(id, "src/main.c", "--to", "../one")
	if got := w.Sh(`find ../one -type f -exec cat {} +`); got != "code" {
		t.Errorf("got %q", got)
	}
	w.Check(damaged)
}

func TestRestoreTouch(t *testing.T) {
	w := begin(t, `echo old | tee a b; touch -d @1 a b`)
	_, id := mark(w)
	w.Sh(`echo new >a; touch -d '1 minute ago' ../built`)
	w.Restore(id, "--touch")
	holds(w, "a", "old")
	w.Sh(`test a -nt ../built; test b -ot ../built`)
}

func TestExcludedPathStaysWhenTheRuleIsDropped(t *testing.T) {
	w := begin(t, `mkdir x; echo old | tee a x/f`)
	w.Configure(`exclude = ["x/"]`)
	s := w.Snapshot()
	checkGap(w, s.Uncovered, "x", "excluded")
	w.Configure(``)
	w.Sh(`echo new | tee a x/f x/g`)
	want := w.Tree().Only("x")
	diff := w.Diff(s.ID)
	checkChanges(w, diff, map[string]string{"a": "modified"})
	checkGap(w, diff.Uncovered, "x", "excluded")
	w.Try("restore", "--yes", s.ID).Exits(0)
	w.Try("restore", "--yes", s.ID, "x/f").Exits(3).Says("excluded")
	holds(w, "a", "old")
	treecmp.Equal(t, want, w.Tree().Only("x"))
}

func TestNewRuleDoesNotLoseWhatItExcludes(t *testing.T) {
	w := begin(t, `mkdir x; echo old | tee x/f x/gone`)
	_, id := mark(w)
	w.Configure(`exclude = ["x/", "*.log"]`)
	w.Sh(`echo new | tee x/f; rm x/gone; mkdir d; echo log >d/a.log`)
	done := world.Decode[world.Restore](w.Try("restore", "--yes", "--json", id).Exits(3))
	holds(w, "x/gone", "old")
	w.Restore(done.Safety)
	holds(w, "x/f", "new", "d/a.log", "log")
}

func TestExcludedFileInANewDirectoryStays(t *testing.T) {
	w := begin(t, ``)
	w.Configure(`exclude = ["*.log"]`)
	_, id := mark(w)
	w.Sh(`mkdir d; echo log >d/a.log; echo b >d/b`)
	done := world.Decode[world.Restore](w.Try("restore", "--yes", "--json", id).Exits(3))
	holds(w, "d/b", "")
	w.Try("restore", "--yes", done.Safety).Exits(0)
	holds(w, "d/a.log", "log", "d/b", "b")
}

func TestDamagedStoreLeavesLiveFilesAlone(t *testing.T) {
	for name, harm := range map[string]string{
		"removed":     `rm -f "$f"`,
		"truncated":   `truncate -s 1000 "$f"`,
		"overwritten": `printf garbage | dd of="$f" bs=1 seek=20000 conv=notrunc`,
	} {
		t.Run(name, func(t *testing.T) {
			w := begin(t, `head -c 50000 /dev/urandom >a`).With("SNAPGUARD_BACKEND=copy")
			id := world.Decode[world.Snapshot](w.Run("snapshot", "--json")).ID
			w.Sh(`echo precious | tee a new`)
			want := w.Tree()
			w.Sh(`chmod -R u+rwx "$1"; f=$(find "$1" -type f -size +49000c -size -60000c); test -f "$f"; `+harm, w.Store)
			w.Try("restore", "--yes", id).Exits(1).Says("damaged")
			w.Check(want)
		})
	}
}

func TestKilledRestoreIsFinishedByTheSameCommand(t *testing.T) {
	w := begin(t, `mkdir d{1..9}; for d in d*; do seq 60 | split -l 1 - $d/; done`)
	want, _ := mark(w)
	when := time.Now().Format(time.RFC3339Nano)
	for killed, attempt := false, 0; !killed; attempt++ {
		if attempt == 20 {
			t.Fatal("the restore always ended before it could be killed")
		}
		w.Sh(`rm -r d{1..8}; echo new >d9/aa`)
		p := w.Start(w.Command("snapguard", "restore", "--yes", when))
		for !w.Exists("d1/ab") && !ended(p.Cmd) {
			time.Sleep(100 * time.Microsecond)
		}
		_ = p.Cmd.Process.Kill()
		killed = p.Wait().WasKilled()
	}
	w.Restore(when)
	w.Check(want)
}

func TestRestoreFollowsNoSymlink(t *testing.T) {
	w := begin(t, `mkdir d ~/victims; echo mine | tee f d/f; echo theirs | tee ~/victims/{f,g}; chmod 600 ~/victims/*`)
	victims := treecmp.Read(t, w.Path("~/victims"))
	want, id := mark(w)
	const plant = `ln -sf ../victims/f f; rm -r d; ln -s ../victims d; ln -s ../victims new`
	w.Sh(plant)
	w.Restore(id)
	w.Check(want)
	w.Sh(plant)
	w.Try("restore", "--yes", id, "d/f", "d/g").Exits(0)
	treecmp.Check(t, victims, w.Path("~/victims"))
}

func TestRestoreWritesThroughNoHardLink(t *testing.T) {
	w := begin(t, `echo mine >f; echo same | tee g; mkdir out; cp -a g out/g; echo theirs >out/f`)
	want, id := mark(w)
	w.Sh(`ln -f out/f f; ln -f out/g g; chmod 600 g`)
	others := w.Tree().Only("out")
	w.Restore(id, "f", "g")
	treecmp.Equal(t, want.Only("f", "g"), w.Tree().Only("f", "g"))
	treecmp.Equal(t, others, w.Tree().Only("out"))
}

func TestPartialRestoreAndHardLinks(t *testing.T) {
	w := begin(t, links)
	want, id := mark(w)
	w.Sh(`rm d/b`)
	w.Restore(id, "d")
	w.Check(want)

	w.Sh(`echo two >a`)
	w.Restore(id, "d/b")
	holds(w, "d/b", "one", "a", "two", "e/c", "two")
}

func TestFileOpenForWritingIsLeft(t *testing.T) {
	w := begin(t, `echo old | tee log read other`)
	want, id := mark(w)
	finish := untilPause(w, w.Shell(`echo new | tee log read other; mkdir d; exec 3>>log 4<read 5>d/new`+pause))
	if done := partly(w, "log", "in-use", "restore", id); done.Skipped.Reason(w.Path("d/new")) != "in-use" {
		t.Errorf("got %+v", done)
	}
	holds(w, "log", "new", "read", "old", "other", "old")
	w.Restore(id, "--force")
	w.Check(want)
	finish().Exits(0)
}

func TestRunningProgramIsReplaced(t *testing.T) {
	w := begin(t, `echo old >server`)
	want, id := mark(w)
	finish := untilPause(w, w.Shell(`rm server; cp "$BASH" server; exec ./server -c "$1"`, pause))
	w.Restore(id)
	w.Check(want)
	finish().Exits(0)
}

func TestUnreadablePathsAreUnknown(t *testing.T) {
	w := begin(t, `mkdir closed; echo s | tee closed/f secret a; chmod 000 closed secret`)
	if testenv.Privileged() {
		roundTrip(w, func() { w.Sh(wipe) })
		return
	}
	s := world.Decode[world.Snapshot](w.Try("snapshot", "--json").Exits(3))
	checkGap(w, s.Uncovered, "closed", "unreadable")
	checkGap(w, s.Uncovered, "secret", "unreadable")
	w.Sh(`echo more >>a`)
	w.Snapshot() // The gaps are no longer new.
	w.Sh(`chmod 700 closed secret`)
	w.Try("restore", "--yes", s.ID).Exits(3)
	w.Sh(`chmod 700 closed secret`)
	holds(w, "closed/f", "s", "secret", "s", "a", "s")
}

func TestLockedOut(t *testing.T) {
	for name, script := range map[string]string{
		"a file and a directory": `chmod 000 a d`,
		"everything":             `find . -depth -mindepth 1 -exec chmod 000 {} +`,
		"chmod -R 644":           `chmod 644 d/e d`,
		"edited first":           `echo new | tee a d/e/f d/new; mkdir n; echo n >n/n; chmod 000 a d/e/f d/new d n`,
		"the workspace itself":   `rm a; chmod 000 .`,
	} {
		t.Run(name, func(t *testing.T) {
			w := begin(t, `mkdir -p d/e; echo old | tee a d/e/f`)
			want, id := mark(w)
			w.Sh(script)
			damaged := w.Tree()
			done := w.In("~").Restore(id, w.Work)
			w.Check(want)
			w.In("~").Restore(done.Safety)
			w.Check(damaged)
		})
	}
}

func TestTakingBackAPartialRestoreRejoinsHardLinks(t *testing.T) {
	w := begin(t, links)
	_, id := mark(w)
	w.Sh(`echo two >a`)
	damaged := w.Tree()
	w.Restore(w.Restore(id, "d/b").Safety)
	w.Check(damaged)
}

func TestRestoreIgnoresTheUmask(t *testing.T) {
	w := begin(t, repository+`setfattr -n user.k -v v a src`)
	want, id := mark(w)
	w.Sh(wipe+`; touch new; umask 077; snapguard restore --yes "$1"`, id)
	w.Check(want)
	w.Snapshot()
}

func TestTwoRestoresAtOnce(t *testing.T) {
	w := begin(t, `mkdir d{1..5}; for d in d*; do seq 30 | split -l 1 - $d/; done`)
	want, id := mark(w)
	w.Sh(`rm -r d{1..3}; for f in d4/*; do echo new >$f; done`)
	other := w.Start(w.Command("snapguard", "restore", "--json", "--yes", id))
	asListed(w.Try("restore", "--json", "--yes", id))
	asListed(other.Wait())
	treecmp.Equal(t, want.WithoutDirTimes(), w.Tree().WithoutDirTimes())
}
