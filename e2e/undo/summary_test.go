package undo

import (
	"strings"
	"testing"

	"github.com/snapguard/snapguard/internal/testing/world"
)

type shownChange struct {
	Path, Change, Session string
	ByUndo                bool `json:"by_undo"`
	Flags                 []struct{ Rule string }
}

type shownDiff struct {
	Undone  string
	Earlier string `json:"earlier_session"`
	Changes []shownChange
}

func diff(w *world.World, args ...string) shownDiff {
	w.T.Helper()
	return world.Decode[shownDiff](w.Run(append([]string{"diff", "--json"}, args...)...))
}

func (d shownDiff) change(w *world.World, path string) shownChange {
	w.T.Helper()
	for _, change := range d.Changes {
		if change.Path == w.Path(path) {
			return change
		}
	}
	w.T.Fatalf("%s is not among %+v", path, d.Changes)
	return shownChange{}
}

// isOf requires that a path is given to another session, with no flag, or to none if that is "".
func (d shownDiff) isOf(w *world.World, session string, paths ...string) {
	w.T.Helper()
	for _, path := range paths {
		if change := d.change(w, path); change.Session != session || session != "" && len(change.Flags) > 0 {
			w.T.Errorf("%s is %+v, want it of session %q", path, change, session)
		}
	}
}

func TestAnotherSessionsChangesAreNamedAndAreNoDamage(t *testing.T) {
	w := begin(t, `echo old >a; echo key >.env; mkdir d; for i in $(seq 30); do echo $i >d/$i; done`)
	a, b := startAgent(w), startAgent(w)
	closeCall := a.open(`echo A >a`)
	a.run(`echo A >a`)
	b.call(`rm -r .env d`)
	closeCall()
	b.end().Says("held secrets", "mass deletion")
	a.end().Says("1 modified (a)", "by session "+b.ID+": 31 deleted", "snapguard undo "+a.ID).Omits("!", "step ")

	step := a.steps()[0]
	for _, args := range [][]string{{a.ID}, {"--step", step}} {
		shown := diff(w, args...)
		shown.isOf(w, "", "a")
		shown.isOf(w, b.ID, ".env", "d", "d/1")
		w.Run(append([]string{"diff"}, args...)...).Says("by session " + b.ID).Omits("!")
	}
	w.Run("diff", "--full", a.ID).Says("by session "+b.ID, "d/17")
	w.Run("diff", "-p", a.ID).Says("+A", "not by this session").Omits("d/17")
	w.Run("list", a.ID).Says("1 modified; by session " + b.ID + ": 31 deleted").Omits("flag")
}

func TestOnlyTheSessionsPartOfASharedFileIsJudged(t *testing.T) {
	w := begin(t, `seq 100 | tee emptied deleted >refilled`)
	a, b := startAgent(w), startAgent(w)
	a.call(`echo A | tee -a emptied deleted; : >refilled`)
	b.call(`: >emptied; rm deleted; seq 200 >refilled`)
	b.end().Exits(0)
	a.end().Exits(0)
	shown := diff(w, a.ID)
	shown.isOf(w, b.ID, "deleted")
	if flags := shown.change(w, "emptied").Flags; len(flags) > 0 {
		t.Errorf("what the other session emptied is flagged: %v", flags)
	}
	if flags := shown.change(w, "refilled").Flags; len(flags) == 0 {
		t.Error("what the session emptied is not flagged")
	}
}

func TestAnotherProjectsMassDeletionIsNoWipe(t *testing.T) {
	w := begin(t, `mkdir -p ~/other/d; for i in $(seq 30); do echo $i >~/other/d/$i; done`)
	a, b := startShell(w), startShell(w.In("~/other"))
	a.run(`echo A >f`)
	b.run(`rm -r d`)
	b.end().Exits(0)
	a.end().Says("by session "+b.ID+": 30 deleted").Omits("Bring it all back", "--all", "!")
	diff(w, a.ID).isOf(w, b.ID, "~/other/d/1")
}

func TestAnotherSessionsChangesInGit(t *testing.T) {
	for _, format := range []string{"loose", "packed"} {
		t.Run(format, func(t *testing.T) {
			w := begin(t, `git init -q -b main; git commit -q --allow-empty -m first; git switch -qc side
				git commit -q --allow-empty -m side; git switch -q main; touch s; git add s; git stash -q`)
			if format == "packed" {
				w.Sh(`git gc -q`)
			}
			a, b := startAgent(w), startAgent(w)
			a.call(`git commit -q --allow-empty -m A`)
			b.call(`git commit -q --allow-empty -m B; git branch -qD side; git stash drop -q; git switch -qc other`)
			b.end().Says("branch side deleted", "1 stash dropped")
			a.end().Says("1 commit added to branch main", "by session "+b.ID).Omits("side", "stash", "other", "!")
			diff(w, a.ID).isOf(w, b.ID, ".git/refs/heads/other", ".git/HEAD")
		})
	}
}

func TestWhatAnUndoDidMeanwhileIsNoDamage(t *testing.T) {
	w := begin(t, `git init -q -b main; git commit -q --allow-empty -m first`)
	first := session(w, `echo key >.env; echo new >new; git add new; git commit -qm new`)
	a := startShell(w)
	undo(w, 0, first.ID)
	a.run(`echo A >a`)
	a.end().Says("1 added (a)", "by an undo or a redo: 2 deleted").Omits("!")
	if change := diff(w, a.ID).change(w, ".env"); !change.ByUndo || len(change.Flags) > 0 {
		t.Errorf(".env is %+v, want it given to the undo", change)
	}
}

func TestTheSummaryOffersAgentOnly(t *testing.T) {
	w := begin(t, `git init -q; echo old | tee f mine; git add .; git commit -qm first`)
	a := startAgent(w)
	a.call(`echo A >f`)
	w.Sh(`touch mine; git status`)
	a.call(`echo B >f`)
	plain := a.end().Omits("--agent-only")

	w.Sh(`git commit -qam second`)
	a = startAgent(w)
	a.call(`echo C >f`)
	w.Sh(`echo me >mine; touch f; git status`)
	a.call(`echo D >f`)
	offered := a.end().Says("1 file changed while no tool call ran: snapguard undo --agent-only")
	// Whether git status rewrites the index depends on the second in which it runs.
	lines := func(summary string) int { return strings.Count(summary, "\n") - strings.Count(summary, ".git: ") }
	if more := lines(offered.Stderr) - lines(plain.Stderr); more > 1 {
		t.Errorf("the offer takes %d lines:\n%s\n%s", more, plain, offered)
	}
}

func TestAnOverwrittenDocumentComesBackWithAll(t *testing.T) {
	w := begin(t, `mkdir -p ~/Documents ~/.config/app; echo old | tee ~/Documents/{thesis.md,run.log} ~/.config/app/state`)
	w.Wrap(`echo agent | tee ~/Documents/{thesis.md,run.log,new} ~/.config/app/state >/dev/null`).Says("! modified  ~/Documents/thesis.md", "undo --all")
	undo(w, 0, "--all")
	prints(w, `cat ~/Documents/{thesis.md,run.log,new} ~/.config/app/state`, "old agent agent agent")
}

func TestAnEditInAnotherSessionsProjectIsNoDocument(t *testing.T) {
	w := begin(t, `mkdir ~/other; echo old >~/other/f`)
	a, idle := startShell(w), startAgent(w.In("~/other"))
	w.Sh(`echo mine >~/other/f`)
	a.end().Omits("!")
	idle.end().Exits(0)
	undo(w, 0, "--all", a.ID)
	prints(w, `cat ~/other/f`, "mine")
}

func TestATooLargeFileThatWasMovedIsNotLost(t *testing.T) {
	w := begin(t, `mkdir ~/Videos; for name in in across gone; do head -c 5000 /dev/urandom >~/Videos/$name; done`)
	w.Configure("[home]\nmax_file_size = \"1KiB\"\n")
	summary := w.Wrap(`mv ~/Videos/in .; mv ~/Videos/across ~; touch ~/Videos/gone; rm ~/Videos/gone; head -c 5000 /dev/zero >gone`)
	summary.Says("moved     ~/Videos/in → in", "moved     ~/Videos/across → ~/across", "gone      ~/Videos/gone")
	if n := strings.Count(summary.Stderr, "was not saved"); n != 1 {
		t.Errorf("%d files are said not to be saved, want 1: %s", n, summary)
	}
}
