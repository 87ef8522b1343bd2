// Package gitdir reads a git repository through a snap.Cursor, so a snapshot
// and live files are read alike. It also encodes refs and indexes, as bytes that
// the caller may write. It never runs git, and takes every file as
// untrusted: reads are bounded, and damage gives an error or "not there".
//
// It imports only snap. go-git would not do: it is built for one hash function,
// loads whole pack indexes, and refuses configuration that git accepts.
package gitdir

import (
	"path"
	"strings"

	"github.com/snapguard/snapguard/snap"
)

// maxLine bounds the files that hold one path or one ref.
const maxLine = 8 << 10

// Locate finds the repository of the work tree at workTree: its own directory,
// and the one that it shares with other worktrees. A pointer file whose target
// is outside the view is taken at its word.
func Locate(c *snap.Cursor, workTree string) (gitDir, commonDir string, ok bool) {
	gitDir = snap.Join(workTree, ".git")
	n, err := c.Find(gitDir)
	switch {
	case err != nil:
		return "", "", false
	case n.Kind == snap.Dir:
	case n.Kind == snap.Symlink:
		gitDir = resolve(workTree, n.Target)
	default:
		target, isPointer := strings.CutPrefix(firstLine(c, gitDir), "gitdir: ")
		if !isPointer {
			return "", "", false
		}
		gitDir = resolve(workTree, target)
	}
	return gitDir, common(c, gitDir), true
}

func common(c *snap.Cursor, gitDir string) string {
	if target := firstLine(c, snap.Join(gitDir, "commondir")); target != "" {
		return resolve(gitDir, target)
	}
	if parent := path.Dir(gitDir); path.Base(parent) == "worktrees" {
		if n, err := c.Find(gitDir); err != nil || !n.IsDir() {
			return path.Dir(parent)
		}
	}
	return gitDir
}

func resolve(dir, target string) string {
	if path.IsAbs(target) {
		return path.Clean(target)
	}
	return path.Join(dir, target)
}

// firstLine is empty for a file that cannot be read.
func firstLine(c *snap.Cursor, file string) string {
	data, _ := c.ReadFile(file, maxLine)
	line, _, _ := strings.Cut(string(data), "\n")
	return strings.TrimRight(line, " \t\r")
}

// LooksLikeOne is git's own test for a git directory. It also finds bare
// repositories, and those of submodules.
func LooksLikeOne(dir snap.Listing) bool {
	return dir.Get("HEAD").Kind == snap.File && dir.Get("objects").Kind == snap.Dir && dir.Get("refs").Kind == snap.Dir
}
