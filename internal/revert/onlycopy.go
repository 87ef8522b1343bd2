package revert

import (
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/restore"
	"github.com/snapguard/snapguard/snap"
)

// A file that was moved into a workspace looks new there. To remove it would not
// take the move back, but leave its only copy in the store. So it stays, unless
// the source holds it in a root that is being restored.

// spareMovedFiles plans again the jobs that would remove or replace such files.
func (p *Plan) spareMovedFiles(ctx context.Context) error {
	jobs, source := p.jobs, p.Source.Snapshot
	if p.opts.Force || p.To != "" || history.IsSafety(source) {
		return nil
	}
	doomed := doomedFiles(jobs)
	if len(doomed) == 0 {
		return nil
	}
	view, err := p.history.Reader.View(source, p.Roots()...)
	if err != nil {
		return err
	}
	// A file that was made while the source was being captured may be missing from it, too.
	began := source.Began
	if began.IsZero() {
		began = source.Time
	}
	strangers, err := notHeld(ctx, view, olderThan(began, doomed), skippedBy(jobs))
	if err != nil {
		return err
	}
	lost := p.lostSizes()
	for _, f := range doomed {
		// Between filesystems a move is a copy, which only its size gives away. A small
		// file must also have kept its mtime.
		copied := lost[f.size] && (f.size >= 1<<20 || f.modified.Before(source.Time))
		if !copied && !strangers[f.inode] {
			continue
		}
		if f.job.request.Moved == nil {
			f.job.request.Moved = map[string]bool{}
		}
		f.job.request.Moved[f.path], f.job.plan = true, nil
	}
	return planJobs(ctx, jobs)
}

// A doomedFile is a file that a plan removes or replaces.
type doomedFile struct {
	job   *job
	path  string
	inode uint64
	links int
	size  int64
	// born is zero where the filesystem does not tell.
	born, modified time.Time
}

// doomedFiles leaves out the files that the user named, who has then asked for it.
func doomedFiles(jobs []*job) (files []*doomedFile) {
	for _, j := range jobs {
		planned := j.plan.Report()
		for _, items := range [][]restore.Item{planned.Written, planned.Removed} {
			for _, item := range items {
				if item.Was != snap.File || item.Change == snap.Metadata || slices.Contains(j.request.Paths, item.Path) {
					continue
				}
				f := &doomedFile{job: j, path: item.Path}
				if err := f.stat(); err != nil {
					continue // The plan shows that it goes, and it is saved first.
				}
				files = append(files, f)
			}
		}
	}
	return files
}

// olderThan returns the files that existed at a moment, and would lose all their names.
func olderThan(moment time.Time, files []*doomedFile) []*doomedFile {
	if moment.After(time.Now()) {
		return nil // The clock was wrong, and every file would seem old.
	}
	names := map[uint64]int{}
	for _, f := range files {
		names[f.inode]++
	}
	return slices.DeleteFunc(slices.Clone(files), func(f *doomedFile) bool {
		return f.born.IsZero() || !f.born.Before(moment) || names[f.inode] < f.links
	})
}

// notHeld returns the inodes of the files that view does not hold under any name,
// or only under one that the plan skips.
func notHeld(ctx context.Context, view snap.View, files []*doomedFile, skipped []restore.Item) (map[uint64]bool, error) {
	left := map[string]bool{}
	for _, item := range skipped {
		left[item.Path] = true
	}
	missing := map[uint64]bool{}
	cursor := view.Cursor()
	defer cursor.Close()
	for _, f := range files {
		n, err := cursor.Find(f.path)
		if err != nil || n.Stamp.Inode != f.inode {
			missing[f.inode] = true
		}
	}
	allFound := errors.New("all found")
	for root, top := range view {
		err := snap.Walk(root, top, nil, func(path string, n snap.Node) error {
			if n.Present() && n.Kind == snap.File && missing[n.Stamp.Inode] && !isAtOrBelow(path, left) {
				delete(missing, n.Stamp.Inode)
			}
			if len(missing) == 0 {
				return allFound
			}
			return ctx.Err()
		})
		// What damage hides counts as not held.
		if err != nil && !errors.Is(err, allFound) && !errors.Is(err, snap.ErrDamaged) {
			return nil, err
		}
	}
	return missing, nil
}

// lostSizes returns the sizes of the files that the source saw without saving
// them, and that are no longer where they were. A checkpoint lacks home, so its
// session's start is asked too.
func (p *Plan) lostSizes() map[int64]bool {
	source := p.Source.Snapshot
	roots := source.Roots
	if source.Trigger == snap.Checkpoint {
		roots = slices.Concat(roots, p.history.Session(source.Session.ID).From.Roots)
	}
	sizes := map[int64]bool{}
	for _, root := range roots {
		for _, part := range root.Parts {
			if part.Totals.Gaps == 0 { // A native snapshot counts none, and has room for any file.
				continue
			}
			top, err := p.history.Reader.Open([]snap.Part{part})
			if err != nil {
				continue
			}
			// Damage in another root must not stop this restore.
			_ = snap.Gaps(part.Path, top, func(gap snap.Gap) {
				if gap.Size == 0 || gap.Reason == snap.Changing {
					return
				}
				if _, err := os.Lstat(gap.Path); err != nil {
					sizes[gap.Size] = true
				}
			})
		}
	}
	return sizes
}
