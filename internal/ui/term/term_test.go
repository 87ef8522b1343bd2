package term

import (
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"
)

func openTerminal(t *testing.T) (keyboard, tty *os.File) {
	t.Helper()
	keyboard, tty, err := pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { keyboard.Close(); tty.Close() })
	return keyboard, tty
}

func readUntil(screen io.Reader, want string) (seen string) {
	for buffer := make([]byte, 256); !strings.Contains(seen, want); {
		n, err := screen.Read(buffer)
		if err != nil {
			break
		}
		seen += string(buffer[:n])
	}
	return seen
}

func TestAskIgnoresWhatWasTypedAhead(t *testing.T) {
	keyboard, tty := openTerminal(t)
	_, _ = keyboard.WriteString("y\n")
	readUntil(keyboard, "y\r\n")
	go func() {
		readUntil(keyboard, "Sure? ")
		_, _ = keyboard.WriteString(" No \n")
	}()
	if answer, err := Ask(t.Context(), tty, tty, "Sure?"); answer != "no" || err != nil {
		t.Fatalf("got %q, %v", answer, err)
	}
}

func TestCancelledReadLeavesTheInput(t *testing.T) {
	keyboard, tty := openTerminal(t)
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	if _, err := ReadLine(ctx, tty); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("got %v", err)
	}
	_, _ = keyboard.WriteString("next\n")
	if line, err := ReadLine(t.Context(), tty); line != "next" || err != nil {
		t.Fatalf("got %q, %v", line, err)
	}
}

func TestColourOnlyWhereWanted(t *testing.T) {
	_, tty := openTerminal(t)
	t.Setenv("TERM", "xterm")
	t.Setenv("NO_COLOR", "")
	if StyleFor(tty).Red("a") == "a" {
		t.Error("no colour on a terminal")
	}
	t.Setenv("NO_COLOR", "1")
	if got := StyleFor(tty).Red("a"); got != "a" {
		t.Errorf("with NO_COLOR: %q", got)
	}
}

func TestBarAppearsLateAndErasesItself(t *testing.T) {
	screen, tty := openTerminal(t)
	t.Setenv("TERM", "xterm")
	StartBar(tty, "quick", func() Work { return Work{} })()
	stop := StartBar(tty, "slow", func() Work { return Work{Files: 3} })
	seen := readUntil(screen, "slow  3 files")
	stop()
	_, _ = tty.WriteString("end")
	if seen += readUntil(screen, "end"); strings.Contains(seen, "quick") || !strings.HasSuffix(seen, "\r\x1b[Kend") {
		t.Fatalf("the screen got %q", seen)
	}
}

func TestBarLine(t *testing.T) {
	got := barLine("home", Work{Files: 2, Bytes: 512, TotalBytes: 1024}, 40)
	if want := "home  [#####------]  50%  2 files, 512 B"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
