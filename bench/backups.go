package main

// backups measures two more ways of keeping a tree, for context.
func backups(b *bench) {
	tree := b.linux()
	sample := spread(tree, 1)
	defer remove(b.scratch("borg"))
	defer remove(b.scratch("rsync"))
	borg := func(s *sandbox) cost { return costOf(s.run("borg", "create", "::{now:%s.%f}", ".")) }
	rsync := func(s *sandbox) cost {
		return costOf(s.run("sh", "-c", `rsync -aHAX --delete . "$0" && sync -f "$0"`, s.path("copy")))
	}
	beside := func(work string, m []cost) {
		b.add(work, seconds, m[0].seconds, "borg", m[1].seconds, noTarget)
		b.add(work, seconds, m[0].seconds, "rsync", m[2].seconds, noTarget)
	}
	beside("first snapshot", medians(b.runs,
		func() cost { return costOf(warm(b.fresh("linux", tree)).snapshot(sample...)) },
		func() cost {
			s := warm(b.fresh("borg", tree))
			s.run("borg", "init", "--encryption", "none")
			return borg(s)
		},
		func() cost { return rsync(warm(b.fresh("rsync", tree))) }))
	beside("unchanged snapshot", medians(b.runs,
		func() cost { return costOf(b.kept["linux"].snapshot(sample...)) },
		func() cost { return borg(b.kept["borg"]) },
		func() cost { return rsync(b.kept["rsync"]) }))
}
