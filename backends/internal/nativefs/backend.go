// Package nativefs is what the btrfs and ZFS backends share: everything about a
// native snapshot but how it is taken and destroyed. It imports backends,
// dirtree, snap and leaf packages.
package nativefs

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"

	"github.com/snapguard/snapguard/backends"
	"github.com/snapguard/snapguard/backends/dirtree"
	"github.com/snapguard/snapguard/internal/storage/native"
	"github.com/snapguard/snapguard/snap"
)

// A Driver takes and destroys the snapshots of one kind of filesystem.
type Driver interface {
	// Volume finds what holds req.Path, and changes nothing.
	Volume(req backends.Request) (Volume, error)
	// Take snapshots v under a name. The snapshot survives a power cut.
	Take(ctx context.Context, v Volume, name string) error
	// SnapshotDirs returns every directory of snapshots that is within reach now.
	SnapshotDirs() ([]SnapshotDir, error)
	// Whole returns an error if the snapshot at a path may have been altered.
	Whole(path string) error
	// Destroy removes one snapshot. That it is gone already is no error.
	Destroy(ctx context.Context, dir SnapshotDir, name string) error
}

// A Volume is a subvolume or a dataset.
type Volume struct {
	// Top is where its top directory is mounted.
	Top string
	// SnapshotDir is where its snapshots appear.
	SnapshotDir SnapshotDir
	// Nested are the volumes below the requested path that are not mount points.
	Nested []string
	// Isolated says that its snapshots may be mounted where this process cannot see.
	Isolated bool
}

// A SnapshotDir is a directory that lists snapshots, ours and perhaps others'.
type SnapshotDir struct {
	Path string
	// Dataset is set on ZFS.
	Dataset string
}

// A Floor says how many bytes stay free on a filesystem of a given size.
type Floor func(size int64) int64

// Backend makes a backends.Backend of a Driver.
type Backend struct {
	Kind   snap.BackendName
	Driver Driver
	// Dir is this backend's directory in the store. It need not exist.
	Dir string
	// Floor may be nil.
	Floor Floor
}

// Name implements backends.Backend.
func (b *Backend) Name() snap.BackendName { return b.Kind }

// Capture implements backends.Backend.
func (b *Backend) Capture(ctx context.Context, req backends.Request) (snap.Part, []string, error) {
	if req.Pace != nil && !req.Pace.AsOf.IsZero() {
		return snap.Part{}, nil, backends.ErrUnsupported // A snapshot can only be of now.
	}
	v, err := b.Driver.Volume(req)
	if err != nil {
		return snap.Part{}, nil, err
	}
	mounts, err := mountsBelow(req.Path)
	if err != nil {
		return snap.Part{}, nil, err
	}
	live, err := dirtree.Open(dirtree.Options{Path: req.Path, Rules: req.Rules})
	if err != nil {
		return snap.Part{}, nil, err
	}
	if !live.IsDir() {
		return snap.Part{}, nil, backends.ErrUnsupported
	}
	nested, err := boundaries(req.Path, live, slices.Concat(mounts, v.Nested))
	if err != nil {
		return snap.Part{}, nil, err
	}
	previous, hasPrevious := previousPart(req)
	if !req.Quick && previous.Backend == b.Kind {
		top, err := b.Open(previous)
		if err == nil && unchanged(ctx, top, live) {
			return previous, nested, nil
		}
	}
	part, top, err := b.take(ctx, v, req, ref{rules: req.Rules, boundaries: nested})
	if err != nil {
		return snap.Part{}, nil, err
	}
	// The snapshot is whole even if counting it fails. In a hurry, only a part
	// that may be small is counted.
	wasSmall := previous.Totals.Counted && previous.Totals.Files < quickCountLimit
	if !req.Quick {
		part.Totals, _ = native.Count(ctx, top)
	} else if !hasPrevious || wasSmall {
		part.Totals, _ = native.CountUpTo(ctx, top, quickCountLimit)
	}
	return part, nested, nil
}

func previousPart(req backends.Request) (snap.Part, bool) {
	for _, part := range req.Previous {
		if part.Path == req.Path {
			return part, true
		}
	}
	return snap.Part{}, false
}

// quickCountLimit is how many paths can be counted in about the time of a snapshot.
const quickCountLimit = 1000

// take makes a snapshot, and keeps it only if it can be read back.
func (b *Backend) take(ctx context.Context, v Volume, req backends.Request, r ref) (part snap.Part, top snap.Node, err error) {
	if err = errors.Join(ctx.Err(), b.checkFreeSpace(v.Top), b.checkNotStuck(v)); err != nil {
		return part, top, err
	}
	r.taken = time.Now()
	r.name, err = b.newName(r.taken)
	if err != nil {
		return part, top, err
	}
	r.below = strings.TrimPrefix(req.Path, strings.TrimSuffix(v.Top, "/"))
	if err = b.Driver.Take(ctx, v, r.name); err != nil {
		return part, top, err
	}
	part = snap.Part{Path: req.Path, Backend: b.Kind, Ref: r.String(), Digest: sha256.Sum256([]byte(r.name))}
	r, err = parseRef(part.Ref)
	if err == nil {
		top, err = b.open(v.SnapshotDir, r, req.Path)
	}
	if err != nil {
		b.discard(ctx, v.SnapshotDir, r.name)
		return snap.Part{}, top, unreadable(v.SnapshotDir, err)
	}
	return part, top, nil
}

// checkFreeSpace refuses a nearly full filesystem. A snapshot costs nothing when it
// is taken, but from then on deleting a file frees no space.
func (b *Backend) checkFreeSpace(path string) error {
	var fs unix.Statfs_t
	if err := unix.Statfs(path, &fs); err != nil {
		return snap.At(path, err)
	}
	if b.Floor == nil {
		return nil
	}
	block := uint64(fs.Bsize)
	if int64(fs.Bavail*block) < b.Floor(int64(fs.Blocks*block)) {
		return Refuse(native.LowSpace, path, "its filesystem has less free space than store.min_free")
	}
	return nil
}

// Open implements backends.Backend.
func (b *Backend) Open(part snap.Part) (snap.Node, error) {
	r, err := parseRef(part.Ref)
	if err != nil {
		return snap.Node{}, err
	}
	return b.find(r, part.Path)
}

// OpenWhole returns all that a part's snapshot keeps: its whole subvolume or dataset,
// with whatever the part does not show.
func (b *Backend) OpenWhole(part snap.Part) (snap.View, error) {
	r, err := parseRef(part.Ref)
	if err != nil {
		return nil, err
	}
	path := filepath.Join("/", strings.TrimSuffix(part.Path, r.below))
	r.below, r.rules = "", snap.Rules{Root: path}
	top, err := b.find(r, path)
	return snap.View{path: top}, err
}

// find opens the part that stands for path, wherever its snapshot is.
func (b *Backend) find(r ref, path string) (snap.Node, error) {
	dirs, err := b.Driver.SnapshotDirs()
	if err != nil {
		return snap.Node{}, err
	}
	// The dataset may have been renamed or moved since, so every directory of
	// snapshots is a candidate. The likely ones go first, since another's pool may
	// be hanging.
	slices.SortStableFunc(dirs, func(x, y SnapshotDir) int {
		return commonPrefixLen(y.Path, path) - commonPrefixLen(x.Path, path)
	})
	for _, dir := range dirs {
		if unix.Lstat(filepath.Join(dir.Path, r.name), new(unix.Stat_t)) == nil {
			return b.open(dir, r, path)
		}
	}
	return snap.Node{}, fmt.Errorf("%w: the %s snapshot %s was destroyed, or its filesystem is not mounted",
		snap.ErrDamaged, b.Kind, r.name)
}

func commonPrefixLen(a, b string) (n int) {
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return n
}

func mountsBelow(path string) ([]string, error) {
	mounts, err := mountinfo.GetMounts(nil)
	var below []string
	for _, m := range mounts {
		if m.Mountpoint != path && snap.Within(m.Mountpoint, path) {
			below = append(below, m.Mountpoint)
		}
	}
	return below, err
}

// boundaries returns the candidates at which a walk down from path would stop:
// not those that are excluded, hidden, or inside another.
func boundaries(path string, top snap.Node, candidates []string) ([]string, error) {
	slices.SortFunc(candidates, snap.ComparePaths)
	cursor := snap.View{path: top}.Cursor()
	defer cursor.Close()
	var found []string
	for _, candidate := range slices.Compact(candidates) {
		n, err := cursor.Find(candidate)
		if err != nil {
			return nil, err
		}
		if n.Gap == snap.OtherMount && n.Kind != snap.Absent {
			found = append(found, candidate)
		}
	}
	return found, nil
}
