package gitundo

import (
	"slices"
	"strings"
)

// A Class says how an undo treats a path in a git directory.
type Class uint8

// The classes.
const (
	// Ordinary files are taken back like any other: configuration, hooks, the
	// state of a merge, and lock files.
	Ordinary Class = iota
	// ByValue paths change only by a Plan's Edits.
	ByValue
	// Objects are never removed. Those that have to come back are in a Plan's Edits.
	Objects
	// OnlyGains are files of git-lfs. Missing ones come back, and new ones stay.
	OnlyGains
	// Housekeeping is no change, and stays as it is.
	Housekeeping
	// Mixed is a directory that stays, and whose contents have classes of their own.
	Mixed
	// Nested paths are classified within the submodule's git directory that holds
	// them, and are Ordinary if none does.
	Nested
)

// scratchFiles are notes that git leaves itself. Some are refs in a reftable.
var scratchFiles = []string{
	"AUTO_MERGE", "COMMIT_EDITMSG", "EDIT_DESCRIPTION", "FETCH_HEAD", "NOTES_EDITMSG", "ORIG_HEAD", "TAG_EDITMSG",
	"fsmonitor--daemon", "fsmonitor--daemon.ipc", "gc.log", "gc.pid", "gitk.cache", "lost-found", "rr-cache",
}

var byValue = []string{"HEAD", "logs", "packed-refs", "refs", "reftable"}

func isIndexFile(name string) bool { return name == "index" || strings.HasPrefix(name, "sharedindex.") }

// Classify takes a clean path relative to a repository's common directory,
// which is itself "".
func Classify(path string) Class {
	top, rest, _ := strings.Cut(path, "/")
	switch {
	case top == "modules":
		return Nested
	case top == "worktrees":
		_, within, _ := strings.Cut(rest, "/")
		return Classify(within)
	case strings.HasSuffix(path, ".lock"):
		return Ordinary
	case slices.Contains([]string{"", "info", "lfs", "objects", "objects/info"}, path):
		return Mixed
	case slices.Contains(byValue, top) || isIndexFile(top):
		return ByValue
	case slices.Contains(scratchFiles, top) || path == "info/refs":
		return Housekeeping
	case top == "objects":
		return classifyInObjects(rest)
	case top == "lfs" && (rest == "objects" || strings.HasPrefix(rest, "objects/")):
		return OnlyGains
	case top == "lfs":
		return Housekeeping
	}
	return Ordinary
}

// IsProgress reports whether a path, as Classify takes it, says how far a merge, a
// rebase, a bisection or a shallow fetch has come.
func IsProgress(path string) bool {
	top, rest, _ := strings.Cut(path, "/")
	if top == "worktrees" {
		_, within, _ := strings.Cut(rest, "/")
		return IsProgress(within)
	}
	return slices.Contains(operationState, top) || strings.HasPrefix(top, "BISECT_") || top == "shallow"
}

func classifyInObjects(path string) Class {
	switch {
	case path == "info/alternates" || path == "info/http-alternates":
		return Ordinary
	case strings.HasPrefix(path, "info/") || strings.HasPrefix(path, "pack/multi-pack-index"):
		return Housekeeping
	}
	return Objects
}
