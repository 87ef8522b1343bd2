package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
)

// onImage gives measure a sandbox on a new 2 GiB filesystem.
func (b *bench) onImage(measure func(*sandbox), mkfs ...string) {
	image, dir := b.scratch("image"), b.scratch("mount")
	check(os.MkdirAll(dir, 0o755))
	check(os.WriteFile(image, nil, 0o644))
	defer remove(image)
	check(os.Truncate(image, 2<<30))
	run(exec.Command(mkfs[0], append(mkfs[1:], "-q", image)...))
	asRoot(func() { run(exec.Command("mount", "-o", "loop", image, dir)) })
	defer asRoot(func() { run(exec.Command("umount", dir)) })
	asRoot(func() { check(os.Chown(dir, nobody, nobody)) })
	tree := filepath.Join(dir, "tree")
	if mkfs[0] == "mkfs.btrfs" {
		run(exec.Command("btrfs", "subvolume", "create", tree))
	}
	measure(b.sandbox(dir, tree))
}

func onXFS(b *bench) {
	b.onImage(func(s *sandbox) { b.sharedSpace(s, "XFS", "reflink") }, "mkfs.xfs")
}

func onBtrfs(b *bench) {
	b.onImage(func(s *sandbox) { b.sharedSpace(s, "btrfs", "btrfs") }, "mkfs.btrfs", "-m", "single")
	b.onImage(b.subvolume, "mkfs.btrfs", "-m", "single")
}

func (t snapshot) requireBackend(want string) {
	got := t.Roots[0].Parts[0].Backend
	require(got == want, "the backend was %s, not %s", got, want)
}

func (b *bench) sharedSpace(s *sandbox, filesystem, backend string) {
	used := func() float64 {
		s.run("sync", "-f", ".")
		var st syscall.Statfs_t
		check(syscall.Statfs(s.dir, &st))
		return float64(st.Blocks-st.Bfree) * float64(st.Bsize)
	}
	s.snapshot() // what a store takes when empty is not the file's doing
	length := b.writeLarge(filepath.Join(s.tree, "large"))
	before := used()
	taken, _ := s.snapshot("large")
	taken.requireBackend(backend)
	b.add("space added by a 1 GB file on "+filesystem, size, used()-before, "the file", float64(length), 0.01)
}

func (b *bench) subvolume(s *sandbox) {
	s.run("cp", "-aT", b.linux(), s.tree)
	names := spread(s.tree, 10)
	taken, _ := s.snapshot()
	taken.requireBackend("btrfs")
	n := 0
	m := medians(b.quickRuns(), func() cost {
		edit(s.tree, names[0])
		// Not with --json, whose list of uncovered paths takes a walk.
		_, c := s.run(s.binary, "snapshot")
		s.newest(names[0])
		return c
	}, func() cost {
		edit(s.tree, names[0])
		n++
		return costOf(s.run("btrfs", "subvolume", "snapshot", "-r", s.tree, s.path(fmt.Sprint("plain", n))))
	})
	b.add("snapshot of a btrfs subvolume with the Linux tree", seconds, m[0].seconds, "`btrfs subvolume snapshot -r`", m[1].seconds, 3)
	b.diffAfterEdits(s, names)
}

// Both compare a snapshot with the live tree. Between two snapshots snapper would
// have the kernel make a send stream, which is not risked on the host.
func (b *bench) diffAfterEdits(s *sandbox, names []string) {
	afterEdits := func(diff func() (string, cost)) float64 {
		for _, name := range names {
			edit(s.tree, name)
		}
		return medians(b.runs, func() cost {
			out, c := diff()
			for _, name := range names {
				require(strings.Contains(out, name), "%s is not among the changes:\n%.2000s", name, out)
			}
			return c
		})[0].seconds
	}
	taken, _ := s.snapshot()
	ours := afterEdits(func() (string, cost) { return s.run(s.binary, "diff", "--json", taken.ID) })

	// With the image as its root, snapper neither reads nor writes the machine's
	// configuration.
	snapper := func(args ...string) (out string, c cost) {
		asRoot(func() { out, c = s.run("snapper", append([]string{"--no-dbus", "--root", s.dir}, args...)...) })
		return strings.TrimSpace(out), c
	}
	write(s.path("etc/default/snapper"), strings.NewReader("SNAPPER_CONFIGS=\"root\"\n"), 0o644)
	write(s.path("etc/snapper/configs/root"), strings.NewReader("SUBVOLUME=\"/tree\"\nFSTYPE=\"btrfs\"\n"), 0o644)
	asRoot(func() { s.run("btrfs", "subvolume", "create", ".snapshots") })
	number, _ := snapper("create", "--print-number")
	theirs := afterEdits(func() (string, cost) { return snapper("status", number+"..0") })
	b.add("diff from that snapshot to now, after ten edits", seconds, ours, "`snapper status N..0`", theirs, 1)
}
