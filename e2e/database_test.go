package e2e

import (
	"testing"

	"github.com/snapguard/snapguard/internal/testing/world"
)

// logRow leaves a row in the write-ahead log alone, as a program that was killed does.
func logRow(w *world.World, row string) {
	w.T.Helper()
	w.Sh(`sqlite3 app.db '.dbconfig no_ckpt_on_close on' "insert into t values ($1)"; test -s app.db-wal`, row)
}

func TestDatabaseThatCannotBeWrittenKeepsItsLog(t *testing.T) {
	w := begin(t, database+`sqlite3 app.db 'create table pad as select zeroblob(3000000)'`)
	id := w.Snapshot().ID
	w.Sh(`sqlite3 app.db 'drop table pad; vacuum'`)
	logRow(w, "2")
	want := w.Tree().Without(".")
	w.TrySh(`ulimit -f 1000; snapguard restore --yes "$1"`, id).Exits(3).Says("app.db-wal")
	if got := w.Tree().Without("."); len(got) != len(want) {
		t.Errorf("the workspace holds %v, want %v", got, want)
	}
	checkRows(w, "1,2")
}

func TestDatabaseWhoseLogIsExcluded(t *testing.T) {
	start := func(t *testing.T) *world.World {
		w := begin(t, database)
		w.Configure(`exclude = ["*-wal", "*-shm"]`)
		return w
	}
	t.Run("rows that were added go", func(t *testing.T) {
		w := start(t)
		id := w.Snapshot().ID
		logRow(w, "2")
		done := w.Restore(id)
		holds(w, "app.db-wal", "")
		w.Restore(done.Safety)
		checkRows(w, "1,2")
	})
	t.Run("a part of it replaces nothing unasked", func(t *testing.T) {
		w := start(t)
		logRow(w, "2")
		id := w.Snapshot().ID
		w.Sh(`sqlite3 app.db 'create table pad as select zeroblob(100000)'`)
		logRow(w, "3")
		partly(w, "app.db", "excluded", "restore", id)
		w.Sh(`mkdir ~/now; cp app.db* ~/now`)
		checkRows(w.In("~/now"), "1,2,3")
		w.Restore(id, "--force")
		checkRows(w, "1")
	})
	t.Run("a part of it is better than none", func(t *testing.T) {
		w := start(t)
		logRow(w, "2")
		id := w.Snapshot().ID
		w.Sh(`rm app.db*`)
		partly(w, "app.db-wal", "excluded", "restore", id)
		checkRows(w, "1")
	})
}

func TestExcludedDatabaseIsNotRemovedWithItsLog(t *testing.T) {
	w := begin(t, ``)
	w.Configure(`exclude = ["*.db"]`)
	id := w.Snapshot().ID
	w.Sh(database)
	logRow(w, "2")
	partly(w, "app.db-wal", "excluded", "restore", id)
	checkRows(w, "1,2")
}

func TestFilesThatAreOnlyNamedLikeADatabase(t *testing.T) {
	w := begin(t, `echo old | tee travel travel-journal`)
	id := w.Snapshot().ID
	w.Sh(`echo new | tee travel travel-journal travel-wal`)
	w.Restore(id, "travel")
	holds(w, "travel", "old", "travel-journal", "new", "travel-wal", "new")

	w = withSizeLimit(w)
	w.Sh(`echo old >~/trip; head -c 2000000 /dev/urandom >~/trip-journal`)
	w.Wrap(`rm ~/trip`)
	w.Undo("--", w.Path("~/trip"))
	holds(w, "~/trip", "old")
}
