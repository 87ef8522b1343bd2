package revert

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/snapguard/snapguard/internal/gitundo"
	"github.com/snapguard/snapguard/internal/paths"
	"github.com/snapguard/snapguard/internal/repo"
	"github.com/snapguard/snapguard/restore"
	"github.com/snapguard/snapguard/snap"
)

// spareLaterWork keeps a job that goes back to a safety snapshot away from what has
// changed since the restore that took it. A redo does that for every path. A plain
// restore replaces what it finds, except where that would break a repository.
func (p *Plan) spareLaterWork(ctx context.Context, j *job, safety *snap.Snapshot) error {
	if safety.Reversal.Finished.IsZero() {
		return nil
	}
	if err := planJobs(ctx, []*job{j}); err != nil {
		return err
	}
	later, err := p.openLaterWork(j, safety)
	if err != nil {
		return err
	}
	defer later.close()

	planned := j.plan.Report()
	items, gitDirs := slices.Concat(planned.Written, planned.Removed), j.plan.GitDirs
	sparesAll := p.IsRedo && !p.opts.Force
	byValue, err := p.spareRepositories(j, safety, later, items)
	if err != nil {
		return err
	}
	for _, item := range items {
		dir := paths.Innermost(gitDirs, item.Path)
		if dir != "" && isToldAsRefs(dir, item) {
			j.notes.GitFiles[item.Path] = true
		}
		if dir != "" && item.Path != dir && classIn(dir, item.Path) == gitundo.ByValue || byValue[dir] && j.notes.IsGitFile(item.Path) {
			continue
		}
		if !sparesAll || item.Was == snap.Absent || item.Was == snap.Dir || j.notes.Conflicts[dir] != nil {
			continue
		}
		changed, err := later.changed(item.Path)
		if err != nil {
			return err
		}
		if changed {
			j.spare(item.Path, ChangedAgain)
		}
	}
	return nil
}

// spare leaves a path as a conflict, so the job needs a new plan.
func (j *job) spare(path string, cause Cause) {
	j.source.leave(path)
	j.conflict(path, &Conflict{Cause: cause})
	j.plan = nil
}

// spareRepositories deals with the repositories in which git has been at work since,
// so that their old files may no longer fit. It returns those that go back by value.
func (p *Plan) spareRepositories(j *job, safety *snap.Snapshot, later *laterWork, items []restore.Item) (byValue map[string]bool, err error) {
	gitDirs := j.plan.GitDirs
	planned, planErr := j.plannedRepositories()
	byValue = map[string]bool{}
	for _, dir := range gitDirs {
		moved, inTables, err := later.movedRefs(dir)
		if err != nil {
			return nil, err
		}
		if !moved && !later.touchedObjects(dir) {
			continue
		}
		var whyNot error
		if p.IsRedo {
			whyNot = p.redoByValue(j, safety, dir, items)
			byValue[dir] = whyNot == nil
		}
		switch {
		case byValue[dir]:
		case errors.Is(whyNot, gitundo.ErrObjectsMissing):
			j.spare(dir, Pruned)
		// The old list of a reftable would name tables that are gone.
		case moved && (p.IsRedo && !p.opts.Force || inTables):
			j.spare(dir, UsedSince)
		case planErr == nil && gitundo.NamesMissingObjects(gitundo.Span{Before: later.live, After: planned}, dir):
			j.spare(dir, Pruned)
		}
	}
	return byValue, nil
}

// laterWork tells what has been changed since a restore, other than by more restores.
type laterWork struct {
	live   snap.View
	onDisk *snap.Cursor
	first  pastRestore
	// restores are those that followed, in order.
	restores []pastRestore
	// rootMade is when the root was made. In a copy of a project, that is after the restores.
	rootMade time.Time
}

// A pastRestore has what a restore replaced, and the snapshot that it went back to.
type pastRestore struct {
	saved, source *snap.Cursor
	finished      time.Time
}

func (p *Plan) openLaterWork(j *job, safety *snap.Snapshot) (*laterWork, error) {
	live, err := j.liveView()
	if err != nil {
		return nil, err
	}
	h := p.history
	open := func(safety *snap.Snapshot, saved snap.View, finished time.Time) pastRestore {
		var source snap.View
		if s := h.Snapshot(safety.Reversal.Source); s != nil {
			source, _ = h.Reader.View(s, j.root.Path) // Without it, the times alone decide.
		}
		return pastRestore{saved: saved.Cursor(), source: source.Cursor(), finished: finished}
	}
	later := &laterWork{live: live, onDisk: live.Cursor(), first: open(safety, j.sourceBase(), safety.Reversal.Finished)}
	later.rootMade = time.Unix(0, repo.IdentityOf(j.root.Path).Born)
	for i := h.Position(safety) + 1; i < len(h.Snapshots); i++ {
		s := &h.Snapshots[i]
		finished := s.Reversal.Finished
		if s.ID == p.Earlier { // It is this very command's, which was cut off.
			finished = time.Now()
		}
		if finished.IsZero() {
			continue
		}
		// What one that cannot be read has written counts as later work.
		if view, err := h.Reader.View(s, j.root.Path); err == nil {
			later.restores = append(later.restores, open(s, view, finished))
		}
	}
	return later, nil
}

func (l *laterWork) close() {
	l.onDisk.Close()
	for _, past := range append(l.restores, l.first) {
		past.saved.Close()
		past.source.Close()
	}
}

// changed reports whether a file was changed between two of the restores that
// wrote it, or after the last.
func (l *laterWork) changed(path string) (bool, error) {
	return l.differs(path, func(writer pastRestore, found snap.Node) bool {
		return touchedAfter(found.Entry, writer.finished) && !l.isAsWritten(writer, path, found)
	})
}

// touched is like changed, but goes by the times alone.
func (l *laterWork) touched(path string) (bool, error) {
	return l.differs(path, func(writer pastRestore, found snap.Node) bool { return touchedAfter(found.Entry, writer.finished) })
}

// differs asks of each restore that wrote a file whether what came next found another.
func (l *laterWork) differs(path string, isAnother func(writer pastRestore, found snap.Node) bool) (bool, error) {
	writer := l.first
	for _, next := range l.restores {
		saved, err := next.saved.Find(path)
		if err != nil || saved.Gap != 0 {
			continue
		}
		if isAnother(writer, saved) {
			return true, nil
		}
		writer = next
	}
	now, err := l.onDisk.Find(path)
	return err == nil && isAnother(writer, now), err
}

// isAsWritten reports whether a file is what a restore wrote, though its ctime is
// later, as it is all over a copy of a project.
func (l *laterWork) isAsWritten(writer pastRestore, path string, found snap.Node) bool {
	isCopy, isRewritten := l.rootMade.After(writer.finished), found.Mtime.Time().After(writer.finished)
	wrote, err := writer.source.Find(path)
	isKnown := err == nil && wrote.Gap == 0 && found.Gap == 0
	// A restore also brings back an mtime that lies in the future.
	hasRestoredTime := isKnown && found.Mtime == wrote.Mtime
	if isRewritten && !isCopy && !hasRestoredTime {
		return false
	}
	// No snapshot holds a merged file, but a copy keeps its mtime.
	if isCopy && !isRewritten {
		saved, err := writer.saved.Find(path)
		if err == nil && saved.SameMetadata(found.Entry) && found.Mtime.Time().After(saved.Mtime.Time()) {
			return true
		}
	}
	if !isKnown || !wrote.SameMetadata(found.Entry) {
		return false
	}
	same, err := snap.SameContent(wrote, found)
	return same && err == nil
}

// touchedObjects reports whether objects may have been added to a repository, or pruned.
func (l *laterWork) touchedObjects(gitDir string) bool {
	objects, err := l.onDisk.Find(snap.Join(gitDir, "objects"))
	if err != nil || !objects.IsDir() {
		return false
	}
	list, _ := objects.List() // It is empty then.
	defer list.Close()
	return touchedAfter(objects.Entry, l.first.finished) ||
		slices.ContainsFunc(list.Entries, func(entry snap.Entry) bool { return touchedAfter(&entry, l.first.finished) })
}

// movedRefs reports whether any file that holds a repository's refs or HEADs has been
// written, and whether those are kept in a reftable. Indexes do not count, since a
// mere look at a work tree rewrites one.
func (l *laterWork) movedRefs(gitDir string) (moved, inTables bool, err error) {
	var files []string
	for _, name := range []string{"HEAD", "packed-refs", "refs", "reftable", "worktrees"} {
		top, err := l.onDisk.Find(snap.Join(gitDir, name))
		if err != nil {
			return false, false, err
		}
		inTables = inTables || name == "reftable" && top.Kind == snap.Dir
		err = snap.Walk(name, top, nil, func(path string, node snap.Node) error {
			isIndex := name == "worktrees" && (node.Name == "index" || strings.HasPrefix(node.Name, "sharedindex."))
			if node.Kind == snap.File && !isIndex && gitundo.Classify(path) == gitundo.ByValue {
				files = append(files, snap.Join(gitDir, path))
			}
			return nil
		})
		if err != nil {
			return false, false, err
		}
	}
	for _, file := range files {
		moved, err = l.touched(file)
		if moved || err != nil {
			break
		}
	}
	return moved, inTables, err
}
