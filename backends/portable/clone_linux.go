package portable

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"github.com/snapguard/snapguard/backends"
	"github.com/snapguard/snapguard/internal/storage/pack"
	"github.com/snapguard/snapguard/internal/sys/durable"
	"github.com/snapguard/snapguard/internal/sys/inode"
	"github.com/snapguard/snapguard/snap"
)

// minClone is the size from which a file is cloned. Each clone costs an inode
// and an fsync, so smaller files are faster to copy.
const minClone = 1 << 20

// probeClone tries cloning without writing anything at path.
func (s *Store) probeClone(path string) error {
	var files [2]durable.Temp
	for i := range files {
		f, err := durable.Create(s.path(tmpDir))
		if err != nil {
			return err
		}
		defer f.Discard()
		files[i] = f
	}
	target := int(files[0].Fd())
	if err := unix.IoctlFileClone(target, int(files[1].Fd())); err != nil {
		return noClones(path, "the store's filesystem has none")
	}
	dir, err := os.OpenFile(path, os.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW, 0)
	if err != nil {
		return nil //nolint:nilerr // With nothing to read, there is nothing to clone either.
	}
	defer dir.Close()
	// The kernel objects to another filesystem before it objects to a directory.
	if errors.Is(unix.IoctlFileClone(target, int(dir.Fd())), unix.EXDEV) {
		return noClones(path, "the store is on another filesystem")
	}
	return nil
}

// noClones gives a reason only where the filesystem at path is known for clones.
func noClones(path, why string) error {
	var fs unix.Statfs_t
	if unix.Statfs(path, &fs) == nil {
		switch uint32(fs.Type) {
		case unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.BCACHEFS_SUPER_MAGIC:
			return fmt.Errorf("reflinks %w: %s", backends.ErrUnsupported, why)
		}
	}
	return backends.ErrUnsupported
}

// clone returns the name of a new clone of f, or "" if f must be copied.
func (s *Store) clone(f *inode.File) (string, error) {
	t, err := durable.Create(s.path(tmpDir))
	if err != nil {
		return "", err
	}
	if unix.IoctlFileClone(int(t.Fd()), f.Fd) != nil || t.Truncate(f.Entry.Size) != nil {
		t.Discard()
		return "", nil //nolint:nilerr // Copying is the answer to any failure, as for a file with chattr +C.
	}
	if err := durable.MkdirAll(s.path(cloneDir)); err != nil {
		t.Discard()
		return "", err
	}
	name := pack.NewName()
	return name, t.Keep(s.path(cloneDir, name))
}

// discard removes a clone that nothing refers to. If it cannot, a collector will.
func (s *Store) discard(l layout) {
	if l.clone != "" {
		_ = os.Remove(s.path(cloneDir, l.clone))
	}
}

// openClone can check only the size, since a clone's bytes were never read.
func (s *Store) openClone(name string, size int64) (snap.Content, error) {
	f, err := inode.At{Dir: unix.AT_FDCWD, Name: s.path(cloneDir, name)}.OpenFile(false)
	if snap.GapOf(err) != 0 {
		return nil, fmt.Errorf("%w: clone %s: %s", snap.ErrDamaged, name, err.Error())
	} else if err != nil {
		return nil, err
	}
	if f.Entry.Size != size {
		f.Close()
		return nil, fmt.Errorf("%w: clone %s has the wrong size", snap.ErrDamaged, name)
	}
	return f, nil
}
