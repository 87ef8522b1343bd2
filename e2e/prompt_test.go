package e2e

import (
	"io"
	"os"
	"strings"
	"testing"

	"github.com/creack/pty"

	"github.com/snapguard/snapguard/internal/testing/world"
)

// untilQuestion runs snapguard on a terminal until it asks. Calling answer
// types a line, and returns the status and what was printed after it.
func untilQuestion(w *world.World, args ...string) (answer func(line string) world.Result) {
	w.T.Helper()
	keyboard, terminal, err := pty.Open()
	if err != nil {
		w.T.Fatal(err)
	}
	w.T.Cleanup(func() { keyboard.Close() })
	cmd := w.Command("snapguard", args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr.Setctty = terminal, terminal, terminal, true
	p := w.Start(cmd)
	terminal.Close()
	waitForQuestion(w, keyboard)
	return func(line string) world.Result {
		w.T.Helper()
		must[int](w.T)(keyboard.WriteString(line + "\n"))
		rest, _ := io.ReadAll(keyboard) // A terminal ends with EIO.
		r := p.Wait()
		r.Stdout = string(rest)
		return r
	}
}

func waitForQuestion(w *world.World, keyboard *os.File) {
	w.T.Helper()
	buf := make([]byte, 4096)
	for screen := ""; !strings.Contains(strings.ToLower(screen), "[y/"); {
		n, err := keyboard.Read(buf)
		if screen += string(buf[:n]); err != nil {
			w.T.Fatalf("no question was asked:\n%s", screen)
		}
	}
}

func TestOnlyYesGoesAhead(t *testing.T) {
	w := begin(t, `echo old >a`)
	_, id := mark(w)
	w.Sh(`echo new >a`)
	for _, line := range []string{"", "n", "\x03"} {
		untilQuestion(w, "restore", id)(line).Exits(1)
		holds(w, "a", "new")
	}
	untilQuestion(w, "restore", id)("y").Exits(0)
	holds(w, "a", "old")
}

func TestWorkDoneWhileTheQuestionWaitsIsNotLost(t *testing.T) {
	w := begin(t, `mkdir sub ~/victim; echo old | tee edited gone sub/f; echo theirs >~/victim/f`)
	_, id := mark(w)
	w.Sh(`rm gone; mkdir d; echo agent | tee edited d/f sub/f`)
	answer := untilQuestion(w, "restore", id)
	w.Snapshot()
	w.Sh(`echo mine | tee edited gone d/f d/new; rm -r sub; ln -s ../victim sub`)
	answer("y").Exits(3).Says("conflict")
	holds(w, "~/victim/f", "theirs")
	holds(w, "edited", "mine", "gone", "mine", "d/f", "mine", "d/new", "mine")
}

func TestSnapshotDeletedWhileTheQuestionWaits(t *testing.T) {
	w := begin(t, `echo old >a`)
	_, id := mark(w)
	w.Sh(`echo new | tee a b`)
	want, _ := mark(w)
	answer := untilQuestion(w, "restore", id)
	w.Run("delete", "--yes", id)
	answer("y").Exits(1).Says("dropped meanwhile")
	w.Check(want)
}

func TestWrapOffersToRestoreAWipedHome(t *testing.T) {
	w := begin(t, home)
	want := homeTree(w)
	untilQuestion(w, "wrap", "bash", "-c", "rm -rf ~; exit 5")("y").Exits(5)
	checkHome(w, want)
}
