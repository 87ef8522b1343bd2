package crash

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/internal/testing/world"
)

// A disk is a filesystem in an image of its own, with a world on it. The image is
// in memory, which makes the many fsyncs cheap.
type disk struct {
	image, saved, dir, options string
}

// newDisk makes an ext4 disk, without what ext4 does to rescue programs that do
// not sync.
func newDisk(t *testing.T, size int64) (*disk, *world.World) {
	t.Helper()
	return format(t, size, "loop,data=writeback,noauto_da_alloc,noinit_itable,commit=600",
		"mkfs.ext4", "-T", "default", "-m", "0", "-J", "size=4")
}

func newXFS(t *testing.T) (*disk, *world.World) {
	t.Helper()
	return format(t, 320<<20, "loop,nouuid", "mkfs.xfs")
}

func format(t *testing.T, size int64, options, mkfs string, args ...string) (*disk, *world.World) {
	t.Helper()
	testenv.Need(t, os.Getenv(namespaceVar) != "", "root, to mount filesystems")
	testenv.NeedPrograms(t, mkfs, "mount")
	top := testenv.Dir(t)
	testenv.Must(t, unix.Mount("tmpfs", top, "tmpfs", 0, "mode=755"))
	t.Cleanup(func() { testenv.Must(t, unix.Unmount(top, unix.MNT_DETACH)) })
	d := &disk{image: top + "/image", saved: top + "/saved", dir: top + "/disk", options: options}
	testenv.Must(t, errors.Join(os.Mkdir(d.dir, 0o755), os.WriteFile(d.image, nil, 0o600), os.Truncate(d.image, size)))
	system(t, mkfs, append(args, "-q", d.image)...)
	d.mount(t)
	testenv.Must(t, os.Chown(d.dir, testenv.Nobody, testenv.Nobody))
	return d, world.NewAt(t, d.dir)
}

func (d *disk) mount(t *testing.T) {
	t.Helper()
	system(t, "mount", "-o", d.options, d.image, d.dir)
}

func (d *disk) unmount(t *testing.T) {
	t.Helper()
	// A process that is being forked elsewhere holds our descriptors for a moment.
	testenv.Eventually(t, "the disk to be free", func() bool { return !errors.Is(unix.Unmount(d.dir, 0), unix.EBUSY) })
}

// save notes the state that rewind goes back to. Inode numbers and ctimes are
// part of it, so every attempt starts from the very same files.
func (d *disk) save(t *testing.T) { d.copy(t, d.image, d.saved) }

func (d *disk) rewind(t *testing.T) { d.copy(t, d.saved, d.image) }

func (d *disk) copy(t *testing.T, from, to string) {
	t.Helper()
	d.unmount(t)
	system(t, "cp", "--remove-destination", "--sparse=always", from, to)
	d.mount(t)
}

func (d *disk) reboot(t *testing.T) {
	t.Helper()
	d.unmount(t)
	d.mount(t)
}

// A cut is a way for the power to fail. Data that was not synced is lost in both.
type cut int

const (
	// afterCommit keeps every name and rename so far, as when the journal's timer
	// has just fired.
	afterCommit cut = 1
	// beforeCommit loses those that no fsync has committed.
	beforeCommit cut = 2
)

// cutPower has the filesystem stop dead until it is mounted again.
func (d *disk) cutPower(how cut) error {
	const shutdown = 0x8004587d // EXT4_IOC_SHUTDOWN
	fd, err := unix.Open(d.dir, unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	// On any other filesystem, this would take the machine down.
	var st unix.Stat_t
	if err := unix.Fstat(fd, &st); err != nil {
		return err
	}
	backing, err := os.ReadFile(fmt.Sprintf("/sys/dev/block/%d:%d/loop/backing_file", unix.Major(st.Dev), unix.Minor(st.Dev)))
	if err != nil || strings.TrimSpace(string(backing)) != d.image {
		return errors.Join(fmt.Errorf("%s is not on the image %s", d.dir, d.image), err)
	}
	return unix.IoctlSetPointerInt(fd, shutdown, int(how))
}

func (d *disk) free(t *testing.T) int64 {
	t.Helper()
	d.reboot(t) // Freed blocks count only once the journal has been committed.
	var fs unix.Statfs_t
	testenv.Must(t, unix.Statfs(d.dir, &fs))
	return int64(fs.Bavail) * fs.Bsize
}

// fill leaves about this many bytes free. Zero leaves not one block.
func (d *disk) fill(t *testing.T, leave int64) {
	t.Helper()
	f, err := os.CreateTemp(d.dir, "ballast")
	testenv.Must(t, err)
	defer f.Close()
	var fs unix.Statfs_t
	for size, step := int64(0), int64(16<<20); step >= 4096; {
		testenv.Must(t, unix.Statfs(d.dir, &fs))
		if int64(fs.Bavail)*fs.Bsize-step < leave || unix.Fallocate(int(f.Fd()), 0, size, step) != nil {
			step /= 2
		} else {
			size += step
		}
	}
	testenv.Must(t, f.Sync())
}

func (d *disk) holds(path string) bool { return within(path, d.dir) }

func within(path, dir string) bool { return strings.HasPrefix(filepath.Clean(path)+"/", dir+"/") }

func system(t *testing.T, name string, args ...string) {
	t.Helper()
	if out, err := exec.Command(name, args...).CombinedOutput(); err != nil {
		t.Fatalf("%s %q: %v\n%s", name, args, err, out)
	}
}
