package main

// homes starts cold, as the first capture of a home does.
func homes(b *bench) {
	first := func(n int) func() cost {
		tree, last := b.homeTree(n)
		return func() cost {
			s := b.fresh(count(n), tree)
			s.home = tree
			return costOf(cold(s).snapshot(last))
		}
	}
	m := medians(b.runs, first(1_000_000), first(100_000))
	b.add("first snapshot of a home of 1,000,000 files, cold cache", seconds, m[0].seconds, "100,000 files", m[1].seconds, 12)
	b.addLimit("its peak memory", size, m[0].memory, 256e6)
}
