package main

import (
	"os"
	"path/filepath"
	"strings"
)

// A backupTool is a program that keeps versions of a tree. Each runs with its default settings.
type backupTool struct {
	// name is also that of its repository in a sandbox.
	name string
	// create makes the repository. It is not timed.
	create []string
	save   []string
}

var (
	restic = backupTool{"restic", []string{"restic", "init"}, []string{"restic", "backup", "--quiet", "."}}
	kopia  = backupTool{"kopia",
		[]string{"sh", "-c", `kopia repository create filesystem --path "$KOPIA_REPOSITORY"`},
		[]string{"kopia", "snapshot", "create", "--no-progress", "."}}
	borg = backupTool{"borg", []string{"borg", "init", "--encryption", "none"}, []string{"borg", "create", "::{now:%s.%f}", "."}}
	// Alone among them, rsync does not sync what it writes.
	rsync = backupTool{"rsync", []string{"true"}, []string{"sh", "-c", `rsync -aHAX --delete . "$RSYNC_COPY" && sync -f "$RSYNC_COPY"`}}

	backupTools = []backupTool{restic, kopia, borg, rsync}
)

// peerEnvironment tells each peer where its repository is, and keeps it off the network.
func (s *sandbox) peerEnvironment() []string {
	return []string{
		"RESTIC_REPOSITORY=" + s.path(restic.name), "RESTIC_PASSWORD=bench",
		"KOPIA_REPOSITORY=" + s.path(kopia.name), "KOPIA_PASSWORD=bench", "KOPIA_CHECK_FOR_UPDATES=false",
		"BORG_REPO=" + s.path(borg.name), "RSYNC_COPY=" + s.path(rsync.name),
		"JJ_USER=bench", "JJ_EMAIL=bench@localhost",
	}
}

func (t backupTool) first(s *sandbox) cost {
	s.run(t.create[0], t.create[1:]...)
	return t.again(s)
}

func (t backupTool) again(s *sandbox) cost { return costOf(s.run(t.save[0], t.save[1:]...)) }

// backedUp returns a sandbox in which a tool has saved the Linux tree.
func (b *bench) backedUp(t backupTool) *sandbox {
	if b.kept[t.name] == nil {
		t.first(b.fresh(t.name, b.linux()))
	}
	return b.kept[t.name]
}

// jujutsu returns a sandbox whose tree is a jujutsu workspace. That must hold the
// repository, so it is a copy of the Linux tree, without the files that would have
// parts of it ignored. The first snapshot is slow and not measured, so it is kept.
func (b *bench) jujutsu() *sandbox {
	original := b.linux()
	open := func(dir string) *sandbox { return b.sandbox(dir, filepath.Join(dir, "tree")) }
	s := open(b.input(filepath.Base(original)+"-jj", func(dir string) {
		s := open(dir)
		s.run("cp", "-aT", original, s.tree)
		s.run("find", ".", "-name", ".gitignore", "-delete")
		s.run("jj", "git", "init", "--no-colocate")
		s.run("jj", "config", "set", "--repo", "snapshot.max-new-file-size", "0")
	}))
	tracked, _ := s.run("jj", "file", "list")
	require(10*strings.Count(tracked, "\n") > 9*len(files(original)), "jujutsu leaves out much of the tree")
	return s
}

// jujutsuSnapshot has jujutsu look at its tree, and checks that it holds a sample as it is.
func (s *sandbox) jujutsuSnapshot(sample string) cost {
	_, c := s.run("jj", "util", "snapshot")
	stored, _ := s.run("jj", "file", "show", "--ignore-working-copy", sample)
	require(stored == string(must(os.ReadFile(filepath.Join(s.tree, sample)))), "jujutsu holds other bytes for %s", sample)
	return c
}
