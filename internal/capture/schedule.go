package capture

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/snapguard/snapguard/internal/env"
	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/paths"
	"github.com/snapguard/snapguard/internal/repo"
	"github.com/snapguard/snapguard/internal/storage/counters"
	"github.com/snapguard/snapguard/snap"
)

// A workspace is on the schedule for as long as it has a recent snapshot. Since
// scheduled ones are recorded only after a change, that is while it is in use.
const (
	recentUse     = 30 * 24 * time.Hour
	maxWorkspaces = 50
	// maxJoined of those may be repositories that have joined by themselves.
	maxJoined = 20
)

// Schedule returns the roots that the daemon captures, and the rules of those
// that are worth watching. Workspaces come first and home last.
func Schedule(e *env.Env, timeline *history.Timeline) (targets []env.Target, watched []snap.Rules) {
	var repositories []env.Target
	with := func(list []env.Target, target env.Target) []env.Target {
		if target.Path == e.Home || indexOfPath(list, target.Path) >= 0 {
			return list
		}
		return append(list, target)
	}
	chosen := chosenWorkspaces(timeline)
	var joined []env.Target
	for i := range slices.Backward(timeline.Snapshots) {
		s := &timeline.Snapshots[i]
		if history.IsSafety(s) || e.Now().Sub(s.Time) > recentUse {
			continue
		}
		for _, root := range s.Roots {
			switch {
			case root.Role == snap.GitCommon:
				repositories = with(repositories, targetOf(&root))
			case root.Role != snap.Workspace:
			case !chosen[root.Path] && e.Home != "" && snap.Within(root.Path, e.Home):
				joined = with(joined, targetOf(&root))
			case len(targets) < maxWorkspaces:
				targets = with(targets, targetOf(&root))
			}
		}
	}
	joined = slices.DeleteFunc(joined, func(t env.Target) bool { return isRecordedGone(timeline, t.Path) })
	targets = append(targets, joined[:min(len(joined), maxJoined, maxWorkspaces-len(targets))]...)
	for _, root := range e.Config.Roots {
		targets = with(targets, env.Target{Path: paths.Resolve(root), Role: snap.Extra})
	}
	// In an order that use does not change, since a new one starts the journal afresh.
	byPath := func(a, b env.Target) int { return cmp.Compare(a.Path, b.Path) }
	slices.SortFunc(targets, byPath)
	slices.SortFunc(repositories, byPath)
	if hasHome(e) {
		targets = append(targets, env.Target{Path: e.Home, Role: snap.Home})
	}
	isWalked := func(part snap.Part) bool { return !repo.IsNative(part.Backend) }
	for _, target := range slices.Concat(targets, repositories) {
		last := timeline.LastRoot(target.Path)
		if last == nil || slices.ContainsFunc(last.Parts, isWalked) {
			watched = append(watched, e.Rules(target, timeline.Workspaces))
		}
	}
	return targets, watched
}

// chosenWorkspaces returns those in which the user has used snapguard.
func chosenWorkspaces(timeline *history.Timeline) map[string]bool {
	chosen := map[string]bool{}
	for i := range timeline.Snapshots {
		if s := &timeline.Snapshots[i]; s.Trigger != snap.Schedule && !history.IsSafety(s) {
			for j := range s.Roots {
				if s.Roots[j].Role == snap.Workspace {
					chosen[s.Roots[j].Path] = true
				}
			}
		}
	}
	return chosen
}

// isRecordedGone reports whether a root is gone, and its last snapshot shows that.
func isRecordedGone(timeline *history.Timeline, path string) bool {
	if paths.MayExist(path) {
		return false
	}
	last := timeline.LastRoot(path)
	return last != nil && last.Identity == snap.Identity{} && last.Totals().Files == 0
}

// Scheduled captures one root, and records it if it has changed. With walk it
// also walks it in full, and returns the paths that the journal had missed.
func Scheduled(ctx context.Context, e *env.Env, target env.Target, walk bool) (taken *Taken, missed []string, err error) {
	target = scheduledAt(e, target)
	if err := checkScheduled(e, target.Path); err != nil {
		e.Repo.Counters().Snapshot(snap.Schedule, counters.Failed, e.Now(), 0)
		return nil, nil, err
	}
	req := Request{Targets: withRepository(e, target), Trigger: snap.Schedule, IfChanged: true}
	if walk {
		return audit(ctx, e, req)
	}
	taken, err = Snapshot(ctx, e, req)
	return taken, nil, err
}

// checkScheduled lets a root pass that is gone, since that is worth recording if
// it was ever there.
func checkScheduled(e *env.Env, path string) error {
	err := CheckTarget(e, path)
	if _, gone := errors.AsType[*MissingDirError](err); gone {
		timeline, _ := history.Records(e.Repo) // A catalog that cannot be read shows no snapshot of it.
		if timeline.LastRoot(path) != nil {
			return nil
		}
	}
	return err
}
