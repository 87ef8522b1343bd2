package cli

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/snapguard/snapguard/internal/testing/testenv"
)

func TestAFailureHasItsStatusAndItsReason(t *testing.T) {
	r := newRig(t)
	badConfig := filepath.Join(r.home, "bad.toml")
	testenv.Must(t, os.WriteFile(badConfig, []byte("nonsense"), 0o644))
	for _, c := range []struct {
		args   []string
		status int
		reason string
	}{
		{[]string{"list", "--nonsense", "--json"}, 2, "usage"},
		{[]string{"diff", "-p", "--json"}, 2, "usage"},
		{[]string{"undo", "--json"}, 1, "not-covered"},
		{[]string{"snapshot", "--config", badConfig, "--json"}, 1, "config"},
	} {
		got := r.run(c.status, c.args...)
		var object struct {
			Error struct{ Reason, Message string }
		}
		testenv.Must(t, json.Unmarshal([]byte(got.stdout), &object))
		if object.Error.Reason != c.reason || got.stderr != "snapguard: "+object.Error.Message+"\n" {
			t.Errorf("%q: want the reason %s, and the same message twice: %+v", c.args, c.reason, got)
		}
	}
	wantIn(t, r.run(0, "list", "--config", badConfig).stderr, "snapguard: warning: ")
}

func TestWrapAndHookHaveStatusesOfTheirOwn(t *testing.T) {
	r := newRig(t)
	r.run(125, "wrap")
	r.run(125, "wrap", "--nonsense", "true")
	r.run(126, "wrap", "./f")
	r.run(127, "wrap", "./missing")
	for _, args := range [][]string{{"hook"}, {"hook", "--nonsense"}, {"--nonsense", "hook", "nobody"}} {
		got := r.run(0, args...)
		if got != (result{}) {
			t.Errorf("%q printed %+v", args, got)
		}
	}
}

func TestAnUnreadableFileMakesASnapshotPartial(t *testing.T) {
	testenv.Need(t, os.Geteuid() != 0, "a user other than root")
	r := newRig(t)
	testenv.Must(t, os.Chmod("f", 0))
	wantIn(t, r.run(3, "snapshot").stdout, "NOT covered:", "~/proj/f")
}

// everyPage is a command line for each page, in an order in which all succeed.
// The first takes a snapshot, and the tests change f after it.
var everyPage = [][]string{
	{"snapshot", "-m", "first"}, {"diff", "@first"}, {"list"}, {"log", "f"}, {"show", "@first", "f"}, {"status"},
	{"restore", "@first", "--yes"}, {"pin", "@first"}, {"unpin", "@first"}, {"delete", "@first", "--dry-run"},
	{"prune", "--yes"}, {"verify"}, {"doctor"}, {"hooks", "install", "claude", "--yes"}, {"purge", "--yes"}, {"version"},
}

func TestOutputGoesToTheGivenWriters(t *testing.T) {
	r := newRig(t)
	for _, args := range append(everyPage, []string{"--help"}, []string{"help", "undo"}) {
		if r.run(0, args...).stdout == "" {
			t.Errorf("%q wrote nothing to its stdout", args)
		}
		r.write("new")
	}
}

func TestWithJSONStdoutHoldsOneObject(t *testing.T) {
	r := newRig(t)
	for _, args := range everyPage {
		stdout := r.run(0, append(args, "--json")...).stdout
		if !json.Valid([]byte(stdout)) || stdout[0] != '{' {
			t.Errorf("%q printed:\n%s", args, stdout)
		}
		r.write("new")
	}
}

func TestEverySuggestedCommandRepeatsTheFlags(t *testing.T) {
	r := newRig(t)
	t.Chdir(r.home)
	suggestion := regexp.MustCompile(`snapguard (diff|doctor|hooks|list|log|prune|restore|show|snapshot|status|undo|verify|wrap)\b.*`)
	flags := []string{"-C", "proj", "--store", "../../my store"}
	found := 0
	for _, args := range slices.Concat([][]string{{"status"}, {"list"}}, everyPage) {
		if args[0] == "doctor" {
			continue // Its fixes depend on the machine.
		}
		got := r.run(0, slices.Concat(args, flags)...)
		for _, command := range suggestion.FindAllString(got.stdout+got.stderr, -1) {
			wantIn(t, command, " -C proj --store '../../my store'")
			found++
		}
		r.write("new")
	}
	if found < 10 {
		t.Errorf("only %d commands were suggested", found)
	}
}
