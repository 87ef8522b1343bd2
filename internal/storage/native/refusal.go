package native

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/snapguard/snapguard/backends"
)

// A Cause is why a filesystem that has snapshots does not give us one, or does
// not take one back.
type Cause int

// The causes, each with what a Refusal's Subject is for it.
const (
	Failed      Cause = iota // The path.
	LowSpace                 // The top of the volume.
	NoCgo                    // The path.
	NotOwner                 // The path, whose subvolume is someone else's.
	NoShelf                  // The path, beside which nothing can be written.
	HoldsStore               // The store, which is a plain directory.
	NoProgram                // The dataset.
	NoRight                  // The dataset.
	Unreachable              // The directory of snapshots.
	NoDestroy                // The dataset.
	Leftover                 // The path of a btrfs snapshot that holds others' files.
	Held                     // The snapshot's full name.
)

// A Refusal is an error that doctor can name a fix for. From Capture, it means
// that the next backend should be tried.
type Refusal struct {
	Cause   Cause
	Subject string
	text    string
}

// Refuse returns a Refusal.
func Refuse(cause Cause, subject, format string, args ...any) error {
	return &Refusal{cause, subject, fmt.Sprintf(format, args...)}
}

func (r *Refusal) Error() string { return r.text }

// Is lets a lack of space also count as one, so that old snapshots are thinned out.
func (r *Refusal) Is(target error) bool {
	return target == backends.ErrUnsupported || (r.Cause == LowSpace && target == backends.ErrNoRoom)
}

func unreadable(dir SnapshotDir, err error) error {
	return Refuse(Unreachable, dir.Path, "snapshots in %s cannot be read from here: %v", dir.Path, err)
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
