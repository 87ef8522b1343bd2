package revert

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/snapguard/snapguard/internal/gitundo"
	"github.com/snapguard/snapguard/internal/paths"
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
	spare := func(path string, cause Cause) {
		j.source.leave(path)
		j.conflict(path, &Conflict{Cause: cause})
		j.plan = nil
	}
	for _, dir := range gitDirs {
		moved, inTables, err := later.movedRefs(dir)
		if err != nil {
			return err
		}
		// The old list of a reftable would name tables that are gone.
		if moved && (sparesAll || inTables) {
			spare(dir, UsedSince)
		}
	}
	for _, item := range items {
		dir := paths.Innermost(gitDirs, item.Path)
		if dir != "" && item.Path != dir && gitundo.Classify(item.Path[len(dir)+1:]) == gitundo.ByValue {
			j.notes.GitFiles[item.Path] = true // The plan's Refs tell of it.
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
			spare(item.Path, ChangedAgain)
		}
	}
	return nil
}

// laterWork tells what has been changed since a restore, other than by more restores.
type laterWork struct {
	finished time.Time
	onDisk   *snap.Cursor
	// restores are those that followed, in order.
	restores []laterRestore
}

type laterRestore struct {
	saved    *snap.Cursor
	finished time.Time
}

func (p *Plan) openLaterWork(j *job, safety *snap.Snapshot) (*laterWork, error) {
	live, err := j.liveView()
	if err != nil {
		return nil, err
	}
	h := p.history
	later := &laterWork{finished: safety.Reversal.Finished, onDisk: live.Cursor()}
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
			later.restores = append(later.restores, laterRestore{saved: view.Cursor(), finished: finished})
		}
	}
	return later, nil
}

func (l *laterWork) close() {
	l.onDisk.Close()
	for _, restore := range l.restores {
		restore.saved.Close()
	}
}

// changed reports whether a file was touched between two of the restores that
// wrote it, or after the last.
func (l *laterWork) changed(path string) (bool, error) {
	written := l.finished
	for _, restore := range l.restores {
		saved, err := restore.saved.Find(path)
		if err != nil || saved.Gap != 0 {
			continue
		}
		if touchedAfter(saved.Entry, written) {
			return true, nil
		}
		written = restore.finished
	}
	now, err := l.onDisk.Find(path)
	return err == nil && touchedAfter(now.Entry, written), err
}

// movedRefs reports whether any ref or HEAD of a repository has been changed, and
// whether its refs are kept in a reftable. Indexes do not count, since a mere look
// at a work tree rewrites one.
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
		moved, err = l.changed(file)
		if moved || err != nil {
			break
		}
	}
	return moved, inTables, err
}
