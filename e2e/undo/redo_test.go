package undo

import (
	"testing"

	"github.com/snapguard/snapguard/internal/testing/world"
)

func TestRedoTakesBackUndosAndRestoresInTurn(t *testing.T) {
	w := begin(t, twenty+`; echo old >g`)
	w.Try("redo", "--yes").Exits(1).Says("nothing to redo")
	steps := session(w, `sed -i 2s/.*/a/ f`, `sed -i 18s/.*/b/ f; rm g; touch new`).steps()
	end := w.Tree()
	undo(w, 0, steps[0])
	between := w.Tree()
	w.Restore("start")
	w.Run("redo", "--yes")
	w.Check(between)
	w.Run("redo", "--yes")
	w.Check(end)
	w.Try("redo", "--yes").Exits(1).Says("nothing to redo")
	undo(w, 0, steps[0])
	prints(w, edited, "b")
}

func TestRedoKeepsWhatChangedSince(t *testing.T) {
	w := begin(t, `echo old | tee a b`)
	w.Wrap(`echo agent | tee a b new`)
	undo(w, 0)
	w.Sh(`sleep 0.02; echo mine | tee b new`)
	done := world.Decode[outcome](w.Try("redo", "--yes", "--json").Exits(3))
	done.conflict(w, "b")
	done.conflict(w, "new")
	prints(w, `cat a b new`, "agent mine mine")
}

func TestRedoIsOfThisWorkspace(t *testing.T) {
	w := begin(t, `mkdir ~/other; echo old | tee f ~/other/f`)
	other := w.In("~/other")
	for _, project := range []*world.World{w, other} {
		project.Wrap(`echo agent >f`)
		undo(project, 0)
	}
	w.Run("redo", "--yes")
	prints(w, `cat f ~/other/f`, "agent old")
}

func TestAnUndoThatTouchesNothingRecordsNothing(t *testing.T) {
	w := begin(t, `echo old >f`)
	w.Wrap(`echo agent >f`)
	undo(w, 0)
	w.Wrap(`true`)
	recorded := len(w.List().Snapshots)
	repeatsNothing(w, 0)
	if now := len(w.List().Snapshots); now != recorded {
		t.Errorf("there are %d snapshots, want %d", now, recorded)
	}
}

func TestARedoThatLeftAConflictIsTriedAgain(t *testing.T) {
	w := begin(t, `echo old | tee a b c`)
	steps := session(w, `echo agent >a`, `echo agent | tee b c`).steps()
	undo(w, 0, steps[0])
	undo(w, 0, steps[1])
	w.Sh(`sleep 0.02; echo mine >b`)
	w.Try("redo", "--yes").Exits(3)
	w.Run("redo", "--yes", "--force")
	prints(w, `cat a b c`, "old agent agent")
	w.Run("redo", "--yes")
	prints(w, `cat a`, "agent")
}

func TestADirectorysTimeAloneIsNotWorthAnUndo(t *testing.T) {
	w := begin(t, `touch -d 2001-01-01 .`)
	w.Wrap(`touch scratch; rm scratch`)
	repeatsNothing(w, 0)
}
