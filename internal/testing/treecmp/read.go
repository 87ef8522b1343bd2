// Package treecmp judges the tests: it reads and compares directory trees, and
// makes and damages random ones. It shares no code with snapguard, so that one
// mistake cannot hide on both sides.
package treecmp

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// A Tree is every path in a directory, relative to it. The top is ".", and the
// tree of a path that does not exist is empty.
type Tree map[string]Entry

// An Entry is everything about a path that a restore must bring back.
type Entry struct {
	// Type is the S_IFMT bits of st_mode, and Mode the rest.
	Type, Mode uint32
	UID, GID   uint32
	Mtime      unix.Timespec
	Size       int64
	// Content is a digest of a file, a symlink's target or a device's number.
	Content string
	// Holes are rounded inwards to holeUnit.
	Holes string
	// Xattrs include ACLs.
	Xattrs map[string]string
	// Inode is equal for hard links, and is not itself compared.
	Inode [2]uint64
}

// holeUnit is the coarsest unit in which a filesystem keeps holes: a ZFS record.
const holeUnit = 128 << 10

// Read returns the tree at dir. It opens its owner's unreadable paths by
// changing their modes for a moment, and changes nothing else. It does not look
// at the relative paths in skip.
func Read(t testing.TB, dir string, skip ...string) Tree {
	t.Helper()
	tree, err := Load(dir, skip...)
	if err != nil {
		t.Fatal(err)
	}
	return tree
}

// Load is Read without a test.
func Load(dir string, skip ...string) (Tree, error) {
	tree := Tree{}
	if _, err := os.Lstat(dir); errors.Is(err, os.ErrNotExist) {
		return tree, nil
	}
	return tree, tree.load(dir, ".", skip)
}

// load reads the path at, which stays short by going through /proc/self/fd.
func (tree Tree) load(at, rel string, skip []string) (err error) {
	var st unix.Stat_t
	if err := unix.Lstat(at, &st); err != nil {
		return fmt.Errorf("%q: %w", rel, err)
	}
	e := Entry{
		Type: st.Mode & unix.S_IFMT, Mode: st.Mode &^ unix.S_IFMT, UID: st.Uid, GID: st.Gid,
		Mtime: st.Mtim, Inode: [2]uint64{st.Dev, st.Ino}, Xattrs: map[string]string{},
	}
	// ACLs first, since a chmod shows in them.
	err = readXattrs(at, "system.", e.Xattrs)
	need := map[uint32]uint32{unix.S_IFREG: 0o400, unix.S_IFDIR: 0o500}[e.Type]
	if e.Mode&need != need && os.Geteuid() != 0 && unix.Chmod(at, e.Mode|need) == nil {
		defer func() { err = errors.Join(err, unix.Chmod(at, e.Mode)) }()
	}
	if err = errors.Join(err, readXattrs(at, "user.", e.Xattrs), readXattrs(at, "trusted.", e.Xattrs),
		readXattrs(at, "security.capability", e.Xattrs)); err != nil {
		return fmt.Errorf("%q: %w", rel, err)
	}
	switch e.Type {
	case unix.S_IFREG:
		e.Size = st.Size
		err = e.readFile(at)
	case unix.S_IFLNK:
		e.Content, err = os.Readlink(at)
	case unix.S_IFCHR, unix.S_IFBLK:
		e.Content = fmt.Sprint(st.Rdev)
	case unix.S_IFDIR:
		tree[rel] = e
		return tree.loadChildren(at, rel, skip)
	}
	if err != nil {
		return fmt.Errorf("%q: %w", rel, err)
	}
	tree[rel] = e
	return nil
}

func (tree Tree) loadChildren(at, rel string, skip []string) error {
	dir, err := os.Open(at)
	if err != nil {
		return fmt.Errorf("%q: %w", rel, err)
	}
	defer dir.Close()
	names, err := dir.Readdirnames(-1)
	for _, name := range names {
		if err == nil && !slices.Contains(skip, path.Join(rel, name)) {
			err = tree.load(fmt.Sprintf("/proc/self/fd/%d/%s", dir.Fd(), name), path.Join(rel, name), skip)
		}
	}
	return err
}

func readXattrs(at, prefix string, into map[string]string) error {
	size, err := unix.Llistxattr(at, nil)
	if size == 0 || errors.Is(err, unix.ENOTSUP) {
		return nil
	}
	buf := make([]byte, 64<<10)
	if size, err = unix.Llistxattr(at, buf); err != nil {
		return err
	}
	for name := range strings.SplitSeq(string(buf[:size]), "\x00") {
		if !strings.HasPrefix(name, prefix) || strings.HasPrefix(name, "trusted.SGI_ACL") { // XFS shows root each ACL twice.
			continue
		}
		n, err := unix.Lgetxattr(at, name, buf)
		if err != nil {
			return err
		}
		into[name] = string(buf[:n])
	}
	return nil
}

func (e *Entry) readFile(at string) error {
	f, err := os.Open(at)
	if err != nil {
		return err
	}
	defer f.Close()
	data := []Range{{0, e.Size}}
	if e.Size >= holeUnit {
		if data, err = dataRanges(f); err != nil {
			return err
		}
	}
	return e.SetContent(f, data)
}

// A Range is the bytes from Start up to End.
type Range struct{ Start, End int64 }

func dataRanges(f *os.File) (data []Range, err error) {
	for r := (Range{}); ; data = append(data, r) {
		if r.Start, err = f.Seek(r.End, unix.SEEK_DATA); errors.Is(err, unix.ENXIO) {
			return data, nil
		} else if err != nil {
			return nil, err
		}
		if r.End, err = f.Seek(r.Start, unix.SEEK_HOLE); err != nil {
			return nil, err
		}
	}
}

// SetContent fills in Content and Holes for a file of e.Size bytes that is all
// holes but for data. Blocks of zeros add nothing to Content, so it does not
// depend on where the holes are.
func (e *Entry) SetContent(r io.ReaderAt, data []Range) error {
	var block, zeros [4096]byte
	const blockSize = int64(len(block))
	sum, next, dataEnd := sha256.New(), int64(0), int64(0)
	for _, d := range append(data, Range{e.Size, e.Size}) {
		if from, to := (dataEnd+holeUnit-1)/holeUnit, d.Start/holeUnit; from < to {
			e.Holes += fmt.Sprintf("[%d,%d)", from*holeUnit, to*holeUnit)
		}
		dataEnd = d.End
		for next = max(next, d.Start/blockSize*blockSize); d.Start < d.End && next < d.End; next += blockSize {
			block = zeros
			want := min(blockSize, e.Size-next)
			if n, err := r.ReadAt(block[:want], next); int64(n) < want {
				return fmt.Errorf("short read at %d: %w", next, err)
			}
			if block != zeros {
				fmt.Fprintln(sum, next)
				sum.Write(block[:])
			}
		}
	}
	e.Content = fmt.Sprintf("%x", sum.Sum(nil)[:12])
	return nil
}
