package store

import (
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/snapguard/snapguard/internal/sys/durable"
)

// removedDir is the data's name while it is being removed.
const removedDir = "removed"

// Exists reports whether a store, or what is left of one, is in this place.
// Directories that only happen to have the same names do not count.
func (s Store) Exists() bool {
	removed := filepath.Join(filepath.Dir(s.Dir), removedDir)
	return slices.ContainsFunc([]string{s.Path(formatFile), s.Path(useLock), filepath.Join(removed, useLock)}, func(path string) bool {
		_, err := os.Lstat(path)
		return err == nil
	})
}

// Remove removes the store, and nothing else that is in Top. The data is first
// moved aside in one step, so that a crash leaves no half of a store in use. The
// caller holds the exclusive lock, and Remove calls unlock once no other process
// can find it. NFS would keep the file of a lock that is held, and so its directory.
func (s Store) Remove(unlock func()) error {
	seal := filepath.Dir(s.Dir)
	removed := filepath.Join(seal, removedDir)
	if err := errors.Join(os.Chmod(seal, openMode), os.RemoveAll(removed)); err != nil {
		return err
	}
	err := os.Rename(s.Dir, removed)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	if err := durable.SyncDir(seal); err != nil {
		return err
	}
	unlock()
	// The lock's file goes last, since Exists knows the remains by it.
	entries, _ := os.ReadDir(removed) // RemoveAll meets the same failure.
	for _, e := range entries {
		if e.Name() != useLock {
			if err := os.RemoveAll(filepath.Join(removed, e.Name())); err != nil {
				return err
			}
		}
	}
	if err := errors.Join(durable.Remove(filepath.Join(s.Top, noteFile)), os.RemoveAll(removed)); err != nil {
		return err
	}
	// Top may be a mount point, or hold files of the user's.
	_ = os.Remove(seal)
	_ = os.Remove(s.Top)
	return nil
}
