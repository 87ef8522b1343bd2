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
	tree, git, jj := b.linux(), b.shadow(), b.jujutsu()
	sample := spread(tree, 1)[0]
	b.race("first snapshot, cold cache", b.runs, func() cost { return costOf(cold(b.fresh("linux", tree)).snapshot(sample)) },
		contender{"restic", func() cost { return restic.first(cold(b.fresh("restic", tree))) }},
		contender{"kopia", func() cost { return kopia.first(cold(b.fresh("kopia", tree))) }})
	m := b.race("unchanged snapshot, cold cache", b.runs, func() cost { return costOf(cold(b.kept["linux"]).snapshot(sample)) },
		contender{"shadow git", func() cost { return cold(git).shadowGit(sample) }},
		contender{"jujutsu", func() cost { return cold(jj).jujutsuSnapshot(sample) }})
	b.add("unchanged snapshot, cold cache", seconds, m[0].seconds, "shadow git", m[1].seconds, 1)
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
