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
	taken, short, err := g.attempt(ctx, req, true)
	if short > 0 {
		if err := g.MakeRoom(ctx, short); err != nil {
			g.Warn("no room could be made in the store: " + err.Error())
		}
		taken, _, err = g.attempt(ctx, req, false)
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

// attempt takes the snapshot. If mayRetry, it instead returns how many bytes it
// is short of, where making room could help.
func (g *Guard) attempt(ctx context.Context, req SnapshotRequest, mayRetry bool) (taken *Taken, short int64, err error) {
	snapshots, release, err := g.share(ctx)
	if err != nil {
		return nil, 0, err
	}
	defer release()
	space, err := g.provision(req)
	if err != nil {
		return nil, 0, err
	}
	taken = &Taken{Snapshot: snap.Snapshot{Trigger: req.Trigger, Label: req.Label, Session: req.Session, Step: req.Step}}
	s := &taken.Snapshot
	if s.Roots, err = g.captureAll(ctx, req, snapshots, space); isFull(err) && mayRetry {
		return nil, max(-space.Room(), 0) + leastRoom, nil
	} else if errors.Is(err, backends.ErrNoRoom) {
		return nil, 0, g.noRoom(space)
	} else if err != nil {
		return nil, 0, err
	}
	// The end of the capture, so that a snapshot holds nothing later than its time.
	s.Time = g.Now()
	if req.IfChanged && unchanged(s, snapshots) {
		return taken, 0, nil
	}
	taken.NewGaps = g.newGaps(s, snapshots)
	if short = g.shortfall(taken.NewGaps, space); short > 0 && mayRetry {
		return nil, short, nil
	} else if short > 0 && space.Room() <= 0 && req.Trigger != snap.SessionEnd {
		return nil, 0, g.noRoom(space)
	}
	return taken, 0, g.catalog.Add(ctx, s)
}

// leastRoom is the room that is worth making for a snapshot of unknown size.
const leastRoom = 1 << 20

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
		if err := errors.Join(g.store.KeepBinary(floor, false), g.store.KeepConfig(g.Config.Source)); err != nil {
			g.Warn("the store has no copy of snapguard and its configuration: " + err.Error())
		}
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

// shortfall is the room that the snapshot would have needed. A file that would
// not fit even into an empty store is no reason to drop anything.
func (g *Guard) shortfall(gaps []snap.Gap, space Space) (need int64) {
	for _, gap := range gaps {
		if gap.Reason == snap.NoSpace && (gap.Size <= space.Room()+space.Used || space.Room() <= 0) {
			need += gap.Size
		}
	}
	if need == 0 {
		return 0
	}
	if after, err := g.Space(); err == nil {
		need += max(space.Room()-after.Room(), 0) // What did fit is stored again.
	}
	return need + min(need/15, 256<<20) // As limit holds back.
}
