package btrfs

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"

	"github.com/snapguard/snapguard/backends"
	"github.com/snapguard/snapguard/backends/internal/nativefs"
	"github.com/snapguard/snapguard/internal/storage/native"
	"github.com/snapguard/snapguard/snap"
)

// A snapshot must lie on the filesystem of its source. Where that is not the
// store's, it goes into an external directory on that filesystem. A symlink in
// the store points to each external directory.
const (
	// snapshotsName is the child, of the backend's directory or an external one, that holds snapshots.
	snapshotsName = "snapshots"
	// externalLinkPrefix begins the names of the symlinks.
	externalLinkPrefix = "annex-"
	// sealedMode lets a directory be passed through, but not listed or written
	// to, so that rm -rf cannot empty it. The store's seal has the same mode.
	sealedMode = 0o100
)

// Annexes returns the directories outside a store in which it keeps snapshots.
// Captures should hide them as they do the store.
func Annexes(store string) []string {
	d := driver{store}
	entries, _ := os.ReadDir(d.dir()) // Most stores have no such directory.
	var externalDirs []string
	for _, e := range entries {
		if !strings.HasPrefix(e.Name(), externalLinkPrefix) {
			continue
		}
		if externalDir, err := os.Readlink(filepath.Join(d.dir(), e.Name())); err == nil {
			externalDirs = append(externalDirs, externalDir)
		}
	}
	return externalDirs
}

// linkTo returns the path of the store's symlink to an external directory.
func (d driver) linkTo(externalDir string) string {
	sum := sha256.Sum256([]byte(externalDir))
	return filepath.Join(d.dir(), fmt.Sprintf("%s%x", externalLinkPrefix, sum[:8]))
}

func (d driver) SnapshotDirs() ([]nativefs.SnapshotDir, error) {
	var dirs []nativefs.SnapshotDir
	for _, dir := range append([]string{d.dir()}, Annexes(d.store)...) {
		dirs = append(dirs, nativefs.SnapshotDir{Path: filepath.Join(dir, snapshotsName)})
	}
	return dirs, nil
}

// snapshotDirFor chooses where the snapshots for req go. It need not exist yet.
func (d driver) snapshotDirFor(req backends.Request) (string, error) {
	filesystem := filesystemOf(req.Path)
	if filesystemOf(d.store) == filesystem {
		return filepath.Join(d.dir(), snapshotsName), nil
	}
	protected := append([]string{req.Path, req.Rules.Root}, req.Rules.Workspaces...)
	outside := func(path string) bool {
		return !slices.ContainsFunc(protected, func(root string) bool { return root != "" && snap.Within(path, root) })
	}
	for _, externalDir := range Annexes(d.store) {
		snapshots := filepath.Join(externalDir, snapshotsName)
		if outside(externalDir) && filesystemOf(snapshots) == filesystem {
			return snapshots, nil
		}
	}
	// A new external directory goes into the first of these that will do: the
	// directories above the path, from the top, then the other mounts.
	var places []string
	for dir := req.Path; dir != "/"; {
		dir = filepath.Dir(dir)
		places = slices.Insert(places, 0, dir)
	}
	mounts, err := mountinfo.GetMounts(mountinfo.FSTypeFilter("btrfs"))
	if err != nil {
		return "", err
	}
	for _, m := range mounts {
		places = append(places, m.Mountpoint)
	}
	for _, dir := range places {
		if outside(dir) && unix.Access(dir, unix.W_OK|unix.X_OK) == nil && filesystemOf(dir) == filesystem {
			prefix, err := nativefs.Prefix(d.dir(), true)
			return filepath.Join(dir, "."+prefix, snapshotsName), err
		}
	}
	return "", nativefs.Refuse(native.NoSnapshotDir, req.Path,
		"the store is on another filesystem, and on this one there is no place outside the root to keep snapshots")
}

func (d driver) makeSnapshotDir(snapshots string) error {
	externalDir := filepath.Dir(snapshots)
	if externalDir == d.dir() {
		return os.MkdirAll(snapshots, 0o700)
	}
	mode, owned := ownedDirMode(externalDir)
	if owned && mode == sealedMode && slices.Contains(Annexes(d.store), externalDir) && unix.Access(snapshots, unix.W_OK) == nil {
		return nil
	}
	// The link comes first, so that a crash leaves nothing that we cannot find.
	if err := nativefs.Link(externalDir, d.linkTo(externalDir)); err != nil {
		return err
	}
	if err := os.Mkdir(externalDir, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	// The directory above may be one that others write to.
	if _, owned := ownedDirMode(externalDir); !owned {
		return fmt.Errorf("%s is not this user's directory", externalDir)
	}
	return errors.Join(os.Chmod(externalDir, 0o700), os.MkdirAll(snapshots, 0o700), os.Chmod(externalDir, sealedMode))
}

// ownedDirMode returns the permissions of path, if it is a directory of this user's.
func ownedDirMode(path string) (mode uint32, owned bool) {
	var st unix.Stat_t
	if unix.Lstat(path, &st) != nil || st.Mode&unix.S_IFMT != unix.S_IFDIR || int(st.Uid) != os.Geteuid() {
		return 0, false
	}
	return st.Mode &^ unix.S_IFMT, true
}

// removeEmptyExternalDirs leaves alone those whose filesystem is not mounted.
func (d driver) removeEmptyExternalDirs(ctx context.Context, records backends.Records) error {
	empty := slices.DeleteFunc(Annexes(d.store), func(externalDir string) bool {
		entries, _ := os.ReadDir(filepath.Join(externalDir, snapshotsName))
		return len(entries) > 0 || !onBtrfs(externalDir)
	})
	if len(empty) == 0 {
		return nil
	}
	return records.Exclusive(ctx, func([]snap.Part) error {
		var failures []error
		for _, externalDir := range empty {
			_ = os.Chmod(externalDir, 0o700) // A failure shows in the next steps.
			_ = unix.Rmdir(filepath.Join(externalDir, snapshotsName))
			if unix.Rmdir(externalDir) == nil {
				failures = append(failures, os.Remove(d.linkTo(externalDir)))
			} else { // A snapshot has arrived meanwhile.
				failures = append(failures, os.Chmod(externalDir, sealedMode))
			}
		}
		return errors.Join(failures...)
	})
}
