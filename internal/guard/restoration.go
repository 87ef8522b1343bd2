package guard

import (
	"context"
	"slices"

	"github.com/snapguard/snapguard/internal/storage/store"
	"github.com/snapguard/snapguard/internal/ui/term"
	"github.com/snapguard/snapguard/restore"
	"github.com/snapguard/snapguard/snap"
)

// A Restoration is a planned restore or undo. Until it is closed, its source
// cannot be collected.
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
}

// plan makes a Restoration from the jobs that build adds.
func (g *Guard) plan(ctx context.Context, typed []string, build func(*Restoration) error) (*Restoration, error) {
	snapshots, release, err := g.share(ctx)
	if err != nil {
		return nil, err
	}
	r := &Restoration{g: g, closers: []func(){release}}
	if r.scope, err = g.scope(snapshots, typed); err == nil {
		err = build(r)
	}
	if err == nil {
		err = makePlans(ctx, r.jobs)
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
	damaged := slices.DeleteFunc(r.Report().Skipped, func(item restore.Item) bool { return item.Reason != snap.Damaged })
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
