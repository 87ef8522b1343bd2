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
	"github.com/snapguard/snapguard/internal/storage/native"
	"github.com/snapguard/snapguard/snap"
)

// A snapshot must lie on the filesystem of its source. Where that is not the
// store's, it goes into an annex: a directory there that is sealed as the store
// is, and that a link in the store points to.
const (
	shelfName  = "snapshots"
	annexLinks = "annex-"
	sealed     = 0o100
)

// Annexes returns the directories outside a store in which it keeps snapshots.
// Captures should hide them as they do the store.
func Annexes(store string) []string {
	d := driver{store}
	entries, _ := os.ReadDir(d.dir()) // Most stores have no such directory.
	var annexes []string
	for _, e := range entries {
		if !strings.HasPrefix(e.Name(), annexLinks) {
			continue
		}
		if annex, err := os.Readlink(filepath.Join(d.dir(), e.Name())); err == nil {
			annexes = append(annexes, annex)
		}
	}
	return annexes
}

func (d driver) linkTo(annex string) string {
	sum := sha256.Sum256([]byte(annex))
	return filepath.Join(d.dir(), fmt.Sprintf("%s%x", annexLinks, sum[:8]))
}

func (d driver) Shelves() ([]native.Shelf, error) {
	var shelves []native.Shelf
	for _, dir := range append([]string{d.dir()}, Annexes(d.store)...) {
		shelves = append(shelves, native.Shelf{Dir: filepath.Join(dir, shelfName)})
	}
	return shelves, nil
}

// shelfFor chooses where the snapshots for req go. It need not exist yet.
func (d driver) shelfFor(req backends.Request) (string, error) {
	filesystem := filesystemOf(req.Path)
	if filesystemOf(d.store) == filesystem {
		return filepath.Join(d.dir(), shelfName), nil
	}
	protected := append([]string{req.Path, req.Rules.Root}, req.Rules.Workspaces...)
	outside := func(path string) bool {
		return !slices.ContainsFunc(protected, func(root string) bool { return root != "" && snap.Within(path, root) })
	}
	for _, annex := range Annexes(d.store) {
		if shelf := filepath.Join(annex, shelfName); outside(annex) && filesystemOf(shelf) == filesystem {
			return shelf, nil
		}
	}
	// The directories above the path, from the top, then the other mounts.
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
			prefix, err := native.Prefix(d.dir(), true)
			return filepath.Join(dir, "."+prefix, shelfName), err
		}
	}
	return "", native.Refuse(native.NoShelf, req.Path,
		"the store is on another filesystem, and on this one there is no place outside the root to keep snapshots")
}

func (d driver) makeShelf(shelf string) error {
	annex := filepath.Dir(shelf)
	if annex == d.dir() {
		return os.MkdirAll(shelf, 0o700)
	}
	var st unix.Stat_t
	if unix.Lstat(annex, &st) == nil && st.Mode == unix.S_IFDIR|sealed && int(st.Uid) == os.Geteuid() &&
		slices.Contains(Annexes(d.store), annex) && unix.Access(shelf, unix.W_OK) == nil {
		return nil
	}
	// The link comes first, so that a crash leaves nothing that we cannot find.
	if err := native.Link(annex, d.linkTo(annex)); err != nil {
		return err
	}
	if err := os.Mkdir(annex, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	// The directory above may be one that others write to.
	if unix.Lstat(annex, &st) != nil || st.Mode&unix.S_IFMT != unix.S_IFDIR || int(st.Uid) != os.Geteuid() {
		return fmt.Errorf("%s is not this user's directory", annex)
	}
	return errors.Join(os.Chmod(annex, 0o700), os.MkdirAll(shelf, 0o700), os.Chmod(annex, sealed))
}

// removeEmptyAnnexes leaves alone those whose filesystem is not mounted.
func (d driver) removeEmptyAnnexes(ctx context.Context, records backends.Records) error {
	empty := slices.DeleteFunc(Annexes(d.store), func(annex string) bool {
		entries, _ := os.ReadDir(filepath.Join(annex, shelfName))
		return len(entries) > 0 || !onBtrfs(annex)
	})
	if len(empty) == 0 {
		return nil
	}
	return records.Exclusive(ctx, func([]snap.Part) error {
		var failures []error
		for _, annex := range empty {
			_ = os.Chmod(annex, 0o700) // A failure shows in the next steps.
			_ = unix.Rmdir(filepath.Join(annex, shelfName))
			if unix.Rmdir(annex) == nil {
				failures = append(failures, os.Remove(d.linkTo(annex)))
			} else { // A snapshot has arrived meanwhile.
				failures = append(failures, os.Chmod(annex, sealed))
			}
		}
		return errors.Join(failures...)
	})
}
