package guard

import (
	"context"
	"slices"

	"github.com/snapguard/snapguard/internal/storage/store"
	"github.com/snapguard/snapguard/internal/ui/term"
	"github.com/snapguard/snapguard/restore"
	"github.com/snapguard/snapguard/snap"
)

// A Restoration is a planned restore or undo. Its source cannot be collected
// until Unlock or Close.
type Restoration struct {
	Source Moment
	// Undone is the session or step that an undo takes back.
	Undone    Span
	IsSession bool
	// Picked is set if only what was picked is taken back, from Undone on.
	Picked bool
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
	// Safety is set by Apply, unless there was nothing to do.
	Safety snap.ID

	g                 *Guard
	scope             *scope
	force, touch, all bool
	intent            store.Intent
	jobs              []*job
	unmounted         []restore.Item
	closers           []func()
	// needed are the snapshots that the jobs read from.
	needed []*snap.Snapshot
	// release gives up the store's lock. It is nil while that is not held.
	release func()
}

// plan makes a Restoration from the jobs that build adds.
func (g *Guard) plan(ctx context.Context, typed []string, build func(*Restoration) error) (*Restoration, error) {
	snapshots, release, err := g.read(ctx)
	if err != nil {
		return nil, err
	}
	r := &Restoration{g: g, release: release}
	if r.scope, err = g.scope(snapshots, typed); err == nil {
		err = build(r)
	}
	if err == nil {
		err = makePlans(ctx, r.jobs)
	}
	if err == nil {
		err = r.spareMovedFiles(ctx, r.jobs)
	}
	if err == nil {
		err = r.detachCopies(ctx)
	}
	if err == nil {
		err = r.checkData()
	}
	if err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// checkData refuses to begin what could only be done in part.
func (r *Restoration) checkData() error {
	damaged := damagedIn(r.Report())
	if len(damaged) == 0 || r.force {
		return nil
	}
	return fail(Damaged, "%w: snapshot %s has lost %s, such as %s. Nothing was changed.\n  Restore all the rest with --force, or find a sound snapshot with: snapguard verify",
		snap.ErrDamaged, r.Source.Snapshot.ID, term.Count(int64(len(damaged)), "path"), r.g.show(damaged[0].Path))
}

// Close releases the source.
func (r *Restoration) Close() {
	for _, closer := range slices.Backward(r.closers) {
		closer()
	}
	r.closers = nil
	r.Unlock()
}

// Unlock lets go of the store's lock, which must not be held while a person or a
// pipe is waited for. Apply takes it again. PlannedRefs needs it.
func (r *Restoration) Unlock() {
	if r.release != nil {
		r.release()
		r.release = nil
	}
}

// relock takes the store's lock again, and checks that the plan's data is still there.
// Planning may have done without the lock, and so may a copy, which saves nothing.
func (r *Restoration) relock(ctx context.Context) error {
	r.Unlock()
	lock := r.g.share
	if r.replacesNothing() {
		lock = r.g.read
	}
	snapshots, release, err := lock(ctx)
	if err != nil {
		return err
	}
	r.release = release
	now := &scope{snapshots: snapshots}
	amended := false
	for _, planned := range r.needed {
		current := now.byID(planned.ID)
		if current == nil {
			return fail(NotFound, "snapshot %s has been dropped meanwhile. Nothing was changed.\n  See what is left with: snapguard list%s", planned.ID, r.g.Flags)
		}
		amended = amended || !slices.EqualFunc(planned.Roots, current.Roots, func(a, b snap.Root) bool { return slices.Equal(a.Parts, b.Parts) })
	}
	if amended {
		return r.checkSuperseded(ctx)
	}
	return nil
}

// checkSuperseded is for a source that has been filled in since the plan was
// made. The plan reads its earlier version, which may have been collected.
func (r *Restoration) checkSuperseded(ctx context.Context) error {
	for _, j := range r.jobs {
		trial := *j
		if err := trial.makePlan(ctx); err != nil {
			return err
		}
		if len(damagedIn(trial.plan.Report())) > len(damagedIn(j.plan.Report())) {
			return fail(Busy, "snapshot %s has been completed meanwhile. Nothing was changed; run the same command again", r.Source.Snapshot.ID)
		}
	}
	return nil
}

func damagedIn(report restore.Report) []restore.Item {
	return slices.DeleteFunc(report.Skipped, func(item restore.Item) bool { return item.Reason != snap.Damaged })
}

// Empty reports whether there is nothing to do.
func (r *Restoration) Empty() bool {
	return !slices.ContainsFunc(r.jobs, func(j *job) bool { return !j.plan.Empty() })
}

// Report returns what will be done or, after Apply, what was.
func (r *Restoration) Report() restore.Report {
	all := reportOf(r.jobs)
	all.Skipped = append(all.Skipped, r.unmounted...)
	return all
}

func reportOf(jobs []*job) (all restore.Report) {
	for _, j := range jobs {
		one := j.plan.Report()
		all.Written = append(all.Written, one.Written...)
		all.Removed = append(all.Removed, one.Removed...)
		all.Skipped = append(all.Skipped, one.Skipped...)
	}
	return all
}

// KeepsOldTimes reports whether files get their old mtimes while others around
// them, such as what was built from them, keep newer ones.
func (r *Restoration) KeepsOldTimes() bool {
	return !r.touch && r.To == "" && (r.scope.named || r.Undone.From != nil && !r.IsSession)
}

// Roots returns the directories that are worked in.
func (r *Restoration) Roots() (roots []string) {
	for _, j := range r.jobs {
		roots = append(roots, j.request.Root)
	}
	return roots
}
