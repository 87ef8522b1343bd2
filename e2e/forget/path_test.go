package forget

import (
	"slices"
	"testing"

	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/internal/testing/world"
)

func TestAPathGoesFromEverySnapshotAndAllElseStays(t *testing.T) {
	w := newWorld(t)
	w.Write("large", noise(1, 400<<10)) // Beside this the secret is too little for a prune to copy the pack.
	w.Write("conf/.env", secret+" one")
	first := w.Snapshot().ID
	w.Run("pin", first)
	w.Wrap(`printenv SECRET >conf/.env; echo two >conf/app`)
	w.Undo()
	before := ids(w)

	w.Run("forget", "--dry-run", "conf/.env").Says("To forget", "~/proj/conf/.env", "2 file versions")
	w.Try("forget", "conf/.env").Exits(2).Says("--yes")
	w.StoreHas(secret)
	r := forget(w, "conf/.env")
	w.StoreLacks(secret)
	if after := ids(w); !slices.Equal(after, before) || len(r.Rewritten) != len(before) || !r.Complete {
		t.Fatalf("of %q, %q are left after %+v", before, after, r)
	}
	w.Run("verify")
	w.Try("show", first, "conf/.env").Exits(1).Omits(secret)
	w.Try("delete", "--yes", first).Exits(1).Says("pinned")

	w.Run("redo", "--yes")
	wantFile(w, "conf/app", "two\n")
	w.Sh(`rm large`)
	w.Restore(first)
	wantFile(w, "large", noise(1, 400<<10))
	wantFile(w, "conf/.env", secret+" one")
	w.Run("forget", "--yes", "conf/.env").Says("No snapshot holds")
}

func TestNothingRemovesAForgottenFileThatWasNew(t *testing.T) {
	w := newWorld(t)
	w.Write("old", "old")
	first := w.Snapshot().ID
	w.Wrap(`mkdir -p new/dir; printenv SECRET | tee top >new/dir/key; echo other >new/other`)
	forget(w, "top", "new/dir/key")
	for _, takeBack := range [][]string{{"undo"}, {"redo"}, {"restore", first}, {"redo"}, {"restore", first, "new", "top"}} {
		w.Run(append(takeBack, "--yes")...)
		if w.Exists("new/other") != (takeBack[0] == "redo") || !w.Exists("top") || !w.Exists("new/dir/key") {
			t.Fatalf("after %q there is:\n%s", takeBack, w.Sh("find ."))
		}
	}
	w.StoreLacks(secret)
}

func TestRedoKeepsAForgottenFileThatAnUndoBroughtBack(t *testing.T) {
	w := newWorld(t)
	w.Sh(`mkdir dir; printenv SECRET >dir/key; echo other >dir/other`)
	w.Wrap(`rm -r dir`)
	w.Undo()
	forget(w, "dir/key")
	w.Run("redo", "--yes")
	if !w.Exists("dir/key") || w.Exists("dir/other") {
		t.Fatalf("there is:\n%s", w.Sh("find ."))
	}
}

func TestADirectoryGivesItsRoomBack(t *testing.T) {
	w := newWorld(t)
	w.Write("data/a/one", noise(1, 1500<<10))
	w.Write("data/two", noise(2, 500<<10))
	w.Wrap(`rm -r data; echo kept >kept`)
	if r := forget(w, "data/"); r.Freed < 2000<<10 || r.Versions != 2 || len(r.Recaptured) != 0 {
		t.Fatalf("got %+v", r)
	}
	w.Run("verify")
}

func TestAWholeProjectCanBeForgotten(t *testing.T) {
	w := newWorld(t)
	w.Sh(`printenv SECRET >key; echo note >~/note`)
	w.Wrap(`echo more >more`)
	forget(w, ".")
	w.StoreLacks(secret)
	for _, command := range []string{"list", "status", "verify", "diff"} {
		w.Run(command)
	}
	w.Try("undo", "--yes")
	w.Try("restore", "--yes", "start")
	wantFile(w, "more", "more\n")
	if got := w.Run("show", "start", w.Path("~/note")).Stdout; got != "note\n" {
		t.Fatalf("home's file is %q", got)
	}
	w.Snapshot()
	w.StoreHas(secret)
}

func TestADatabaseGoesWithItsLog(t *testing.T) {
	w := newWorld(t)
	w.Sh(`printf 'SQLite format 3\0' >app.db; printenv SECRET >app.db-wal`)
	w.Snapshot()
	wantPaths(w, "the paths", forget(w, "app.db").Paths, "app.db", "app.db-wal")
	w.StoreLacks(secret)
}

func TestAMovedProjectIsForgottenUnderItsOldPathToo(t *testing.T) {
	for name, to := range map[string]string{"in home": "~/renamed", "out of home": "~/../elsewhere"} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.Sh(`printenv SECRET >key; echo kept >kept`)
			w.Wrap(`true`)
			w.In("~").Sh(`mv proj "$1"`, w.Path(to))
			w = w.In(to)
			if r := forget(w, "key"); len(r.Copies) != 0 {
				t.Fatalf("got %+v", r)
			}
			w.StoreLacks(secret)
			w.Run("show", "start", "kept").Says("kept")
		})
	}
}

func TestTheSameBytesUnderAnotherPathStayAndAreNamed(t *testing.T) {
	w := newWorld(t)
	w.Sh(`printenv SECRET | tee key >~/backup; ln key twin; touch empty`)
	w.Wrap(`true`)
	r := w.Run("forget", "--yes", "key").Says("~/backup", "~/proj/twin", "snapguard forget ~/backup ~/proj/twin")
	w.Run("show", "start", "twin").Says(secret)
	r.Omits("empty")
	forget(w, "twin", w.Path("~/backup"))
	w.StoreLacks(secret)
}

func TestTheAdviceKeepsAFileFromBeingCapturedAgain(t *testing.T) {
	w := newWorld(t)
	w.Write("a [1].env", secret)
	w.Snapshot()
	const line = `exclude = ["~/proj/a \\[1].env"]`
	w.Run("forget", "--yes", "a [1].env").Says("captured again", line)
	// The last capture must not stand in for data that is gone.
	if got := w.Run("show", w.Snapshot().ID, "a [1].env").Stdout; got != secret {
		t.Fatalf("captured %q", got)
	}
	w.Configure(line)
	w.Run("forget", "--yes", "a [1].env").Omits("captured again")
	w.Wrap(`true`)
	w.StoreLacks(secret)
}

func TestBadInputChangesNothing(t *testing.T) {
	w := newWorld(t)
	w.Try("forget", "--yes", "key").Exits(1).Says("in no snapshot")
	w.Write("key", secret)
	w.Snapshot()
	w.Try("forget", "--yes", "key", "typo").Exits(1).Says("typo is in no snapshot")
	w.Try("forget", "--yes").Exits(2)
	w.Try("forget", "--yes", "").Exits(2)
	w.Try("forget", "--yes", "--text", secret).Exits(2).Omits(secret)
	for _, input := range []string{"", "\n", "short\n", "            \n", "with a \x00 in it", noise(1, 1<<20)} {
		tryText(w, input, "--yes").Exits(2)
	}
	tryText(w, secret).Exits(2).Says("--yes")
	tryText(w, secret, "--dry-run").Exits(0).Says("~/proj/key")
	w.StoreHas(secret)
}

func TestAnAgentCannotForget(t *testing.T) {
	w := newWorld(t)
	w.Write("key", secret)
	for _, line := range []string{`snapguard --json forget --yes key`, `env -u SNAPGUARD_SESSION snapguard --json forget --yes key`} {
		w.Try("wrap", "--no-home", "bash", "-c", line).Exits(1).Says(`"in-session"`)
	}
	// An agent with no wrap is the first process above its hook that is no shell.
	w.TrySh(`xargs -0 -a <(printf %s "$1") bash -c`, hooks+`call 'snapguard forget --yes key'`).Says("inside an agent's session")
	testenv.Eventually(t, "the session's end", func() bool { return w.Try("purge", "--dry-run").Code == 0 })
	w.StoreHas(secret)
	w.Run("show", "start", "key").Says(secret)
}

func TestALiveSessionGoesOnAfterAForget(t *testing.T) {
	w := newWorld(t)
	w.Sh(`mkdir dir; printenv SECRET >dir/key; echo old >dir/file`)
	agent := w.Start(w.Command("snapguard", "wrap", "bash", "-ec", hooks+`call 'rm dir/key'; touch $TMPDIR/ready; await go; call 'echo new >dir/file'`))
	testenv.Eventually(t, "the first call", func() bool { return w.Exists(w.Top + "/tmp/ready") })
	forget(w, "dir/key")
	w.Write(w.Top+"/tmp/go", "")
	agent.Wait().Exits(0).Omits("damaged")
	w.StoreLacks(secret)
	w.Run("verify")
	w.Undo()
	wantFile(w, "dir/file", "old\n")
}

func TestADamagedDirectoryStopsIt(t *testing.T) {
	w := newWorld(t)
	w.Write("dir/file", "one")
	w.Snapshot()
	w.Sh(`rm "$1"/sealed/store/packs/*; rm -r dir`, w.Store)
	w.Write("key", secret)
	id := w.Snapshot().ID
	if failure := world.Decode[world.Failure](w.Try("forget", "--json", "--yes", "key").Exits(1)); failure.Error.Reason != "damaged" {
		t.Fatalf("got %+v", failure)
	}
	w.Run("show", id, "key").Says(secret)
}

func TestDeleteLeavesNoByte(t *testing.T) {
	w := newWorld(t)
	w.Write("large", noise(1, 400<<10))
	w.Write("key", secret)
	id := w.Snapshot("-m", "label-of-the-dropped").ID
	w.Sh(`rm key`)
	kept := w.Snapshot().ID
	w.StoreHas(secret)
	w.Run("delete", "--yes", id)
	w.StoreLacks(secret)
	w.StoreLacks("label-of-the-dropped")
	if w.Run("show", kept, "large").Stdout != noise(1, 400<<10) {
		t.Fatal("the file that stays has changed")
	}
}
