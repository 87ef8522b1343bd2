package crash

import (
	"fmt"
	"slices"
	"strings"

	"github.com/snapguard/snapguard/internal/testing/treecmp"
	"github.com/snapguard/snapguard/internal/testing/world"
)

// A trial is a command that is about to be disturbed.
type trial struct {
	args []string
	// kept are the snapshots that must outlast it.
	kept ledger
	// done requires that the command's work is done.
	done func(*world.World)
	// always, if set, requires what must hold wherever the command was cut off.
	always func(*world.World)
	// housekeeping says that done also requires work that a command may leave to
	// the next one without failing.
	housekeeping bool
}

// scenarios bring a new world to the moment before a command.
var scenarios = map[string]func(*world.World) trial{
	"first snapshot":   firstSnapshot,
	"later snapshot":   laterSnapshot,
	"merging snapshot": mergingSnapshot,
	"restore":          restoreOfDamage,
	"prune":            pruneOfHistory,
	"forget":           forgetOfSecret,
}

func furnish(w *world.World) {
	w.Write("src/large", noise(1, 1200<<10))
	w.Sh(`echo one >a; echo two >src/b; ln src/b twin; ln -s a link; echo key >.env; printf 'SQLite format 3\0db\n' >app.db; echo log >app.db-wal
		mkdir empty closed; echo c >closed/c; chmod 555 closed; truncate -s 1M sparse; echo end >>sparse`)
}

func snapshotTrial(w *world.World, kept ledger) trial {
	want, earlier := w.Tree(), listed(w)
	return trial{args: []string{"snapshot", "--json"}, kept: kept, done: func(w *world.World) {
		w.Check(want)
		// A snapshot may be recorded and not reported, but then it is whole too.
		for _, id := range listed(w) {
			if !slices.Contains(earlier, id) {
				got, result := extract(w, id)
				result.Exits(0)
				treecmp.Equal(w.T, want, got)
			}
		}
	}}
}

func firstSnapshot(w *world.World) trial {
	furnish(w)
	return snapshotTrial(w, ledger{})
}

func laterSnapshot(w *world.World) trial {
	furnish(w)
	kept := ledger{}
	kept.take(w)
	w.Write("src/new", noise(2, 600<<10))
	w.Sh("echo more >>a; rm .env")
	return snapshotTrial(w, kept)
}

// mergingSnapshot stops one short of the number of small packs that get merged.
func mergingSnapshot(w *world.World) trial {
	const smallPacks = 32
	kept := ledger{}
	for i := range smallPacks {
		if w.Write(fmt.Sprint("f", i), fmt.Sprint(i)); i%16 == 15 {
			kept.take(w)
		} else {
			w.Run("snapshot")
		}
	}
	w.Write("last", "one more")
	t := snapshotTrial(w, kept)
	t.housekeeping = true
	whole := t.done
	t.done = func(w *world.World) {
		if packs := filesOf(w, "packs"); len(packs) > smallPacks {
			w.T.Fatalf("the packs were not merged: there are %d", len(packs))
		}
		whole(w)
	}
	return t
}

func restoreOfDamage(w *world.World) trial {
	furnish(w)
	kept := ledger{}
	id := kept.take(w)
	w.Sh(`rm -r src .env link; echo mine >a; printf 'SQLite format 3\0newer\n' >app.db; echo newer log >app.db-wal; rmdir empty; echo file >empty; mkdir new; echo work >new/n
		chmod 755 closed; echo changed >closed/c; chmod 555 closed`)
	damaged := w.Tree()
	return trial{args: []string{"restore", "--json", "--yes", id}, kept: kept, done: func(w *world.World) {
		w.Check(kept[id])
		// Nothing that was replaced is lost, whichever attempt replaced it.
		all := snapshots(w)
		first := slices.IndexFunc(all, func(s world.Snapshot) bool { return s.Trigger == "before-restore" })
		if first < 0 {
			w.T.Fatal("there is no safety snapshot")
		}
		w.Restore(all[first].ID)
		w.Check(damaged)
	}, always: checkDatabase}
}

// checkDatabase requires that the database is never beside the log of its other
// version, which SQLite would replay into it.
func checkDatabase(w *world.World) {
	w.T.Helper()
	database := strings.TrimPrefix(w.Read("app.db"), "SQLite format 3\x00")
	own, known := map[string]string{"db\n": "log\n", "newer\n": "newer log\n"}[database]
	if !known {
		w.T.Fatalf("the database holds %q", database)
	}
	if w.Exists("app.db-wal") && w.Read("app.db-wal") != own {
		w.T.Fatalf("the database %q is beside the log %q", database, w.Read("app.db-wal"))
	}
}

// pruneOfHistory leaves packs to delete, and packs to rewrite.
func pruneOfHistory(w *world.World) trial {
	const size = 200 << 10
	kept := ledger{}
	for i := range 5 {
		w.Write("churn", noise(i, size))
		if i != 2 {
			w.Write(fmt.Sprint("stays", i), noise(100+i, 5000))
		}
		switch i {
		case 1:
			w.Run("pin", kept.take(w))
		case 4:
			kept.take(w)
		default:
			w.Snapshot()
		}
	}
	w.Configure(keepLittle)
	return trial{args: []string{"prune", "--json", "--yes"}, kept: kept, done: func(w *world.World) {
		if ids, packs := listed(w), stored(w, "packs"); len(ids) != len(kept) || packs > 5*size/2 {
			w.T.Fatalf("prune left the snapshots %q, and %d bytes of packs", ids, packs)
		}
	}}
}

// forgetOfSecret has a secret beside data that must be copied out of its pack.
func forgetOfSecret(w *world.World) trial {
	const secret = "Zq7-correct-horse-9Xw"
	w.Write("stays", noise(1, 100<<10))
	w.Write("dir/key", secret)
	id, want := w.Snapshot().ID, w.Tree().Without("dir/key")
	w.Sh("rm dir/key")
	w.StoreHas(secret)
	isWhole := func(w *world.World) {
		got, result := extract(w, id)
		result.Exits(0)
		treecmp.Equal(w.T, want, got.Without("dir/key"))
	}
	return trial{args: []string{"forget", "--json", "--yes", "dir/key"}, kept: ledger{}, always: isWhole, done: func(w *world.World) {
		w.StoreLacks(secret)
		isWhole(w)
	}}
}
