package guard

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/snapguard/snapguard/backends"
	"github.com/snapguard/snapguard/internal/storage/counters"
	"github.com/snapguard/snapguard/snap"
)

// A SnapshotRequest asks for a snapshot.
type SnapshotRequest struct {
	Targets []Target
	// Optional targets are left out, with a warning, if they cannot be captured.
	Optional []Target
	Trigger  snap.Trigger
	Label    string
	Session  snap.Session
	Step     snap.Step
	// IfChanged records nothing if every root is as in its last snapshot; within
	// a session, as in that session's last.
	IfChanged bool
	// Walk looks at everything, whatever the journal says.
	Walk bool
	// home, if set, spreads the capture of home over time.
	home *homePace
}

// Taken is the outcome of a SnapshotRequest.
type Taken struct {
	// Snapshot has no ID if nothing was recorded, since nothing had changed.
	Snapshot snap.Snapshot
	// NewGaps are the uncovered paths that are not left out by rule, and that the
	// root's last snapshot did not have.
	NewGaps []snap.Gap
	// Thinned is what was dropped to make room for it.
	Thinned Thinned
}

// Recorded reports whether a snapshot was recorded.
func (t *Taken) Recorded() bool { return t.Snapshot.ID != "" }

// Snapshot captures roots and records them as one snapshot. When space is short
// it thins out old snapshots, and then leaves out the largest files.
func (g *Guard) Snapshot(ctx context.Context, req SnapshotRequest) (*Taken, error) {
	start := time.Now()
	if err := g.Create(ctx); err != nil {
		return nil, err
	}
	taken, plan, err := g.attempt(ctx, req, true)
	if plan != nil {
		taken, err = g.retry(ctx, req, *plan)
	}
	result, roots := counters.Failed, []string(nil)
	if err == nil {
		if result, roots = counters.OK, rootPaths(&taken.Snapshot); !taken.Recorded() {
			result = counters.Unchanged
		} else if len(taken.NewGaps) > 0 {
			result = counters.Partial
		}
	}
	counters.In(g.store.Dir).Snapshot(req.Trigger, result, g.Now().Add(-time.Since(start)), time.Since(start), roots...)
	if err == nil && (req.Trigger == snap.SessionEnd || req.Trigger == snap.Schedule) {
		_ = g.count(ctx, req.Targets...) // Prune tries again before it relies on the totals.
	}
	return taken, g.storeError(err)
}

// retry makes room as planned, and takes the snapshot again.
func (g *Guard) retry(ctx context.Context, req SnapshotRequest, plan thinning) (*Taken, error) {
	thinned, err := g.makeRoom(ctx, plan)
	if err != nil {
		g.warnNoRoomMade(err)
	}
	taken, _, err := g.attempt(ctx, req, false)
	if err != nil {
		if thinned.Count > 0 {
			g.Warn(thinned.Sentence(g.Now()))
		}
		return nil, err
	}
	taken.Thinned = thinned
	return taken, nil
}

func (g *Guard) warnNoRoomMade(err error) {
	g.Warn("no room could be made in the store: " + err.Error())
}

// attempt takes the snapshot. If mayRetry and making room would help, it
// records nothing, and returns the plan for that instead.
func (g *Guard) attempt(ctx context.Context, req SnapshotRequest, mayRetry bool) (*Taken, *thinning, error) {
	snapshots, release, err := g.share(ctx)
	if err != nil {
		return nil, nil, err
	}
	defer release()
	space, err := g.provision(req)
	if err != nil {
		return nil, nil, err
	}
	taken := &Taken{Snapshot: snap.Snapshot{Trigger: req.Trigger, Label: req.Label, Session: req.Session, Step: req.Step}}
	s := &taken.Snapshot
	s.Roots, err = g.captureAll(ctx, req, snapshots, space)
	if isFull(err) && mayRetry {
		// Even with nothing to thin out, what killed runs left may make the room.
		plan := g.planRoom(ctx, snapshots, demand{files: []int64{min(margins.leastRoom, space.Budget/8)}})
		return nil, &plan, nil
	}
	if errors.Is(err, backends.ErrNoRoom) {
		return nil, nil, g.noRoom(space)
	}
	if err != nil {
		return nil, nil, err
	}
	// The end of the capture, so that a snapshot holds nothing later than its time.
	s.Time = g.Now()
	if mayRetry {
		// Files that earlier snapshots left out count too, so each one tries again.
		wanted := g.demandOf(s, space)
		if len(wanted.files) > 0 {
			plan := g.planRoom(ctx, snapshots, wanted)
			if plan.helps {
				return nil, &plan, nil
			}
		}
	}
	if req.IfChanged && unchanged(s, snapshots) {
		return taken, nil, nil
	}
	taken.NewGaps = g.newGaps(s, snapshots)
	leftOut := slices.ContainsFunc(taken.NewGaps, func(gap snap.Gap) bool { return gap.Reason == snap.NoSpace })
	if leftOut && space.Room() <= 0 && req.Trigger != snap.SessionEnd {
		return nil, nil, g.noRoom(space)
	}
	return taken, nil, g.catalog.Add(ctx, s)
}

// planRoom is planThinning for a snapshot, which goes on without more room if
// it cannot be told what may be dropped.
func (g *Guard) planRoom(ctx context.Context, snapshots []snap.Snapshot, wanted demand) thinning {
	r, err := g.retention(ctx, snapshots)
	if err != nil {
		g.warnNoRoomMade(err)
		return thinning{}
	}
	plan, err := g.planThinning(ctx, snapshots, r, wanted)
	if err != nil {
		g.warnNoRoomMade(err)
		return thinning{}
	}
	return plan
}

// provision keeps in the store what a user needs after losing their home, and
// returns the space that is left.
func (g *Guard) provision(req SnapshotRequest) (Space, error) {
	space, err := g.Space()
	if err != nil {
		return space, err
	}
	g.store.Reserve(space.Floor)
	hasHome := slices.ContainsFunc(req.Targets, func(t Target) bool { return t.Role == snap.Home })
	// The daemon does this when it starts. Later it could undo an upgrade.
	if req.Trigger == snap.SessionStart || hasHome && req.Trigger == snap.Manual {
		// On a small disk the snapshots come first.
		floor := space.Floor + max(space.Free-space.Floor, 0)/2
		if err := g.store.KeepBinary(floor, false); err != nil {
			g.Warn("the store has no copy of snapguard: " + err.Error())
		}
	}
	// Other snapshots come from processes that read their configuration long ago.
	if req.Trigger == snap.SessionStart || req.Trigger == snap.Manual {
		g.keepConfig()
	}
	return g.Space()
}

func unchanged(s *snap.Snapshot, snapshots []snap.Snapshot) bool {
	sameSession := func(o *snap.Snapshot) bool { return s.Session.ID == "" || o.Session.ID == s.Session.ID }
	return !slices.ContainsFunc(s.Roots, func(root snap.Root) bool {
		last := lastRoot(snapshots, root.Path, sameSession)
		return last == nil || !last.Same(&root)
	})
}

// newGaps looks only where the totals say that there may be some, since a walk
// would cost a native snapshot its speed.
func (g *Guard) newGaps(s *snap.Snapshot, snapshots []snap.Snapshot) (gaps []snap.Gap) {
	for i := range s.Roots {
		root := &s.Roots[i]
		found := slices.DeleteFunc(g.troubles(root), func(gap snap.Gap) bool { return s.Root(gap.Path) != root })
		if len(found) == 0 {
			continue
		}
		old := map[snap.Gap]bool{}
		if last := lastRoot(snapshots, root.Path, nil); last != nil {
			for _, gap := range g.troubles(last) {
				old[snap.Gap{Path: gap.Path, Reason: gap.Reason}] = true
			}
		}
		gaps = append(gaps, slices.DeleteFunc(found, func(gap snap.Gap) bool { return old[snap.Gap{Path: gap.Path, Reason: gap.Reason}] })...)
	}
	return gaps
}

// troubles returns a root's gaps that are neither by rule nor about to be filled.
func (g *Guard) troubles(root *snap.Root) (gaps []snap.Gap) {
	for _, part := range root.Parts {
		if part.Totals.Gaps <= part.Totals.Pending+part.Totals.Mounts || part.Totals.Volatile == 0 {
			continue
		}
		if top, err := g.backends.Open([]snap.Part{part}); err == nil {
			// Gaps that damage hides from this list only count as new.
			_ = snap.Gaps(part.Path, top, func(gap snap.Gap) {
				if !gap.Reason.ByRule() && gap.Reason != snap.Pending {
					gaps = append(gaps, gap)
				}
			})
		}
	}
	return gaps
}

// demandOf returns the room that a snapshot lacked, given the space before it
// was captured. A file that would not fit even into an empty store is left out of that.
func (g *Guard) demandOf(s *snap.Snapshot, before Space) (d demand) {
	for i := range s.Roots {
		root := &s.Roots[i]
		for _, gap := range g.troubles(root) {
			fitsAlone := gap.Size <= before.capacity() || before.Room() < 0
			if gap.Reason == snap.NoSpace && s.Root(gap.Path) == root && fitsAlone {
				d.files = append(d.files, gap.Size)
			}
		}
	}
	if len(d.files) == 0 {
		return d
	}
	d.captured = partsIn(s.Roots)
	after, err := g.Space()
	if err == nil {
		d.stored = max(after.Used-before.Used, 0)
	}
	return d
}
