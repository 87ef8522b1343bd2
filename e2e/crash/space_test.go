//go:build !race

package crash

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/snapguard/snapguard/internal/testing/treecmp"
	"github.com/snapguard/snapguard/internal/testing/world"
)

const mib = 1 << 20

func TestRestoreOnAFullDisk(t *testing.T) {
	t.Parallel()
	d, w := newDisk(t, 100*mib)
	trial := restoreOfDamage(w)
	d.fill(t, 0)
	w.TrySh("head -c 5000 /dev/zero >../full").Exits(1)
	w.Run("list")
	w.Run("diff")
	w.Run(trial.args...)
	trial.done(w)
	w.Run("verify")
}

// The file that filled the disk cannot be saved, so it is not removed.
func TestRestoreWhenTheAgentFilledTheDisk(t *testing.T) {
	t.Parallel()
	_, w := newDisk(t, 100*mib)
	furnish(w)
	id, want := w.Snapshot().ID, w.Tree()
	w.TrySh("rm -r src twin; echo mine >a; cat /dev/urandom >junk").Says("No space left")
	junk := w.Tree().Only("junk")
	result := world.Decode[world.Restore](w.Try("restore", "--json", "--yes", id).Exits(3))
	if len(result.Skipped) != 1 || result.Skipped.Reason(w.Path("junk")) != "unsaved" {
		t.Errorf("skipped %v", result.Skipped)
	}
	treecmp.Equal(t, want.WithoutDirTimes(), w.Tree().Without("junk").WithoutDirTimes())
	treecmp.Equal(t, junk, w.Tree().Only("junk"))
	w.Run("show", result.Safety, "a").Says("mine")
}

// Every pack has something that stays, so nothing can be deleted before
// something is written.
func TestPruneOnAFullDisk(t *testing.T) {
	t.Parallel()
	d, w := newDisk(t, 200*mib)
	kept := ledger{}
	for i := range 4 {
		w.Write(fmt.Sprint("stays", i), noise(i, 2*mib))
		w.Write("churn", noise(10+i, 3*mib))
		clear(kept)
		kept.take(w)
	}
	w.Configure(keepLittle)
	d.fill(t, 0)
	w.Run("prune", "--yes")
	if packs := stored(w, "packs"); packs > 12*mib {
		t.Errorf("11 MiB are needed, and prune left %d bytes", packs)
	}
	kept.check(w)
}

// Once the reserve has been spent and the disk is full again, prune has nothing
// to start on but what it can free.
func TestPruneWithoutTheReserve(t *testing.T) {
	t.Parallel()
	d, w := newDisk(t, 100*mib)
	kept := ledger{}
	for i := range 3 {
		w.Write("churn", noise(i, 3*mib))
		clear(kept)
		kept.take(w)
	}
	d.fill(t, 0)
	w.Run("prune", "--yes")
	w.Configure(keepLittle)
	d.fill(t, 0)
	w.Run("prune", "--yes")
	if packs := stored(w, "packs"); packs > 4*mib {
		t.Errorf("3 MiB are needed, and prune left %d bytes", packs)
	}
	kept.check(w)
}

func TestSnapshotLeavesTheLastOfTheSpace(t *testing.T) {
	t.Parallel()
	const floor = 8 * mib
	d, w := newDisk(t, 200*mib)
	w.Configure(fmt.Sprintf("[store]\nmax_size = \"100%%\"\nmin_free = %d\n", floor))
	w.Write("small", "text")
	for i := range 12 {
		w.Write(fmt.Sprint("file", i), noise(i, (i+1)*256<<10))
	}
	d.save(t)
	for _, args := range [][]string{{"snapshot"}, {"wrap", "true"}} {
		for _, free := range []int64{0, mib, floor, floor + 200<<10, floor + 3*mib, floor + 14*mib, floor + 24*mib} {
			d.rewind(t)
			d.fill(t, free)
			before := d.free(t)
			result := w.Try(args...)
			// Below the floor, only an empty store may be made, to say what is wrong.
			if after := d.free(t); after < min(floor, before-128<<10) {
				t.Errorf("%d bytes were free and %d are left: %s", before, after, result)
			}
			ids := listed(w)
			if len(ids) == 0 {
				result.Exits(map[string]int{"snapshot": 1, "wrap": 125}[args[0]])
				if free >= floor+3*mib {
					t.Errorf("with %d bytes free: %s", before, result)
				}
				continue
			}
			// Whatever is not in the snapshot is owned up to.
			if first := w.List().Snapshots[0]; len(first.Uncovered) > 0 {
				result.Exits(map[string]int{"snapshot": 3, "wrap": 0}[args[0]]).Says("space")
			} else {
				result.Exits(0)
			}
			if text := w.Run("show", ids[0], "small").Stdout; text != "text" {
				t.Errorf("the small file is %q", text)
			}
			w.Run("verify")
		}
	}
}

func TestBudgetThinsOutFirstAndThenLeavesOutTheLargest(t *testing.T) {
	t.Parallel()
	const budget = 8 * mib
	w, kept := world.New(t), ledger{}
	w.Configure(fmt.Sprintf("[store]\nmax_size = %d\n", budget))
	w = w.With("SNAPGUARD_BACKEND=copy")
	withinBudget := func() {
		t.Helper()
		if packs := stored(w, "packs"); packs > budget {
			t.Fatalf("the store holds %d bytes", packs)
		}
	}
	w.Write("churn", noise(0, mib))
	w.Run("pin", kept.take(w))
	for i := range 12 {
		w.Write("churn", noise(1+i, mib))
		if s := w.Snapshot(); len(s.Uncovered) > 0 {
			t.Fatalf("%v was left out, though old snapshots could have gone", s.Uncovered)
		}
		withinBudget()
	}
	if n := len(listed(w)); n < 4 || n > 8 {
		t.Errorf("%d snapshots of 1 MiB are left in a budget of 8", n)
	}

	for i, size := range []int{4 * mib, mib, 5 * mib, 100, 2 * mib} {
		w.Write(fmt.Sprint("new", i), noise(20+i, size))
	}
	s := world.Decode[world.Snapshot](w.Try("snapshot", "--json").Exits(3))
	if len(s.Uncovered) != 2 || s.Uncovered.Reason(w.Path("new0")) != "no-space" || s.Uncovered.Reason(w.Path("new2")) != "no-space" {
		t.Fatalf("want the two largest files left out, not %v", s.Uncovered)
	}
	withinBudget()
	got, _ := extract(w, s.ID)
	treecmp.Equal(t, w.Tree().Without("new0", "new2"), got)
	kept.check(w)
}

func TestManyCheckpointsLeaveFewFiles(t *testing.T) {
	t.Parallel()
	_, w := newDisk(t, 200*mib)
	const checkpoints = 2000
	ids := strings.Fields(w.Sh(`for i in $(seq $1); do echo $i >f; snapguard snapshot --json; done | grep -o '"id": *"[a-z]*"' | cut -d'"' -f4`, fmt.Sprint(checkpoints)))
	if !slices.Equal(ids, listed(w)) || len(ids) != checkpoints {
		t.Fatalf("%d snapshots were reported, and %d are listed", len(ids), len(listed(w)))
	}
	if files, packs := len(storeFiles(w)), stored(w, "packs"); files > 60 || packs > checkpoints*1024 {
		t.Errorf("the store has %d files, and %d bytes of packs", files, packs)
	}
	for i := 0; i < checkpoints; i += 97 {
		if text := w.Run("show", ids[i], "f").Stdout; text != fmt.Sprintln(i+1) {
			t.Errorf("snapshot %d holds %q", i+1, text)
		}
	}
	w.Run("verify")
}
