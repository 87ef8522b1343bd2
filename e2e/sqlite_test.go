package e2e

import (
	"strings"
	"testing"

	"github.com/snapguard/snapguard/internal/testing/world"
)

const database = `sqlite3 app.db 'pragma journal_mode=wal; create table t(x); insert into t values (1)'` + "\n"

// writer keeps app.db open, with a row that is only in the write-ahead log.
func writer(w *world.World) (finish func() world.Result) {
	return untilPause(w, w.Command("sqlite3", "app.db", "insert into t values (2)", `.system touch $PAUSED; cat`))
}

func checkRows(w *world.World, want string) {
	w.T.Helper()
	if got := w.Sh(`sqlite3 app.db 'pragma integrity_check; select group_concat(x) from t'`); got != "ok\n"+want {
		w.T.Errorf("the database holds %q, want %s", got, want)
	}
}

func TestDatabaseDeletedUnderItsWriter(t *testing.T) {
	for name, script := range map[string]string{"with its log": `rm app.db*`, "alone": `rm app.db`} {
		t.Run(name, func(t *testing.T) {
			w := begin(t, database)
			finish := writer(w)
			id := w.Snapshot().ID
			w.Sh(script)
			w.Restore(id)
			finish()
			checkRows(w, "1,2")
		})
	}
}

func TestDatabaseIsRestoredAsAUnit(t *testing.T) {
	w := begin(t, database)
	clean := w.Snapshot().ID
	finish := writer(w)
	logged := w.Snapshot().ID
	partly(w, "app.db-wal", "in-use", "restore", clean)
	finish().Exits(0)
	checkRows(w, "1,2")

	w.Sh(`sqlite3 app.db 'delete from t'`)
	w.Restore(logged, "app.db")
	if !w.Exists("app.db-wal") {
		t.Error("the database came back without its log")
	}
	w.Restore(clean, "app.db") // A log left behind would be replayed into it.
	checkRows(w, "1")

	w.Sh(`sqlite3 app.db 'insert into t values (3)'`)
	w.Restore(logged, "--missing") // An old log must not join a newer database.
	checkRows(w, "1,3")
}

func TestDatabaseCapturedWhileItIsWritten(t *testing.T) {
	for _, mode := range []string{"wal", "delete"} {
		t.Run(mode, func(t *testing.T) {
			w := begin(t, `sqlite3 app.db 'pragma journal_mode=`+mode+`; create table t(x); create index i on t(x)'`)
			stop := untilPause(w, w.Shell(`
				while [ ! -e "$TMPDIR/stop" ]; do echo 'insert into t values (randomblob(3000));'; sleep 0.01; done |
					sqlite3 -cmd 'pragma wal_autocheckpoint=5' app.db &`+pause+`touch "$TMPDIR/stop"; wait`))
			var taken []world.Snapshot
			var last world.Snapshot
			for range 4 {
				last = snapshotAfter(w, last)
				taken = append(taken, last)
			}
			stop().Exits(0)
			for _, s := range taken {
				asListed(w.Try("restore", "--json", "--yes", s.ID))
				if got := w.Sh(`sqlite3 app.db 'pragma integrity_check' 2>&1 || true`); got != "ok" && !s.Uncovered.Has(w.Path("app.db")) {
					t.Errorf("%s is not marked as changing, yet: %s", s.ID, got)
				}
			}
		})
	}
}

func TestUndoOfADatabaseThatWasClosedSince(t *testing.T) {
	// The session leaves its row in the log, as a server that outlives it does.
	const logTwo = `sqlite3 app.db '.dbconfig no_ckpt_on_close on' 'insert into t values (2)'; test -s app.db-wal`
	const closeIt = `sqlite3 app.db 'select * from t'; test ! -e app.db-wal`
	const emptyLog = `sqlite3 app.db '.dbconfig no_ckpt_on_close on' 'pragma wal_checkpoint(truncate)'; test -e app.db-wal`
	for name, later := range map[string]string{"log removed": closeIt, "log emptied": emptyLog} {
		t.Run(name, func(t *testing.T) {
			w := begin(t, database)
			w.Wrap(logTwo)
			w.Sh(later)
			w.Undo()
			checkRows(w, "1")
		})
	}
	t.Run("it had a log before", func(t *testing.T) {
		w := begin(t, database)
		logRow(w, "0")
		w.Wrap(logTwo)
		w.Sh(closeIt)
		w.Undo()
		checkRows(w, "1,0") // This closes it once more.
		if again := w.Undo(); len(again.Written)+len(again.Removed) > 0 {
			t.Errorf("the same undo did more: %+v", again)
		}
	})
	t.Run("the session made it", func(t *testing.T) {
		w := begin(t, ``)
		w.Wrap(database + logTwo)
		w.Sh(closeIt)
		w.Undo()
		if w.Exists("app.db") {
			t.Error("the database is still there")
		}
	})
	t.Run("the session left it alone", func(t *testing.T) {
		w := begin(t, database+logTwo)
		w.Wrap(`touch other`)
		w.Sh(closeIt)
		if done := w.Undo(); len(done.Written) > 0 {
			t.Errorf("it wrote %+v", done.Written)
		}
		checkRows(w, "1,2")
	})
	for name, later := range map[string]string{"closed": ``, "still in the log": `'.dbconfig no_ckpt_on_close on'`} {
		t.Run("a later write, "+name, func(t *testing.T) {
			w := begin(t, database)
			w.Wrap(logTwo)
			w.Sh(`sqlite3 app.db ` + later + ` 'insert into t values (3)'`)
			partly(w, "app.db", "conflict", "undo")
			checkRows(w, "1,2,3")
			w.Undo("--force")
			checkRows(w, "1")
		})
	}
}

func TestCopyOfADatabaseGetsNoOtherLog(t *testing.T) {
	w := begin(t, database)
	id := w.Snapshot().ID
	w.Restore(id, "--to", "../copy")
	w.Sh(`sqlite3 ../copy/app.db '.dbconfig no_ckpt_on_close on' 'delete from t'`)
	w.Restore(id, "--to", "../copy")
	checkRows(w.In("../copy"), "1")
}

func TestFileInUseIsListedWithItsProgram(t *testing.T) {
	w := begin(t, database+`echo old >log`)
	id := w.Snapshot().ID
	finish := untilPause(w, w.Shell(`echo $$ >~/pid; exec sqlite3 app.db 'insert into t values (2)' '.output log' '.system touch $PAUSED; cat'`))
	defer finish()
	holder := "sqlite3 (pid " + w.Sh(`cat ~/pid`) + ") has it open for writing"
	w.Try("restore", "--yes", id).Exits(3).Says("in-use: "+holder, "app.db-wal", "log")
	done := world.Decode[struct {
		Skipped []struct{ Path, Message string }
	}](w.Try("restore", "--yes", "--json", id).Exits(3))
	if len(done.Skipped) != 4 {
		t.Errorf("skipped %+v, want the database's three files and the log", done.Skipped)
	}
	for _, item := range done.Skipped {
		if !strings.Contains(item.Message, holder) {
			t.Errorf("%s: %q, want %q", item.Path, item.Message, holder)
		}
	}
}
