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

func TestRedoAfterGitsHousekeeping(t *testing.T) {
	const state = sound + `git for-each-ref; git symbolic-ref HEAD; git stash list; git status -s; cat n`
	for name, housekeeping := range map[string]string{
		"gc":        `git gc -q`,
		"pack-refs": `git pack-refs --all`,
		"prune":     `git reflog expire --expire=now --all; git prune`,
		"gc prunes": `git reflog expire --expire=now --all; git gc -q --prune=now`,
	} {
		t.Run(name, func(t *testing.T) {
			inEachGit(t, func(t *testing.T, w *world.World) {
				w.Sh(`git branch old`)
				w.Wrap(`echo agent >n; git commit -qam agent; git tag v1; git branch -qD old; git checkout -qb a/topic; echo staged >n; git add n`)
				want := w.Sh(state)
				undo(w, 0)
				w.Sh(`sleep 0.02; ` + housekeeping)
				w.Run("redo", "--yes").Says("Branch main moved").Omits(".git/refs", ".git/objects")
				if got := w.Sh(state); got != want {
					t.Fatalf("after the redo there is\n%s\nwant\n%s", got, want)
				}
			})
		})
	}
}

func TestRedoWithHousekeepingOnBothSidesOfTheUndo(t *testing.T) {
	inEachGit(t, func(_ *testing.T, w *world.World) {
		w.Wrap(`echo agent >n; git commit -qam agent`)
		w.Sh(`git gc -q`)
		undo(w, 0)
		w.Sh(`sleep 0.02; git reflog expire --expire=now --all; git gc -q --prune=now`)
		w.Run("redo", "--yes")
		prints(w, sound+`git log -1 --format=%s; git status -s; cat n`, "agent agent")
	})
}

func TestRedoAfterHousekeepingTakesBackOneUndoAtATime(t *testing.T) {
	const state = sound + `git log -1 --format=%s; git stash list | wc -l; git tag`
	w := begin(t, repository)
	steps := session(w, `echo a >n; git commit -qam a`, `echo b >n; git commit -qam b; git tag v1; echo c >f; git stash -q`).steps()
	undo(w, 0, steps[1])
	undo(w, 0, steps[0])
	w.Sh(`sleep 0.02; git gc -q`)
	w.Run("redo", "--yes")
	prints(w, state, "a 0")
	w.Run("redo", "--yes")
	prints(w, state, "b 1 v1")
}

func TestRedoOfARestoreAfterGitsHousekeeping(t *testing.T) {
	inEachGit(t, func(_ *testing.T, w *world.World) {
		w.Wrap(`echo agent >n; git commit -qam agent`)
		w.Restore("start")
		w.Sh(`sleep 0.02; git gc -q --prune=now`)
		w.Run("redo", "--yes")
		prints(w, sound+`git log -1 --format=%s; git status -s; cat n`, "agent agent")
	})
}

func TestRedoNeverPointsARefAtAPrunedCommit(t *testing.T) {
	w := begin(t, repository)
	w.Wrap(`echo agent >n; git commit -qam agent`)
	w.Sh(`git commit -q --allow-empty -m "in no snapshot"`)
	undo(w, 0, "--force")
	w.Sh(`sleep 0.02; git reflog expire --expire=now --all; git prune`)
	w.Try("redo", "--yes", "--force").Exits(3).Says("pruned")
	prints(w, sound+`git log -1 --format=%s`, "commit 3")
}

func TestRedoTellsOfAWorktreeWithoutGitsRecordOfIt(t *testing.T) {
	w := begin(t, repository)
	w.Wrap(`git worktree add -q trees/w`)
	undo(w, 0)
	w.Run("redo", "--yes").Says("trees/").Omits(".git/")
	prints(w, `git -C trees/w branch --show-current`, "w")
}

func TestAConflictDoesNotBlameWhoChangedOtherLines(t *testing.T) {
	w := begin(t, twenty)
	a := session(w, `sed -i 2s/.*/a/ f`)
	b := session(w, `sed -i 18s/.*/b/ f`)
	w.Sh(`sed -i 2s/.*/mine/ f`)
	contains(t, undo(w, 3, a.ID).conflict(w, "f"), "changed again; the file has been changed since by", b.ID, "you")
}
