// Package zfs keeps parts as snapshots of the ZFS dataset that holds them, and
// reads them through its .zfs directory. It imports backends, snap, nativefs
// and leaf packages.
package zfs

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	gozfs "github.com/mistifyio/go-zfs/v3"
	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"

	"github.com/snapguard/snapguard/backends"
	"github.com/snapguard/snapguard/backends/internal/nativefs"
	"github.com/snapguard/snapguard/internal/storage/native"
	"github.com/snapguard/snapguard/snap"
)

// New returns the backend of the store in a directory. It takes no snapshot of
// a dataset with less free space than floor gives for its size; floor may be nil.
func New(store string, floor func(size int64) int64) backends.Backend {
	return newBackend(store, floor, 30*time.Second)
}

func newBackend(store string, floor nativefs.Floor, timeout time.Duration) backends.Backend {
	return &nativefs.Backend{Kind: snap.ZFS, Driver: &driver{timeout: timeout}, Dir: filepath.Join(store, "zfs"), Floor: floor}
}

// magic is the type that statfs gives for OpenZFS, and not for zfs-fuse.
const magic = 0x2fc12fc1

func (*driver) Volume(req backends.Request) (nativefs.Volume, error) {
	var fs unix.Statfs_t
	var st unix.Stat_t
	if unix.Statfs(req.Path, &fs) != nil || fs.Type != magic || unix.Stat(req.Path, &st) != nil {
		return nativefs.Volume{}, backends.ErrUnsupported
	}
	mounts, err := mountinfo.GetMounts(mountinfo.FSTypeFilter("zfs"))
	if err != nil {
		return nativefs.Volume{}, err
	}
	// The innermost mount of the path's device holds it, and of equal ones the last.
	var holder *mountinfo.Info
	for _, m := range mounts {
		if !snap.Within(req.Path, m.Mountpoint) || unix.Mkdev(uint32(m.Major), uint32(m.Minor)) != st.Dev {
			continue
		}
		if holder == nil || len(m.Mountpoint) >= len(holder.Mountpoint) {
			holder = m
		}
	}
	if holder == nil || !isDataset(holder) {
		return nativefs.Volume{}, nativefs.Refuse(native.Failed, req.Path, "only a snapshot or a subdirectory of its dataset is mounted here")
	}
	// The optional fields of a mount say whose mounts propagate to it.
	return nativefs.Volume{Top: holder.Mountpoint, SnapshotDir: snapshotDirOf(holder), Isolated: holder.Optional == ""}, nil
}

func isDataset(m *mountinfo.Info) bool { return m.Root == "/" && !strings.Contains(m.Source, "@") }

func snapshotDirOf(m *mountinfo.Info) nativefs.SnapshotDir {
	return nativefs.SnapshotDir{Path: filepath.Join(m.Mountpoint, ".zfs/snapshot"), Dataset: m.Source}
}

func (*driver) SnapshotDirs() ([]nativefs.SnapshotDir, error) {
	mounts, err := mountinfo.GetMounts(mountinfo.FSTypeFilter("zfs"))
	var dirs []nativefs.SnapshotDir
	for _, m := range mounts {
		if isDataset(m) {
			dirs = append(dirs, snapshotDirOf(m))
		}
	}
	return dirs, err
}

func (d *driver) Take(ctx context.Context, v nativefs.Volume, name string) error {
	dataset := &gozfs.Dataset{Name: v.SnapshotDir.Dataset}
	err := d.call(ctx, func() error {
		if err := flush(v.Top); err != nil {
			return err
		}
		_, err := dataset.Snapshot(name, false)
		return err
	})
	switch {
	case err == nil || ctx.Err() != nil:
		return err
	case errors.Is(err, exec.ErrNotFound):
		return nativefs.Refuse(native.NoProgram, dataset.Name, "the zfs program is not on PATH")
	case messageHas(err, "permission denied"):
		return nativefs.Refuse(native.NoRight, dataset.Name, "this user has no right to snapshot the dataset %s", dataset.Name)
	default:
		return nativefs.Refuse(native.Failed, v.Top, "%v", err)
	}
}

// flush hands to ZFS what was written through mmap. It keeps a cache of its own,
// and a snapshot takes no notice of the kernel's.
func flush(top string) error {
	f, err := os.Open(top)
	if err != nil {
		return err
	}
	defer f.Close()
	return unix.Syncfs(int(f.Fd()))
}

// Whole checks that the snapshot mounts, since nothing in it can be altered.
// Where it does not, ZFS may show an empty directory of the dataset's instead.
func (*driver) Whole(path string) error {
	var dir, top unix.Stat_t
	if err := errors.Join(unix.Stat(filepath.Dir(path), &dir), unix.Stat(path+"/.", &top)); err != nil {
		return err
	}
	if top.Dev == dir.Dev {
		return errors.New("it was destroyed, or ZFS does not mount it here")
	}
	return nil
}

func (d *driver) Destroy(ctx context.Context, dir nativefs.SnapshotDir, name string) error {
	full := dir.Dataset + "@" + name
	// The library passes on any name, and some mean a dataset or all its snapshots.
	if !nativefs.Ours(name) {
		return fmt.Errorf("%s is not a snapshot of snapguard's", full)
	}
	err := d.call(ctx, func() error { return (&gozfs.Dataset{Name: full}).Destroy(gozfs.DestroyDefault) })
	switch {
	case err == nil || ctx.Err() != nil:
		return err
	case errors.Is(err, errHung) || errors.Is(err, exec.ErrNotFound):
		return nativefs.Refuse(native.Failed, dir.Dataset, "cannot destroy old snapshots of %s: %v", dir.Dataset, err)
	case messageHas(err, "permission denied"):
		return nativefs.Refuse(native.NoDestroy, dir.Dataset,
			"this user has no right to destroy old snapshots of %s; see: snapguard doctor", dir.Dataset)
	case messageHas(err, "busy") || messageHas(err, "being held"):
		return nativefs.Refuse(native.Held, full, "%s is held or in use, and stays for now; see: zfs holds", full)
	case messageHas(err, "could not find"):
		return nil
	}
	return err
}
