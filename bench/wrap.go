package main

import (
	"path/filepath"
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
	_, stop := whole.startDaemon()
	defer stop()
	measure("with the daemon")
}
