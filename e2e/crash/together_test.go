package crash

import (
	"bufio"
	"fmt"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/internal/testing/world"
)

// TestEightAtOnce starts on a store that does not exist yet. The workers' files
// are alike, so each one's snapshots lean on data that another's prune is dropping.
func TestEightAtOnce(t *testing.T) {
	t.Parallel()
	shared := world.New(t)
	shared.Configure(keepLittle)
	var workers sync.WaitGroup
	for i := range 8 {
		workers.Go(func() {
			t.Run(fmt.Sprint("worker ", i), func(t *testing.T) {
				dir := fmt.Sprint("~/work", i)
				in(t, shared).Write(dir+"/own", dir)
				w := in(t, shared).In(dir)
				w.Work = w.Dir
				for round := range 5 {
					w.Write("data/common", noise((i+round)%3, 300<<10))
					w.Write("data/own", noise(100+8*round+i, 100<<10))
					want := w.Tree()
					flags := [][]string{{"wrap"}, {"wrap", "--no-home"}}[min(i, 1)]
					w.Run(append(flags, "sh", "-c", "rm -r data; echo new >added")...)
					w.Run("prune", "--yes")
					w.Restore("start")
					w.Check(want)
					if (i+round)%8 == 0 {
						w.Run("verify")
					}
				}
			})
		})
	}
	workers.Wait()
	checkTidy(shared)
	shared.Run("verify")
}

// TestPruneWhileASnapshotIsStopped holds a snapshot at the moment when its data is
// written, in part shared with a snapshot that prune drops, and not yet recorded.
func TestPruneWhileASnapshotIsStopped(t *testing.T) {
	t.Parallel()
	w, kept := world.New(t), ledger{}
	w.Write("back", noise(1, 300<<10))
	w.Snapshot()
	w.Write("back", "gone for a while")
	w.Snapshot()
	w.Write("back", noise(1, 300<<10))
	w.Write("new", noise(2, 300<<10))
	w.Configure(keepLittle)

	// The snapshot goes on once prune says that it is waiting for it.
	out, in, err := os.Pipe()
	testenv.Must(t, err)
	defer out.Close()
	var prune *world.Process
	var said string
	result := supervise(w, []string{"snapshot", "--json"}, func(c call) syscall.Errno {
		if prune == nil && isData(c.path) {
			cmd := w.Command("snapguard", "prune", "--yes")
			cmd.Stderr = in
			prune = w.Start(cmd)
			in.Close()
			said, _ = bufio.NewReader(out).ReadString('\n')
		}
		return 0
	}).Exits(0)
	if !strings.Contains(said, "waiting, because process") {
		t.Fatalf("prune did not wait for the snapshot, and said %q", said)
	}
	prune.Wait().Exits(0)
	kept.note(w, result)
	kept.check(w)
	checkTidy(w)
	kept.check(w)
}

// TestSnapshotWhilePruneIsStopped is the reverse: prune has chosen what to delete,
// and a snapshot then comes to need it.
func TestSnapshotWhilePruneIsStopped(t *testing.T) {
	t.Parallel()
	w, kept := world.New(t), ledger{}
	w.Write("stays", noise(1, 100<<10))
	w.Write("back", noise(2, 300<<10))
	w.Snapshot()
	w.Write("back", "gone for a while")
	w.Snapshot()
	w.Write("back", noise(2, 300<<10))
	w.Configure(keepLittle)

	var meanwhile *world.Result
	supervise(w, []string{"prune", "--yes"}, func(c call) syscall.Errno {
		if meanwhile == nil && c.effect == renames && isData(c.path) {
			meanwhile = new(w.Try("snapshot", "--json"))
		}
		return 0
	}).Exits(0)
	if meanwhile == nil {
		t.Fatal("prune rewrote no pack")
	}
	kept.note(w, meanwhile.Exits(0))
	kept.check(w)
}
