package main

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// wrapOverhead measures what a session costs in a large home that has been
// captured before. A walk by find is what it takes to look at that home once.
func wrapOverhead(b *bench) {
	home, last := b.homeTree(500_000)
	whole := b.fresh("wrap", home)
	defer remove(whole.dir)
	whole.home = home
	whole.snapshot(last)

	s := *whole
	s.tree = s.path("workspace")
	write(filepath.Join(s.tree, "file"), strings.NewReader("text\n"), 0o644)
	wrap := func() cost {
		edit(home, last)
		_, c := s.run(s.binary, "wrap", "true")
		time.Sleep(time.Second) // The session tidies up after wrap has returned.
		all := s.snapshots()
		whole.holds(all[len(all)-1].ID, last)
		return c
	}
	measure := func(work string) {
		wrap()
		m := medians(b.runs, wrap, func() cost { return costOf(whole.run("find", ".", "-size", "+1G")) })
		b.add("`wrap true` with 500,000 files in home, "+work, seconds, m[0].seconds, "one `find` there", m[1].seconds, noTarget)
	}
	measure("no daemon")
	agentStart(b, &s, whole, last)
	_, stop := whole.startDaemon()
	defer stop()
	measure("with the daemon")
}

// agentStart measures the wait before an agent with a hook runs. The agent's first call
// deletes a file that was edited just before wrap, which the start snapshot must hold.
func agentStart(b *bench, s, whole *sandbox, name string) {
	const script = `#!/bin/sh
date +%s%N
echo '{"hook_event_name":"PreToolUse","session_id":"bench","tool_name":"Bash","tool_input":{"command":"./clean"}}' | "$1" hook claude
mv "$2" "$3"
`
	agent, path, aside := s.path("bin/claude"), filepath.Join(whole.tree, name), s.path("aside")
	write(agent, strings.NewReader(script), 0o755)
	wrap := func() cost {
		edit(whole.tree, name)
		began := time.Now()
		out, _ := s.run(s.binary, "wrap", agent, s.binary, path, aside)
		started := time.Unix(0, must(strconv.ParseInt(strings.TrimSpace(out), 10, 64)))
		check(os.Rename(aside, path))
		time.Sleep(time.Second)
		list, _ := s.run(s.binary, "list", "--json")
		sessions := decode[struct{ Sessions []struct{ Start string } }](list).Sessions
		whole.holds(sessions[len(sessions)-1].Start, name)
		return cost{seconds: started.Sub(began).Seconds()}
	}
	m := medians(b.runs, wrap, func() cost { return costOf(whole.run("find", ".", "-size", "+1G")) })
	b.add("wait before an agent with a hook starts, 500,000 files in home, no daemon", seconds, m[0].seconds, "one `find` there", m[1].seconds, 0.2)
}
