package daemon

import (
	"context"
	"slices"
	"time"

	"github.com/snapguard/snapguard/internal/capture"
	"github.com/snapguard/snapguard/internal/config"
	"github.com/snapguard/snapguard/internal/env"
	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/schedule"
	"github.com/snapguard/snapguard/internal/storage/counters"
	"github.com/snapguard/snapguard/internal/textfmt"
	"github.com/snapguard/snapguard/metrics"
	"github.com/snapguard/snapguard/snap"
)

// A full walk checks the journal as often as a thousandth of a processor
// allows, within these limits.
const (
	walkShare          = 1000
	minWalks, maxWalks = 10 * time.Minute, 2 * time.Hour
)

// A root is a directory on the schedule, and the task that captures it.
type root struct {
	task
	env.Target
	// walked is when the journal was last checked, and walkEvery how soon it is again.
	walked    time.Time
	walkEvery time.Duration
	// uncovered is what the capture counted left out.
	uncovered map[snap.Reason]metrics.Amount
	counted   snap.Root
	// last is the capture that the next is compared with, to see where in home work goes on.
	last *snap.Root
}

// survey follows the catalog, whichever process writes to it. Workspaces also leave
// the schedule as time passes, so it looks at least once a minute.
func (d *daemon) survey(ctx context.Context, now time.Time) {
	stamp := d.env.Repo.Stamp()
	if stamp == d.stamp && now.Sub(d.surveyed).Abs() < time.Minute {
		return
	}
	d.surveyed, d.stamp = now, stamp
	timeline, err := history.Records(d.env.Repo)
	if err != nil {
		d.warnings.fail("the catalog cannot be read", pageOf(d.env).Explain(err))
		if d.roots != nil {
			return
		}
	}
	targets, watched := capture.Schedule(d.env, timeline)
	roots := make([]*root, len(targets))
	for i, target := range targets {
		if old := slices.IndexFunc(d.roots, func(r *root) bool { return r.Path == target.Path }); old >= 0 {
			roots[i] = d.roots[old]
		} else {
			roots[i] = d.newRoot(target, d.lastLook(timeline, target.Path), now)
			roots[i].last = timeline.LastRoot(target.Path)
		}
		roots[i].Target = target
		roots[i].Next = scheduleOf(target.Role, d.env.Config.Schedule)
	}
	for _, r := range d.roots {
		if !slices.Contains(roots, r) {
			d.Log.Info("no longer on the schedule", "root", r.Path)
			delete(d.memory.Looked, counters.Label(r.Path))
		}
	}
	d.roots = roots
	if err := d.watcher.Watch(watched); err != nil {
		d.warnings.warn("there is no journal, so every snapshot walks", "error", err)
	}
	d.reportMassDeletions(ctx, now)
}

// lastLook returns when a root was last captured or found unchanged, or zero.
func (d *daemon) lastLook(timeline *history.Timeline, path string) time.Time {
	looked := d.memory.Looked[counters.Label(path)]
	last := timeline.LastWhole(func(s *snap.Snapshot) bool { return history.RootAt(s, path) != nil })
	if last != nil && last.Time.After(looked) {
		return last.Time
	}
	return looked
}

// scheduleOf gives a configured root both schedules, since it may be like either.
func scheduleOf(role snap.Role, s config.Schedules) func(time.Time) time.Time {
	switch role {
	case snap.Home:
		return s.Home.Next
	case snap.Workspace:
		return s.Workspace.Next
	}
	return func(t time.Time) time.Time {
		return slices.MinFunc([]time.Time{s.Home.Next(t), s.Workspace.Next(t)}, time.Time.Compare)
	}
}

func (d *daemon) newRoot(target env.Target, lastLook, now time.Time) *root {
	d.Log.Info("on the schedule", "root", target.Path, "role", target.Role)
	r := &root{walked: now, walkEvery: minWalks}
	r.task = task{name: "the snapshot of " + textfmt.Quote(target.Path), Timer: schedule.Timer{Last: lastLook}}
	r.prepare = func(now time.Time) work { return d.capture(r, now) }
	return r
}

func (d *daemon) capture(r *root, now time.Time) work {
	target, counted, last := r.Target, r.counted, r.last
	walk := now.Sub(r.walked).Abs() >= r.walkEvery
	return func(ctx context.Context, e *env.Env) (func(), error) {
		began := time.Now()
		taken, missed, err := capture.Scheduled(ctx, e, target, walk)
		if err != nil {
			return nil, err
		}
		took := time.Since(began)
		d.logSnapshot(target.Path, taken, missed, took)
		var uncovered map[snap.Reason]metrics.Amount
		// Where a backend has not counted, finding the gaps takes a walk.
		captured := *history.MainRoot(&taken.Snapshot)
		if !captured.Same(&counted) && (captured.Totals().Counted || walk || counted.Path == "") {
			uncovered = countUncovered(e, captured)
		}
		if target.Role == snap.Home && last != nil {
			d.join(ctx, e, last, &captured)
		}
		return func() {
			r.last = &captured
			d.memory.Looked[counters.Label(target.Path)] = now
			d.misses += uint64(len(missed))
			if walk {
				r.walked, r.walkEvery = now, min(max(took*walkShare, minWalks), maxWalks)
			}
			if uncovered != nil {
				r.uncovered, r.counted = uncovered, captured
			}
		}, nil
	}
}

// join takes the first snapshot of each repository in home that is being worked in, which
// puts it on the schedule. A failure here is not one of home's snapshot, which covers it.
func (d *daemon) join(ctx context.Context, e *env.Env, before, after *snap.Root) {
	targets, err := capture.WorkedIn(ctx, e, before, after)
	if err != nil && ctx.Err() == nil {
		e.Warn(err)
	}
	for _, target := range targets {
		began := time.Now()
		taken, err := capture.Join(ctx, e, target)
		if err == nil {
			d.Log.Info("a repository is being worked in, and joins the schedule", "root", target.Path)
			d.logSnapshot(target.Path, taken, nil, time.Since(began))
		} else if ctx.Err() == nil {
			e.Warn(err)
		}
	}
}

func (d *daemon) logSnapshot(path string, taken *capture.Taken, missed []string, took time.Duration) {
	d.logThinned(taken.Thinned)
	if taken.Recorded() {
		d.Log.Info("snapshot", "id", taken.Snapshot.ID, "root", path, "took", took.Round(time.Millisecond))
	}
	if gaps := taken.NewGaps; len(gaps) > 0 {
		d.Log.Warn("some paths are not covered", "root", path, "paths", len(gaps), "first", gaps[0].Path, "reason", gaps[0].Reason)
	}
	if len(missed) > 0 {
		d.Log.Warn("a full walk found changes that the journal had missed", "root", path, "paths", len(missed), "first", missed[0])
	}
}

// countUncovered returns nil if the capture cannot be read just now.
func countUncovered(e *env.Env, captured snap.Root) map[snap.Reason]metrics.Amount {
	gaps, err := e.Repo.Gaps(&snap.Snapshot{Roots: []snap.Root{captured}})
	if err != nil {
		return nil
	}
	amounts := map[snap.Reason]metrics.Amount{}
	for _, gap := range gaps {
		sum := amounts[gap.Reason]
		amounts[gap.Reason] = metrics.Amount{Files: sum.Files + 1, Bytes: sum.Bytes + gap.Size}
	}
	return amounts
}
