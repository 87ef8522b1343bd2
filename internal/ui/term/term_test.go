package term

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"
)

var oddNames = []string{
	"", "plain", "中文.txt", "a b", " a", "a\nb", "\xff", "\x1b[2J", "it's", `"quoted"`, `back\slash`, "$(id)",
	"a\u202eb", "\u009b", "~", "*", "a=b", "'\n\\", "\ufffd", "\x01f", "!!",
}

func TestWords(t *testing.T) {
	now := time.Date(2026, 3, 2, 14, 30, 0, 0, time.UTC)
	for _, c := range [][2]string{
		{Quote("中文 it's.txt"), "中文 it's.txt"},
		{Quote("a\n\xff\x1b"), `"a\n\xff\x1b"`},
		{Clean("a\n\tb\x1b[2J\r"), "a\n\tb\\x1b[2J\\r"},
		{Path("/home/u/a\nb", "/home/u"), `"~/a\nb"`},
		{Path("/home/u2", "/home/u"), "/home/u2"},
		{Path("/etc", "/"), "/etc"},
		{ShellPath("/home/u/Google Photos", "/home/u"), "~/'Google Photos'"},
		{ShellPath("/home/u", "/home/u"), "~"},
		{Size(1023), "1023 B"},
		{Size(1536), "1.5 KiB"},
		{Size(1<<20 - 1), "1.0 MiB"},
		{Size(1<<63 - 1), "8.0 EiB"},
		{Count(1, "file"), "1 file"},
		{Count(78597, "file"), "78,597 files"},
		{Count(2, "directory"), "2 directories"},
		{Number(-123456), "-123,456"},
		{Moment(now.Add(-318*time.Minute), now), "today 09:12, 5 hours ago"},
		{Moment(now.Add(-24*time.Hour), now), "yesterday 14:30, 24 hours ago"},
		{Moment(now.Add(72*time.Hour), now), "2026-03-05 14:30, 3 days from now"},
		{Clip("中文中文", 5), "中文…"},
		{Pad("中", 3), "中 "},
		{barLine("home", Work{Files: 2, Bytes: 512, TotalBytes: 1024}, 40), "home  [#####------]  50%  2 files, 512 B"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}

func FuzzQuote(f *testing.F) {
	for _, name := range oddNames {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, s string) {
		quoted := Quote(s)
		if !printable(quoted) || !printable(Shell(s)) {
			t.Fatalf("%q prints as %q and %q", s, quoted, Shell(s))
		}
		back := quoted
		if quoted[0] == '"' {
			back, _ = strconv.Unquote(quoted)
		}
		if back != s {
			t.Fatalf("%q reads back as %q", s, back)
		}
	})
}

func TestShellReadsItsWordsBack(t *testing.T) {
	out, err := exec.Command("bash", "-c", `printf '%s\0' `+Command(oddNames)).Output()
	if want := strings.Join(oddNames, "\x00") + "\x00"; err != nil || string(out) != want {
		t.Fatalf("got %q, %v; want %q", out, err, want)
	}
}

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
