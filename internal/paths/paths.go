// Package paths relates absolute paths to each other, and to what is on disk.
package paths

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/snapguard/snapguard/snap"
)

// Innermost returns the deepest of dirs that path is within, or "".
func Innermost(dirs []string, path string) string {
	found := ""
	for _, dir := range dirs {
		if snap.Within(path, dir) && len(dir) > len(found) {
			found = dir
		}
	}
	return found
}

// WithinAny reports whether path is one of dirs, or lies below one.
func WithinAny(path string, dirs []string) bool { return Innermost(dirs, path) != "" }

// Outermost sorts paths, and drops those that lie within others.
func Outermost(paths []string) []string {
	var kept []string
	for _, path := range slices.SortedFunc(slices.Values(paths), snap.ComparePaths) {
		if len(kept) == 0 || !snap.Within(path, kept[len(kept)-1]) {
			kept = append(kept, path)
		}
	}
	return kept
}

// Overlap reports whether a path of one list lies within a path of the other.
func Overlap(a, b []string) bool {
	for _, x := range a {
		for _, y := range b {
			if snap.Within(x, y) || snap.Within(y, x) {
				return true
			}
		}
	}
	return false
}

// MayExist reports false only if nothing is at path. One that cannot be looked
// at is not taken to be absent.
func MayExist(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR)
}

// maxSymlinks is the kernel's limit on the symlinks in one path.
const maxSymlinks = 40

// Resolve follows the symlinks in path as far as they lead. Unlike
// filepath.EvalSymlinks it works on a path that has been deleted, which so keeps
// the name that snapshots know it by.
func Resolve(path string) string {
	for range maxSymlinks {
		resolved, err := filepath.EvalSymlinks(path)
		if err == nil {
			return resolved
		}
		if path == "/" {
			return path
		}
		dir := Resolve(filepath.Dir(path))
		path = filepath.Join(dir, filepath.Base(path))
		target, err := os.Readlink(path)
		if err != nil {
			return path
		}
		if !filepath.IsAbs(target) {
			target = filepath.Join(dir, target)
		}
		target = filepath.Clean(target)
		if snap.Within(target, path) {
			return path // The link leads to itself.
		}
		path = target
	}
	return path
}
