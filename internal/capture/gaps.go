package capture

import (
	"cmp"
	"context"
	"slices"

	"github.com/snapguard/snapguard/backends"
	"github.com/snapguard/snapguard/internal/env"
	"github.com/snapguard/snapguard/internal/repo"
	"github.com/snapguard/snapguard/internal/upkeep"
	"github.com/snapguard/snapguard/snap"
)

// newGaps returns a snapshot's unexpected gaps that its roots' last captures did not have.
func (c *capturer) newGaps(s *snap.Snapshot) []snap.Gap {
	type gapKey struct {
		path   string
		reason snap.Reason
	}
	var gaps []snap.Gap
	for i := range s.Roots {
		root := &s.Roots[i]
		found := c.unexpectedGaps(root)
		if len(found) == 0 || root.Role == snap.Named { // Those of a named root are told of at once.
			continue
		}
		old := map[gapKey]bool{}
		if last := c.past.LastRoot(root.Path); last != nil {
			for _, gap := range c.unexpectedGaps(last) {
				old[gapKey{gap.Path, gap.Reason}] = true
			}
		}
		for _, gap := range found {
			if s.Root(gap.Path) == root && !old[gapKey{gap.Path, gap.Reason}] {
				gaps = append(gaps, gap)
			}
		}
	}
	return gaps
}

// lastingGaps returns what Taken.LastingGaps holds. Like unexpectedGaps, it does not
// walk a native snapshot, which has no such gaps.
func (c *capturer) lastingGaps(s *snap.Snapshot, fresh []snap.Gap) []snap.Gap {
	isFresh := map[string]bool{}
	for _, gap := range fresh {
		isFresh[gap.Path] = true
	}
	var gaps []snap.Gap
	for i := range s.Roots {
		for _, part := range s.Roots[i].Parts {
			if part.Totals.Gaps == 0 {
				continue
			}
			top, err := c.reader.Open([]snap.Part{part})
			if err != nil {
				continue // It has just been written, and whatever reads it next reports the damage.
			}
			_ = snap.Gaps(part.Path, top, func(gap snap.Gap) {
				lasts := gap.Reason == snap.Changing || gap.Reason == snap.NoSpace || gap.Reason == snap.TooLarge
				if lasts && !isFresh[gap.Path] && s.Root(gap.Path) == &s.Roots[i] {
					gaps = append(gaps, gap)
				}
			})
		}
	}
	slices.SortStableFunc(gaps, func(a, b snap.Gap) int { return cmp.Compare(b.Reason, a.Reason) })
	return gaps
}

// unexpectedGaps returns a root's gaps that are neither by rule nor about to be
// filled. It looks only where the totals say that there may be some, since a walk
// would cost a native snapshot its speed.
func (c *capturer) unexpectedGaps(root *snap.Root) []snap.Gap {
	var gaps []snap.Gap
	for _, part := range root.Parts {
		if part.Totals.Gaps <= part.Totals.Pending+part.Totals.Mounts || part.Totals.Volatile == 0 {
			continue
		}
		top, err := c.reader.Open([]snap.Part{part})
		if err != nil {
			continue
		}
		// Gaps that damage hides from this list only count as new.
		_ = snap.Gaps(part.Path, top, func(gap snap.Gap) {
			if !gap.Reason.ByRule() && gap.Reason != snap.Pending {
				gaps = append(gaps, gap)
			}
		})
	}
	return gaps
}

// deferred returns the files of a target that wait for more room than req has.
func (c *capturer) deferred(target env.Target, req backends.Request) map[string]int64 {
	last := c.past.LastRoot(target.Path)
	if last == nil || req.Room == nil {
		return nil
	}
	return upkeep.Deferred(c.unexpectedGaps(last), req.Room.Load())
}

// planRoomFor plans to make room for the files that a snapshot has left out, given
// the space before it was captured. Those that earlier snapshots left out count
// too, so each one tries again. A file that would not fit even into an empty store
// does not count.
func (c *capturer) planRoomFor(ctx context.Context, req Request, s *snap.Snapshot, before repo.Space) upkeep.Thinning {
	var wanted upkeep.Demand
	for i := range s.Roots {
		root := &s.Roots[i]
		for _, gap := range c.unexpectedGaps(root) {
			fitsAlone := gap.Size <= upkeep.Capacity(before) || before.Room() < 0
			if gap.Reason == snap.NoSpace && s.Root(gap.Path) == root && fitsAlone {
				wanted.Files = append(wanted.Files, gap.Size)
			}
		}
	}
	if len(wanted.Files) == 0 {
		return upkeep.Thinning{}
	}
	wanted.Captured = repo.PartsIn(s.Roots)
	if after, err := c.env.Repo.Used(); err == nil {
		wanted.Stored = max(after-before.Used, 0)
	}
	if c.mayRepack(req) {
		return upkeep.Thinning{Helps: true, RepackFor: wanted.Need()}
	}
	return c.planRoom(ctx, wanted)
}

// mayRepack reports whether repacking is still to be tried, before anything is dropped or left out.
func (c *capturer) mayRepack(req Request) bool { return !req.repacked && c.env.Repo.CanRepack() }

// planRoom only warns if it cannot be told what may be dropped. The snapshot then
// goes on without more room.
func (c *capturer) planRoom(ctx context.Context, wanted upkeep.Demand) upkeep.Thinning {
	plan, err := upkeep.PlanThinning(ctx, c.env, c.reader, wanted)
	if err != nil {
		c.env.Warn(&upkeep.NoRoomMadeError{Err: err})
		return upkeep.Thinning{}
	}
	return plan
}
