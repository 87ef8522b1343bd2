package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// mostMemory is what a command may take, however long the history or odd the tree.
const mostMemory = 256e6

// shapes measures inputs of which one dimension is large.
func shapes(b *bench) {
	wideDirectory(b)
	deepTree(b)
	shuffledFile(b)
}

// tenTimes is how much longer ten times the input may take.
const tenTimes = 12

func wideDirectory(b *bench) {
	wide, narrow := b.withDirectory("wide", 200_000/b.shrink), b.withDirectory("narrow", 20_000/b.shrink)
	defer remove(wide.dir)
	defer remove(narrow.dir)
	compare := func(work string, measure func(directory) cost) {
		m := medians(b.runs, func() cost { return measure(wide) }, func() cost { return measure(narrow) })
		b.add(work+", among 200,000 in one directory", seconds, m[0].seconds, "among 20,000", m[1].seconds, tenTimes)
		b.addLimit("its peak memory", size, m[0].memory, mostMemory)
	}
	compare("`log` of a file", directory.log)
	compare("`undo` of moving the files", directory.undoRename)
}

// A directory is a sandbox whose tree has one directory of many files.
type directory struct {
	*sandbox
	files int
}

const loggedFile, loggedEdits = "old/file-7.txt", 5

func (b *bench) withDirectory(name string, files int) directory {
	s := b.fresh(name, b.scratch(name, "home", "project"))
	for i := range files {
		write(filepath.Join(s.tree, fmt.Sprintf("old/file-%d.txt", i)), strings.NewReader(fmt.Sprintln("file", i)), 0o644)
	}
	s.snapshot()
	for range loggedEdits {
		edit(s.tree, loggedFile)
		s.snapshot()
	}
	return directory{s, files}
}

func (d directory) log() cost {
	out, c := d.run(d.binary, "log", loggedFile)
	require(strings.Count(out, "modified") == loggedEdits, "the log does not have %d edits:\n%s", loggedEdits, out)
	return c
}

func (d directory) undoRename() cost {
	sum := checksum(filepath.Join(d.tree, loggedFile))
	d.snapshot() // So that the session does not begin before all is saved.
	d.run(d.binary, "wrap", "mv", "old", "new")
	_, c := d.run(d.binary, "undo", "--yes")
	require(len(must(os.ReadDir(d.tree))) == 1 && len(files(filepath.Join(d.tree, "old"))) == d.files, "the directory is not back")
	require(checksum(filepath.Join(d.tree, loggedFile)) == sum, "%s has other bytes", loggedFile)
	return c
}

// These scripts go down step by step, since a whole path may be longer than the system allows.
const (
	makeLevels   = `for my $i (1..$ARGV[0]) { mkdir "d" and chdir "d" and open my $f, ">f" or die; print $f "$i\n" }`
	editBottom   = `chdir "d" while -d "d"; open my $f, ">>f" or die; print $f "edited\n"`
	deleteLevels = `exec "rm", "-r", "d"`
)

func deepTree(b *bench) {
	for _, work := range []struct{ name, script string }{
		{"making", makeLevels}, {"an edit at the bottom of", editBottom}, {"deleting", deleteLevels},
	} {
		undoAt := func(depth int) func() cost {
			s := b.fresh(fmt.Sprint("deep-", depth), b.scratch(fmt.Sprint("deep-", depth), "tree"))
			write(filepath.Join(s.tree, "top"), strings.NewReader("top\n"), 0o644)
			if work.script != makeLevels {
				s.run("perl", "-e", makeLevels, fmt.Sprint(depth))
			}
			listing := func() string {
				out, _ := s.run("find", ".", "-type", "f", "-printf", "%d:%s\n")
				return strings.Join(slices.Sorted(strings.Lines(out)), "")
			}
			before := listing()
			return func() cost {
				s.run(s.binary, "wrap", "--no-home", "perl", "-e", work.script, fmt.Sprint(depth))
				require(listing() != before, "%s the tree changed nothing", work.name)
				_, c := s.run(s.binary, "undo", "--yes")
				require(listing() == before, "%s the tree was not undone", work.name)
				return c
			}
		}
		m := medians(b.runs, undoAt(2000/b.shrink), undoAt(200/b.shrink))
		b.add("`undo` of "+work.name+" a tree 2,000 deep", seconds, m[0].seconds, "200 deep", m[1].seconds, tenTimes)
	}
}

func shuffledFile(b *bench) {
	s := b.fresh("shuffled", b.scratch("shuffled", "tree"))
	defer remove(s.dir)
	save := func(lines []int) string {
		var text strings.Builder
		for _, line := range lines {
			fmt.Fprintln(&text, line)
		}
		write(filepath.Join(s.tree, "lines"), strings.NewReader(text.String()), 0o644)
		taken, _ := s.snapshot("lines")
		return taken.ID
	}
	shuffled := rand.New(rand.NewPCG(1, 2)).Perm(2_000_000 / b.shrink)
	from, to := save(slices.Sorted(slices.Values(shuffled))), save(shuffled)

	// The lines that stay are the longest run of rising numbers.
	var rising []int
	for _, line := range shuffled {
		at, _ := slices.BinarySearch(rising, line)
		rising = slices.Replace(rising, at, min(at+1, len(rising)), line)
	}
	moved := count(len(shuffled) - len(rising))
	m := medians(b.runs, s.prints("+"+moved+" -"+moved, s.binary, "diff", "--stat", from, to))
	b.addLimit("peak memory of `diff --stat` of 2,000,000 shuffled lines", size, m[0].memory, mostMemory)
}
