//go:build !race

package crash

import (
	"encoding/json"
	"maps"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/internal/testing/world"
)

// A fault strikes a command from one of its calls on. It is given that call and
// each later one, and says what becomes of them.
type fault struct {
	name   string
	strike func(d *disk, c call, first bool) (syscall.Errno, error)
	// survivable says that the command lives to tell what happened.
	survivable bool
	// bySync says that the disk is left the same by a strike anywhere between two
	// syncs, so that only those need be tried.
	bySync bool
}

var faults = []fault{
	{"EIO", func(_ *disk, _ call, first bool) (syscall.Errno, error) {
		if first {
			return unix.EIO, nil
		}
		return 0, nil
	}, true, false},
	{"ENOSPC", func(_ *disk, c call, first bool) (syscall.Errno, error) {
		if first || c.effect == writes || c.effect == creates {
			return unix.ENOSPC, nil
		}
		return 0, nil
	}, true, false},
	{"power cut", powerCut(beforeCommit), false, true},
	{"power cut after a journal commit", powerCut(afterCommit), false, false},
}

func powerCut(how cut) func(*disk, call, bool) (syscall.Errno, error) {
	return func(d *disk, c call, first bool) (_ syscall.Errno, err error) {
		if first {
			err = d.cutPower(how)
		}
		c.kill()
		return unix.EIO, err
	}
}

// TestFaults tries every fault at every call by which a command changes the disk,
// and a power cut just after its last.
func TestFaults(t *testing.T) {
	all := map[string]func(*world.World) trial{"push": pushToVault, "pull": pullFromVault, "repack": pruneThatRepacks}
	maps.Copy(all, scenarios)
	for name, prepare := range all {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d, w := newDisk(t, 100<<20)
			trial := prepare(w)
			d.save(t)
			for _, f := range faults {
				t.Run(f.name, func(t *testing.T) {
					n := 0
					for trial.suffer(in(t, w), d, f, n) {
						n++
					}
					t.Logf("%s: struck each of %d calls", t.Name(), n)
					if n < 3 {
						t.Fatal("the command's calls were not seen")
					}
				})
			}
		})
	}
}

// suffer runs the trial with a fault at call number n, and checks all that is
// promised. It reports whether the command made that many calls.
func (tr trial) suffer(w *world.World, d *disk, f fault, n int) bool {
	t := w.T.(*testing.T)
	d.rewind(t)
	var seen []string
	defer func() {
		if t.Failed() {
			t.Logf("the fault struck the last of these calls:\n%s", strings.Join(seen[:min(len(seen), n+1)], "\n"))
		}
	}()
	result := supervise(w, tr.args, func(c call) syscall.Errno {
		if !d.holds(c.path) || f.bySync && len(seen) <= n && c.effect != syncs && c.effect != syncsAll {
			return 0
		}
		if seen = append(seen, c.String()); len(seen) <= n {
			return 0
		}
		verdict, err := f.strike(d, c, len(seen) == n+1)
		if err != nil {
			t.Error(err)
		}
		return verdict
	})
	struck := len(seen) > n
	if !struck {
		result.Exits(0)
	} else if f.survivable {
		result.Exits(statusFor(result))
	}
	// The power also fails after an error, to see that no success was claimed for
	// what was not yet safe.
	if f.survivable || !struck {
		testenv.Must(t, d.cutPower([]cut{beforeCommit, afterCommit}[n%2]))
	}
	d.reboot(t)

	if tr.always != nil {
		tr.always(w)
	}
	kept := maps.Clone(tr.kept)
	kept.note(w, result)
	kept.check(w)
	// A command that reported success gets no second run to make that true.
	if result.Code != 0 || struck && tr.housekeeping {
		w.Run(tr.args...)
	}
	tr.done(w)
	checkTidy(w)
	return struck
}

// statusFor returns the one exit status that goes with what a command reported.
// Some calls can fail without harm, such as those that write a cache.
func statusFor(r world.Result) int {
	var report struct {
		world.Failure
		Skipped world.Paths
	}
	switch err := json.Unmarshal([]byte(r.Stdout), &report); {
	case err != nil || report.Error.Reason != "":
		return 1
	case len(report.Skipped) > 0 || strings.Contains(r.Stderr, "could not be given back"):
		return 3
	}
	return 0
}
