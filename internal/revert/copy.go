package revert

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/snapguard/snapguard/backends/dirtree"
	"github.com/snapguard/snapguard/internal/gitdir"
	"github.com/snapguard/snapguard/internal/paths"
	"github.com/snapguard/snapguard/restore"
	"github.com/snapguard/snapguard/snap"
)

// addCopyJobs makes jobs write below dir, as restore --to does, and adds them.
func (p *Plan) addCopyJobs(jobs []*job, dir string) error {
	dir = paths.Resolve(dir)
	if dir == "/" || snap.Within(dir, p.history.Env.Repo.Path()) {
		return &BadDestinationError{Path: dir}
	}
	if info, err := os.Stat(dir); err == nil && !info.IsDir() {
		return &BadDestinationError{Path: dir, NotADirectory: true}
	}
	p.To = dir
	// A copy of a linked worktree is its files, without the repository behind it.
	jobs = slices.DeleteFunc(jobs, func(j *job) bool {
		return j.root.Role == snap.GitCommon && !paths.WithinAny(j.root.Path, p.Paths)
	})
	base := p.copyBase()
	for _, j := range jobs {
		if err := p.openCopy(j, base); err != nil {
			return err
		}
	}
	p.add(jobs)
	return nil
}

// copyBase returns the directory that To stands for: the workspace or the root that
// holds all the paths. If there is none, each goes by its whole path.
func (p *Plan) copyBase() string {
	root := p.Source.Snapshot.Root(p.Paths[0])
	base := root.Path
	for root != nil && root.Role == snap.Named { // It may be a file, and is no place that the user knows.
		base = filepath.Dir(root.Path)
		if root = p.Source.Snapshot.Root(base); root != nil {
			base = root.Path
		}
	}
	if workspace := p.scope.Workspace; snap.Within(p.Paths[0], workspace) && snap.Within(workspace, base) {
		base = workspace
	}
	if slices.ContainsFunc(p.Paths, func(path string) bool { return !snap.Within(path, base) }) {
		return "/"
	}
	return base
}

// openCopy moves a job from base to To, and opens its source.
func (p *Plan) openCopy(j *job, base string) error {
	j.copyOf = j.root.Path
	if snap.Within(base, j.root.Path) {
		j.copyOf = base
	}
	inCopy := func(path string) string { return filepath.Join(p.To, path[len(base):]) }
	for i, path := range j.request.Paths {
		j.request.Paths[i] = inCopy(path)
	}
	inPlace := j.othersRoots
	j.othersRoots = map[string]bool{}
	for path := range inPlace {
		j.othersRoots[inCopy(path)] = true
	}
	root := inCopy(j.copyOf)
	j.request.Root = root
	j.request.Floor = max(j.request.Floor, restore.Gain)
	j.policy = nil
	j.live = dirtree.Options{Path: root, Rules: snap.Rules{Root: root, Hidden: j.live.Rules.Hidden}}
	if names, _ := os.ReadDir(root); len(names) > 0 { // One that is missing has none.
		// A directory that is in use keeps its own mode and owner.
		j.policies[root] = restore.IfMissing
		j.policy = func(string) restore.Policy { return restore.Exact }
	}
	j.request.Begun = p.begun(root)
	if p.Resumed && p.Earlier == "" && isUnfinishedDir(root) {
		j.request.Begun = map[string]bool{root: true}
	}

	top, err := p.history.Reader.Open(j.root.Parts)
	if err != nil {
		return err
	}
	cursor := snap.View{j.root.Path: top}.Cursor()
	p.closers = append(p.closers, cursor.Close)
	node, err := cursor.Find(j.copyOf)
	if err != nil {
		return err
	}
	j.source = newOverlay(root, node)
	return nil
}

// replacesNothing reports whether this is a restore --to that only adds paths.
// It may also set the mode of the empty directory that it was given, and of the
// directories that it made itself before it was cut off.
func (p *Plan) replacesNothing() bool {
	if p.To == "" {
		return false
	}
	planned, roots := reportOf(p.jobs), p.Roots()
	return len(planned.Removed) == 0 && !slices.ContainsFunc(planned.Written, func(item restore.Item) bool {
		ownDir := item.Was == snap.Dir && item.Kind == snap.Dir && (p.Resumed || slices.Contains(roots, item.Path))
		return item.Was != snap.Absent && !ownDir
	})
}

// applyCopy carries out a restore that replaces nothing. There is nothing to save
// first, so it works on a store that cannot be written to.
func (p *Plan) applyCopy(ctx context.Context) error {
	store := p.history.Env.Repo
	reader, err := store.ReadOnly(ctx)
	if err != nil {
		return err
	}
	defer reader.Close()
	if err := p.checkStillThere(ctx, reader); err != nil {
		return err
	}
	before := map[*job]snap.Node{}
	for _, j := range p.jobs {
		live, err := dirtree.Open(j.live)
		if err != nil {
			return err
		}
		before[j] = live
	}
	// The intent only lets a copy that was cut off be finished from the same source.
	recorded := store.Intend(p.intent) == nil
	if err := p.applyJobs(ctx, before); err != nil || !recorded {
		return err
	}
	return store.Forget(p.intent)
}

// isUnfinishedDir reports whether a directory has the mode that a restore gives
// one until it has filled it.
func isUnfinishedDir(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir() && info.Mode().Perm() == 0o700
}

// detachCopies leaves out of a restore --to the files through which git, run in
// the copy, would change a repository or a work tree outside it.
func (p *Plan) detachCopies(ctx context.Context) error {
	for _, j := range p.jobs {
		if j.copyOf == "" {
			continue
		}
		for _, path := range p.outwardLinks(j) {
			j.policies[path], j.plan = restore.Leave, nil
			p.history.Env.Warn(&DetachedError{Path: path})
		}
	}
	return planJobs(ctx, p.jobs)
}

func (p *Plan) outwardLinks(j *job) (links []string) {
	source := j.sourceView().Cursor()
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
		if !snap.Within(paths.Resolve(filepath.Clean(target)), p.To) {
			links = append(links, link)
		}
	}
	return links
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
