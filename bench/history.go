package main

import (
	"fmt"
	"path/filepath"
	"strings"
)

// Of the files in a history, one changes in every snapshot, and one in ten of
// them all, so that its log is as long in a short history as in a long one.
const busy, calm = "d0/f0", "d1/f1"

// history returns a sandbox with n snapshots, each made by the real command. Its
// store is a copy, so that one run does not add to what the next one measures.
func (b *bench) history(n int) *sandbox {
	dir := b.input(fmt.Sprint("history-", n), func(dir string) { b.record(dir, n) })
	s, store := b.fresh("long", filepath.Join(dir, "tree")), filepath.Join(dir, "store")
	s.run("chmod", "-R", "u+rX", store)
	s.run("cp", "-a", store, s.dir)
	return s
}

func (b *bench) record(dir string, n int) *sandbox {
	s := b.sandbox(dir, filepath.Join(dir, "tree"))
	for i := range 200 {
		write(filepath.Join(s.tree, fmt.Sprintf("d%d/f%d", i%10, i)), strings.NewReader(fmt.Sprintln(i)), 0o644)
	}
	for i := range n {
		if edit(s.tree, busy); i%(n/10) == 0 {
			edit(s.tree, calm)
		}
		s.snapshot()
	}
	return s
}

func longHistory(b *bench) {
	long, short := b.history(10_000/b.shrink), b.record(b.scratch("history"), 100)
	held := len(long.snapshots())
	require(held == 10_000/b.shrink, "the long history has %d snapshots", held)

	compare := func(work string, measure func(*sandbox) func() cost) {
		m := medians(b.quickRuns(), measure(long), measure(short))
		b.add(work+" with 10,000 snapshots", seconds, m[0].seconds, "with 100", m[1].seconds, 2)
	}
	change := func(s *sandbox, name string) string {
		edit(s.tree, name)
		taken, _ := s.snapshot(name)
		return taken.ID
	}
	compare("`list`", func(s *sandbox) func() cost { return s.prints(change(s, busy), s.binary, "list") })
	compare("`log`", func(s *sandbox) func() cost { return s.prints(change(s, calm), s.binary, "log", calm) })
	compare("`diff`", func(s *sandbox) func() cost {
		return s.prints(busy, s.binary, "diff", change(s, calm), change(s, busy))
	})
	compare("checkpoint", func(s *sandbox) func() cost { return func() cost { return s.checkpoint(busy) } })
	longerHistory(b)
	longSessionList(b)
}

func longerHistory(b *bench) {
	long, short := b.mixedHistory(100_000/b.shrink), b.mixedHistory(100)
	compare := func(work string, measure func(*sandbox) func() cost) {
		m := medians(b.quickRuns(), measure(long), measure(short))
		b.add(work+" with 100,000 snapshots", seconds, m[0].seconds, "with 100", m[1].seconds, 2)
	}
	compare("`list`", func(s *sandbox) func() cost {
		edit(s.tree, busy)
		taken, _ := s.snapshot(busy)
		return s.prints(taken.ID, s.binary, "list")
	})
	compare("`snapshot`", func(s *sandbox) func() cost {
		return func() cost { edit(s.tree, busy); return costOf(s.snapshot(busy)) }
	})
	compare("checkpoint", func(s *sandbox) func() cost {
		return func() cost {
			c := s.hookAfterEdit(busy)
			s.holds("latest", busy)
			return c
		}
	})
}

// longSessionList measures how long the first screen takes to reach a pager.
func longSessionList(b *bench) {
	const screen = 50
	firstScreen := func(steps int) func() cost {
		s, id := b.sessionOf(steps), string(nthID(1))
		all, _ := s.run(s.binary, "list", id)
		require(strings.Count(all, "sed -i") >= steps, "list shows fewer than %d steps:\n%.2000s", steps, all)
		return func() cost {
			out, c := s.run("sh", "-c", fmt.Sprintf(`"$0" list %s | head -n %d`, id, screen), s.binary)
			require(strings.Count(out, "\n") == screen && strings.HasPrefix(all, out), "list began with:\n%s", out)
			return c
		}
	}
	m := medians(b.quickRuns(), firstScreen(max(5000/b.shrink, 100)), firstScreen(500))
	b.add("first screen of `list SESSION`, 5,000 steps", seconds, m[0].seconds, "500 steps", m[1].seconds, 2)
}
