package cli

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/creack/pty"

	"github.com/snapguard/snapguard/internal/testing/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// A rig runs command lines in this process, with a scratch home, workspace and
// store. The workspace is the current directory, and holds one file, f.
type rig struct {
	*testing.T
	home, work string
}

func newRig(t *testing.T) rig {
	top := testenv.Dir(t)
	r := rig{T: t, home: filepath.Join(top, "home"), work: filepath.Join(top, "home", "proj")}
	testenv.Must(t, os.MkdirAll(r.work, 0o755))
	t.Setenv("HOME", r.home)
	t.Setenv("SNAPGUARD_STORE", filepath.Join(top, "store"))
	t.Setenv("SNAPGUARD_BACKEND", "copy")
	t.Chdir(r.work)
	r.write("old")
	return r
}

func (r rig) write(content string) {
	r.Helper()
	testenv.Must(r, os.WriteFile(filepath.Join(r.work, "f"), []byte(content), 0o644))
}

func (r rig) wantContent(want string) {
	r.Helper()
	got, err := os.ReadFile(filepath.Join(r.work, "f"))
	testenv.Must(r, err)
	if string(got) != want {
		r.Fatalf("f holds %q, want %q", got, want)
	}
}

// A result is what a command line printed.
type result struct{ stdout, stderr string }

// run runs a command line with no terminal, and requires an exit status.
func (r rig) run(status int, args ...string) result {
	r.Helper()
	nothing, err := os.Open(os.DevNull)
	testenv.Must(r, err)
	defer nothing.Close()
	var stdout, stderr strings.Builder
	got := execute(args, streams{stdin: nothing, stdout: &stdout, stderr: &stderr})
	if got != status {
		r.Fatalf("%q: status %d, want %d\n%s%s", args, got, status, &stdout, &stderr)
	}
	return result{stdout.String(), stderr.String()}
}

// runAnswering runs a command line on a terminal, and types keys at its question.
func (r rig) runAnswering(keys string, status int, args ...string) {
	r.Helper()
	keyboard, terminal, err := pty.Open()
	testenv.Must(r, err)
	defer keyboard.Close()
	defer terminal.Close()
	var stdout strings.Builder
	user := &typist{keyboard: keyboard, keys: keys}
	got := execute(args, streams{stdin: terminal, stdout: &stdout, stderr: user})
	if got != status || user.questions != 1 {
		r.Fatalf("%q: status %d after %d questions, want %d after one\n%s", args, got, user.questions, status, &stdout)
	}
}

// A typist reads stderr, and types when a question appears there.
type typist struct {
	keyboard  io.Writer
	keys      string
	questions int
}

func (u *typist) Write(p []byte) (int, error) {
	if !bytes.HasSuffix(p, []byte("N] ")) {
		return len(p), nil
	}
	u.questions++
	_, err := io.WriteString(u.keyboard, u.keys)
	return len(p), err
}

func wantIn(t *testing.T, output string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(output, part) {
			t.Errorf("want %q in:\n%s", part, output)
		}
	}
}
