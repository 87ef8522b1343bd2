package main

import (
	"errors"
	"io"
	"os"
	"path/filepath"
)

func largeFile(b *bench) {
	s := b.fresh("large", b.scratch("large", "tree"))
	defer remove(s.dir)
	path := filepath.Join(s.tree, "large")
	length := b.writeLarge(path)
	s.snapshot()
	file := must(os.OpenFile(path, os.O_WRONLY, 0))
	defer file.Close()
	var added []float64
	for i := range int64(b.runs) {
		before := diskUse(s.path("store"))
		must(file.WriteAt(make([]byte, 4096), length/int64(b.runs+1)*(i+1)))
		s.snapshot("large")
		added = append(added, diskUse(s.path("store"))-before)
	}
	b.addLimit("space added by 4 KB changed in a 1 GB file", size, median(added), 5e6)
	afterCall(b, s, file)
}

// afterCall measures how long the hook holds an agent whose call has changed a byte of a
// large file, beside the reading that it leaves for later. It closes the file.
func afterCall(b *bench, s *sandbox, file *os.File) {
	// A second half of holes would not be read, so the first is repeated.
	length := must(file.Seek(0, io.SeekEnd))
	source := must(os.Open(file.Name()))
	must(io.CopyN(file, source, length))
	check(errors.Join(source.Close(), file.Close()))
	s.snapshot()
	change := func() { s.run("sh", "-c", "date +%N | dd of=large bs=1 seek=4096 conv=notrunc") }
	m := medians(b.runs,
		func() cost {
			s.hook("PreToolUse")
			change()
			c := s.hook("PostToolUse", "--tell")
			s.newest("large")
			return c
		},
		func() cost { change(); return costOf(s.snapshot()) })
	b.add("hook call after a small change to a 2 GB file", seconds, m[0].seconds, "a snapshot of it", m[1].seconds, 0.1)
}
