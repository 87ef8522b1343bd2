// Package revert is restore and undo. It chooses the source and the paths, applies
// git's rules, and hands each root to package restore as a job. Planning changes
// nothing. Plan.Apply, in apply.go, is the only way from here to a user's files.
package revert

import (
	"context"
	"slices"

	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/repo"
	"github.com/snapguard/snapguard/restore"
	"github.com/snapguard/snapguard/snap"
)

// Options are what restore and undo have in common.
type Options struct {
	// All reaches beyond the workspace, into the source's other roots.
	All bool
	// Force replaces conflicts and files in use, and goes on past damaged data.
	Force bool
	// Touch gives rewritten files the current time.
	Touch bool
}

// A Plan is a restore or an undo that has been worked out, and then its outcome.
type Plan struct {
	Source history.Moment
	// Undone is the session, or the steps, that an undo takes back. It is nil for a restore.
	Undone []history.Work
	// Session, if set, is the one whose changes the plan tells of, where it leaves some.
	Session snap.ID
	// Picked is set if only some of their paths or lines are taken back.
	Picked bool
	// IsRedo is set if Source is the safety snapshot of the last undo or restore.
	IsRedo bool
	// OnlyMissing is set if only what is gone is brought back.
	OnlyMissing bool
	// Paths are what is restored, and To where it is written, if not in place.
	Paths []string
	To    string
	// Resumed is set if this finishes a restore that was cut off, and Earlier is
	// then that one's safety snapshot, if it got so far.
	Resumed bool
	Earlier snap.ID
	// Outside, if set, is damage outside the workspace that this leaves alone.
	Outside *Outside
	// Elsewhere are mass deletions that scheduled snapshots of other roots show.
	Elsewhere []snap.MassDeletion
	// Worktrees are the linked worktrees that are left as they are.
	Worktrees []string
	// Safety is set by Apply, unless there was nothing to save.
	Safety snap.ID

	history *history.History
	scope   history.Scope
	opts    Options
	intent  repo.Intent
	// reversal is what the safety snapshot records.
	reversal snap.Reversal
	jobs     []*job
	rest     remainder
	// skipped are the paths that are left before any job sees them.
	skipped []restore.Item
	// needed are the snapshots that the jobs read from.
	needed  []*snap.Snapshot
	closers []func()
}

// build makes a Plan from the jobs that addJobs adds to it.
func build(ctx context.Context, h *history.History, scope history.Scope, opts Options, addJobs func(*Plan) error) (*Plan, error) {
	p := &Plan{history: h, scope: scope, opts: opts}
	defer idleCursors.close()
	steps := []func() error{
		func() error { return addJobs(p) },
		func() error { return planJobs(ctx, p.jobs) },
		func() error { return p.spareMovedFiles(ctx) },
		func() error { return p.detachCopies(ctx) },
		p.checkData,
		func() error { return p.explainConflicts(ctx) },
		func() error { return p.lookAtTheRest(ctx) },
	}
	for _, step := range steps {
		if err := step(); err != nil {
			p.Close()
			return nil, err
		}
	}
	return p, nil
}

// checkData refuses to begin what could only be done in part.
func (p *Plan) checkData() error {
	damaged := damagedIn(p.Skipped())
	if len(damaged) == 0 || p.opts.Force {
		return nil
	}
	return &DamagedSourceError{Source: p.Source.Snapshot.ID, Paths: len(damaged), First: damaged[0].Path}
}

func damagedIn(skipped []restore.Item) []restore.Item {
	return slices.DeleteFunc(skipped, func(item restore.Item) bool { return item.Reason != snap.Damaged })
}

// Close releases the directories that the plan has open.
func (p *Plan) Close() {
	for _, closer := range slices.Backward(p.closers) {
		closer()
	}
	p.closers = nil
	idleCursors.close()
}

// IsForced reports whether the plan replaces conflicts.
func (p *Plan) IsForced() bool { return p.opts.Force }

// Empty reports whether there is nothing to do.
func (p *Plan) Empty() bool {
	if p.Undone != nil && !p.Resumed { // A directory's mtime alone is not worth an undo.
		return countOf(p.jobs) == 0
	}
	return !slices.ContainsFunc(p.jobs, func(j *job) bool { return !j.plan.Empty() })
}

// Report returns what will be done or, after Apply, what was.
func (p *Plan) Report() restore.Report {
	report := reportOf(p.jobs)
	report.Skipped = append(report.Skipped, p.skipped...)
	return report
}

// Skipped returns the Report's Skipped, at less cost.
func (p *Plan) Skipped() []restore.Item { return append(skippedBy(p.jobs), p.skipped...) }

func skippedBy(jobs []*job) (skipped []restore.Item) {
	for _, j := range jobs {
		skipped = slices.Concat(skipped, j.plan.Skipped(), j.skipped)
	}
	return skipped
}

// countOf returns how many paths some jobs write or remove.
func countOf(jobs []*job) (count int) {
	for _, j := range jobs {
		written, removed := j.plan.Count()
		count += written + removed
	}
	return count
}

func reportOf(jobs []*job) restore.Report {
	var all restore.Report
	for i, j := range jobs {
		one := j.plan.Report()
		if i == 0 { // It is mostly the only one, and may be long.
			all, one = one, restore.Report{}
		}
		all.Written = append(all.Written, one.Written...)
		all.Removed = append(all.Removed, one.Removed...)
		all.Skipped = slices.Concat(all.Skipped, one.Skipped, j.skipped)
	}
	return all
}

// KeepsOldTimes reports whether files get their old mtimes while others around
// them, such as what was built from them, keep newer ones.
func (p *Plan) KeepsOldTimes() bool {
	isPart := p.scope.Named || p.Picked || p.Undone != nil && p.Undone[0].Step != nil
	return isPart && !p.opts.Touch && p.To == ""
}

// Roots returns the directories that are worked in.
func (p *Plan) Roots() []string {
	roots := make([]string, len(p.jobs))
	for i, j := range p.jobs {
		roots[i] = j.request.Root
	}
	return roots
}

// Places returns the directories under which to show what is done.
func (p *Plan) Places() []string {
	worked := &snap.Snapshot{}
	for _, j := range p.jobs {
		worked.Roots = append(worked.Roots, snap.Root{Path: j.request.Root, Role: j.root.Role})
	}
	return history.Places(worked, p.Roots())
}
