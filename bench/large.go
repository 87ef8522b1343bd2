package main

import (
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
}
