package guard

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/snapguard/snapguard/backends/dirtree"
	"github.com/snapguard/snapguard/internal/gitdir"
	"github.com/snapguard/snapguard/restore"
	"github.com/snapguard/snapguard/snap"
)

// replacesNothing reports whether this is a restore --to that only adds paths.
// It may also set the mode of the empty directory that it was given, and of the
// directories that it made itself before it was cut off.
func (r *Restoration) replacesNothing() bool {
	if r.To == "" {
		return false
	}
	planned, roots := reportOf(r.jobs), r.Roots()
	return len(planned.Removed) == 0 && !slices.ContainsFunc(planned.Written, func(item restore.Item) bool {
		ownDir := item.Was == snap.Dir && item.Kind == snap.Dir && (r.Resumed || slices.Contains(roots, item.Path))
		return item.Was != snap.Absent && !ownDir
	})
}

// applyCopy carries out a restore that replaces nothing. There is nothing to save
// first, so it works on a store that cannot be written to.
func (r *Restoration) applyCopy(ctx context.Context) error {
	before := map[*job]snap.Node{}
	for _, j := range r.jobs {
		live, err := dirtree.Open(j.live)
		if err != nil {
			return err
		}
		before[j] = live
	}
	// The intent only lets a copy that was cut off be finished from the same source.
	recorded := r.g.store.Intend(r.intent) == nil
	if err := r.applyJobs(ctx, before); err != nil || !recorded {
		return err
	}
	return r.g.store.Forget(r.intent)
}

// isUnfinishedDir reports whether a directory has the mode that a restore gives
// one until it has filled it.
func isUnfinishedDir(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir() && info.Mode().Perm() == 0o700
}

// detachCopies leaves out of a restore --to the files through which git, run in
// the copy, would change a repository or a work tree outside it.
func (r *Restoration) detachCopies(ctx context.Context) error {
	for _, j := range r.jobs {
		if j.from == "" {
			continue
		}
		for _, path := range r.outwardLinks(j) {
			j.policies[path], j.plan = restore.Leave, nil
			r.g.Warn("the copy gets no " + r.g.show(path) + ", since git would follow it to the original")
		}
	}
	return makePlans(ctx, r.jobs)
}

func (r *Restoration) outwardLinks(j *job) (paths []string) {
	source := snap.View{j.request.Root: j.request.Source}.Cursor()
	defer source.Close()
	for _, item := range j.plan.Report().Written {
		if item.Kind == snap.Dir || slices.Contains(j.request.Paths, item.Path) {
			continue
		}
		link, target := gitLink(source, item.Path, j.plan.GitDirs)
		if target == "" {
			continue
		}
		if !filepath.IsAbs(target) {
			target = filepath.Join(filepath.Dir(item.Path), target)
		}
		if !snap.Within(resolve(filepath.Clean(target)), r.To) {
			paths = append(paths, link)
		}
	}
	return paths
}

// gitLink returns where a file sends git, if it is one that does, and the path
// that must be left out to cut that link.
func gitLink(source *snap.Cursor, path string, gitDirs []string) (link, target string) {
	dir, name := filepath.Dir(path), filepath.Base(path)
	firstLine := func() string {
		text, _ := source.ReadFile(path, 1<<16) // What cannot be read is not written either.
		line, _, _ := strings.Cut(string(text), "\n")
		return strings.TrimSpace(line)
	}
	switch {
	case name == ".git":
		n, err := source.Find(path)
		if err == nil && n.Kind == snap.Symlink {
			return path, n.Target
		}
		return path, strings.TrimPrefix(firstLine(), "gitdir: ")
	case name == "gitdir" && filepath.Base(filepath.Dir(dir)) == "worktrees" && slices.Contains(gitDirs, filepath.Dir(filepath.Dir(dir))):
		return dir, firstLine()
	case name == "config" && slices.Contains(gitDirs, dir):
		for _, setting := range gitdir.ReadConfig(source, dir) {
			if setting.Section == "core" && setting.Key == "worktree" {
				target = setting.Value
			}
		}
		return path, target
	}
	return "", ""
}
