package revert

import (
	"context"
	"slices"
	"time"

	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/repo"
	"github.com/snapguard/snapguard/internal/storage/counters"
	"github.com/snapguard/snapguard/snap"
)

// Apply carries the plan out: it records its intent, saves what it will replace in
// a safety snapshot, and has package restore write the files. It closes the plan's
// History, which the caller should have done before it asked the user.
func (p *Plan) Apply(ctx context.Context) error {
	if p.Empty() && !p.Resumed {
		return nil
	}
	err := p.apply(ctx)
	result := counters.OK
	if err != nil {
		result = counters.Failed
	} else if len(p.Skipped()) > 0 {
		result = counters.Partial
	}
	p.history.Env.Repo.Counters().Restore(result)
	return err
}

func (p *Plan) apply(ctx context.Context) error {
	e := p.history.Env
	p.history.Close()
	if !p.Resumed {
		p.intent.Source, p.intent.Paths, p.intent.Began = p.Source.Snapshot.ID, p.Roots(), e.Now()
	}
	if p.replacesNothing() {
		return p.applyCopy(ctx)
	}
	reader, err := e.Repo.Read(ctx)
	if err != nil {
		return err
	}
	defer reader.Close()
	if err := p.checkStillThere(ctx, reader); err != nil {
		return err
	}
	if !p.Resumed {
		if err := e.Repo.Intend(p.intent); err != nil {
			return err
		}
	}
	saved, err := p.saveFirst(ctx, reader)
	if err != nil {
		return err
	}
	if err := p.applyJobs(ctx, saved); err != nil {
		return err
	}
	if p.Safety != "" {
		// Without this mark, redo refuses, and a second undo decides afresh.
		_ = e.Repo.MarkFinished(ctx, p.Safety, time.Now())
	}
	return p.forgetSettled()
}

// checkStillThere makes sure that the plan's data was not dropped while the store
// was unlocked for the question.
func (p *Plan) checkStillThere(ctx context.Context, reader *repo.Reader) error {
	now := history.NewTimeline(reader.Snapshots, nil)
	sameParts := func(a, b snap.Root) bool { return slices.Equal(a.Parts, b.Parts) }
	amended := false
	for _, planned := range p.needed {
		current := now.Snapshot(planned.ID)
		if current == nil {
			return &SourceDroppedError{Snapshot: planned.ID}
		}
		amended = amended || !slices.EqualFunc(planned.Roots, current.Roots, sameParts)
	}
	if !amended {
		return nil
	}
	// A source has been filled in since. The plan reads its earlier version, of
	// which some may have been collected.
	for _, j := range p.jobs {
		trial := *j
		if err := trial.makePlan(ctx); err != nil {
			return err
		}
		if len(damagedIn(trial.plan.Skipped())) > len(damagedIn(j.plan.Skipped())) {
			return &SourceChangedError{Snapshot: p.Source.Snapshot.ID}
		}
	}
	return nil
}

// saveFirst takes the safety snapshot, and returns each job's root in it.
func (p *Plan) saveFirst(ctx context.Context, reader *repo.Reader) (map[*job]snap.Node, error) {
	var busy []*job
	var touched []repo.Touched
	for _, j := range p.jobs {
		if j.plan.Empty() {
			continue
		}
		one := repo.Touched{Root: j.request.Root, Role: j.root.Role, Rules: j.live.Rules, Parts: j.live.Parts, Paths: j.plan.Touched()}
		if j.copyOf != "" {
			one.Role = snap.Extra
		}
		busy, touched = append(busy, j), append(touched, one)
	}
	if len(busy) == 0 {
		return nil, nil
	}
	if history.IsSafety(p.Source.Snapshot) && len(p.Skipped()) > 0 {
		p.reversal.Partial = true // What it takes back still stands, and the next redo tries again.
	}
	e := p.history.Env
	safety := snap.Snapshot{Time: e.Now(), Trigger: snap.BeforeRestore, Reversal: p.reversal}
	if p.Undone != nil && len(p.Skipped()) > 0 {
		safety.Reversal.Partial = true
	}
	if err := reader.SaveTouched(ctx, &safety, touched, e.Progress); err != nil {
		return nil, err
	}
	p.Safety = safety.ID
	saved := map[*job]snap.Node{}
	for i, j := range busy {
		top, err := reader.Open(safety.Roots[i].Parts)
		if err != nil {
			return nil, err
		}
		saved[j] = top
	}
	return saved, nil
}

// applyJobs carries out the plans exactly as they were shown. saved holds, for each
// job, what it replaces.
func (p *Plan) applyJobs(ctx context.Context, saved map[*job]snap.Node) error {
	progress := p.history.Env.Progress
	progress.Files.Store(0)
	progress.Bytes.Store(0)
	progress.TotalFiles.Store(int64(countOf(p.jobs)))
	for _, j := range p.jobs {
		if err := j.plan.Apply(ctx, saved[j], &progress.Files); err != nil {
			return err
		}
	}
	return nil
}
