package follow

import (
	"strings"
	"testing"

	"github.com/snapguard/snapguard/internal/storage/catalog"
	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/internal/testing/world"
	"github.com/snapguard/snapguard/snap"
)

func TestTheFirstCallWaitsForALargeHome(t *testing.T) {
	t.Parallel()
	w := world.New(t).With("SNAPGUARD_BACKEND=copy")
	w.Sh(`mkdir ~/many ~/work ~/zoo; cd ~/many; seq 20000 | xargs touch; echo old >~/zoo/file`)
	w.Snapshot(w.Home)
	claude := func(flags []string, lines ...string) world.Result {
		w.Write(w.Top+"/bin/claude", "#!/bin/bash -e\necho started >&2\n"+w.AgentScript(lines...))
		w.Sh(`chmod +x "$1"`, w.Top+"/bin/claude")
		return w.Run(append(append([]string{"wrap"}, flags...), "claude")...)
	}

	// The command does not name the file, so only the start snapshot can have it.
	w.Sh(`echo new >~/zoo/file; echo 'rm -r ~/zoo' >clean`)
	claude(nil, "bash clean").Omits("missed", "too long", "in the background")
	w.Undo("--all")
	if got := w.Read("~/zoo/file"); got != "new\n" {
		t.Errorf("the file came back as %q", got)
	}

	if testenv.Privileged() {
		return // Root can read anything.
	}
	// What home lacks is told when it is known, which shows whether the agent had to wait.
	for name, flags := range map[string][]string{"early": nil, "late": {"--no-hooks"}} {
		w.Sh(`touch ~/work/$1; chmod 0 ~/work/$1`, name)
		r := claude(flags, "> hello").Says("NOT protected: ~/work/" + name)
		if wasEarly := strings.Index(r.Stderr, "started") < strings.Index(r.Stderr, "NOT protected"); wasEarly != (name == "early") {
			t.Errorf("the agent did not start %s: %s", name, r)
		}
		claude(nil, "> hello") // Its hook works again.
	}
}

func TestWhatWasSavedLateIsNamedBesideOtherChanges(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	w.Write("~/notes/plan", "text")
	session := w.RunAgent("echo a >a")
	err := catalog.In(w.Store+"/sealed/store").Amend(t.Context(), snap.ID(session.Start), func(s *snap.Snapshot) {
		s.SavedLate = []string{w.Home + "/notes/plan"}
	})
	testenv.Must(t, err)
	w.Run("diff").Says("Not compared", "notes/plan")
	w.Run("undo", "--all", "--yes").Says("Changed while the agent was starting", "snapguard log ~/notes/plan")
}

func TestAStepWithALargeFileCanBeUndoneAtOnce(t *testing.T) {
	t.Parallel()
	w := world.New(t).With("SNAPGUARD_BACKEND=copy")
	w.Configure("store.min_free = '1MiB'")
	w.Sh(`echo old >large; truncate -s 65M large`)
	w.RunAgent(
		"printf new | dd of=large conv=notrunc status=none",
		`! snapguard undo --yes $(snapguard list --json $SNAPGUARD_SESSION | grep -o '"steps":.*' | grep -o '"id":"[a-z]*' | head -1 | cut -c7-)`,
		`! [ "$(head -c3 large)" = old ]`,
	)
}

// Whether or not the edit comes before the file has been read, it is not taken for the call's.
func TestAnEditToALargeFileAfterTheCallIsKept(t *testing.T) {
	t.Parallel()
	w := world.New(t).With("SNAPGUARD_BACKEND=copy")
	w.Configure("store.min_free = '1MiB'")
	w.Sh(`echo old >large; truncate -s 65M large`)
	session := w.RunAgent("printf new 1<>large", "! printf you 1<>large", "echo text >other")
	w.Run("list", session.ID).Says("printf new")
	w.Try("undo", "--agent-only", "--yes").Exits(3).Says("conflict", "large")
	if got := w.Sh("head -c3 large"); got != "you" || w.Exists("other") {
		t.Errorf("after the undo, the large file begins with %q", got)
	}
}
