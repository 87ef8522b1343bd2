package e2e

import (
	"testing"

	"github.com/snapguard/snapguard/internal/testing/treecmp"
)

func TestRestoreOfACommitCanBeTakenBack(t *testing.T) {
	w := begin(t, repository)
	want, id := mark(w)
	w.Sh(`head -c 20M /dev/urandom >large; git commit -qam second; git branch topic`)
	later := w.Tree()
	w.Run("restore", "--yes", id).Says("main", "topic")
	checkRepository(w, want)
	w.Restore(newest(w, "before-restore").ID)
	checkRepository(w, later)
}

func TestRepositoryClonedAfresh(t *testing.T) {
	w := begin(t, repository+`git clone -q --bare --no-local . ../origin; git commit -qam unpushed`)
	want, id := mark(w)
	w.Sh(`cd ..; rm -rf proj; git clone -q --no-local origin proj`)
	w.Restore(id)
	checkRepository(w, want)
}

func TestHistoryDestroyed(t *testing.T) {
	w := begin(t, repository+`git commit -qam second; git branch w; echo stashed >b; git stash -q; git gc -q`)
	want, id := mark(w)
	w.Sh(`git reset -q --hard HEAD~; git branch -qD w; git stash clear; git reflog expire --expire=now --all; git gc -q --prune=now`)
	w.Restore(id)
	checkRepository(w, want)
}

func TestObjectStoresOnlyGain(t *testing.T) {
	w := begin(t, repository+`git init -q --bare ../proj/bare.git; git init -q --separate-git-dir .git/modules-sub sub; mkdir -p .git/lfs/objects`)
	_, id := mark(w)
	w.Sh(`for r in . bare.git sub; do echo kept | git -C $r hash-object -w --stdin; done; echo large >.git/lfs/objects/new`)
	w.Restore(id)
	w.Sh(`for r in . bare.git sub; do git -C $r cat-file -e $(echo kept | git hash-object --stdin); done`)
	holds(w, ".git/lfs/objects/new", "large")
}

func TestCorruptObjectIsRepaired(t *testing.T) {
	w := begin(t, repository)
	want, id := mark(w)
	w.Sh(`find . -type f -exec sed -i 's/./x/' {} +`)
	w.Restore(id)
	checkRepository(w, want)
}

func TestNewRepositoryIsRemoved(t *testing.T) {
	w := begin(t, `echo a >a`)
	want, id := mark(w)
	w.Sh(`git init -q; git add a; git commit -qm first; git clone -q . vendor`)
	later := w.Tree()
	done := w.Restore(id)
	w.Check(want)
	w.Restore(done.Safety)
	w.Check(later)
}

func TestGitLocksNeverComeBack(t *testing.T) {
	w := begin(t, repository+`echo lock | tee .git/index.lock .git/refs/heads/main.lock`)
	_, id := mark(w)
	w.Sh(`rm -rf .git`)
	w.Restore(id)
	holds(w, ".git/index.lock", "", ".git/refs/heads/main.lock", "")
	w.Sh(`git commit -qam second`)
}

func TestRestoreLeavesAnotherWorktreeWhole(t *testing.T) {
	w := begin(t, repository+`git worktree add -q ../side`)
	_, id := mark(w)
	head := w.In("~/side").Sh(`echo work >work; git add work; git commit -qm side; git rev-parse HEAD`)
	w.Sh(`rm a`)
	w.Restore(id)
	w.In("~/side").Sh(`git fsck --strict; git cat-file -e "$1:work"`, head)
	holds(w, "~/side/work", "work")
}

func TestLinkedWorktreeRevertsOnlyItsOwn(t *testing.T) {
	w := begin(t, repository+`git worktree add -q ../side; git branch deleted`)
	side := w.In("~/side")
	want, id := treecmp.Read(t, side.Dir), side.Snapshot().ID
	const state = `git rev-parse HEAD; git ls-files -s; git symbolic-ref HEAD`
	sideState := side.Sh(state)
	side.Sh(`git rm -q b; git commit -qm agent; git branch -qD deleted`)
	mainState := w.Sh(`git commit -qam mine; git branch new; git config my.key 1; ` + state)

	side.Run("restore", "--yes", id).Says("side")
	treecmp.Check(t, want, side.Dir)
	if got := side.Sh(state); got != sideState {
		t.Errorf("the worktree is at\n%s\nwant\n%s", got, sideState)
	}
	if got := w.Sh(state); got != mainState {
		t.Errorf("the main worktree is at\n%s\nwant\n%s", got, mainState)
	}
	w.Sh(`git fsck --strict; git rev-parse new deleted; git config my.key`)
}

func TestLinkedWorktreeWithPackedRefs(t *testing.T) {
	w := begin(t, repository+`git worktree add -q ../side; git pack-refs --all`)
	side := w.In("~/side")
	first, id := side.Sh(`git rev-parse HEAD`), side.Snapshot().ID
	side.Sh(`git commit -q --allow-empty -m agent`)
	mine := w.Sh(`git commit -qam mine; git pack-refs --all; git rev-parse HEAD`)
	side.Restore(id)
	if got := w.Sh(`git rev-parse side main`); got != first+"\n"+mine {
		t.Errorf("side and main are at\n%s\nwant\n%s\n%s", got, first, mine)
	}
}

func TestLinkedWorktreeDoesNotRewindAPackedBranch(t *testing.T) {
	w := begin(t, repository+`git worktree add -q ../side`)
	side := w.In("~/side")
	id := side.Snapshot().ID
	// The loose ref is gone, but the branch is not: its old file would hide the packed one.
	mine := w.Sh(`git commit -qam mine; git pack-refs --all; git rev-parse HEAD`)
	side.Sh(`rm a`)
	side.Restore(id)
	if got := w.Sh(`git rev-parse main`); got != mine {
		t.Errorf("main is at %s, want %s", got, mine)
	}
}

func TestLinkedWorktreeBringsBackItsRepository(t *testing.T) {
	w := begin(t, repository+`git worktree add -q ../side`)
	side := w.In("~/side")
	id := side.Snapshot().ID
	side.Sh(`rm -rf ../proj/.git .git a`)
	side.Restore(id)
	side.Sh(`git fsck --strict; git diff --quiet HEAD`)
}

func TestNestedWorktreeIsItsOwnWorkspace(t *testing.T) {
	w := begin(t, repository+`git worktree add -q .worktrees/task; echo draft >.worktrees/task/draft`)
	want, id := mark(w)
	task := w.In(".worktrees/task")
	head := task.Sh(`echo work >a; git commit -qam work; git rev-parse HEAD`)
	w.Sh(`rm b`)
	w.Try("restore", "--yes", id).Exits(0)
	holds(w, "b", "b", ".worktrees/task/a", "work")
	if got := task.Sh(`git rev-parse HEAD; git status --porcelain -uno`); got != head {
		t.Errorf("the nested worktree is at %q, want a clean %s", got, head)
	}
	if root := task.Snapshot().Roots[0].Path; root != task.Dir {
		t.Errorf("its workspace is %s", root)
	}

	w.Sh(`rm -rf .worktrees; git worktree prune`)
	w.Restore(id)
	checkRepository(w, want)
}

func TestNewNestedWorktreeKeepsWorking(t *testing.T) {
	w := begin(t, repository)
	_, id := mark(w)
	w.Sh(`rm b; git worktree add -q .worktrees/task; cd .worktrees/task; echo work >a; git commit -qam work`)
	w.Try("restore", "--yes", id).Exits(0)
	holds(w, "b", "b", ".worktrees/task/a", "work")
	w.In(".worktrees/task").Sh(`git diff --quiet HEAD`)
}

func TestRestoreKeepsAnotherWorktreesPackedBranch(t *testing.T) {
	for name, setUp := range map[string]string{"new": ``, "old": `git worktree add -q ../side`} {
		t.Run(name, func(t *testing.T) {
			w := begin(t, repository+setUp)
			_, id := mark(w)
			head := w.Sh(`rm a; test -d ../side || git worktree add -q ../side; cd ../side; git commit -q --allow-empty -m work; git gc -q; git rev-parse HEAD`)
			w.Try("restore", "--yes", id).Exits(0)
			if got := w.In("~/side").TrySh(`git rev-parse HEAD`).Stdout; got != head+"\n" {
				t.Errorf("the other worktree is at %q, want %s", got, head)
			}
		})
	}
}

func TestSubmoduleAsTheWorkspace(t *testing.T) {
	w := begin(t, repository+`git clone -q . ../lib; git -c protocol.file.allow=always submodule -q add "$HOME/lib" lib`)
	lib := w.In("lib")
	first, id := lib.Sh(`git rev-parse HEAD`), lib.Snapshot().ID
	lib.Sh(`git rm -q a; git commit -qm agent; echo mine >../b`)
	lib.Restore(id)
	if got := lib.Sh(`git rev-parse HEAD; git status --porcelain`); got != first {
		t.Errorf("the submodule is at %q, want a clean %s", got, first)
	}
	holds(w, "b", "mine")
}

func TestUndoLeavesANewWorktreeWithNoConflict(t *testing.T) {
	w := begin(t, repository)
	w.Wrap(`rm b; git worktree add -q .worktrees/task`)
	w.Run("undo", "--yes").Says(".worktrees/task")
	holds(w, "b", "b")
}
