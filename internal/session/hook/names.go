package hook

import (
	"os"
	"path"
	"slices"

	"github.com/snapguard/snapguard/internal/mask"
	"github.com/snapguard/snapguard/internal/paths"
	"github.com/snapguard/snapguard/internal/writes"
	"github.com/snapguard/snapguard/snap"
)

// resolveCall returns the directory of a call that is about to run, if its agent
// said, and the patterns of what it may write. Both are as snapshots name them,
// with no symlink on the way. The targets are as the call spells them.
func resolveCall(input writes.Call, workspace, home string) (dir string, named []string, targets []writes.Target) {
	if input.Dir == "" {
		input.Dir = workspace
	} else {
		dir = paths.Resolve(input.Dir)
		input.Dir = dir
	}
	names, targets := input.Read(home)
	for _, target := range targets {
		// What is saved for a call outside the workspace is that call's to change.
		fixed, rest := writes.Split(target.Pattern)
		if target.Follow && rest == "" {
			fixed = paths.Resolve(fixed)
			target.Pattern = writes.Escape(fixed)
		}
		if target.Sure && !snap.Within(fixed, workspace) && !slices.Contains(names, target.Name) {
			names = append(names, target.Name)
		}
	}
	for _, name := range names {
		for _, pattern := range resolveName(name) {
			pattern = mask.Tokens(pattern) // Any word of a command may be taken for a path.
			if len(named) < writes.MaxNames && !slices.Contains(named, pattern) {
				named = append(named, pattern)
			}
		}
	}
	return dir, named, targets
}

// resolveName returns two patterns for a symlink to a file, since a command may
// replace the link or write through it.
func resolveName(name writes.Name) []string {
	fixed, rest := writes.Split(name.Pattern)
	if rest != "" {
		return []string{path.Join(writes.Escape(paths.Resolve(fixed)), rest)}
	}
	itself := path.Join(paths.Resolve(path.Dir(fixed)), path.Base(fixed))
	info, err := os.Stat(itself)
	if err != nil || !info.IsDir() {
		return []string{writes.Escape(itself), writes.Escape(paths.Resolve(itself))}
	}
	if name.UnlessDir {
		return nil
	}
	return []string{writes.Escape(itself)}
}
