// Package capture takes snapshots: one that was asked for, those of a session, and
// those on the daemon's schedule. It chooses their roots, uses the journal to look
// at less, and has upkeep make room for them.
package capture

import (
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/snapguard/snapguard/backends"
	"github.com/snapguard/snapguard/internal/env"
	"github.com/snapguard/snapguard/internal/repo"
	"github.com/snapguard/snapguard/internal/storage/counters"
	"github.com/snapguard/snapguard/internal/upkeep"
	"github.com/snapguard/snapguard/snap"
)

// A Request asks for a snapshot.
type Request struct {
	Targets []env.Target
	// Optional targets are left out, with a warning, if they cannot be captured.
	Optional []env.Target
	Trigger  snap.Trigger
	Label    string
	Session  snap.Session
	Step     snap.Step
	Named    []string
	Ending   snap.Ending
	// IfChanged records nothing if every root is as in its last snapshot; within
	// a session, as in that session's last.
	IfChanged bool
	// Walk looks at everything, whatever the journal says.
	Walk bool

	// home, if set, spreads the capture of home over time.
	home *homePace
	// watch, if set, stands in for the daemon's journal of one root.
	watch *watch
	// reach, if set, adds what a session's tool calls name.
	reach *reach
	// repacked says that repacking has given what room it can.
	repacked bool
}

// Taken is the outcome of a Request.
type Taken struct {
	// Snapshot has no ID if nothing was recorded, since nothing had changed.
	Snapshot snap.Snapshot
	// NewGaps are the uncovered paths that are not left out by rule, and that the
	// root's last snapshot did not have.
	NewGaps []snap.Gap
	// LastingGaps are the other files that are changing, too large or without room,
	// the worst first. They are set only for a session's start and a manual snapshot.
	LastingGaps []snap.Gap
	// Thinned is what was dropped to make room for it.
	Thinned upkeep.Thinned
}

// Recorded reports whether a snapshot was recorded.
func (t *Taken) Recorded() bool { return t.Snapshot.ID != "" }

// Snapshot captures roots and records them as one snapshot. When space is short
// it thins out old snapshots, and then leaves out the largest files.
func Snapshot(ctx context.Context, e *env.Env, req Request) (*Taken, error) {
	start := time.Now()
	if err := e.Repo.Create(ctx); err != nil {
		return nil, err
	}
	followMoves(e, slices.Concat(req.Targets, req.Optional))
	taken, plan, err := attempt(ctx, e, req, true)
	if plan != nil && plan.RepackFor > 0 {
		upkeep.RepackForRoom(ctx, e, plan.RepackFor)
		req.repacked = true
		taken, plan, err = attempt(ctx, e, req, true)
	}
	if plan != nil {
		taken, err = retry(ctx, e, req, *plan)
	}
	took := time.Since(start)
	if err != nil {
		e.Repo.Counters().Snapshot(req.Trigger, counters.Failed, e.Now().Add(-took), took)
		return nil, err
	}
	e.Repo.Counters().Snapshot(req.Trigger, taken.result(), e.Now().Add(-took), took, lastingRoots(&taken.Snapshot)...)
	if req.Trigger == snap.SessionEnd || req.Trigger == snap.Schedule {
		_ = upkeep.Count(ctx, e, req.Targets) // Prune tries again before it relies on the totals.
	}
	return taken, nil
}

func (t *Taken) result() counters.Result {
	switch {
	case !t.Recorded():
		return counters.Unchanged
	case len(t.NewGaps) > 0:
		return counters.Partial
	default:
		return counters.OK
	}
}

// retry makes room as planned, and takes the snapshot again.
func retry(ctx context.Context, e *env.Env, req Request, plan upkeep.Thinning) (*Taken, error) {
	thinned, err := upkeep.MakeRoom(ctx, e, plan)
	if err != nil {
		e.Warn(&upkeep.NoRoomMadeError{Err: err})
	}
	taken, _, err := attempt(ctx, e, req, false)
	if err != nil {
		if thinned.Count > 0 {
			e.Warn(&ThinnedError{Thinned: thinned})
		}
		return nil, err
	}
	taken.Thinned = thinned
	return taken, nil
}

// attempt takes the snapshot. If mayRetry and making room would help, it
// records nothing, and returns the plan for that instead.
func attempt(ctx context.Context, e *env.Env, req Request, mayRetry bool) (*Taken, *upkeep.Thinning, error) {
	c, err := openCapturer(ctx, e, req.Session.ID)
	if err != nil {
		return nil, nil, err
	}
	defer c.reader.Close()
	req = c.atNewPaths(req)
	space, err := provision(e, req)
	if err != nil {
		return nil, nil, err
	}
	began := e.Now()
	roots, err := c.captureAll(ctx, req, space)
	switch {
	case (repo.IsFull(err) || errors.Is(err, backends.ErrNoRoom)) && mayRetry && c.mayRepack(req):
		return nil, &upkeep.Thinning{RepackFor: math.MaxInt64}, nil // There is no telling how much is missing.
	case repo.IsFull(err) && mayRetry:
		// Even with nothing to thin out, what killed runs left may make the room.
		plan := c.planRoom(ctx, upkeep.LeastDemand(space))
		return nil, &plan, nil
	case errors.Is(err, backends.ErrNoRoom):
		return nil, nil, upkeep.NoRoom(ctx, e, space)
	case err != nil:
		return nil, nil, err
	}
	// Its time is the end of the capture, so that a snapshot holds nothing later than that.
	taken := &Taken{Snapshot: snap.Snapshot{
		Began: began, Time: e.Now(), Trigger: req.Trigger, Label: req.Label, Roots: roots,
		Session: req.Session, Step: req.Step, Named: req.Named, Ending: req.Ending,
	}}
	s := &taken.Snapshot
	if mayRetry {
		if plan := c.planRoomFor(ctx, req, s, space); plan.Helps {
			return nil, &plan, nil
		}
	}
	if err := req.reach.settle(ctx, c); err != nil {
		return nil, nil, err
	}
	if req.IfChanged && c.isUnchanged(s) && req.reach.isHeld(c, s) {
		return taken, nil, nil
	}
	taken.NewGaps = c.newGaps(s)
	if req.Trigger == snap.SessionStart || req.Trigger == snap.Manual {
		taken.LastingGaps = c.lastingGaps(s, taken.NewGaps)
	}
	leftOut := slices.ContainsFunc(taken.NewGaps, func(gap snap.Gap) bool { return gap.Reason == snap.NoSpace })
	if leftOut && space.Room() <= 0 && req.Trigger != snap.SessionEnd {
		return nil, nil, upkeep.NoRoom(ctx, e, space)
	}
	return taken, nil, c.reader.Add(ctx, s)
}

// provision keeps in the store what a user needs after losing their home, and
// returns the space that is left.
func provision(e *env.Env, req Request) (repo.Space, error) {
	space, err := upkeep.Space(e)
	if err != nil {
		return space, err
	}
	e.Repo.Reserve(space.Floor)
	ofHome := slices.ContainsFunc(req.Targets, func(t env.Target) bool { return t.Role == snap.Home })
	// The daemon does this when it starts. Later it could undo an upgrade.
	if req.Trigger == snap.SessionStart || ofHome && req.Trigger == snap.Manual {
		// On a small disk the snapshots come first.
		floor := space.Floor + max(space.Free-space.Floor, 0)/2
		if err := e.Repo.KeepBinary(floor, false); err != nil {
			e.Warn(&upkeep.NoCopyError{Copy: upkeep.BinaryCopy, Err: err})
		}
	}
	// Other snapshots come from processes that read their configuration long ago.
	if req.Trigger == snap.SessionStart || req.Trigger == snap.Manual {
		upkeep.KeepConfig(e)
		upkeep.WarnOfLostRules(e)
	}
	return upkeep.Space(e)
}

func (c *capturer) isUnchanged(s *snap.Snapshot) bool {
	sameSession := func(other *snap.Snapshot) bool { return s.Session.ID == "" || other.Session.ID == s.Session.ID }
	for i := range s.Roots {
		last := c.past.LastRootWhere(s.Roots[i].Path, sameSession)
		if last == nil || !last.Same(&s.Roots[i]) {
			return false
		}
	}
	return true
}
