package recovery

import (
	"fmt"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/internal/testing/world"
)

// holdStopped starts a process that takes one of the store's locks and stops. It
// returns how messages name it, and a function that lets it go on and end.
func holdStopped(w *world.World, mode, lock string) (named string, resume func()) {
	testenv.NeedPrograms(w.T, "flock")
	holder := w.Start(w.Shell(`exec 9<"$2"; flock "$1" 9; kill -STOP $$`, mode, inStore(w, lock)))
	pid := holder.Cmd.Process.Pid
	testenv.Eventually(w.T, "the holder to stop", func() bool {
		return strings.Contains(w.Read(fmt.Sprintf("/proc/%d/status", pid)), "State:\tT")
	})
	return fmt.Sprintf(`process %d ("bash") holds the store's %s and is stopped`, pid, lock), func() {
		testenv.Must(w.T, syscall.Kill(pid, syscall.SIGCONT))
		holder.Wait().Exits(0)
	}
}

func TestReadingGoesOnBesideAStoppedHolder(t *testing.T) {
	for _, lock := range []string{"use.lock", "gate.lock", "catalog.lock"} {
		t.Run(lock, func(t *testing.T) {
			w := afterAccident(t)
			named, _ := holdStopped(w, "--exclusive", lock)
			if lock == "use.lock" {
				checkReading(w, named)
			} else {
				checkReading(w)
			}
		})
	}
}

func TestAWriterSaysWhomItWaitsFor(t *testing.T) {
	for _, lock := range []string{"use.lock", "catalog.lock"} {
		for _, args := range [][]string{{"snapshot"}, {"wrap", "true"}, {"undo", "--yes"}} {
			t.Run(lock+" "+args[0], func(t *testing.T) {
				w := afterAccident(t)
				named, resume := holdStopped(w, "--exclusive", lock)
				cmd := w.Command("snapguard", args...)
				writer, stderr := startPiped(w, cmd, &cmd.Stderr)
				line, _ := stderr.ReadString('\n')
				if strings.Contains(line, "reading goes on") { // undo's plan only reads.
					line, _ = stderr.ReadString('\n')
				}
				if !strings.Contains(line, "waiting, because "+named) {
					t.Fatalf("its first words are %q", line)
				}
				resume()
				writer.Wait().Exits(0)
			})
		}
	}
}

func TestPruneSaysWhoIsMovingPacks(t *testing.T) {
	w := afterAccident(t)
	named, resume := holdStopped(w, "--exclusive", "move.lock")
	cmd := w.Command("snapguard", "prune", "--yes")
	prune, stderr := startPiped(w, cmd, &cmd.Stderr)
	line, _ := stderr.ReadString('\n')
	if !strings.Contains(line, "waiting, because "+named) {
		t.Fatalf("its first words are %q", line)
	}
	resume()
	prune.Wait().Exits(0)
}

func TestWrapSaysThatItsHelperIsStopped(t *testing.T) {
	w := world.New(t)
	const stopHelper = `
		for fd in $(find /proc/[0-9]*/fd -lname "$1/sessions/*" 2>/dev/null); do holder=${fd#/proc/}; holder=${holder%%/*}; done
		echo "$holder" >"$TMPDIR/holder"; kill -STOP "$holder"`
	cmd := w.Command("snapguard", "wrap", "bash", "-ec", stopHelper, "bash", strings.TrimSuffix(inStore(w, ""), "/"))
	wrap, stderr := startPiped(w, cmd, &cmd.Stderr)
	for {
		line, err := stderr.ReadString('\n')
		testenv.Must(t, err)
		_, pid, found := strings.Cut(strings.TrimSpace(line), "kill -CONT ")
		if !found {
			continue
		}
		if helper := strings.TrimSpace(w.Read(w.Top + "/tmp/holder")); pid != helper {
			t.Fatalf("it names process %s, and the helper is %s", pid, helper)
		}
		w.Sh(`kill -CONT "$1"`, pid)
		wrap.Wait().Exits(0)
		return
	}
}

func TestPruneDoesNotWaitForAStoppedReader(t *testing.T) {
	w := afterAccident(t)
	named, resume := holdStopped(w, "--shared", "use.lock")
	w.Try("prune", "--yes").Exits(3).Says(named).Omits("waiting")
	resume()
	w.Run("prune", "--yes")
}

// The later calls are given an hour, and would be killed if they waited for it.
func TestAStoppedSessionDelaysOneHookCall(t *testing.T) {
	const calls = `
		call() {
			printf '{"hook_event_name":"%s","session_id":"1","cwd":"%s","tool_name":"Bash","tool_use_id":"%s","tool_input":{"command":"touch %s"}}' \
				"$1" "$PWD" "$2" "$2" | timeout 20 snapguard hook claude --deadline "$3"
		}
		touching() { call PreToolUse "$@"; touch "$1"; call PostToolUse "$1" 1h; }
		touching first 1h
		for fd in $(find /proc/[0-9]*/fd -lname "$1/sessions/*" 2>/dev/null); do holder=${fd#/proc/}; holder=${holder%%/*}; done
		kill -STOP "$holder"; trap 'kill -CONT "$holder"' EXIT
		touching second 300ms; touching third 1h
		kill -CONT "$holder"; trap - EXIT
		while compgen -G "$1/hooks/*.late" >/dev/null; do sleep 0.05; done
		touching fourth 1h
		echo "$holder" >"$TMPDIR/holder"`
	// With no wrap the session lasts as long as the agent, for which flock stands in.
	for name, command := range map[string][]string{"wrap": {"snapguard", "wrap", "bash"}, "no wrap": {"flock", "--shared", "--close", ".", "bash"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := world.New(t)
			w.Start(w.Command(command[0], append(command[1:], "-ec", calls, "bash", strings.TrimSuffix(inStore(w, ""), "/"))...)).Wait().Exits(0)
			holder := "/proc/" + strings.TrimSpace(w.Read(w.Top+"/tmp/holder")) + "/fd/0"
			testenv.Eventually(t, "the session to end", func() bool { return !w.Exists(holder) })
			listed := w.Run("list", "--all").Says("touch first & touch second & touch third", "3 added; checkpoint missed")
			if !regexp.MustCompile(`Bash: touch fourth +1 added\n`).MatchString(listed.Stdout) {
				t.Errorf("the call after the session went on has no step of its own: %s", listed)
			}
		})
	}
}
