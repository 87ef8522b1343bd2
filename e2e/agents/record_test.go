package agents

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/snapguard/snapguard/internal/testing/world"
	"github.com/snapguard/snapguard/snap"
)

// onlySession returns the snapshots of the one session, once it has ended.
func onlySession(w *world.World) []snap.Snapshot {
	w.T.Helper()
	awaitEnd(w)
	all := sessions(w)
	if len(all) != 1 {
		w.T.Fatalf("there are %d sessions, want 1", len(all))
	}
	return all[0]
}

// checkRecords requires that what describe says of each snapshot is as wanted. In
// want, the workspace is "." and home is "~".
func checkRecords(w *world.World, describe func(snap.Snapshot) string, want ...string) {
	w.T.Helper()
	shorten := strings.NewReplacer(w.Work, ".", w.Home, "~")
	var got []string
	for _, s := range onlySession(w) {
		got = append(got, shorten.Replace(describe(s)))
	}
	if !slices.Equal(got, want) {
		w.T.Fatalf("the records say %q, want %q", got, want)
	}
}

func named(s snap.Snapshot) string { return strings.Join(s.Named, " ") }

func hooked(s snap.Snapshot) string { return fmt.Sprint(s.Step.Hooked) }

func TestARecordHoldsWhatItsCallsMayWrite(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	w.Sh(`mkdir d ~/docs ~/real; touch d/x.md ~/real/rc; ln -s real ~/link; ln -s real/rc ~/.rc`)
	w.Wrap(standIn + `ask one
		call "cat d/x.md >a; (cd d; rm *.md)"
		call "rm -f nothing; cp a ~/docs/"; call "echo >>~/.rc"; call "touch ~/link/new"; call "touch b"
		call "cp a c"; call "touch ~/last"`)
	// A call that names a path outside the workspace gets a checkpoint of its own before it.
	checkRecords(w, named, "./a ./d/*.md", "", "./nothing ~/docs/a", "", "~/.rc ~/real/rc", "", "~/real/new", "./b", "./c ./c/a", "", "~/last", "", "")
}

func TestARecordHoldsItsPromptsNumberAndItsCallsDirectory(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	w.Sh(`mkdir d; ln -s d link`)
	w.Wrap(standIn + `export CLAUDE_PROJECT_DIR=$PWD
		ask again; ask again; call "touch a"; ask again; cd link; call "touch b"`)
	checkRecords(w, func(s snap.Snapshot) string {
		if s.Began.IsZero() || s.Began.After(s.Time) {
			t.Errorf("a capture began at %v and ended at %v", s.Began, s.Time)
		}
		return fmt.Sprintf("%d %s %s", s.Step.PromptNumber, s.Step.Dir, named(s))
	}, "1 . ./a", "2 ./d ./d/b", "0  ", "0  ")
}

func TestWhichSessionsCountAsHooked(t *testing.T) {
	t.Parallel()
	const checkpoint = "; snapguard wrap true"
	for name, c := range map[string]struct{ program, script, want string }{
		"no hook":                          {"other", "touch a", "false false"},
		"a prompt":                         {"other", "ask one; touch a", "true true"},
		"a late first call":                {"other", "touch a" + checkpoint + "; call 'touch b'", "false true true true"},
		"attached and idle":                {"claude", "true", "true false"},
		"attached and heard":               {"claude", "touch a" + checkpoint + "; ask one", "true true true"},
		"attached, silent and at work":     {"claude", "touch a", "false false"},
		"the same with a timed checkpoint": {"claude", "touch a" + checkpoint + "; rm a", "false false false"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := world.New(t)
			w.Sh(`ln -s "$(command -v bash)" ~/` + c.program)
			w.Run("wrap", w.Path("~/"+c.program), "-ec", standIn+c.script)
			checkRecords(w, hooked, strings.Fields(c.want)...)
		})
	}
}

func TestHookWithNoEnvironmentFindsItsSession(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	w.Sh(`ln -s "$(command -v bash)" ~/claude`)
	// It runs the command that wrap has attached, two processes further down.
	w.Run("wrap", "--store", w.Store, w.Path("~/claude"), "-ec", standIn+`
		attached=$(sed -n 's/.*"command":"\([^"]*\)".*/\1/p' "$CLAUDE_CODE_PLUGIN_DIRS/hooks/hooks.json" | head -n 1)
		hook() { (cd /; env -i /bin/sh -c "${attached/ hook / hook --deadline 2m }"); }
		ask one; call "touch a ~/b"; call "rm a"`)
	checkSteps(w, steps(w), "touch a ~/b: a", "rm a: a")
	checkRecords(w, named, "", "./a ~/b", "./a", "", "")
	if left := w.Sh(`find "$1" -name 'pid-*'`, open(w).Dir()); left != "" {
		t.Errorf("the session has left %s", left)
	}
}
