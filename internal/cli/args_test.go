package cli

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/snapguard/snapguard/internal/testing/testenv"
)

func TestWrongUsageIsRefusedBeforeAnythingIsDone(t *testing.T) {
	r := newRig(t)
	for _, c := range []struct {
		args []string
		says string
	}{
		{[]string{"nonsense"}, "See: snapguard --help"},
		{[]string{"list", "--nonsense"}, "See: snapguard list --help"},
		{[]string{"list", "a", "b"}, "at most one session"},
		{[]string{"diff", "a", "b", "c"}, "at most two moments"},
		{[]string{"diff", ""}, "cannot be empty"},
		{[]string{"diff", "--step", ""}, "cannot be empty"},
		{[]string{"diff", "--step", "a", "b"}, "takes no FROM or TO"},
		{[]string{"diff", "--patch", "--stat"}, "[patch stat]"},
		{[]string{"restore"}, "say when"},
		{[]string{"restore", "--", "f"}, "say when"},
		{[]string{"restore", "--all", "start", "f"}, "takes no paths"},
		{[]string{"restore", "start", "--to", ""}, "--to needs a directory"},
		{[]string{"undo", "a.."}, "a step at each end"},
		{[]string{"undo", "", "--", "f"}, "cannot be empty"},
		{[]string{"show", "start"}, "say when and what"},
		{[]string{"log"}, "name one path"},
		{[]string{"pin"}, "say which snapshot to pin"},
		{[]string{"delete"}, "say which snapshot to delete"},
		{[]string{"review"}, "needs a terminal"},
		{[]string{"hooks"}, "install or uninstall"},
		{[]string{"hooks", "install"}, "name one agent"},
		{[]string{"service", "start"}, "install or uninstall"},
		{[]string{"daemon", "--listen", "9847"}, "a host and a port"},
		{[]string{"snapshot", "--backend", "tape"}, "no backend tape"},
		{[]string{"snapshot", "-m", strings.Repeat("x", maxLabel+1)}, "at most 200 bytes"},
	} {
		got := r.run(2, c.args...)
		wantIn(t, got.stderr, c.says)
		if got.stdout != "" {
			t.Errorf("%q printed on stdout: %s", c.args, got.stdout)
		}
	}
	if _, err := os.Stat(os.Getenv("SNAPGUARD_STORE")); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("want no store, got %v", err)
	}
}

func TestDiffTellsMomentsFromPaths(t *testing.T) {
	for line, want := range map[string]diffArgs{
		"":             {},
		"start":        {From: "start"},
		"start end":    {From: "start", To: "end"},
		"-- start end": {Paths: []string{"start", "end"}},
		"start -- -p":  {From: "start", Paths: []string{"-p"}},
	} {
		cmd := newDiff(new(app))
		testenv.Must(t, cmd.ParseFlags(strings.Fields(line)))
		var got diffOptions
		testenv.Must(t, got.read(cmd, cmd.Flags().Args()))
		if got.From != want.From || got.To != want.To || !slices.Equal(got.Paths, want.Paths) {
			t.Errorf("diff %s: got %+v, want %+v", line, got.diffArgs, want)
		}
	}
}

func TestAbsolute(t *testing.T) {
	for _, c := range []struct{ typed, home, want string }{
		{"a/../b", "/home/u", "/work/b"},
		{"/a//b/", "/home/u", "/a/b"},
		{"~", "/home/u", "/home/u"},
		{"~/a", "/home/u", "/home/u/a"},
		{"~a", "/home/u", "/work/~a"},
		{"~/a", "", "/work/~/a"},
	} {
		got := absolute(c.typed, "/work", c.home)
		if got != c.want {
			t.Errorf("%s with home %q: got %s, want %s", c.typed, c.home, got, c.want)
		}
	}
}
