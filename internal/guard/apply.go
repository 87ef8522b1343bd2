package guard

import (
	"context"
	"sync/atomic"

	"github.com/snapguard/snapguard/backends"
	"github.com/snapguard/snapguard/internal/storage/counters"
	"github.com/snapguard/snapguard/snap"
)

// Apply records the intent, takes the safety snapshot, and carries the plan out.
func (r *Restoration) Apply(ctx context.Context) error {
	if r.Empty() && !r.Resumed {
		return nil
	}
	err := r.apply(ctx)
	result := counters.OK
	if err != nil {
		result = counters.Failed
	} else if len(r.Report().Skipped) > 0 {
		result = counters.Partial
	}
	counters.In(r.g.store.Dir).Restore(result)
	return err
}

func (r *Restoration) apply(ctx context.Context) error {
	g := r.g
	defer r.Unlock()
	if err := r.relock(ctx); err != nil {
		return err
	}
	if !r.Resumed {
		r.intent.Source, r.intent.Paths, r.intent.Began = r.Source.Snapshot.ID, r.Roots(), g.Now()
	}
	if r.replacesNothing() {
		return r.applyCopy(ctx)
	}
	g.store.SpendReserve()
	if !r.Resumed {
		if err := g.store.Intend(r.intent); err != nil {
			return g.storeError(err)
		}
	}
	safety, err := r.saveFirst(ctx)
	if err != nil {
		return g.storeError(err)
	}
	if err := r.applyJobs(ctx, safety); err != nil {
		return err
	}
	return r.forgetSettled()
}

// applyJobs carries out the plans exactly as they were shown. before holds, for
// each job, what it replaces.
func (r *Restoration) applyJobs(ctx context.Context, before map[*job]snap.Node) error {
	progress, all := r.g.Progress, reportOf(r.jobs)
	progress.Files.Store(0)
	progress.Bytes.Store(0)
	progress.TotalFiles.Store(int64(len(all.Written) + len(all.Removed)))
	for _, j := range r.jobs {
		if err := j.plan.Apply(ctx, before[j], &progress.Files); err != nil {
			return err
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
