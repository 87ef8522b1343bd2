package nativefs

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/snapguard/snapguard/backends"
	"github.com/snapguard/snapguard/internal/storage/native"
)

// Refuse returns a *native.Refusal that wraps backends.ErrUnsupported. A lack of
// space also wraps backends.ErrNoRoom, so that old snapshots are thinned out.
func Refuse(cause native.Cause, subject, format string, args ...any) error {
	wraps := []error{backends.ErrUnsupported}
	if cause == native.LowSpace {
		wraps = append(wraps, backends.ErrNoRoom)
	}
	return &native.Refusal{Cause: cause, Subject: subject, Text: fmt.Sprintf(format, args...), Wraps: wraps}
}

func unreadable(dir SnapshotDir, err error) error {
	return Refuse(native.Unreachable, dir.Path, "snapshots in %s cannot be read from here: %v", dir.Path, err)
}

// stuckLink is the path of a symlink to a snapshot that could be neither read
// nor destroyed.
func (b *Backend) stuckLink() string { return filepath.Join(b.Dir, "stuck") }

// discard destroys a new snapshot that cannot be read, or else notes it as stuck.
func (b *Backend) discard(ctx context.Context, dir SnapshotDir, name string) {
	if b.Driver.Destroy(context.WithoutCancel(ctx), dir, name) != nil {
		// Without the link, the next capture merely tries again.
		_ = os.Remove(b.stuckLink())
		_ = os.Symlink(filepath.Join(dir.Path, name), b.stuckLink())
	}
}

// checkNotStuck refuses a volume whose stuck snapshot is still there and still
// unreadable. More snapshots would only pile up beside it.
func (b *Backend) checkNotStuck(v Volume) error {
	path, err := os.Readlink(b.stuckLink())
	if err != nil || filepath.Dir(path) != v.SnapshotDir.Path {
		return nil
	}
	// By the listing, since ZFS can still find a name that it has destroyed.
	entries, _ := os.ReadDir(v.SnapshotDir.Path)
	if !slices.ContainsFunc(entries, func(e os.DirEntry) bool { return e.Name() == filepath.Base(path) }) {
		return nil
	}
	err = b.Driver.Whole(path)
	if err == nil && v.Isolated {
		err = errors.New("new mounts do not reach this mount namespace")
	}
	if err != nil {
		return unreadable(v.SnapshotDir, err)
	}
	return nil
}
