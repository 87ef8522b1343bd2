package guard

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/snapguard/snapguard/internal/storage/counters"
	"github.com/snapguard/snapguard/snap"
)

// A workspace is on the schedule for as long as it has a recent snapshot. Since
// scheduled ones are recorded only after a change, that is while it is in use.
const (
	recentUse     = 30 * 24 * time.Hour
	maxWorkspaces = 50
)

// Schedule returns the roots that the daemon captures, and the rules of those
// that are worth watching. Workspaces come first and home last.
func (g *Guard) Schedule(snapshots []snap.Snapshot) (targets []Target, watched []snap.Rules) {
	var repositories []Target
	add := func(to *[]Target, t Target) {
		if !slices.ContainsFunc(*to, func(o Target) bool { return o.Path == t.Path }) && (t.Path != g.Home || t.Role == snap.Home) {
			*to = append(*to, t)
		}
	}
	for _, s := range slices.Backward(snapshots) {
		if s.Trigger == snap.BeforeRestore || g.Now().Sub(s.Time) > recentUse {
			continue
		}
		for _, root := range s.Roots {
			if root.Role == snap.Workspace && len(targets) < maxWorkspaces {
				add(&targets, Target{root.Path, root.Role})
			} else if root.Role == snap.GitCommon {
				add(&repositories, Target{root.Path, root.Role})
			}
		}
	}
	for _, root := range g.Config.Roots {
		add(&targets, Target{resolve(root), snap.Extra})
	}
	// In an order that use does not change, since a new one starts the journal afresh.
	byPath := func(a, b Target) int { return cmp.Compare(a.Path, b.Path) }
	slices.SortFunc(targets, byPath)
	slices.SortFunc(repositories, byPath)
	if g.Home != "" && g.Home != "/" {
		targets = append(targets, Target{g.Home, snap.Home})
	}
	for _, target := range slices.Concat(targets, repositories) {
		last := lastRoot(snapshots, target.Path, nil)
		if last == nil || slices.ContainsFunc(last.Parts, func(p snap.Part) bool { return !isNative(p.Backend) }) {
			watched = append(watched, g.Rules(target, snapshots))
		}
	}
	return targets, watched
}

// Scheduled captures one root, and records it if it has changed. With audit it
// also walks it in full, and returns the paths that the journal had missed.
func (g *Guard) Scheduled(ctx context.Context, target Target, audit bool) (_ *Taken, missed []string, err error) {
	// That a root is gone is worth recording, if it was ever there.
	if err := g.checkTarget(target.Path); err != nil && (Explain(err).Failure != NotFound || !g.hasSnapshotOf(target.Path)) {
		counters.In(g.store.Dir).Snapshot(snap.Schedule, counters.Failed, g.Now(), 0)
		return nil, nil, err
	}
	req := SnapshotRequest{Targets: g.WithRepository(target), Trigger: snap.Schedule, IfChanged: true}
	if audit {
		return g.audit(ctx, req)
	}
	taken, err := g.Snapshot(ctx, req)
	return taken, nil, err
}

func (g *Guard) hasSnapshotOf(root string) bool {
	contents, _ := g.contents() // A catalog that cannot be read shows none.
	return lastRoot(contents.Snapshots, root, nil) != nil
}
