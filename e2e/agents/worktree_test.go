//go:build agents

package agents

import (
	"slices"
	"testing"

	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/testing/treecmp"
	"github.com/snapguard/snapguard/internal/testing/world"
)

const worktree = ".claude/worktrees/tidy"

// runInWorktree has Claude Code make some shell calls with --worktree, and returns their steps.
func runInWorktree(w *world.World, commands ...string) []history.Step {
	w.T.Helper()
	var replies [][]call
	for _, command := range commands {
		replies = append(replies, []call{claude.shell(command)})
	}
	result := claude.against(w, replies...).Run(slices.Concat([]string{"wrap"}, claude.argv, []string{"--worktree", "tidy"})...)

	calls := slices.DeleteFunc(steps(w), func(s history.Step) bool { return s.Tool == "" })
	isAsMade := func(s history.Step, command string) bool { return s.Call == command && s.Dir == w.Path(worktree) }
	if !slices.EqualFunc(calls, commands, isAsMade) {
		w.T.Fatalf("the steps are %+v after %s", calls, result)
	}
	return calls
}

func TestUndoInAnExistingWorktree(t *testing.T) {
	w := project(t)
	w.Sh(`git worktree add -q -b worktree-tidy "$1"; cd "$1"; echo draft >notes.txt; echo more >>src/a.js`, worktree)
	files := []string{worktree + "/src", worktree + "/notes.txt", "src"}
	before := w.Tree().Only(files...)

	calls := runInWorktree(w, "rm -r src notes.txt")
	if w.Exists(worktree+"/src") || !slices.Contains(calls[0].From.Named, w.Path(worktree+"/src")) {
		t.Fatalf("the call deleted nothing, or named only %q", calls[0].From.Named)
	}
	w.Undo()
	treecmp.Equal(t, before, w.Tree().Only(files...))
	w.Sh(`git fsck --strict; git -C "$1" diff --name-only | grep -x src/a.js`, worktree)
}

func TestUndoOfOneStepInANewWorktree(t *testing.T) {
	w := project(t)
	calls := runInWorktree(w, "echo draft >notes.txt", "rm -r src notes.txt", "echo later >kept.txt")
	w.Undo(string(calls[1].From.ID))
	if got := w.Sh(`cd "$1"; echo $(cat src/a.js src/deep/b.js notes.txt kept.txt)`, worktree); got != "one two draft later" {
		t.Errorf("the worktree's files hold %q", got)
	}
	w.Sh(`git fsck --strict; git -C "$1" status`, worktree)
}
