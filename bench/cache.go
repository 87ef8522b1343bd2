package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"golang.org/x/sync/errgroup"
)

// coldCache measures what the first command after a boot takes.
func coldCache(b *bench) {
	tree, git := b.linux(), b.shadow()
	sample := spread(tree, 1)
	m := medians(b.runs,
		func() cost { return costOf(cold(b.fresh("linux", tree)).snapshot(sample...)) },
		func() cost { return cold(b.fresh("restic", tree)).resticBackup() })
	b.add("first snapshot, cold cache", seconds, m[0].seconds, "restic", m[1].seconds, noTarget)
	m = medians(b.runs,
		func() cost { return costOf(cold(b.kept["linux"]).snapshot(sample...)) },
		func() cost { return cold(git).shadowGit(sample...) })
	b.add("unchanged snapshot, cold cache", seconds, m[0].seconds, "shadow git", m[1].seconds, noTarget)
}

// cold empties the kernel's caches of pages, names and inodes.
func cold(s *sandbox) *sandbox {
	syscall.Sync()
	asRoot(func() { check(os.WriteFile("/proc/sys/vm/drop_caches", []byte("3"), 0)) })
	return s
}

// warm reads the tree into the page cache, which some hosts empty within a minute.
// It takes another process, because a child's peak memory as the kernel reports
// it is never less than its parent's.
func warm(s *sandbox) *sandbox {
	dir := s.tree
	var readers errgroup.Group
	readers.SetLimit(16)
	for _, entry := range must(os.ReadDir(dir)) {
		readers.Go(exec.Command("find", filepath.Join(dir, entry.Name()), "-type", "f", "-exec", "cat", "{}", "+").Run)
	}
	check(readers.Wait())
	return s
}
