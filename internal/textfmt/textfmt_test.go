package textfmt

import (
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"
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
