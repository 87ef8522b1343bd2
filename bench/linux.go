package main

import (
	"os"
	"path/filepath"
)

func firstSnapshot(b *bench) {
	tree := b.linux()
	samples := spread(tree, 20)
	m := medians(b.runs,
		func() cost { return costOf(warm(b.fresh("linux", tree)).snapshot(samples...)) },
		func() cost { return warm(b.fresh("restic", tree)).resticBackup() })
	b.add("first snapshot of the Linux tree", seconds, m[0].seconds, "restic", m[1].seconds, 0.35)
	b.add("its peak memory", size, m[0].memory, "restic", m[1].memory, 1)
	b.add("its store, with the reserve and the binary", size, diskUse(b.kept["linux"].path("store")),
		"restic", diskUse(b.kept["restic"].path("restic")), 1.15)
}

func (s *sandbox) resticBackup() cost {
	s.run("restic", "init")
	return costOf(s.run("restic", "backup", "--quiet", "."))
}

func unchangedSnapshot(b *bench) {
	s, git := b.protected("linux", b.linux()), b.shadow()
	sample := spread(s.tree, 1)
	m := medians(b.quickRuns(),
		func() cost { return costOf(s.snapshot(sample...)) },
		func() cost { return git.shadowGit(sample...) })
	b.add("unchanged snapshot, no daemon", seconds, m[0].seconds, "shadow git", m[1].seconds, 1)
}

// restores damages a copy, so that a failure cannot spoil the input.
func restores(b *bench) {
	original, tree := b.linux(), b.scratch("damaged")
	defer remove(tree)
	restic := b.kept["restic"]
	if restic == nil {
		restic = b.fresh("restic", original)
		restic.resticBackup()
	}
	restic.run("cp", "-a", original, tree)
	s := b.fresh("restore", tree)
	taken, _ := s.snapshot()
	ours := func() cost { return costOf(s.run(s.binary, "restore", "--yes", taken.ID)) }
	theirs := func() cost {
		return costOf(restic.run("restic", "restore", "latest", "--quiet", "--target", tree, "--overwrite", "if-changed", "--delete"))
	}

	victims := spread(original, 100)
	some := func(restore func() cost) func() cost {
		return func() cost {
			for _, name := range victims {
				check(os.Remove(filepath.Join(tree, name)))
			}
			c := restore()
			for _, name := range victims {
				require(checksum(filepath.Join(tree, name)) == checksum(filepath.Join(original, name)), "%s came back changed", name)
			}
			return c
		}
	}
	// Each has its own turns: files that the other restored look changed.
	m := append(medians(b.runs, some(ours)), medians(b.runs, some(theirs))...)
	b.add("restore after 100 files are deleted", seconds, m[0].seconds, "restic", m[1].seconds, 0.1)

	all := func(restore func() cost) func() cost {
		return func() cost {
			s.run("find", ".", "-mindepth", "1", "-delete")
			s.run("sync")
			c := restore()
			s.run("diff", "-rq", "--no-dereference", original, tree)
			return c
		}
	}
	m = medians(b.runs, all(ours), all(theirs))
	b.add("restore of the whole tree", seconds, m[0].seconds, "restic", m[1].seconds, 0.7)
}
