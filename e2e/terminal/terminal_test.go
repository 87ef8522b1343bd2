// Package terminal tests wrap as a process among others: at a terminal, under a
// shell's job control, and when signalled.
package terminal

import (
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/internal/testing/world"
)

func TestMain(m *testing.M) { world.Main(m) }

const ctrlC, ctrlZ = "\x03", "\x1a"

// A terminal is a pty of 80 by 24 with a program on it.
type terminal struct {
	t *testing.T
	*world.Process
	keyboard *os.File
	mu       sync.Mutex
	unread   string
}

func open(t *testing.T, w *world.World, cmd *exec.Cmd) *terminal {
	t.Helper()
	master, tty, err := pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	defer tty.Close()
	if err := pty.Setsize(master, &pty.Winsize{Rows: 24, Cols: 80}); err != nil {
		t.Fatal(err)
	}
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr.Setctty = tty, tty, tty, true
	cmd.Env = append(cmd.Env, "TERM=xterm", "NO_COLOR=1", "PS1=prompt> ")
	term := &terminal{t: t, Process: w.Start(cmd), keyboard: interruptible(t, master)}
	t.Cleanup(func() { term.keyboard.Close() })
	go func() {
		for buffer := make([]byte, 4096); ; {
			n, err := term.keyboard.Read(buffer)
			if err != nil {
				return
			}
			term.mu.Lock()
			term.unread += string(buffer[:n])
			term.mu.Unlock()
		}
	}()
	return term
}

// openShell starts an interactive shell, which does job control.
func openShell(t *testing.T, w *world.World) *terminal {
	term := open(t, w, w.Command("bash", "--norc", "--noediting", "-i"))
	term.expect("prompt> ")
	return term
}

func (term *terminal) send(keys string) {
	term.t.Helper()
	if _, err := term.keyboard.WriteString(keys); err != nil {
		term.t.Fatal(err)
	}
}

// expect waits for text, and returns what the screen got before it.
func (term *terminal) expect(text string) string {
	term.t.Helper()
	for deadline := time.Now().Add(90 * time.Second); ; time.Sleep(10 * time.Millisecond) {
		term.mu.Lock()
		before, after, found := strings.Cut(term.unread, text)
		if found {
			term.unread = after
		}
		term.mu.Unlock()
		if found {
			return before
		} else if time.Now().After(deadline) {
			term.t.Fatalf("want %q on the screen, which has:\n%s", text, before)
		}
	}
}

// pidIn waits for a process id to be written to a file outside the roots.
func pidIn(t *testing.T, w *world.World, name string) (pid int) {
	t.Helper()
	testenv.Eventually(t, name+" is written", func() bool {
		data, _ := os.ReadFile(w.Top + "/tmp/" + name)
		pid, _ = strconv.Atoi(strings.TrimSpace(string(data)))
		return pid > 0
	})
	return pid
}

func triggers(w *world.World) (all []string) {
	for _, s := range w.List().Snapshots {
		all = append(all, s.Trigger)
	}
	return all
}

func waitForEnd(t *testing.T, w *world.World) {
	t.Helper()
	testenv.Eventually(t, "the session has ended", func() bool {
		return strings.Contains(strings.Join(triggers(w), " "), "session-end")
	})
}

// interruptible reopens a pty's master so that Close ends a Read in progress.
// Until then the terminal would not hang up.
func interruptible(t *testing.T, master *os.File) *os.File {
	defer master.Close()
	fd, err := unix.FcntlInt(master.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err == nil {
		err = unix.SetNonblock(fd, true)
	}
	if err != nil {
		t.Fatal(err)
	}
	return os.NewFile(uintptr(fd), "pty")
}
