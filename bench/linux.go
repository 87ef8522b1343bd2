package main

import (
	"os"
	"path/filepath"
	"time"
)

func firstSnapshot(b *bench) {
	tree := b.linux()
	samples := spread(tree, 20)
	var peers []contender
	for _, tool := range backupTools {
		peers = append(peers, contender{tool.name, func() cost { return tool.first(warm(b.fresh(tool.name, tree))) }})
	}
	m := b.race("first snapshot", b.runs, func() cost { return costOf(warm(b.fresh("linux", tree)).snapshot(samples...)) }, peers...)
	b.add("first snapshot of the Linux tree", seconds, m[0].seconds, "restic", m[1].seconds, 0.25)
	b.add("its peak memory", size, m[0].memory, "restic", m[1].memory, 1)

	var sizes []figure
	for _, tool := range backupTools {
		sizes = append(sizes, figure{tool.name, diskUse(b.kept[tool.name].path(tool.name))})
	}
	s := b.kept["linux"]
	s.run(s.binary, "wrap", "--no-home", "true") // The first session puts a copy of snapguard in the store.
	time.Sleep(time.Second)                      // The session tidies up after wrap has returned.
	must(os.Stat(s.path("store/sealed/store/bin/snapguard")))
	b.add("its store, with the reserve and the binary", size, diskUse(s.path("store")), "restic", sizes[0].value, noTarget)
	_, prune := s.run(s.binary, "prune")
	s.newest(samples[0])
	b.add("the first `prune` after it", seconds, prune.seconds, "the snapshot", m[0].seconds, noTarget)
	b.add("the store after that", size, diskUse(s.path("store")), "restic", sizes[0].value, 1.08)
	b.compare("size on disk (snapguard's after prune)", size, diskUse(s.path("store")), sizes)
}

func unchangedSnapshot(b *bench) {
	const work = "unchanged snapshot, no daemon"
	s, git, jj := b.protected("linux", b.linux()), b.shadow(), b.jujutsu()
	sample := spread(s.tree, 1)[0]
	m := b.race(work, b.quickRuns(), func() cost { return costOf(s.snapshot(sample)) },
		contender{"shadow git", func() cost { return git.shadowGit(sample) }},
		contender{"jujutsu", func() cost { return jj.jujutsuSnapshot(sample) }})
	b.add(work, seconds, m[0].seconds, "shadow git", m[1].seconds, 0.85)
	// These take many times as long, so fewer runs will do.
	for _, tool := range backupTools {
		saved := b.backedUp(tool)
		again := medians(b.runs, func() cost { return tool.again(saved) })
		b.compare(work, seconds, m[0].seconds, []figure{{tool.name, again[0].seconds}})
	}
}

// restores damages a copy, so that a failure cannot spoil the input.
func restores(b *bench) {
	original, tree := b.linux(), b.scratch("damaged")
	defer remove(tree)
	inRestic, inKopia := b.backedUp(restic), b.backedUp(kopia)
	inRestic.run("cp", "-a", original, tree)
	s := b.fresh("restore", tree)
	taken, _ := s.snapshot()
	ours := func() cost { return costOf(s.run(s.binary, "restore", "--yes", taken.ID)) }
	theirs := func() cost {
		return costOf(inRestic.run("restic", "restore", "latest", "--quiet", "--target", tree, "--overwrite", "if-changed", "--delete"))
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
	byKopia := func() cost { return costOf(inKopia.run("kopia", "restore", "--no-progress", original, tree)) }
	m = b.race("restore of the whole tree", b.runs, all(ours), contender{"restic", all(theirs)}, contender{"kopia", all(byKopia)})
	b.add("restore of the whole tree", seconds, m[0].seconds, "restic", m[1].seconds, 0.6)
}
