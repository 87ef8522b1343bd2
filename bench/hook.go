package main

import (
	"fmt"
	"strings"
)

func hookCall(b *bench) {
	s := b.fresh("hook", b.scratch("hook", "tree"))
	s.run("cp", "-aT", b.linuxPart(5000/b.shrink), s.tree)
	name := spread(s.tree, 1)[0]
	// Packed, as after a clone: loose objects would double the number of files.
	s.run("sh", "-c", "git init -q && git add -A -f && git -c user.name=bench -c user.email=bench@localhost commit -qm all && git gc -q")
	s.checkpoint(name)
	s.shadowGit()
	m := medians(b.quickRuns(),
		func() cost { return s.checkpoint(name) },
		func() cost { edit(s.tree, name); return s.shadowGit(name) })
	b.add("hook call after one edit, 5,000-file repository", seconds, m[0].seconds, "shadow git", m[1].seconds, 1)
	m = medians(b.quickRuns(), func() cost { return s.toolCall(name, "--tell") }, func() cost { return s.toolCall(name) })
	b.add("both hook calls around an edit, with `--tell`", seconds, m[0].seconds, "without", m[1].seconds, noTarget)
	if b.released == "" {
		return
	}
	// The call names nothing outside the workspace. Each binary has a store, and a tree, of its own.
	last := b.fresh("released", b.scratch("released", "tree"))
	last.binary = b.released
	last.run("cp", "-aT", s.tree, last.tree)
	last.checkpoint(name)
	m = medians(2*b.quickRuns(), func() cost { return s.checkpoint(name) }, func() cost { return last.checkpoint(name) })
	b.add("the same, beside the last release", seconds, m[0].seconds, "the last release", m[1].seconds, 1.1)
}

// checkpoint edits a file and calls the hook as Claude Code does. A hook hides
// its failures, so the newest snapshot is checked.
func (s *sandbox) checkpoint(name string) cost {
	c := s.hookAfterEdit(name)
	s.newest(name)
	return c
}

func (s *sandbox) hookAfterEdit(name string) cost {
	edit(s.tree, name)
	return s.hook("PreToolUse")
}

// toolCall edits a file between the two hook calls of a tool call.
func (s *sandbox) toolCall(name string, flags ...string) cost {
	before := s.hook("PreToolUse", flags...)
	edit(s.tree, name)
	after := s.hook("PostToolUse", flags...)
	s.newest(name)
	return cost{seconds: before.seconds + after.seconds}
}

func (s *sandbox) hook(event string, flags ...string) cost {
	hook := s.command(s.binary, append([]string{"hook", "claude"}, flags...)...)
	hook.Stdin = strings.NewReader(fmt.Sprintf(
		`{"hook_event_name":%q,"session_id":"bench","cwd":%q,"tool_name":"Bash","tool_input":{"command":"make >build.log && rm -f *.o"}}`, event, s.tree))
	return costOf(run(hook))
}
