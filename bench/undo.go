package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// longSession is an agent that makes a tool call for each line of its input.
const longSession = `event() {
	printf '{"hook_event_name":"%s","session_id":"bench","cwd":"%s","tool_name":"Bash","tool_input":{"command":"%s"}}' "$1" "$PWD" "$2" |
		"$0" hook claude --deadline 1m
}
while read -r call; do event PreToolUse "$call"; eval "$call"; event PostToolUse "$call"; done`

const editsOfAFile = 5

// editInSteps runs a session in which each step edits one line of one file, and returns the files.
func (s *sandbox) editInSteps(steps int) []string {
	edited := longSources(s.tree, steps/editsOfAFile)
	var calls strings.Builder
	for step := range steps {
		fmt.Fprintf(&calls, "sed -i %ds/^/step-%d-/ %s\n", 1+10*(step/len(edited)), step, edited[step%len(edited)])
	}
	agent := s.command(s.binary, "wrap", "--no-home", "bash", "-ec", longSession, s.binary)
	agent.Stdin = strings.NewReader(calls.String())
	run(agent)
	return edited
}

// undoOfAStep takes back the middle step of a long session. Each file is edited by
// five steps, so that step's file has changed again, and must be merged.
func undoOfAStep(b *bench) {
	tree, steps := b.scratch("session"), 1000/b.shrink
	defer remove(tree)
	s := b.fresh("undo", tree)
	s.run("cp", "-aT", b.linux(), tree)
	edited := s.editInSteps(steps)

	listed, _ := s.run(s.binary, "list", "--json")
	recorded := decode[struct {
		Sessions []struct{ Steps []struct{ ID string } }
	}](listed).Sessions[0].Steps
	require(len(recorded) == steps, "the session has %d steps", len(recorded))
	middle := steps / 2
	file, word := filepath.Join(tree, edited[middle%len(edited)]), fmt.Sprintf("step-%d-", middle)
	undo := func() cost {
		_, c := s.run(s.binary, "undo", "--yes", recorded[middle].ID)
		text := string(must(os.ReadFile(file)))
		require(!strings.Contains(text, word) && strings.Count(text, "step-") == editsOfAFile-1, "%s was not merged", file)
		s.run(s.binary, "redo", "--yes")
		s.snapshot() // So that the one that is measured finds nothing changed.
		return c
	}
	m := medians(b.quickRuns(), undo, func() cost { return costOf(s.snapshot()) })
	b.add("undo of the middle step of 1,000", seconds, m[0].seconds, "unchanged snapshot", m[1].seconds, 2)
}

// longSources returns n C files or documents of a hundred lines or more, from all over a tree.
func longSources(tree string, n int) (picked []string) {
	for _, name := range spread(tree, 20*n) {
		if len(picked) == n || !strings.HasSuffix(name, ".c") && !strings.HasSuffix(name, ".rst") {
			continue
		}
		text := string(must(os.ReadFile(filepath.Join(tree, name))))
		if strings.Count(text, "\n") >= 100 && !strings.Contains(text, "step-") {
			picked = append(picked, name)
		}
	}
	require(len(picked) == n, "the tree has only %d long files", len(picked))
	return picked
}
