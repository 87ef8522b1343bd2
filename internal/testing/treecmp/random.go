package treecmp

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// Populate adds about n paths of every kind to dir, the same for the same seed.
// Their owner can read them all.
func Populate(t testing.TB, dir string, seed uint64, n int) {
	t.Helper()
	g := newGenerator(dir, seed, 1)
	g.run(t, n, g.creations())
	g.run(t, n/2, g.adornments())
}

// Damage does n random things to dir, the same for the same seed and tree, and
// returns what they were.
func Damage(t testing.TB, dir string, seed uint64, n int) []string {
	t.Helper()
	g := newGenerator(dir, seed, 2)
	return g.run(t, n, slices.Concat(g.creations(), g.adornments(), g.harms(), g.harms()))
}

// An action is done to one path, which is of the kind that it names.
type action struct {
	name string
	on   func(fs.FileMode) bool
	do   func(path string) error
}

func anything(fs.FileMode) bool    { return true }
func notDir(m fs.FileMode) bool    { return !m.IsDir() }
func fileOrDir(m fs.FileMode) bool { return m.IsRegular() || m.IsDir() }

type generator struct {
	*rand.Rand
	top   string
	paths []string
	kinds map[string]fs.FileMode
	// locked holds the modes of read-only paths that are open for the moment.
	locked map[*os.File]fs.FileMode
}

func newGenerator(top string, seed, stream uint64) *generator {
	return &generator{Rand: rand.New(rand.NewPCG(seed, stream)), top: top, locked: map[*os.File]fs.FileMode{}}
}

func (g *generator) run(t testing.TB, n int, actions []action) (log []string) {
	t.Helper()
	for range n {
		err := g.scan()
		a := pick(g, actions)
		if path := g.existing(a.on); err == nil && path != "" {
			log = append(log, fmt.Sprintf("%s %q", a.name, strings.TrimPrefix(path, g.top)))
			err = a.do(path)
		}
		for f, mode := range g.locked {
			err = errors.Join(err, f.Chmod(mode), f.Close())
		}
		clear(g.locked)
		if err != nil {
			t.Fatalf("%v, after:\n%s", err, strings.Join(log, "\n"))
		}
	}
	return log
}

func (g *generator) scan() error {
	g.paths, g.kinds = nil, map[string]fs.FileMode{}
	return filepath.WalkDir(g.top, func(path string, d fs.DirEntry, err error) error {
		if err == nil {
			g.paths, g.kinds[path] = append(g.paths, path), d.Type()
		}
		return err
	})
}

// unlock makes paths writable until the action ends, wherever it moves them.
func (g *generator) unlock(paths ...string) {
	for _, path := range paths {
		if info, err := os.Lstat(path); err == nil && fileOrDir(info.Mode()) && info.Mode()&0o200 == 0 {
			if f, err := os.Open(path); err == nil {
				g.locked[f] = info.Mode()
				_ = f.Chmod(info.Mode() | 0o200) // If this fails, so does the action.
			}
		}
	}
}

func pick[T any](g *generator, from []T) T { return from[g.IntN(len(from))] }

func (g *generator) existing(kind func(fs.FileMode) bool) string {
	fit := slices.DeleteFunc(slices.Clone(g.paths), func(p string) bool { return !kind(g.kinds[p]) })
	if len(fit) == 0 {
		return ""
	}
	return pick(g, fit)
}

// Few names, so that damage often reuses one. Some sort on either side of "/".
var names = []string{
	"a", "b", "c", "a.b", "a-b", "a0", "A", ".hidden", "with space", "中文.txt", "a\nb", "\xff", "-rf", "*",
	"\x1b[2J", `q"'\`, strings.Repeat("n", 255),
}

// fresh returns an unused path in dir, and lets it be created.
func (g *generator) fresh(dir string) string {
	if len(dir) > len(g.top)+600 {
		dir = g.top
	}
	g.unlock(dir)
	for name := pick(g, names); ; name = fmt.Sprint("f", g.IntN(1e6)) {
		if _, used := g.kinds[dir+"/"+name]; !used {
			return dir + "/" + name
		}
	}
}

func (g *generator) bytes() []byte {
	size := pick(g, []int{0, 1, 10, 100, 100, 4096, 5000, 70_000})
	if g.IntN(40) == 0 {
		size = 3 << 20
	}
	// Few seeds, so that some files are equal.
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(g.IntN(8))}).Read(data)
	return data
}

func (g *generator) makers() map[string]func(string) error {
	return map[string]func(string) error{
		"file": func(p string) error { return os.WriteFile(p, g.bytes(), 0o644) },
		"dir":  func(p string) error { return os.Mkdir(p, 0o755) },
		"fifo": func(p string) error { return unix.Mkfifo(p, 0o644) },
		"symlink": func(p string) error {
			return os.Symlink(pick(g, []string{"a", "b/c", ".", "/nowhere", "\xfe\xff"}), p)
		},
		"sparse": func(p string) error {
			return errors.Join(os.WriteFile(p, nil, 0o644), writeAt(p, g.bytes(), 1<<20), os.Truncate(p, 8<<20))
		},
	}
}

var kindsToMake = []string{"file", "file", "file", "file", "dir", "dir", "dir", "symlink", "fifo", "sparse"}

func (g *generator) creations() (actions []action) {
	for _, kind := range kindsToMake {
		actions = append(actions, action{"add a " + kind + " to", fs.FileMode.IsDir, func(dir string) error {
			return g.makers()[kind](g.fresh(dir))
		}})
	}
	return append(actions, action{"hard link", notDir, func(p string) error {
		return os.Link(p, g.fresh(g.existing(fs.FileMode.IsDir)))
	}})
}

func (g *generator) adornments() []action {
	return []action{
		{"chmod", fs.FileMode.IsRegular, func(p string) error {
			return unix.Chmod(p, pick(g, []uint32{0o400, 0o444, 0o600, 0o666, 0o755, 0o4755}))
		}},
		{"chmod", fs.FileMode.IsDir, func(p string) error {
			return unix.Chmod(p, pick(g, []uint32{0o555, 0o700, 0o1777, 0o2775}))
		}},
		{"touch", anything, func(p string) error {
			at := unix.Timespec{Sec: pick(g, []int64{-86400, 0, 1e9, 2e9}), Nsec: g.Int64N(1e9)}
			return unix.UtimesNanoAt(unix.AT_FDCWD, p, []unix.Timespec{at, at}, unix.AT_SYMLINK_NOFOLLOW)
		}},
		{"set an xattr on", fileOrDir, func(p string) error {
			g.unlock(p)
			return unix.Setxattr(p, pick(g, []string{"user.a", "user.b"}), []byte(pick(g, []string{"", "v", "\x00\xff"})), 0)
		}},
		{"set an ACL on", fileOrDir, func(p string) error { return g.setACL(p, "system.posix_acl_access") }},
		{"set a default ACL on", fs.FileMode.IsDir, func(p string) error { return g.setACL(p, "system.posix_acl_default") }},
	}
}

// setACL gives the owner everything, and one more user something.
func (g *generator) setACL(path, name string) error {
	const owner, user, group, mask, other, noID = 1, 2, 4, 0x10, 0x20, 1<<32 - 1
	acl, err := binary.Append(nil, binary.LittleEndian, []uint32{
		2, owner | 7<<16, noID, user | g.Uint32N(8)<<16, 1234, group | 5<<16, noID, mask | 7<<16, noID, other, noID,
	})
	if err == nil {
		err = unix.Setxattr(path, name, acl, 0)
	}
	if errors.Is(err, unix.ENOTSUP) { // ZFS has none by default.
		return nil
	}
	return err
}

func (g *generator) harms() []action {
	onFile := func(name string, do func(string) error) action {
		return action{name, fs.FileMode.IsRegular, func(p string) error { g.unlock(p); return do(p) }}
	}
	belowTop := func(name string, do func(string) error) action {
		return action{name, anything, func(p string) error {
			if p == g.top {
				return nil
			}
			g.unlock(filepath.Dir(p))
			return do(p)
		}}
	}
	return []action{
		onFile("overwrite", func(p string) error { return os.WriteFile(p, g.bytes(), 0) }),
		onFile("write into", func(p string) error { return writeAt(p, g.bytes(), g.Int64N(5000)) }),
		onFile("truncate", func(p string) error { return os.Truncate(p, g.Int64N(200)) }),
		onFile("edit, keeping the mtime of", func(p string) error {
			info, err := os.Stat(p)
			if err != nil {
				return err
			}
			return errors.Join(writeAt(p, []byte{byte(g.IntN(256))}, 0), os.Chtimes(p, info.ModTime(), info.ModTime()))
		}),
		{"strip the xattrs of", fileOrDir, func(p string) error {
			g.unlock(p)
			for _, name := range []string{"user.a", "user.b", "system.posix_acl_access", "system.posix_acl_default"} {
				_ = unix.Removexattr(p, name) // It may have none.
			}
			return nil
		}},
		belowTop("remove", g.remove),
		belowTop("replace", func(p string) error { return errors.Join(g.remove(p), g.makers()[pick(g, kindsToMake)](p)) }),
		belowTop("move", func(p string) error {
			to := g.fresh(g.existing(fs.FileMode.IsDir))
			if strings.HasPrefix(to, p+"/") {
				return nil
			}
			g.unlock(p)
			return os.Rename(p, to)
		}),
	}
}

func (g *generator) remove(top string) error {
	for _, p := range g.paths {
		if g.kinds[p].IsDir() && strings.HasPrefix(p+"/", top+"/") {
			if err := os.Chmod(p, 0o700); err != nil {
				return err
			}
		}
	}
	return os.RemoveAll(top)
}

func writeAt(path string, data []byte, offset int64) error {
	f, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = f.WriteAt(data, offset)
	return errors.Join(err, f.Close())
}
