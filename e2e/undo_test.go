package e2e

import (
	"syscall"
	"testing"
)

func TestUndoKeepsLaterWork(t *testing.T) {
	w := begin(t, `mkdir d; echo old | tee a b d/gone`)
	w.Wrap(`echo agent | tee a new; rm -r d`)
	w.Sh(`echo mine | tee b mine`)
	before := w.Tree()
	done := w.Undo()
	holds(w, "a", "old", "new", "", "d/gone", "old", "b", "mine", "mine", "mine")
	if again := w.Undo(); len(again.Written)+len(again.Removed) > 0 {
		t.Errorf("a second undo did %+v", again)
	}
	w.Restore(done.Safety)
	w.Check(before)
}

func TestUndoLeavesConflicts(t *testing.T) {
	w := begin(t, `echo old | tee edited deleted clean`)
	w.Wrap(`mkdir d; echo agent | tee edited clean added d/theirs; rm deleted`)
	w.Sh(`echo mine | tee edited deleted added d/mine`)
	for _, path := range []string{"edited", "deleted", "added"} {
		partly(w, path, "conflict", "undo")
		holds(w, path, "mine")
	}
	holds(w, "clean", "old", "d/theirs", "", "d/mine", "mine")
	w.Try("undo", "--yes", "--force").Exits(3)
	holds(w, "edited", "old", "deleted", "old", "added", "", "d/mine", "mine")
}

func TestUndoTellsOfAFileInTheWay(t *testing.T) {
	w := begin(t, `mkdir d; echo old >d/f`)
	w.Wrap(`rm d/f`)
	w.Sh(`rmdir d; echo mine >d`)
	partly(w, "d", "conflict", "undo")
	holds(w, "d", "mine")
	w.Undo("--force")
	holds(w, "d/f", "old")
}

func TestUndoOfOnePath(t *testing.T) {
	w := begin(t, `mkdir d; echo old | tee a d/b d/c`)
	w.Wrap(`echo agent >a; rm -r d`)
	w.Undo("--", "d/b")
	holds(w, "a", "agent", "d/b", "old", "d/c", "")
}

func TestUndoOfAnEarlierSession(t *testing.T) {
	w := begin(t, `echo old | tee a b`)
	w.Wrap(`echo first >a`)
	first := newest(w, "session-start").Session
	w.Wrap(`echo second >b`)
	w.Undo(first)
	holds(w, "a", "old", "b", "second")
}

func TestUndoOfOneOfTwoSessionsKeepsTheOthersWork(t *testing.T) {
	w := begin(t, `echo old | tee a b`)
	finish := session(w, `echo first >a`+pause)
	first := newest(w, "session-start").Session
	w.Wrap(`echo second | tee b new`)
	finish().Exits(0)
	partly(w, "b", "conflict", "undo", first)
	holds(w, "a", "old", "b", "second", "new", "second")
}

func TestUndoOfOneStep(t *testing.T) {
	w := begin(t, `echo old | tee a b c`)
	w.Wrap(`echo 1 >a; snapguard wrap true; rm b; snapguard wrap true; echo 3 >c`)
	var steps []string
	for _, s := range w.List().Snapshots {
		if s.Trigger == "checkpoint" {
			steps = append(steps, s.ID)
		}
	}
	if len(steps) != 2 {
		t.Fatalf("the checkpoints are %q", steps)
	}
	checkChanges(w, w.Diff("--step", steps[0]), map[string]string{"b": "deleted"})
	w.Undo(steps[0])
	holds(w, "a", "1", "b", "old", "c", "3")
}

func TestUndoOfASessionThatDied(t *testing.T) {
	w := begin(t, `echo old >a`)
	w.Try("wrap", "bash", "-c", `rm a; kill -KILL $PPID`).Exits(128 + int(syscall.SIGKILL))
	if diff := w.Diff(); diff.To == "now" {
		checkChanges(w, diff, map[string]string{"a": "deleted"})
	}
	w.Undo()
	holds(w, "a", "old")
}

func TestUndoOfACommitLeavesASoundRepository(t *testing.T) {
	w := begin(t, repository)
	first := w.Sh(`git rev-parse HEAD`)
	w.Wrap(`git rm -qf a; git commit -qm agent`)
	w.Run("undo", "--yes").Says("main")
	if got := w.Sh(`git fsck --strict >&2; git rev-parse HEAD; git status --porcelain -uno`); got != first+"\n M a" {
		t.Errorf("the repository is at %q", got)
	}
}

func TestUndoKeepsObjectsThatALaterCommitNeeds(t *testing.T) {
	w := begin(t, repository)
	w.Wrap(`git commit -qam agent`)
	mine := w.Sh(`git commit -q --allow-empty -m mine; git rev-parse HEAD`)
	partly(w, ".git/refs/heads/main", "conflict", "undo")
	if got := w.Sh(`git fsck --strict >&2; git rev-parse HEAD`); got != mine {
		t.Errorf("HEAD is %s, want %s", got, mine)
	}
}

func TestUndoDoesNotSplitADatabase(t *testing.T) {
	w := begin(t, database)
	finish := writer(w)
	w.Wrap(`sqlite3 app.db 'insert into t values (3)'`)
	finish().Exits(0) // This moves the log into the database, and removes it.
	w.Sh(`sqlite3 app.db 'insert into t values (4)'`)
	w.Try("undo", "--yes").Exits(3)
	checkRows(w, "1,2,3,4")
}

func TestUndoOfGitInitKeepsARepositoryThatWasUsedSince(t *testing.T) {
	w := begin(t, `echo a >a`)
	w.Wrap(`git init -q; git add a; git commit -qm agent`)
	w.Sh(`echo b >b; git add b; git commit -qm mine`)
	w.Try("undo", "--yes").Exits(3)
	w.Sh(`git fsck --strict; git log --stat`)
}

// Prompts and editors run git status all the time, and it rewrites the index.
func TestGitStatusMakesNoConflict(t *testing.T) {
	w := begin(t, repository)
	w.Wrap(`echo agent >b; git commit -qm agent b`)
	w.Sh(`touch -d @1 b; git status`)
	w.Undo()
	w.Sh(`git diff --cached --quiet`)

	w.Wrap(`echo agent >b; git commit -qm agent b`)
	w.Sh(`git add untracked`)
	w.Undo()
	if staged := w.Sh(`git diff --cached --name-only`); staged != "untracked" {
		t.Errorf("%q is staged, want only what was added since", staged)
	}
}
