package terminal

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/internal/testing/world"
)

// helperOf returns the process that takes the snapshots for a wrap.
func helperOf(t *testing.T, wrap int) int {
	t.Helper()
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", wrap))
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			if args, _ := os.ReadFile("/proc/" + child + "/cmdline"); strings.Contains(string(args), "wrap-helper") {
				pid, _ := strconv.Atoi(child)
				return pid
			}
		}
	}
	t.Fatal("wrap has no helper")
	return 0
}

func signal(t *testing.T, pid int, sig syscall.Signal) {
	t.Helper()
	if err := syscall.Kill(pid, sig); err != nil {
		t.Fatal(err)
	}
}

func TestEnterEndsTheWaitForHome(t *testing.T) {
	w := world.New(t).With("SNAPGUARD_BACKEND=copy")
	w.Configure(`home.wait = "10m"`)
	w.Sh(`mkdir ~/videos; head -c 300M /dev/urandom | split -b 3M - ~/videos/`)
	term := open(t, w, w.Command("snapguard", "wrap", "sh", "-c", `echo ready; read line; echo "got $line"`))
	term.expect("first run: saving home too (101 files, 300 MiB)")
	helper := helperOf(t, term.Cmd.Process.Pid)
	signal(t, helper, syscall.SIGSTOP) // As a far larger home would, this makes the wait last.
	term.expect("Largest: ~/videos 300 MiB")
	term.expect("Saving home (Enter: start now)")
	term.send("\n")
	for range 5 {
		term.expect("Saving home")
	}
	signal(t, helper, syscall.SIGCONT)
	term.expect("is being saved in the background")
	term.expect("ready")
	term.send("typed\n")
	term.expect("got typed")
	term.Wait().Exits(0)
	testenv.Eventually(t, "the start snapshot has all of home", func() bool {
		return !slices.ContainsFunc(w.List().Snapshots[0].Uncovered, func(p world.Path) bool { return p.Reason == "pending" })
	})
	w.Sh(`snapguard show start ~/videos/dv | cmp - ~/videos/dv`)
}

func TestSchedulesAndPruningNeedNoDaemon(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	w.Configure("[schedule]\nworkspace = \"@every 1s\"\nhome = \"@every 1s\"\n")
	w.Wrap(`echo a | tee f >~/g
		for when in "checkpoint f" "schedule $HOME/g"; do
			until snapguard list --json | grep -q "\"${when% *}\"" && snapguard show 0s-ago "${when#* }"; do sleep 0.2; done
		done; rm f ~/g`)
	w.Run("log", "f").Says("added", "deleted")

	w.Configure("[keep]\nall = \"0s\"\nhourly = 0\ndaily = 0\nweekly = 0\nsessions = \"0s\"\n")
	w.Wrap("touch new")
	testenv.Eventually(t, "the first session is pruned", func() bool { return len(w.List().Sessions) == 1 })
}

func TestDeadHelperDoesNotChangeTheStatus(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	p := w.Start(w.Command("snapguard", "wrap", "sh", "-c", `echo $$ >$TMPDIR/child; until [ -e $TMPDIR/go ]; do sleep 0.05; done; touch late; exit 8`))
	pidIn(t, w, "child")
	signal(t, helperOf(t, p.Cmd.Process.Pid), syscall.SIGKILL)
	w.Sh("touch $TMPDIR/go")
	p.Wait().Exits(8).Says("has died", "snapguard diff")
	w.Run("diff").Says("no end snapshot", "late")
}
