package undo

import (
	"testing"

	"github.com/snapguard/snapguard/internal/testing/world"
)

// library makes a repository in home, beside the workspace.
const library = `mkdir -p ~/lib/sub; cd ~/lib; echo s >sub/s; ` + repository

const (
	inLibrary   = `cd ~/lib; `
	lastSubject = inLibrary + sound + `git log -1 --format=%s; git status -s`
	agentCommit = `cd ~/lib && echo a >a && git add a && git commit -qm agent`
	myCommit    = inLibrary + `git commit -q --allow-empty -m mine`
)

func withLibrary(t *testing.T, test func(t *testing.T, w *world.World)) {
	t.Helper()
	inEachGit(t, func(t *testing.T, w *world.World) {
		w.Sh(library)
		test(t, w)
	})
}

func TestARepositoryInHomeThatNoCallUsedIsLeftAlone(t *testing.T) {
	withLibrary(t, func(_ *testing.T, w *world.World) {
		w.Sh(inLibrary + `git branch old`)
		a := startAgent(w)
		a.call(`rm n`)
		w.Sh(myCommit + `; git branch -qD old; git gc -q`)
		a.end().Exits(0).Omits("damage outside")
		w.Run("undo", "--dry-run").Omits("lib")
		w.Run("undo", "--yes", "--all").Omits("lib")
		w.Try("undo", "--yes", "--", w.Path("~/.")).Exits(0).Omits("Branch", "refs")
		prints(w, lastSubject+`; git branch --list old`, "mine")

		w.Run("undo", "--yes", "--", w.Path("~/lib")).Says("Branch main in ~/lib goes")
		prints(w, lastSubject+`; git branch --list old`, "commit 3 old")
	})
}

func TestHousekeepingInHomeIsNotTakenBack(t *testing.T) {
	withLibrary(t, func(_ *testing.T, w *world.World) {
		session(w, `rm n; git -C ~/lib gc -q`)
		w.Sh(myCommit + `; git gc -q`)
		w.Run("undo", "--yes", "--all").Omits("lib")
		prints(w, lastSubject, "mine")
	})
}

func TestACommitInHomeIsUndoneByValue(t *testing.T) {
	for name, command := range map[string]string{
		"at the top":        agentCommit,
		"in a subdirectory": `cd ~/lib/sub && sh -c 'touch "$0"' new && git add . && git commit -qm agent`,
	} {
		t.Run(name, func(t *testing.T) {
			withLibrary(t, func(_ *testing.T, w *world.World) {
				session(w, command)
				w.Sh(inLibrary + `git tag mine`)
				w.Run("undo", "--yes").Says("undo --all").Omits(".git/")
				w.Run("undo", "--yes", "--all").Says("Branch main in ~/lib goes", `"agent"`).Omits(".git")
				prints(w, lastSubject+`; git tag; git log -g --format=%s main | grep -c agent`, "commit 3 mine 1")
				repeatsNothing(w, 0, "--all")
			})
		})
	}
}

func TestAgentOnlyKeepsABranchInHome(t *testing.T) {
	withLibrary(t, func(_ *testing.T, w *world.World) {
		w.Sh(inLibrary + `git branch old`)
		a := startAgent(w)
		a.call(agentCommit + ` && git branch -qD old`)
		w.Sh(myCommit)
		a.end().Exits(0)
		w.Run("undo", "--yes", "--all", "--agent-only").Says("Branch main in ~/lib stays", `"mine"`)
		prints(w, lastSubject+`; git branch --list old; git log -g --format=%s main | head -2`, "mine D a old mine agent")
	})
}

func TestAGuttedRepositoryInHomeComesBack(t *testing.T) {
	for _, harm := range []string{
		`rm -rf ~/lib`, `rm -rf .git`, `rm -rf .git/objects/*`, `rm -f .git/index`,
		`rm -rf .git/refs/heads/* .git/reftable/*`, `echo junk | tee .git/packed-refs >.git/HEAD; rm -rf .git/reftable`,
	} {
		t.Run(harm, func(t *testing.T) {
			withLibrary(t, func(_ *testing.T, w *world.World) {
				w.Wrap(inLibrary + harm)
				undo(w, 0, "--all")
				prints(w, lastSubject, "commit 3")
				repeatsNothing(w, 0, "--all")
			})
		})
	}
}

func TestPackedBranchesInHomeComeBack(t *testing.T) {
	w := begin(t, library+`; git branch old; git gc -q; `+myCommit)
	w.Wrap(`rm ~/lib/.git/packed-refs`)
	undo(w, 0, "--all")
	prints(w, lastSubject+`; git branch --list old`, "mine old")
}

func TestANewWorktreeInHomeStaysWhole(t *testing.T) {
	w := begin(t, library)
	session(w, `git -C ~/lib worktree add -q ~/topic`)
	w.Try("undo", "--yes", "--all").Says("The worktree ~/topic stays")
	prints(w, `cd ~/topic; `+sound+`git branch --show-current`, "topic")
}

func TestFlaggedFilesOfARepositoryInHomeAreTakenBack(t *testing.T) {
	withLibrary(t, func(_ *testing.T, w *world.World) {
		w.Wrap(myCommit + `; echo true >.git/hooks/pre-push; chmod +x .git/hooks/pre-push; git config core.pager evil`)
		undo(w, 0, "--all")
		prints(w, lastSubject+`; test ! -e .git/hooks/pre-push; ! grep evil .git/config`, "mine")
	})
}
