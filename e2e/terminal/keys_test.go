package terminal

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/internal/testing/world"
)

func TestCtrlCReachesTheChildOnceAndWrapGoesOn(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	term := open(t, w, w.Command("snapguard", "wrap", "bash", "-c",
		`trap 'echo int >>ints; echo caught' INT; echo ready; until [ "$line" = quit ]; do read -t 0.1 line; done; exit 7`))
	term.expect("ready")
	term.send(ctrlC)
	term.expect("caught")
	term.send("quit\n")
	term.expect("1 added")
	term.Wait().Exits(7)
	if got := w.Read("ints"); got != "int\n" {
		t.Errorf("the child saw %q", got)
	}
}

// A shell goes on with a loop unless the command really died of the signal.
func TestCtrlCThatKillsTheChildEndsAShellLoop(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	term := openShell(t, w)
	term.send(`for i in 1 2; do snapguard wrap sh -c "touch $i; echo rea''dy; exec sleep 600"; done` + "\n")
	term.expect("ready")
	term.send(ctrlC)
	term.expect("1 added")
	term.expect("prompt> ")
	term.send("echo status=$?\n")
	term.expect("status=130")
}

func TestCtrlZStopsTheJobAndNotTheStore(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	w.Configure("schedule.workspace = \"@every 1s\"\n")
	term := openShell(t, w)
	term.send(`snapguard wrap sh -c 'echo rea""dy; read line; echo "$line" >got; exit 5'` + "\n")
	term.expect("ready")
	for range 2 {
		term.send(ctrlZ)
		term.expect("Stopped")
		w.Sh("date +%N >>meanwhile")
		testenv.Eventually(t, "a checkpoint is taken", func() bool { return slices.Contains(triggers(w), "checkpoint") })
		w.Run("prune", "--yes")
		term.send("fg\n")
		term.expect("snapguard wrap")
		testenv.Eventually(t, "the job runs again", func() bool {
			return !strings.Contains(w.Sh(`ps -o stat= -s "$1"`, strconv.Itoa(term.Cmd.Process.Pid)), "T")
		})
	}
	term.send("typed\n")
	term.expect("2 added")
	term.expect("prompt> ")
	term.send("echo status=$?\n")
	term.expect("status=5")
}

func TestWrapStopsOnlyWhenItsChildDoes(t *testing.T) {
	t.Parallel()
	term := openShell(t, world.New(t))
	term.send(`snapguard wrap sh -c 'trap "" TSTP; echo rea""dy; read line; kill -STOP $$; echo ba""ck'` + "\n")
	term.expect("ready")
	term.send(ctrlZ + "line\n")
	term.expect("Stopped")
	term.send("fg\n")
	term.expect("back")
	term.expect("Nothing changed")
}

func TestClosedTerminalStillGetsItsEndSnapshot(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	w.Write("f", "precious")
	term := openShell(t, w)
	term.send(`snapguard wrap sh -c 'rm f; echo rea""dy; exec sleep 600'` + "\n")
	term.expect("ready")
	term.keyboard.Close()
	waitForEnd(t, w)
	if d := w.Diff("--", "."); d.To == "now" || len(d.Changes) != 1 || d.Changes[0].Change != "deleted" {
		t.Fatalf("got %+v", d)
	}
}

func TestRestoreIsOfferedAfterHomeIsWiped(t *testing.T) {
	t.Parallel()
	for _, answer := range []string{"y", "n"} {
		w := world.New(t)
		w.Sh(`mkdir ~/bin ~/docs; cp "$1" ~/bin/snapguard; for i in {1..30}; do echo $i | tee $i >~/docs/$i; done`, world.Binary())
		w.Sh(`rm "$1"`, w.Top+"/bin/snapguard")
		want := w.Tree()
		term := open(t, w, w.Command(w.Home+"/bin/snapguard", "wrap", "sh", "-c", "rm -rf ~ 2>/dev/null; exit 4"))
		screen := term.expect("[y/N]")
		term.send(answer + "\n")
		term.Wait().Exits(4)
		if answer == "n" {
			if w.Exists("~/docs") {
				t.Fatal("restored without a yes")
			}
			_, command, _ := strings.Cut(screen, "Bring it all back: ")
			command, _, _ = strings.Cut(command, "\r")
			w.In(w.Top).Sh(command + " --yes")
		}
		w.Check(want)
		if w.Read("~/docs/30") != "30\n" || !w.Exists("~/bin/snapguard") {
			t.Fatal("home is not back")
		}
	}
}

func TestWhatTheAgentWroteCannotDriveTheTerminal(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	const name = "\x1b[2J"
	for _, args := range [][]string{
		{"wrap", "sh", "-c", "echo '" + name + "' >'" + name + "'"},
		{"diff"}, {"diff", "-p"}, {"list"}, {"log", name}, {"show", "end", name},
	} {
		term := open(t, w, w.Shell(`snapguard "$@"; echo over`, args...))
		screen := strings.ReplaceAll(term.expect("over\r"), "\r\x1b[K", "") // That is the progress bar.
		if strings.Contains(screen, "\x1b") || !strings.Contains(screen, `\x1b[2J`) {
			t.Errorf("%q printed %q", args, screen)
		}
	}
}
