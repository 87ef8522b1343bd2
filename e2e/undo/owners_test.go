package undo

import (
	"testing"
)

func TestAnIdleSessionBlocksNothing(t *testing.T) {
	w := begin(t, `echo old >f`)
	idle := startAgent(w)
	w.Wrap(`echo agent >f`)
	undo(w, 0)
	prints(w, `cat f`, "old")
	idle.end().Exits(0)
}

func TestTwoAgentsAreUndoneAlone(t *testing.T) {
	w := begin(t, twenty+`; echo old | tee a b gone`)
	a, b := startAgent(w), startAgent(w)
	a.call(`echo A >a`, `sed -i 2s/.*/A/ f`)
	b.call(`echo B >b; rm gone; mkdir d; touch d/b`, `sed -i 10s/.*/B/ f`)
	a.call(`sed -i 18s/.*/A/ f; touch d/a`)
	a.end().Exits(0)
	b.end().Exits(0)

	done := undo(w, 0, a.ID)
	for _, path := range []string{"b", "gone", "d/b"} {
		done.keeps(w, path, b.ID)
	}
	prints(w, `cat a b; ls . d; `+edited, "old B .: a b d f d: b B")
	repeatsNothing(w, 0, a.ID)
	undo(w, 0, b.ID)
	prints(w, `cat a b gone; ls; `+edited, "old old old a b f gone")
}

func TestUndoingOneAgentIsNotTheOthersWork(t *testing.T) {
	w := begin(t, `echo old | tee a b`)
	a, b := startAgent(w), startAgent(w)
	b.call(`echo B >b; touch new`)
	b.end().Exits(0)
	a.call(`echo A >a`)
	undo(w, 0, b.ID)
	a.end().Exits(0)
	undo(w, 0, a.ID)
	prints(w, `cat a b; ls`, "old old a b")
}

func TestDuringTwoCallsAChangeIsOfTheOneThatNamesIt(t *testing.T) {
	w := begin(t, `mkdir docs; echo old | tee a b unnamed gone docs/x.md`)
	a, b := startAgent(w), startAgent(w)
	closeA, closeB := a.open(`echo A >./a; cd docs && sed -i s/old/A/ *.md`), b.open(`make | tee "`+w.Path("b")+`"`)
	a.run(`echo A | tee a docs/x.md unnamed; rm gone`)
	b.run(`echo B >b`)
	closeA()
	closeB()
	a.end().Exits(0)
	b.end().Exits(0)

	done := undo(w, 3, a.ID)
	done.keeps(w, "b", b.ID)
	contains(t, done.conflict(w, "unnamed"), a.ID, b.ID)
	prints(w, `cat a docs/x.md b unnamed gone`, "old old B A old")
	w.Run("undo", "--force", "--dry-run", a.ID).Says("--force also takes", b.ID)
	undo(w, 0, "--force", a.ID)
	prints(w, `cat b unnamed`, "B old")
}

func TestWhatChangedBetweenCalls(t *testing.T) {
	w := begin(t, twenty+`; echo old >mine`)
	a := startAgent(w)
	a.call(`sed -i 2s/.*/a/ f`)
	w.Sh(`sed -i 10s/.*/me/ f; echo me | tee mine new`)
	a.call(`sed -i 18s/.*/b/ f`)
	a.end().Exits(0)

	w.Run("undo", "--dry-run").Says("no tool call ran", "--agent-only")
	done := undo(w, 0, "--agent-only")
	done.keeps(w, "mine", "")
	done.keeps(w, "new", "")
	prints(w, `cat mine new; `+edited, "me me me")
	repeatsNothing(w, 0, "--agent-only")

	if done := undo(w, 0); !done.Unowned.Has(w.Path("mine")) {
		t.Errorf("mine is not marked: %+v", done)
	}
	prints(w, `cat mine; ls; `+edited, "old f mine")
}

func TestAnAgentInAnotherProjectKeepsItsWork(t *testing.T) {
	w := begin(t, `mkdir ~/other ~/Documents; echo old | tee f ~/other/f ~/other/gone ~/Documents/gone`)
	a, b := startShell(w), startShell(w.In("~/other"))
	a.run(`echo A >f; rm ~/Documents/gone`)
	b.run(`echo B >f; rm gone`)
	b.end().Exits(0)
	a.end().Exits(0)
	undo(w, 0, "--all", a.ID).keeps(w, "~/other/gone", b.ID)
	prints(w, `cat f ~/Documents/gone ~/other/*`, "old old B")
}

func TestAProjectThatIsDeletedUnderAnotherAgentComesBack(t *testing.T) {
	w := begin(t, `mkdir ~/other; echo old >~/other/f`)
	a, b := startShell(w), startShell(w.In("~/other"))
	a.run(`rm -r ~/other`)
	a.end().Exits(0)
	undo(w, 0, "--all", a.ID)
	prints(w, `cat ~/other/f`, "old")
	b.end().Exits(0)
}

func TestADatabaseThatAnotherAgentWroteToStaysWhole(t *testing.T) {
	w := begin(t, `sqlite3 app.db 'create table t (n)'`)
	a, b := startAgent(w), startAgent(w)
	a.call(`sqlite3 app.db 'insert into t values (1)'`)
	b.call(`sqlite3 app.db 'insert into t values (2)'`)
	a.end().Exits(0)
	b.end().Exits(0)
	contains(t, undo(w, 3, a.ID).conflict(w, "app.db"), b.ID)
	prints(w, `sqlite3 app.db 'select * from t'`, "1 2")
}

func TestDamageThatHidesTheOwnersStopsAnUndo(t *testing.T) {
	w := begin(t, `echo old >a`)
	w = w.With("SNAPGUARD_BACKEND=copy")
	a := startAgent(w, "--no-home")
	a.call(`echo agent >a`)
	packs := w.Store + "/sealed/store/packs"
	w.Sh(`ls "$1" >../older; echo mine >b`, packs)
	closeCall := a.open(`touch c`)
	checkpoint := w.Sh(`ls "$1" | grep -vxFf ../older`, packs)
	a.run(`touch c`)
	closeCall()
	a.end().Exits(0)
	w.Sh(`rm "$1/$2"`, packs, checkpoint)

	w.Try("undo", "--yes").Exits(1).Says("whose the changes", "--force")
	prints(w, `cat a`, "agent")
	w.Run("undo", "--yes", "--force").Says("all of them are taken back")
	prints(w, `ls; cat a`, "a old")
}

func TestADirectoryGivenToAProgramClaimsNothingInIt(t *testing.T) {
	w := begin(t, `mkdir src ~/Documents; echo old | tee src/x ~/Documents/d`)
	a, b := startAgent(w), startAgent(w)
	closeA := a.open(`pytest src ~/Documents`)
	b.call(`echo B >$(echo src/x)`)
	closeA()
	w.Sh(`echo mine >~/Documents/new`)
	a.end().Exits(0)
	b.end().Exits(0)

	contains(t, undo(w, 3, a.ID, "--all", "--agent-only").conflict(w, "src/x"), a.ID, b.ID)
	prints(w, `cat src/x ~/Documents/new`, "B mine")
}

func TestAnEditThatIsNeverReportedAsOverOwnsOnlyItsFile(t *testing.T) {
	for name, goOn := range map[string]func(*agent){
		"prompt": func(a *agent) { a.ask("I did the rest myself") },
		"end":    func(*agent) {},
	} {
		t.Run(name, func(t *testing.T) {
			w := begin(t, `git init -q; echo old | tee g h`)
			a := startAgent(w)
			a.call(`echo A >h`)
			a.tell(event{Name: "PreToolUse", Tool: "Write", CallID: "edit", Input: map[string]string{"file_path": w.Path("d/f")}})
			a.run(`mkdir d; echo A >d/f`)
			w.Sh(`echo mine | tee g mine; git add mine`)
			goOn(a)
			a.end().Exits(0)
			undo(w, 0, "--agent-only")
			prints(w, `ls; cat g h; git ls-files`, "g h mine mine old mine")
		})
	}
}

func TestASessionThatOnlyStoodByIsNotUndoneUnasked(t *testing.T) {
	w := begin(t, `echo old | tee f g`)
	a := startAgent(w)
	idle := startAgent(w)
	a.call(`rm g`)
	a.end().Exits(0)
	w.Sh(`echo mine | tee f mine`)
	w.Run("undo", "--yes").Says("snapguard undo " + a.ID)
	prints(w, `ls; cat f`, "f mine mine")
	idle.end().Exits(0)
}
