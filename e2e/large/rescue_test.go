package large

import (
	"slices"
	"syscall"
	"testing"

	"github.com/snapguard/snapguard/internal/sys/flock"
	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/internal/testing/treecmp"
	"github.com/snapguard/snapguard/internal/testing/world"
	"github.com/snapguard/snapguard/snap"
)

func TestDeletedFilesComeBack(t *testing.T) {
	for name, script := range map[string]string{
		"rm":                          `rm ~/Videos/*.mp4`,
		"rm of the parent":            `rm -rf ~/Videos`,
		"mv over them":                `cd ~/Videos; echo x >new; mv new a.mp4; echo y >new; mv new b.mp4`,
		"mv of large files over them": `cd ~/Videos; for f in *.mp4; do truncate -s 2M new; mv new $f; done`,
		"a copy and then rm":          `cp -p ~/Videos/*.mp4 $TMPDIR; rm ~/Videos/*.mp4`,
		"mv and then rm":              `mv ~/Videos $TMPDIR/old; rm -r $TMPDIR/old`,
		"chmod and then rm":           `chmod 0 ~/Videos/*.mp4; rm -f ~/Videos/*.mp4`,
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "")
			want := treecmp.Read(t, w.Path("~/Videos"))
			w.Wrap(script).Says("Rescued 2 large files (1.5 MiB)").Omits("NOT", "Nothing changed")
			w.Undo("--all")
			treecmp.Check(t, want, w.Path("~/Videos"))
			w.Run("verify")
		})
	}
}

func TestLossOfHome(t *testing.T) {
	w := newWorld(t, "")
	want := treecmp.Read(t, w.Path("~/Videos"))
	w.Wrap(`rm -rf ~ 2>/dev/null || true`).Says("Rescued 2 large files")
	outside := w.In(w.Top)
	outside.Undo(outside.List("--all").Sessions[0].ID, "--all")
	treecmp.Check(t, want, w.Path("~/Videos"))
}

func TestHolesAndHardLinksComeBack(t *testing.T) {
	w := newWorld(t, "")
	w.Sh(`cd ~/Videos; ln a.mp4 again.mp4; truncate -s 110M empty.img holes.img; echo end >>holes.img`)
	want := treecmp.Read(t, w.Path("~/Videos"))
	w.Wrap(`rm -r ~/Videos`).Says("Rescued 4 large files")
	w.Undo("--all")
	treecmp.Check(t, want, w.Path("~/Videos"))
}

func TestFilesThatKeepANameCostNothing(t *testing.T) {
	w := newWorld(t, "")
	const state = `stat -c '%n %h %x %y %z' ~/Videos/*.mp4`
	before := w.Sh(state)
	w.Wrap(`! ls -l /proc/$$/fd /proc/$PPID/fd | grep mp4`).Omits("escue", "moved")
	if after := w.Sh(state); after != before {
		t.Errorf("being held changed\n%s\ninto\n%s", before, after)
	}
	w.Wrap(`mv ~/Videos/a.mp4 $TMPDIR; ln ~/Videos/b.mp4 ~/b.mp4; rm ~/Videos/b.mp4`).
		Says("~/Videos/a.mp4 → "+w.Top+"/tmp/a.mp4").Omits("escue", "gone")
	if bytes := used(w); bytes > 100<<10 {
		t.Errorf("the store holds %d bytes", bytes)
	}
}

func TestTheRescueDoesNotWaitForTheEnd(t *testing.T) {
	w := newWorld(t, "")
	want := treecmp.Read(t, w.Path("~/Videos"))
	s := begin(w)
	helper := holders(w, "~/Videos/a.mp4")
	w.Sh(`rm ~/Videos/*.mp4`)
	testenv.Eventually(t, "their space to be given back", func() bool {
		return len(holders(w, "~/Videos/a.mp4"))+len(holders(w, "~/Videos/b.mp4")) == 0
	})
	if len(helper) != 1 {
		t.Fatalf("the file was held by %v", helper)
	}
	testenv.Must(t, syscall.Kill(helper[0], syscall.SIGKILL))
	s.end()
	w.Run("prune", "--yes")
	isDeletion := func(c world.Change) bool { return c.String() == w.Path("~/Videos/a.mp4") && c.Change == "deleted" }
	if !slices.ContainsFunc(w.Diff(s.start, "--", w.Home).Changes, isDeletion) {
		t.Error("diff does not show the deletion")
	}
	w.Restore(s.start, w.Path("~/Videos"))
	treecmp.Check(t, want, w.Path("~/Videos"))
}

func TestAKilledHelperLeavesAGapThatIsSaid(t *testing.T) {
	w := newWorld(t, "")
	s := begin(w)
	testenv.Must(t, syscall.Kill(holders(w, "~/Videos/a.mp4")[0], syscall.SIGKILL))
	testenv.Eventually(t, "the helper to die", func() bool { return len(holders(w, "~/Videos/a.mp4")) == 0 })
	w.Sh(`rm ~/Videos/a.mp4`)
	s.end().Says("has died")
	w.Try("restore", "--yes", s.start, w.Path("~/Videos")).Exits(3).Says("a.mp4", "too-large")
	w.Run("verify")
}

func TestEverySnapshotOfTheSameBytesIsFilled(t *testing.T) {
	w := newWorld(t, "")
	other := w.Snapshot(w.Home).ID
	w.Sh(`head -c 300K /dev/urandom >~/Videos/a.mp4`)
	earlier := w.Snapshot(w.Home).ID
	want := w.Read("~/Videos/a.mp4")
	s := begin(w)
	w.Sh(`mv ~/Videos/a.mp4 ~/renamed.mp4; head -c 200K /dev/urandom >~/new.mp4`)
	during := w.Snapshot(w.Home).ID
	testenv.Eventually(t, "the new file to be held", func() bool { return len(holders(w, "~/new.mp4")) > 0 })
	w.Sh(`rm ~/renamed.mp4 ~/new.mp4`)
	s.end().Says("Rescued 2 large files")
	for id, path := range map[string]string{earlier: "~/Videos/a.mp4", s.start: "~/Videos/a.mp4", during: "~/renamed.mp4"} {
		if w.Run("show", id, w.Path(path)).Stdout != want {
			t.Errorf("%s has other bytes for %s", id, path)
		}
	}
	w.Run("show", during, w.Path("~/new.mp4"))
	w.Try("show", other, w.Path("~/Videos/a.mp4")).Exits(1)
}

func TestTwoSessionsStoreAFileOnce(t *testing.T) {
	w := newWorld(t, "")
	first, second := begin(w), begin(w)
	w.Sh(`rm ~/Videos/b.mp4`)
	for _, s := range []*session{first, second} {
		s.end().Says("Rescued 1 large file")
		w.Run("show", s.start, w.Path("~/Videos/b.mp4"))
	}
	if bytes := used(w); bytes > 2000<<10 {
		t.Errorf("the store holds %d bytes", bytes)
	}
}

func TestASessionOfHooksAlone(t *testing.T) {
	w := newWorld(t, "")
	want := treecmp.Read(t, w.Path("~/Videos"))
	w.Sh(`ln -s "$BASH" $TMPDIR/agent`) // A shell by that name is not taken for a go-between.
	process := w.Start(w.Command(w.Top+"/tmp/agent", "-ec", agent+`call true; until [ -e $TMPDIR/go ]; do sleep 0.05; done
		call 'rm -r ~/Videos'`))
	testenv.Eventually(t, "the files to be held", func() bool {
		return len(holders(w, "~/Videos/a.mp4")) == 1 && len(holders(w, "~/Videos/b.mp4")) == 1 &&
			w.Try("show", taken(w, snap.SessionStart)[0], w.Path("~/Videos/index")).Code == 0
	})
	w.Sh(`touch $TMPDIR/go`)
	process.Wait().Exits(0)
	testenv.Eventually(t, "the session to end", func() bool { return len(taken(w, snap.SessionEnd)) == 1 })
	w.Undo("--all")
	treecmp.Check(t, want, w.Path("~/Videos"))
}

func TestAFileThatWasWrittenToIsNamed(t *testing.T) {
	w := newWorld(t, "")
	w.Wrap(`cd ~/Videos; echo x | dd of=b.mp4 conv=notrunc status=none; rm *.mp4`).
		Says("Rescued 1 large file (300", "Could NOT rescue 1 large file", "~/Videos/b.mp4 (1.2 MiB): it had been written to")
	w.Try("undo", "--all", "--yes").Exits(3).Says("b.mp4")
	if !w.Exists("~/Videos/a.mp4") || w.Exists("~/Videos/b.mp4") {
		t.Error("undo must bring back a.mp4, and nothing in the place of b.mp4")
	}
}

func TestTheBudgetHolds(t *testing.T) {
	w := newWorld(t, "store.max_size = '1MiB'")
	w.Wrap(`rm ~/Videos/*.mp4; echo more >>notes`).
		Says("Rescued 1 large file (300", "~/Videos/b.mp4 (1.2 MiB): no room").Omits("Not in the end snapshot")
	if bytes := used(w); bytes > 1<<20 {
		t.Errorf("the store holds %d bytes", bytes)
	}
}

func TestOldSnapshotsMakeRoom(t *testing.T) {
	w := newWorld(t, "store.max_size = '3MiB'")
	w.Sh(`for i in 1 2 3; do head -c 800K /dev/urandom >data; snapguard snapshot; done; : >data; snapguard snapshot`)
	want := w.Read("~/Videos/b.mp4")
	w.Wrap(`rm ~/Videos/b.mp4`).Says("Rescued 1 large file", "Space was short")
	if w.Undo("--all"); w.Read("~/Videos/b.mp4") != want {
		t.Error("other bytes came back")
	}
}

func TestAFileInTheWorkspaceThatHadNoRoom(t *testing.T) {
	w := newWorld(t, "store.max_size = '4MiB'")
	w.Sh(`head -c 3M /dev/urandom >old`)
	pinned := w.Snapshot().ID
	w.Run("pin", pinned)
	w.Sh(`rm old; head -c 2M /dev/urandom >data`)
	want := w.Tree()
	s := begin(w)
	w.Try("show", s.start, "data").Exits(1)
	w.Run("unpin", pinned)
	w.Run("delete", "--yes", pinned)
	w.Sh(`rm data`)
	awaitIn(w, s.start, "data")
	s.end()
	w.Undo()
	w.Check(want)
}

func TestTooFewDescriptors(t *testing.T) {
	w := newWorld(t, "")
	w.Sh(`cd ~/Videos; for i in {1..150}; do truncate -s $((2000 + i))K $i.img; done`)
	w.TrySh(`ulimit -n 300; snapguard wrap bash -c 'rm ~/Videos/*'`).Exits(0).
		Says("only 150 large files can be held open, so 2 more", "Rescued 150 large files", "~/Videos/a.mp4 (300 KiB): there were too many")
}

func TestAKillBetweenTheCopyAndItsRecordLeavesTheStoreSound(t *testing.T) {
	w := newWorld(t, "")
	s := begin(w)
	helper := holders(w, "~/Videos/b.mp4")[0]
	lock, err := flock.Wait(t.Context(), open(w).Dir()+"/catalog.lock", flock.Exclusive)
	testenv.Must(t, err)
	w.Sh(`rm ~/Videos/b.mp4`)
	testenv.Eventually(t, "the copy", func() bool { return used(w) > 1200<<10 })
	testenv.Must(t, syscall.Kill(helper, syscall.SIGKILL))
	s.end()
	lock.Release()
	w.Run("verify")
	w.Try("show", "--json", s.start, w.Path("~/Videos/b.mp4")).Exits(1).Says("not-covered")
	if w.Run("prune", "--yes"); used(w) > 100<<10 {
		t.Errorf("the store still holds %d bytes", used(w))
	}
}

func TestALargeFileInALinkedDirectory(t *testing.T) {
	w := newWorld(t, "")
	w.Sh(`mv ~/Videos "$1"; ln -s "$1" data`, w.Top+"/disk")
	want := treecmp.Read(t, w.Top+"/disk")
	w.Wrap(`rm data/*`).Says("Rescued 2 large files")
	w.Undo("--all")
	treecmp.Check(t, want, w.Top+"/disk")
}
