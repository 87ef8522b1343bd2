package testenv

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Dir returns an empty directory on the filesystem under test, which belongs to
// User and whose path holds no symlink. It is removed when the test ends.
func Dir(t testing.TB) string {
	t.Helper()
	dir, err := scratch(cmp.Or(os.Getenv("SNAPGUARD_TEST_DIR"), os.TempDir()))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		// A wrap's helper may still be pruning.
		err := RemoveAll(dir)
		for try := 0; errors.Is(err, unix.ENOTEMPTY) && try < 50; try++ {
			time.Sleep(100 * time.Millisecond)
			err = RemoveAll(dir)
		}
		if err != nil {
			t.Error(err)
		}
	})
	return dir
}

// MakeRoot makes a directory that the backend under test can capture.
func MakeRoot(t testing.TB, path string) {
	t.Helper()
	command := strings.Fields(cmp.Or(os.Getenv("SNAPGUARD_TEST_MKDIR"), "mkdir"))
	cmd := exec.Command(command[0], append(command[1:], path)...)
	cmd.Dir = "/"
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: User()}
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
}

func scratch(parent string) (string, error) {
	parent, err := filepath.EvalSymlinks(parent)
	if err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp(parent, "sg")
	if err != nil {
		return "", err
	}
	if user := User(); user != nil {
		err = os.Chown(dir, int(user.Uid), int(user.Gid))
	}
	return dir, errors.Join(err, os.Chmod(dir, 0o755))
}

// CopyFile copies a program to where anyone may run it.
func CopyFile(from, to string) error {
	// A child forked meanwhile would hold the copy open for writing: ETXTBSY.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	src, err := os.Open(from)
	if err != nil {
		return err
	}
	defer src.Close()
	dst, err := os.Create(to)
	if err != nil {
		return err
	}
	_, err = io.Copy(dst, src)
	return errors.Join(err, dst.Chmod(0o755), dst.Close())
}

// RemoveAll removes path whatever its depth and its modes, read-only btrfs
// snapshots included. It enters no mount.
func RemoveAll(path string) error {
	if err := removeAt(unix.AT_FDCWD, path); err != nil {
		return fmt.Errorf("removing %s: %w", path, err)
	}
	return nil
}

func removeAt(parent int, name string) error {
	if err := unix.Unlinkat(parent, name, 0); err == nil || errors.Is(err, unix.ENOENT) {
		return nil
	}
	var st unix.Statx_t
	if err := unix.Statx(parent, name, unix.AT_SYMLINK_NOFOLLOW, unix.STATX_TYPE|unix.STATX_INO, &st); err != nil {
		return err
	}
	if st.Mode&unix.S_IFMT != unix.S_IFDIR || st.Attributes&unix.STATX_ATTR_MOUNT_ROOT != 0 {
		return fmt.Errorf("%q is mounted on, or is not ours", name)
	}
	_ = unix.Fchmodat(parent, name, 0o700, 0) // If this mattered, what follows fails.
	fd, err := unix.Openat(parent, name, unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	dir := os.NewFile(uintptr(fd), name)
	defer dir.Close()
	if st.Ino == btrfsSubvolumeInode {
		var flags uint64 // Other filesystems refuse this.
		_, _, _ = unix.Syscall(unix.SYS_IOCTL, uintptr(fd), btrfsSetSubvolumeFlags, uintptr(unsafe.Pointer(&flags)))
		_ = dir.Chmod(0o700)
	}
	names, err := dir.Readdirnames(-1)
	for _, child := range names {
		err = cmp.Or(err, removeAt(fd, child))
	}
	return cmp.Or(err, unix.Unlinkat(parent, name, unix.AT_REMOVEDIR))
}

const (
	btrfsSubvolumeInode    = 256
	btrfsSetSubvolumeFlags = 0x4008941a
)
