package crash

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/internal/testing/treecmp"
	"github.com/snapguard/snapguard/internal/testing/world"
)

// TestKills sends kill -9 to commands at random moments, in stores that carry on
// from one kill to the next. Only a signal that ended its command counts.
func TestKills(t *testing.T) {
	const perStore = 20
	total, seed := number(t, "SNAPGUARD_TEST_KILLS", perStore), number(t, "SNAPGUARD_TEST_SEED", 1)
	for left := total; left > 0; left, seed = left-perStore, seed+1 {
		t.Run(fmt.Sprint("seed ", seed), killRun{seed: uint64(seed), kills: min(left, perStore)}.run)
	}
}

func number(t *testing.T, variable string, otherwise int) int {
	n, err := strconv.Atoi(cmp.Or(os.Getenv(variable), strconv.Itoa(otherwise)))
	if err != nil || n < 1 {
		t.Fatalf("%s must be a positive number", variable)
	}
	return n
}

type killRun struct {
	seed  uint64
	kills int
}

func (k killRun) run(t *testing.T) {
	t.Parallel()
	w, random, kept := world.New(t), rand.New(rand.NewPCG(k.seed, 0)), ledger{}
	w.Configure(keepLittle)
	treecmp.Populate(t, w.Work, k.seed, 60)
	handOver(w)
	pinned := kept.take(w)
	w.Run("pin", pinned)
	commands := [][]string{{"snapshot", "--json"}, {"restore", "--yes", pinned}, {"prune", "--yes"}, {"wrap", "true"}}
	took, killed := map[string]time.Duration{}, map[string]int{}
	for round, left := 0, k.kills; left > 0; round++ {
		args := commands[round%len(commands)]
		treecmp.Damage(t, w.Work, random.Uint64(), 6)
		handOver(w)
		if args[0] == "prune" {
			kept.take(w)
		}
		before := w.Tree()
		// The first round learns how long each command takes.
		began := time.Now()
		result := killAfter(w, time.Duration(random.Float64()*float64(took[args[0]])), args)
		kept.note(w, result)
		// The kill may come too late, and the command must then have succeeded.
		if result.Code != 128+int(syscall.SIGKILL) {
			result.Exits(0)
			took[args[0]] = time.Since(began)
		} else {
			left, killed[args[0]] = left-1, killed[args[0]]+1
			kept.thin(w, args, pinned)
			kept.check(w)
			kept.note(w, w.Run(args...))
		}
		if args[0] == "restore" {
			before = kept[pinned]
		}
		w.Check(before)
		kept.thin(w, args, pinned)
	}
	kept.check(w)
	checkTidy(w)
	t.Logf("killed %v", killed)
}

// thin forgets the snapshots that a command which prunes has dropped.
func (l ledger) thin(w *world.World, args []string, pinned string) {
	if args[0] == "prune" || args[0] == "wrap" {
		ids := listed(w)
		maps.DeleteFunc(l, func(id string, _ treecmp.Tree) bool { return id != pinned && !slices.Contains(ids, id) })
	}
}

// handOver gives the world's user what this process has made in the workspace.
func handOver(w *world.World) {
	if user := testenv.User(); user != nil {
		system(w.T.(*testing.T), "find", w.Work, "-uid", "0", "-exec", "chown", "-h", fmt.Sprint(user.Uid, ":", user.Gid), "{}", "+")
	}
}

// killAfter runs snapguard, and kills it and its helper unless delay is zero.
func killAfter(w *world.World, delay time.Duration, args []string) world.Result {
	p := w.Start(w.Command("snapguard", args...))
	if delay > 0 {
		time.Sleep(delay)
		// Stopped, it neither starts nor reaps a child, so their ids stay good.
		pid := p.Cmd.Process.Pid
		testenv.Must(w.T, syscall.Kill(pid, syscall.SIGSTOP))
		lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
		for _, list := range lists {
			children, _ := os.ReadFile(list) // The thread may have ended.
			for child := range strings.FieldsSeq(string(children)) {
				if id, err := strconv.Atoi(child); err == nil {
					_ = syscall.Kill(id, syscall.SIGKILL)
				}
			}
		}
		testenv.Must(w.T, syscall.Kill(pid, syscall.SIGKILL))
	}
	return p.Wait()
}

// killAt runs snapguard, and kills it at the first call that matches.
func killAt(w *world.World, match func(call) bool, args ...string) {
	w.T.Helper()
	supervise(w, args, func(c call) syscall.Errno {
		if match(c) {
			c.kill()
		}
		return 0
	}).Exits(128 + int(syscall.SIGKILL))
}

func TestKilledAgainAndAgain(t *testing.T) {
	t.Parallel()
	w, kept := world.New(t), ledger{}
	furnish(w)
	kept.take(w)
	size := func() int64 { return stored(w, "packs") + stored(w, "tmp") }
	before := size()
	for i := range 8 {
		w.Write("churn", noise(10+i, 1<<20))
		killAt(w, func(c call) bool { return i%2 == 0 && isData(c.path) || isRecord(c.path) }, "snapshot")
	}
	if size() < before+1<<20 {
		t.Fatal("the killed snapshots left nothing to collect")
	}
	checkTidy(w)
	if after := size(); after > before {
		t.Errorf("the store held %d bytes, and after the kills and a prune %d", before, after)
	}
	kept.take(w)
	kept.check(w)
}

func TestKilledRestoreKeepsItsSource(t *testing.T) {
	t.Parallel()
	w, kept := world.New(t), ledger{}
	furnish(w)
	id := kept.take(w, "-m", "good")
	w.Sh("rm -r a src twin")
	killAt(w, func(c call) bool { return c.effect == renames && within(c.path, w.Work) }, "restore", "--yes", "@good")
	// The label now means another snapshot, and retention would drop the first.
	w.Snapshot("-m", "good")
	w.Configure(keepLittle)
	w.Run("prune", "--yes")
	if source := w.Restore("@good").Source; source != id {
		t.Fatalf("the restore began from %s and went on from %s", id, source)
	}
	w.Check(kept[id])
}
