package undo

import (
	"cmp"
	"strings"
	"testing"

	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/internal/testing/treecmp"
	"github.com/snapguard/snapguard/internal/testing/world"
)

// repository makes one with three commits. $FORMAT is how it keeps its refs.
const repository = `git init -q -b main ${FORMAT:+--ref-format=$FORMAT}; git config gc.autoDetach false
for n in 1 2 3; do seq 20 >f; echo $n >n; git add .; git commit -qm "commit $n"; done`

const sound = `git fsck --no-dangling >&2; git status >&2; `

// inEachGit runs a test with the system's git, and with a current one in both ref formats.
func inEachGit(t *testing.T, test func(t *testing.T, w *world.World)) {
	t.Helper()
	t.Parallel()
	for _, format := range []string{"", "files", "reftable"} {
		t.Run(cmp.Or(format, "system"), func(t *testing.T) {
			t.Parallel()
			w := world.New(t).With("FORMAT=" + format)
			if format != "" {
				w.Sh(`ln -s "$1" "$2/bin/git"`, testenv.NewGit(t), w.Top)
			}
			w.Sh(repository)
			test(t, w)
		})
	}
}

func TestACommitIsUndoneByValue(t *testing.T) {
	for name, c := range map[string]struct{ before, after string }{
		"alone":         {},
		"tagged":        {after: `git tag mine HEAD~2`},
		"packed":        {after: `git gc -q`},
		"a split index": {before: `git config core.splitIndex true; git update-index --split-index`, after: `touch f; git status`},
	} {
		t.Run(name, func(t *testing.T) {
			inEachGit(t, func(_ *testing.T, w *world.World) {
				w.Sh(c.before)
				w.Wrap(`echo agent >n; git commit -qam "by the agent"; git branch topic`)
				w.Sh(c.after)
				w.Run("undo", "--yes").Says("Branch main", `"by the agent"`, `"commit 3"`, "topic").Omits(".git")
				prints(w, sound+`git log -1 --format=%s; git branch --format='%(refname:short)'; git status -s; cat n`, "commit 3 main 3")
				prints(w, `git log -g --format=%s main | grep -c agent`, "1")
				repeatsNothing(w, 0, "--all")
				w.Run("redo", "--yes").Says("main").Omits(".git/")
				prints(w, sound+`git log -1 --format=%s topic; git status -s; cat n`, "by the agent agent")
			})
		})
	}
}

func TestHousekeepingIsNoChange(t *testing.T) {
	inEachGit(t, func(_ *testing.T, w *world.World) {
		w.Wrap(`git gc -q`)
		w.Sh(`git commit -q --allow-empty -m mine; git gc -q`)
		repeatsNothing(w, 0)
		prints(w, sound+`git log -1 --format=%s`, "mine")
	})
}

func TestWithACommitOnTopTheBranchStays(t *testing.T) {
	inEachGit(t, func(_ *testing.T, w *world.World) {
		w.Wrap(`sed -i 2s/.*/agent/ f; git commit -qam agent`)
		w.Sh(`sed -i 18s/.*/mine/ f; git commit -qam "on top"`)
		w.Try("undo", "--yes").Exits(3).Says("Branch main stays", `"on top"`).Omits(".git", "--force")
		prints(w, sound+`git log -2 --format=%s; git status -s; `+edited, "on top agent M f mine")
		w.Run("undo", "--force", "--dry-run").Says("--force also takes", `"on top"`)
	})
}

func TestACommitBetweenCallsStaysOnItsBranch(t *testing.T) {
	inEachGit(t, func(_ *testing.T, w *world.World) {
		a := startAgent(w)
		w.Sh(`git commit -q --allow-empty -m mine`)
		a.call(`git commit -q --allow-empty -m agent`)
		a.end().Exits(0)
		undo(w, 0)
		prints(w, sound+`git log -1 --format=%s`, "mine")
	})
}

func TestWhatTheAgentDestroyedInGitComesBack(t *testing.T) {
	for name, damage := range map[string]string{
		"pruned":     `git stash clear; git branch -qD topic; git reset -q --hard HEAD~2; git reflog expire --expire=now --all; git gc -q --prune=now`,
		"deleted":    `rm -rf .git`,
		"no objects": `rm -rf .git/objects/??`,
		"wrecked":    `echo junk | tee .git/HEAD .git/index .git/packed-refs`,
		"begun anew": `rm -rf .git; git init -q -b other; git add .; git commit -qm anew`,
	} {
		t.Run(name, func(t *testing.T) {
			inEachGit(t, func(_ *testing.T, w *world.World) {
				w.Sh(`git branch topic HEAD~; echo stashed >n; git stash -q; echo staged >n; git add n`)
				const values = sound + `git for-each-ref; git stash list; git symbolic-ref HEAD; git ls-files -s; git status -s`
				before := strings.Join(strings.Fields(w.Sh(values)), " ")
				w.Wrap(damage)
				undo(w, 0)
				prints(w, values, before)
			})
		})
	}
}

func TestARepositoryThatCannotBeReadIsAConflict(t *testing.T) {
	w := begin(t, repository)
	w.Wrap(`echo agent >n; git commit -qam agent`)
	w.Sh(`echo junk >.git/packed-refs`)
	before := treecmp.Read(t, w.Path(".git"))
	contains(t, undo(w, 3).conflict(w, ".git"), "cannot be read", "packed-refs")
	treecmp.Check(t, before, w.Path(".git"))
	prints(w, `cat n`, "3")
}

func TestGitsConfigurationIsText(t *testing.T) {
	w := begin(t, repository)
	w.Wrap(`git config core.filemode false`)
	w.Sh(`git remote add mine /somewhere`)
	undo(w, 0)
	prints(w, `git config core.filemode; git remote`, "true mine")
}

func TestRedoLeavesARepositoryThatWasUsedSince(t *testing.T) {
	inEachGit(t, func(_ *testing.T, w *world.World) {
		w.Wrap(`echo agent >n; git commit -qam agent`)
		undo(w, 0)
		w.Sh(`sleep 0.02; git commit -q --allow-empty -m mine; git gc -q`)
		w.Try("redo", "--yes").Exits(3)
		prints(w, sound+`git log -1 --format=%s; cat n`, "mine agent")
	})
}

func TestAFastForwardFromAWorktree(t *testing.T) {
	inEachGit(t, func(_ *testing.T, w *world.World) {
		w.Sh(`git worktree add -q ../topic`)
		topic := w.In("~/topic")
		topic.Wrap(`echo agent >n; touch new; git add .; git commit -qm agent; git -C ~/proj merge -q --ff-only topic`)
		topic.Run("undo", "--yes").Says("Branch main stays", "--all")
		prints(w, sound+`git log -1 --format=%s main; git log -1 --format=%s topic; git status -s`, "agent commit 3")
		undo(topic, 0, "--all")
		prints(w, sound+`git log -1 --format=%s main; git status -s; git -C ../topic status -s; cat n`, "commit 3 3")
	})
}

func TestAgentsInTwoWorktreesAreUndoneAlone(t *testing.T) {
	for _, place := range []string{"~/topic", ".claude/worktrees/topic"} {
		t.Run(place, func(t *testing.T) {
			inEachGit(t, func(_ *testing.T, w *world.World) {
				w.Sh(`echo .claude >.git/info/exclude; git worktree add -q "$1"`, w.Path(place))
				topic := w.In(place)
				a, b := startShell(w), startShell(topic)
				a.run(`echo A >n; git commit -qam A`)
				b.run(`echo B >n; git commit -qam B`)
				a.end().Exits(0)
				b.end().Exits(0)
				const state = sound + `git log -1 --format=%s; git status -s; cat n`
				undo(w, 0, "--all", a.ID)
				prints(w, state, "commit 3 3")
				prints(topic, state, "B B")
				w.Run("redo", "--yes")
				undo(topic, 0, "--all", b.ID)
				prints(w, state, "A A")
				prints(topic, state, "commit 3 3")
			})
		})
	}
}

func TestAWorktreeBelongsToTheSessionThatChangedIt(t *testing.T) {
	inEachGit(t, func(_ *testing.T, w *world.World) {
		w.Sh(`git worktree add -q .claude/worktrees/used; git worktree add -q .claude/worktrees/mine`)
		a := startAgent(w)
		a.call(`cd .claude/worktrees/used; git rm -q f; git commit -qm agent; rm n`)
		w.Sh(`echo mine >.claude/worktrees/mine/n`)
		a.call(`git worktree add -q .claude/worktrees/new; echo agent >.claude/worktrees/new/n`)
		a.end().Exits(0)
		undo(w, 0)
		prints(w.In(".claude/worktrees/used"), sound+`git log -1 --format=%s; git status -s; ls`, "commit 3 f n")
		prints(w, `cat .claude/worktrees/mine/n; ls .claude/worktrees .git/worktrees; git branch --format='%(refname:short)'`,
			"mine .claude/worktrees: mine used .git/worktrees: mine used main mine used")
	})
}

func TestANewWorktreeThatWasUsedSinceStaysWhole(t *testing.T) {
	w := begin(t, repository)
	w.Wrap(`git worktree add -q trees/new`)
	w.Sh(`echo mine >trees/new/n`)
	undo(w, 3).conflict(w, "trees/new")
	prints(w.In("trees/new"), sound+`git status -s`, "M n")
}

func TestANewRepositoryWithACommitBetweenCallsStays(t *testing.T) {
	w := begin(t, `echo a >a`)
	a := startAgent(w)
	a.call(`git init -q`)
	w.Sh(`git add a; git commit -qm mine`)
	a.call(`touch new`)
	a.end().Exits(0)
	undo(w, 3).conflict(w, ".git")
	prints(w, sound+`git log --format=%s; ls`, "mine a")
}

func TestADeletedRepositoryComesBackWithOthersCommits(t *testing.T) {
	inEachGit(t, func(_ *testing.T, w *world.World) {
		a := startAgent(w)
		a.call(`touch new`)
		w.Sh(`git commit -q --allow-empty -m mine; git gc -q`)
		a.call(`rm -rf .git`)
		a.end().Exits(0)
		undo(w, 0)
		prints(w, sound+`git log -1 --format=%s; git status -s`, "mine")
		repeatsNothing(w, 0)
	})
}

func TestAStashStaysIfItsFilesCannotComeBack(t *testing.T) {
	for _, place := range []string{".", "~/topic"} {
		t.Run(place, func(t *testing.T) {
			w := begin(t, repository+`; git worktree add -q ../topic`).In(place)
			w.Sh(`echo precious >n`)
			w.Wrap(`git stash -q`)
			w.Sh(`echo mine >n`)
			undo(w, 3).conflict(w, "n")
			prints(w, `git show stash:n`, "precious")
		})
	}
}

func TestABranchStaysUnderARebaseInProgress(t *testing.T) {
	w := begin(t, repository+`; git checkout -qb topic; echo topic >n; git commit -qam topic; git checkout -q main`)
	w.Wrap(`echo agent >n; git commit -qam agent`)
	w.TrySh(`git rebase topic`).Exits(1)
	contains(t, undo(w, 3).conflict(w, ".git/refs/heads/main"), "in progress")
	prints(w, `echo both >n; git add n; GIT_EDITOR=true git rebase --continue >&2; git log -2 --format=%s main`, "agent topic")
}

func TestACloneThatWasUsedSinceKeepsItsFiles(t *testing.T) {
	w := begin(t, repository)
	w.Wrap(`git clone -q . sub`)
	w.Sh(`git -C sub commit -q --allow-empty -m mine`)
	undo(w, 3).conflict(w, "sub")
	prints(w.In("sub"), sound+`git status -s; git log -1 --format=%s`, "mine")
}

func TestForceSaysThatItReplacesARepository(t *testing.T) {
	w := begin(t, repository)
	w.Wrap(`rm -rf .git`)
	w.Sh(`git init -q; git commit -q --allow-empty -m mine`)
	undo(w, 3).conflict(w, ".git")
	w.Run("undo", "--force", "--dry-run").Says("--force also takes", "proj/.git.")
}

func TestABranchThatGoesPartOfTheWayBackDoesNotStay(t *testing.T) {
	w := begin(t, repository)
	a, b := startAgent(w), startAgent(w)
	a.call(`echo a1 >n; git commit -qam A1`)
	b.call(`echo b1 >f; git commit -qam B1`)
	a.call(`echo a2 >n; git commit -qam A2`)
	a.end()
	b.end()
	w.Try("undo", "--yes", a.ID).Exits(3).Says("Branch main goes back no further, since it would lose", `"B1"`).Omits("main stays")
}

func TestForceTellsOfWhatIsStagedOnce(t *testing.T) {
	w := begin(t, repository)
	w.Wrap(`echo agent | tee f n; git commit -qam agent`)
	w.Sh(`echo mine >n; git commit -qam mine`)
	w.Run("undo", "--yes", "--force").Says("What is staged for 2 files").Omits("staged for 1 file")
}

func TestOnlyAPointerToAnotherRepositoryIsFlagged(t *testing.T) {
	const flag = "points git at other hooks"
	w := begin(t, repository+`; git clone -q . ~/other`)
	w.Wrap(`git worktree add -q .claude/worktrees/w`)
	w.Run("diff").Omits(flag)
	w.Wrap(`git -C ~/other worktree add -q "$PWD/theirs"`)
	w.Run("diff").Says(flag)
}
