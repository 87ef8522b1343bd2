package main

import (
	"fmt"
	"io"
	"io/fs"
	"log"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

func (b *bench) prepare() {
	b.shadow()
	b.jujutsu()
	b.homeTree(100_000)
	b.homeTree(500_000)
	b.homeTree(1_000_000)
	b.history(10_000 / b.shrink)
	b.linuxHistory()
}

// input returns the directory of that name, which build fills unless an earlier
// run finished doing so.
func (b *bench) input(name string, build func(dir string)) string {
	dir := filepath.Join(b.work, name)
	if _, err := os.Stat(dir + ".ready"); err != nil {
		log.Printf("making %s, once", dir)
		remove(dir)
		check(os.Mkdir(dir, 0o755))
		build(dir)
		check(os.WriteFile(dir+".ready", nil, 0o644))
	}
	return dir
}

func (b *bench) wholeLinux() string {
	return b.input("linux", func(dir string) {
		_, err := os.Stat(b.tarball)
		require(err == nil, "%v: install Debian's linux-source-6.1, or name its archive with -linux", err)
		run(exec.Command("tar", "-xf", b.tarball, "-C", dir, "--strip-components=1"))
	})
}

func (b *bench) linux() string {
	if b.shrink > 1 {
		return b.linuxPart(80_000 / b.shrink)
	}
	return b.wholeLinux()
}

// linuxPart returns a tree of the first n files of the Linux source.
func (b *bench) linuxPart(n int) string {
	return b.input("linux-"+strconv.Itoa(n), func(dir string) {
		whole := b.wholeLinux()
		for _, name := range files(whole)[:n] {
			file := must(os.Open(filepath.Join(whole, name)))
			write(filepath.Join(dir, name), file, 0o644)
			file.Close()
		}
	})
}

// shadow returns a sandbox with a shadow git repository of the Linux tree, up to
// date. Git's first checkpoint is slow and not measured, so it is kept.
func (b *bench) shadow() *sandbox {
	tree := b.linux()
	s := b.sandbox(b.input(filepath.Base(tree)+"-shadow", func(dir string) { b.sandbox(dir, tree).shadowGit() }), tree)
	s.shadowGit()
	return s
}

// homeTree returns a tree of n distinct small files, 16 to a directory as in the
// Linux source, and the name of the last.
func (b *bench) homeTree(n int) (dir, last string) {
	n /= b.shrink
	name := func(i int) string { return fmt.Sprintf("p%d/m%d/d%d/file%d.txt", i>>14, i>>9&31, i>>4&31, i&15) }
	return b.input("home-"+strconv.Itoa(n), func(dir string) {
		for i := range n {
			line := fmt.Sprintf("file %d: %x\n", i, uint64(i)*0x9e3779b97f4a7c15)
			write(filepath.Join(dir, name(i)), strings.NewReader(strings.Repeat(line, 1+i%61)), 0o644)
		}
	}), name(n - 1)
}

// writeLarge writes 1 GB that does not compress, and returns its size.
func (b *bench) writeLarge(path string) int64 {
	n := int64(1e9 / b.shrink)
	write(path, io.LimitReader(rand.NewChaCha8([32]byte{}), n), 0o644)
	return n
}

func write(path string, content io.Reader, mode fs.FileMode) {
	check(os.MkdirAll(filepath.Dir(path), 0o755))
	file := must(os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, mode))
	must(io.Copy(file, content))
	check(file.Close())
}

// edit gives a file a first line that it never had.
func edit(tree, name string) {
	path := filepath.Join(tree, name)
	_, rest, _ := strings.Cut(string(must(os.ReadFile(path))), "\n")
	check(os.WriteFile(path, fmt.Appendf(nil, "%d\n%s", time.Now().UnixNano(), rest), 0o644))
}

// files lists the regular files below dir, relative to it.
func files(dir string) (names []string) {
	check(fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			names = append(names, name)
		}
		return err
	}))
	return names
}

// spread picks n files from all over dir.
func spread(dir string, n int) (picked []string) {
	names := files(dir)
	for i := range n {
		picked = append(picked, names[(2*i+1)*len(names)/(2*n)])
	}
	return picked
}

// remove also removes a sealed store.
func remove(dir string) {
	if os.RemoveAll(dir) != nil {
		run(exec.Command("chmod", "-R", "u+rwx", dir))
		check(os.RemoveAll(dir))
	}
}

// diskUse is the space that a store or repository takes, with everything in it.
func diskUse(dir string) float64 {
	run(exec.Command("chmod", "-R", "u+rX", dir))
	out, _ := run(exec.Command("du", "-sB1", dir))
	return must(strconv.ParseFloat(strings.Fields(out)[0], 64))
}
