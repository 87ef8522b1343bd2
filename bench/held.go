package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// heldFiles measures what it costs a session to hold files that are too large to copy.
// The home beside it has as many small ones, so that both take the same walk.
func heldFiles(b *bench) {
	const files = 1000
	prepare := func(name string, size int64) *sandbox {
		s := b.fresh(name, b.scratch(name, "workspace"))
		write(filepath.Join(s.tree, "file"), strings.NewReader("text\n"), 0o644)
		for i := range files {
			path := filepath.Join(s.home, fmt.Sprint("album", i/50), fmt.Sprint(i, ".mp4"))
			check(os.MkdirAll(filepath.Dir(path), 0o755))
			write(path, strings.NewReader(""), 0o644)
			check(os.Truncate(path, size))
		}
		s.run(s.binary, "--backend", "copy", "wrap", "true")
		return s
	}
	large, small := prepare("held", 110<<20), prepare("unheld", 1)
	defer remove(large.dir)
	defer remove(small.dir)
	wrap := func(s *sandbox) func() cost {
		return func() cost {
			defer time.Sleep(100 * time.Millisecond) // The session tidies up after wrap has returned.
			return costOf(s.run(s.binary, "--backend", "copy", "wrap", "true"))
		}
	}
	m := medians(b.quickRuns(), wrap(large), wrap(small))

	// They were held only if they can be brought back.
	large.run(large.binary, "--backend", "copy", "wrap", "sh", "-c", "rm -r ~/album*")
	large.run(large.binary, "undo", "--all", "--yes")
	back := must(filepath.Glob(large.home + "/album*/*.mp4"))
	require(len(back) == files, "%d of %d large files came back", len(back), files)
	b.addLimit("time added to `wrap true` by holding 1,000 large files", seconds, m[0].seconds-m[1].seconds, 0.050)
}
