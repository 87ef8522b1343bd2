package watcher

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/snapguard/snapguard/backends"
	"github.com/snapguard/snapguard/backends/portable"
	"github.com/snapguard/snapguard/internal/sys/inode"
	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/internal/testing/treecmp"
	"github.com/snapguard/snapguard/snap"
)

// A trial does random things to a watched root. Those that fail, such as the
// move of a directory into itself, are part of the randomness.
type trial struct {
	*rig
	*rand.Rand
	mapped [][]byte
	// outside are hard links, made before the last capture, to files in the root.
	outside []string
}

// pick returns a random directory or regular file.
func (t *trial) pick(kind fs.FileMode) string {
	paths := []string{t.root}
	_ = filepath.WalkDir(t.root, func(path string, d fs.DirEntry, err error) error {
		if err == nil && d.Type() == kind && path != t.root {
			paths = append(paths, path)
		}
		return nil
	})
	return paths[t.IntN(len(paths))]
}

func (t *trial) newName() string { return fmt.Sprint(t.pick(fs.ModeDir), "/n", t.Uint32()) }

func (t *trial) overwrite(path string) {
	if f, err := os.OpenFile(path, os.O_WRONLY, 0); err == nil {
		fmt.Fprint(f, t.Uint32())
		f.Close()
	}
}

var operations = []struct {
	name   string
	weight int
	do     func(*trial)
}{
	{"write", 4, func(t *trial) { t.overwrite(t.pick(0)) }},
	{"damage", 4, func(t *trial) { treecmp.Damage(t.T, t.root, t.Uint64(), 1) }},
	{"mkdir -p and touch", 3, func(t *trial) {
		dir := t.newName() + "/a/b"
		_, _ = os.MkdirAll(dir, 0o755), os.WriteFile(dir+"/f", []byte("new"), 0o644)
	}},
	{"move a directory", 3, func(t *trial) { _ = os.Rename(t.pick(fs.ModeDir), t.newName()) }},
	{"exchange directories", 2, func(t *trial) {
		_ = unix.Renameat2(unix.AT_FDCWD, t.pick(fs.ModeDir), unix.AT_FDCWD, t.pick(fs.ModeDir), unix.RENAME_EXCHANGE)
	}},
	{"change a directory while it is away", 2, func(t *trial) {
		dir, away := t.pick(fs.ModeDir), t.root+"-away"
		if os.Rename(dir, away) == nil {
			_ = os.MkdirAll(away+"/made/there", 0o755)
			testenv.Must(t, os.Rename(away, dir))
		}
	}},
	{"write through a new hard link", 2, func(t *trial) {
		if link := t.newName(); os.Link(t.pick(0), link) == nil {
			t.overwrite(link)
		}
	}},
	{"write through a hard link outside", 2, func(t *trial) { t.overwrite(t.outside[t.IntN(len(t.outside))]) }},
	{"map", 2, func(t *trial) {
		path := t.newName()
		if os.WriteFile(path, []byte("mapped"), 0o644) != nil {
			return
		}
		f, err := os.OpenFile(path, os.O_RDWR, 0)
		testenv.Must(t, err)
		defer f.Close()
		pages, err := unix.Mmap(int(f.Fd()), 0, 1, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
		testenv.Must(t, err)
		t.mapped = append(t.mapped, pages)
	}},
	{"write through the mappings", 4, func(t *trial) {
		for _, pages := range t.mapped {
			scribble(pages)
		}
	}},
	{"write and unmap", 1, func(t *trial) {
		if len(t.mapped) > 0 {
			scribble(t.mapped[0])
			testenv.Must(t, unix.Munmap(t.mapped[0]))
			t.mapped = t.mapped[1:]
		}
	}},
	{"overflow", 1, func(t *trial) {
		if dir := t.newName(); os.Mkdir(dir, 0o755) == nil {
			t.overflow(dir, func() { t.overwrite(t.pick(0)) })
		}
	}},
	{"replace the root", 1, func(t *trial) {
		old := fmt.Sprint(t.root, "-", t.Uint32())
		testenv.Must(t, os.Rename(t.root, old))
		testenv.Must(t, os.Mkdir(t.root, 0o755))
		treecmp.Populate(t.T, t.root, t.Uint64(), 40)
	}},
}

// scribble writes to a mapping, unless its file has been truncated.
func scribble(pages []byte) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() { _ = recover() }()
	pages[0]++
}

func TestJournalEqualsFullWalk(t *testing.T) {
	seeds := uint64(12)
	if testing.Short() {
		seeds = 3
	}
	var bag []int
	for i, op := range operations {
		bag = append(bag, slices.Repeat([]int{i}, op.weight)...)
	}
	for seed := range seeds {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			t.Parallel()
			tr := &trial{rig: newRig(t, []int{0, 0, 5}[seed%3], ""), Rand: rand.New(rand.NewPCG(seed, 0))}
			treecmp.Populate(t, tr.root, seed, 80)
			for i := range 2 {
				tr.outside = append(tr.outside, fmt.Sprint(tr.root, "-link", i))
				_ = os.Link(tr.pick(0), tr.outside[i])
			}
			guided, walked := portable.Open(testenv.Dir(t)), portable.Open(testenv.Dir(t))
			for range 15 {
				// Until the clock has moved on, the store looks at a file again anyway.
				time.Sleep(2 * inode.Tick)
				if got, want := tr.capture(guided, tr.Watcher), tr.capture(walked, nil); got.Digest != want.Digest {
					t.Fatal("the journal missed a change")
				}
				for range 1 + tr.IntN(3) {
					op := operations[bag[tr.IntN(len(bag))]]
					t.Log(op.name)
					op.do(tr)
				}
			}
			for _, pages := range tr.mapped {
				testenv.Must(tr, unix.Munmap(pages))
			}
		})
	}
}

func (r *rig) capture(store *portable.Store, journal backends.Journal) snap.Part {
	part, _, err := store.Capture(r.Context(), backends.Request{Path: r.root, Rules: snap.Rules{Root: r.root}, Journal: journal})
	testenv.Must(r, err)
	return part
}

func TestCaptureCostsWhatChanged(t *testing.T) {
	r := newRig(t, 0, "mkdir d{1..20}; touch d{1..20}/f{1..10}")
	store := portable.Open(testenv.Dir(t))
	time.Sleep(2 * inode.Tick)
	before := r.capture(store, r.Watcher)
	testenv.Eventually(t, "a capture looks at one directory's files", func() bool {
		r.sh("echo x >>d7/f1")
		var progress backends.Progress
		part, _, err := store.Capture(t.Context(), backends.Request{Path: r.root, Rules: snap.Rules{Root: r.root}, Journal: r.Watcher, Progress: &progress})
		testenv.Must(r, err)
		return part.Digest != before.Digest && progress.Files.Load() == 10
	})
}
