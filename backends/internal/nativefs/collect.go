package nativefs

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/snapguard/snapguard/backends"
	"github.com/snapguard/snapguard/internal/storage/native"
	"github.com/snapguard/snapguard/internal/sys/durable"
	"github.com/snapguard/snapguard/snap"
)

var namePattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^snapguard-[0-9a-f]+-[0-9]+T[0-9]+Z-[A-Z2-7]+$`)
})

// Ours reports whether snapguard could have given a snapshot this name. No such
// name means anything else to a path or to zfs, for which "%" is every snapshot.
func Ours(name string) bool { return namePattern().MatchString(name) }

func (b *Backend) newName(now time.Time) (string, error) {
	prefix, err := Prefix(b.Dir, true)
	return prefix + "-" + now.UTC().Format("20060102T150405Z") + "-" + rand.Text()[:8], err
}

// Prefix returns how the names of a store's snapshots begin, given the backend's
// directory. Until it has been created the error is fs.ErrNotExist.
//
// It comes from a random link, which appears in one step, and from that link's
// inode, so that a copy of a store does not destroy the original's snapshots.
func Prefix(dir string, create bool) (string, error) {
	link := filepath.Join(dir, "id")
	id, err := os.Readlink(link)
	if errors.Is(err, fs.ErrNotExist) && create {
		if err := Link(rand.Text(), link); err != nil {
			return "", err
		}
		id, err = os.Readlink(link)
	}
	var st unix.Stat_t
	if err == nil {
		err = unix.Lstat(link, &st)
	}
	sum := sha256.Sum256(fmt.Append(nil, id, st.Ino))
	return fmt.Sprintf("snapguard-%x", sum[:6]), err
}

// Link makes a symlink in a backend's directory unless there is one, so that it
// survives a power cut.
func Link(target, path string) error {
	if err := durable.MkdirAll(filepath.Dir(path)); err != nil {
		return err
	}
	if err := os.Symlink(target, path); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return durable.SyncDir(filepath.Dir(path))
}

// Collect implements backends.Backend. Only the decision is exclusive: what no
// record names at that moment, nobody is reading and nobody can come to name.
func (b *Backend) Collect(ctx context.Context, records backends.Records) error {
	unneeded, err := b.kept()
	if err != nil || len(unneeded) == 0 {
		return err
	}
	spare := func(parts []snap.Part) error {
		for _, part := range parts {
			if part.Backend != b.Kind {
				continue
			}
			r, err := parseRef(part.Ref)
			if err != nil {
				return err
			}
			delete(unneeded, r.name)
		}
		return nil
	}
	parts, err := records.Parts()
	if err != nil {
		return err
	}
	if err := spare(parts); err != nil || len(unneeded) == 0 {
		return err
	}
	if err := records.Exclusive(ctx, spare); err != nil {
		return err
	}
	var failures []error
	denied := map[SnapshotDir]bool{}
	for _, name := range slices.Sorted(maps.Keys(unneeded)) {
		dir := unneeded[name]
		if ctx.Err() != nil || denied[dir] {
			continue
		}
		err := b.Driver.Destroy(ctx, dir, name)
		// A missing right is the same for a whole dataset, and is said once.
		refusal, _ := errors.AsType[*native.Refusal](err)
		denied[dir] = refusal != nil && refusal.Subject == dir.Dataset
		failures = append(failures, err)
	}
	return errors.Join(append(failures, ctx.Err())...)
}

// kept returns the snapshots that carry this store's prefix, by name.
func (b *Backend) kept() (map[string]SnapshotDir, error) {
	prefix, err := Prefix(b.Dir, false)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	dirs, err := b.Driver.SnapshotDirs()
	kept := map[string]SnapshotDir{}
	for _, dir := range dirs {
		// What this user cannot list is someone else's, or waits for another time.
		entries, _ := os.ReadDir(dir.Path)
		for _, e := range entries {
			if strings.HasPrefix(e.Name(), prefix+"-") && Ours(e.Name()) {
				kept[e.Name()] = dir
			}
		}
	}
	return kept, err
}
