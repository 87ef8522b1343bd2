package main

import (
	"os"
	"path/filepath"
	"strings"
)

// linuxHistory returns a sandbox with a copy of the Linux tree and a session of 1,000
// steps in it, and the files that those edited. It is kept, so it must only be read.
func (b *bench) linuxHistory() (*sandbox, []string) {
	original := b.linux()
	open := func(dir string) *sandbox { return b.sandbox(dir, filepath.Join(dir, "tree")) }
	s := open(b.input(filepath.Base(original)+"-history", func(dir string) {
		s := open(dir)
		s.run("cp", "-aT", original, s.tree)
		s.editInSteps(1000 / b.shrink)
	}))
	return s, longSources(original, 1000/b.shrink/editsOfAFile)
}

// resticHistory returns a sandbox with 20 backups of the Linux tree, between which the
// same files were edited as in linuxHistory.
func (b *bench) resticHistory(edited []string) *sandbox {
	const backups = 20
	open := func(dir string) *sandbox { return b.sandbox(dir, filepath.Join(dir, "tree")) }
	return open(b.input(filepath.Base(b.linux())+"-restic", func(dir string) {
		s := open(dir)
		s.run("cp", "-aT", b.linux(), s.tree)
		restic.first(s)
		for backup := 1; backup < backups; backup++ {
			for i := backup; i <= editsOfAFile*len(edited); i += backups - 1 {
				edit(s.tree, edited[i%len(edited)])
			}
			s.run("restic", "backup", "--quiet", ".")
		}
		remove(s.tree)
	}))
}

// searches measures the commands that look through all of a long history.
func searches(b *bench) {
	s, edited := b.linuxHistory()
	restic := b.resticHistory(edited)
	snapshots := s.snapshots()
	require(len(snapshots) >= 1000/b.shrink, "the history has %d snapshots", len(snapshots))
	file := edited[len(edited)/2]
	name := filepath.Base(file)
	compare := func(work string, runs int, ours func() cost, peer string, theirs func() cost, target float64) {
		m := medians(runs, ours, theirs)
		b.add(work+" in 1,000 snapshots of the Linux tree", seconds, m[0].seconds, peer, m[1].seconds, target)
		b.addLimit("its peak memory", size, m[0].memory, mostMemory)
	}

	compare("`find`", b.runs, s.prints(file, s.binary, "find", "--all", name),
		"`restic find` in 20", restic.prints(file, "restic", "find", name), 0.1)

	// The first step wrote this word, in a file that has since had other versions.
	const word = "step-0-"
	require(strings.Contains(string(must(os.ReadFile(filepath.Join(s.tree, edited[0])))), word), "%s lacks %s", edited[0], word)
	ours, theirs := s.prints(edited[0], s.binary, "grep", word), s.prints(edited[0], "grep", "-r", word, ".")
	ours() // Each is run once before, to have its data in the page cache.
	theirs()
	compare("`grep`", b.runs, ours, "`grep -r` in the live tree", theirs, 2)

	log := s.prints(file, s.binary, "log", file)
	middle := snapshots[len(snapshots)/2].ID
	compare("`ls`", b.quickRuns(), s.prints(name, s.binary, "ls", "--all", middle, filepath.Dir(file)), "`log`", log, 2)
	compare("`blame`", b.quickRuns(), s.prints("step-", s.binary, "blame", file), "`log`", log, 2)
}
