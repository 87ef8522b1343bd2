package guard

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/snapguard/snapguard/backends"
	"github.com/snapguard/snapguard/backends/dirtree"
	"github.com/snapguard/snapguard/internal/store"
	"github.com/snapguard/snapguard/internal/tally"
	"github.com/snapguard/snapguard/internal/term"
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

func makePlans(ctx context.Context, jobs []*job) (err error) {
	for _, j := range jobs {
		if j.plan != nil {
			continue
		}
		req := j.request
		if req.Live, err = dirtree.Open(j.live); err != nil {
			return err
		}
		if req.Unlocked, req.Policy = j.live.Unlock, j.policy; j.untilNow {
			req.Since = &req.Live
		}
		if j.plan, err = restore.Make(ctx, req); err != nil {
			return err
		}
	}
	return nil
}

func (j *job) policy(path string) restore.Policy {
	if policy, ok := j.policies[path]; ok || j.request.Policy == nil {
		return policy
	}
	return j.request.Policy(path)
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

// maxResume is how long a restore that was cut off is taken to be still wanted.
const maxResume = 24 * time.Hour

// resume returns the source of the same command, if that was cut off and no
// session has begun since.
func (r *Restoration) resume() *snap.Snapshot {
	for _, intent := range r.g.store.Intents() {
		since := func(s *snap.Snapshot, trigger snap.Trigger) bool {
			return s.Trigger == trigger && !s.Time.Before(intent.Began) && overlap(rootPaths(s)[:1], intent.Paths)
		}
		source := r.scope.byID(intent.Source)
		if intent.Command != r.intent.Command || source == nil || r.g.Now().Sub(intent.Began) > maxResume ||
			r.scope.last(func(s *snap.Snapshot) bool { return since(s, snap.SessionStart) }) != nil {
			continue
		}
		if i := slices.IndexFunc(r.scope.snapshots, func(s snap.Snapshot) bool { return since(&s, snap.BeforeRestore) }); i >= 0 {
			r.Earlier = r.scope.snapshots[i].ID
		}
		r.Resumed, r.intent = true, intent
		return source
	}
	return nil
}

// begun returns the paths in a root where the restore that this one finishes
// found no directory.
func (r *Restoration) begun(root string) map[string]bool {
	safety := r.scope.byID(r.Earlier)
	if safety == nil {
		return nil
	}
	view, err := r.g.view(safety, root)
	top, held := view[root]
	if err != nil || !held {
		return nil
	}
	paths := map[string]bool{}
	// What damage hides from this list is only treated with more caution.
	_ = snap.Walk(root, top, nil, func(path string, n snap.Node) error {
		if n.Gap == 0 && n.Kind != snap.Dir {
			paths[path] = true
		}
		return nil
	})
	return paths
}

func overlap(a, b []string) bool {
	return slices.ContainsFunc(a, func(x string) bool {
		return slices.ContainsFunc(b, func(y string) bool { return snap.Within(x, y) || snap.Within(y, x) })
	})
}

// unfinishedSources returns the snapshots that restores in flight, or cut off, need.
func (g *Guard) unfinishedSources() (ids []snap.ID) {
	for _, intent := range g.store.Intents() {
		if g.Now().Sub(intent.Began) <= maxResume {
			ids = append(ids, intent.Source)
		}
	}
	return ids
}

// Apply records the intent, takes the safety snapshot, and carries the plan out.
func (r *Restoration) Apply(ctx context.Context) error {
	if r.Empty() && !r.Resumed {
		return nil
	}
	err := r.apply(ctx)
	result := tally.OK
	if err != nil {
		result = tally.Failed
	} else if len(r.Report().Skipped) > 0 {
		result = tally.Partial
	}
	tally.In(r.g.store.Dir).Restore(result)
	return err
}

func (r *Restoration) apply(ctx context.Context) error {
	g := r.g
	g.store.SpendReserve()
	if !r.Resumed {
		r.intent.Source, r.intent.Paths, r.intent.Began = r.Source.Snapshot.ID, r.Roots(), g.Now()
		if err := g.store.Intend(r.intent); err != nil {
			return g.storeError(err)
		}
	}
	for _, j := range r.jobs {
		if j.plan.Locked {
			j.live.Unlock, j.plan = true, nil
		}
	}
	if err := makePlans(ctx, r.jobs); err != nil {
		return err
	}
	safety, err := r.saveFirst(ctx)
	if err != nil {
		return g.storeError(err)
	}
	all := reportOf(r.jobs)
	g.Progress.Files.Store(0)
	g.Progress.Bytes.Store(0)
	g.Progress.TotalFiles.Store(int64(len(all.Written) + len(all.Removed)))
	for _, j := range r.jobs {
		if err := j.plan.Apply(ctx, safety[j], &g.Progress.Files); err != nil {
			return err
		}
	}
	// A finished restore settles every earlier one in the same place.
	for _, intent := range g.store.Intents() {
		if intent.Command == r.intent.Command || overlap(intent.Paths, r.intent.Paths) && intent.Began.Before(r.intent.Began) {
			if err := g.store.Forget(intent); err != nil {
				return err
			}
		}
	}
	return nil
}

// saveFirst takes the safety snapshot. It may pass the budget and the floor,
// since without it nothing can be restored.
func (r *Restoration) saveFirst(ctx context.Context) (map[*job]snap.Node, error) {
	g := r.g
	disk, err := g.store.Disk()
	if err != nil {
		return nil, err
	}
	req := backends.Request{Room: new(atomic.Int64), Overdraft: disk.Free, Progress: g.Progress}
	req.Room.Store(disk.Free - min(disk.Free/4, 64<<20))
	saver := g.portable
	if g.Backend != snap.Copy {
		saver = saver.Reflinking()
	}
	safety := snap.Snapshot{Time: g.Now(), Trigger: snap.BeforeRestore}
	tops := map[*job]snap.Node{}
	for _, j := range r.jobs {
		if j.plan.Empty() {
			continue
		}
		req.Path, req.Rules = j.request.Root, j.live.Rules
		part, err := saver.Save(ctx, req, j.live.Parts, j.plan.Touched())
		if err != nil {
			return nil, err
		}
		if tops[j], err = saver.Open(part); err != nil {
			return nil, err
		}
		root := snap.Root{Path: req.Path, Role: j.root.Role, Parts: []snap.Part{part}}
		if j.from != "" {
			root.Role = snap.Extra
		}
		safety.Roots = append(safety.Roots, root)
	}
	if len(safety.Roots) > 0 {
		err = g.catalog.Add(ctx, &safety)
	}
	if err == nil {
		r.Safety = safety.ID
	}
	return tops, err
}
