package upkeep

// A running session gives up checkpoints from its middle before a file is left out.

import (
	"context"
	"slices"

	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/snap"
)

// heldMidSession is for a checkpoint that is held only because its session is live.
// It is what drop calls such a hold, and only thinning is not bound by it.
const heldMidSession snap.Hold = "mid-session"

// unlessMidSession binds the making of room for a file.
func unlessMidSession(why snap.Hold) bool { return anyHold(why) && why != heldMidSession }

// A midCheckpoint is a checkpoint of a live session that may go for room.
type midCheckpoint struct {
	id snap.ID
	// lastToHold says that files are gone in the next snapshot of one of its roots.
	lastToHold bool
}

// midSession returns, oldest first, the checkpoints that nothing but their session's
// life holds. A session's last is not among them.
func (r *retention) midSession() []midCheckpoint {
	snapshots := r.reader.Snapshots
	isCandidate := func(s snap.Snapshot) bool { return s.Trigger == snap.Checkpoint && r.Held[s.ID] == snap.HeldLive }
	if !slices.ContainsFunc(snapshots, isCandidate) {
		return nil
	}
	otherHolds := r.ifNoneLive()
	var found []midCheckpoint
	goesOn := map[snap.ID]bool{}
	next := map[string]*snap.Root{}
	for i := range slices.Backward(snapshots) {
		s := &snapshots[i]
		if history.IsSafety(s) {
			continue
		}
		c := midCheckpoint{id: s.ID}
		for j := range s.Roots {
			after := next[s.Roots[j].Path]
			c.lastToHold = c.lastToHold || after != nil && slices.ContainsFunc(after.Parts, func(p snap.Part) bool { return p.Gone > 0 })
			next[s.Roots[j].Path] = &s.Roots[j]
		}
		if isCandidate(*s) && goesOn[s.Session.ID] && otherHolds[s.ID] == "" {
			found = append(found, c)
		}
		goesOn[s.Session.ID] = true
	}
	slices.Reverse(found)
	return found
}

// A liveOffer is the checkpoints of live sessions that may go, in two groups, each oldest first.
type liveOffer struct {
	// churn take much room, for versions of files that are still there.
	churn []snap.ID
	// rest take little room, or are the last to hold a file that was then deleted.
	rest []snap.ID
}

func (r *retention) offerLive(ctx context.Context, captured []snap.Part) (offer liveOffer, err error) {
	middle := r.midSession()
	if len(middle) == 0 {
		return offer, nil
	}
	ids := make([]snap.ID, len(middle))
	for i, c := range middle {
		ids[i] = c.id
	}
	weights, err := r.weighSpare(ctx, slices.Concat(r.Spare, ids), captured)
	if err != nil {
		return offer, err
	}
	weights = weights[1 : 1+len(ids)]
	slices.Reverse(weights)
	var total int64
	for _, weight := range weights {
		total += weight
	}
	slight := total / int64(len(ids)) / margins.slightOfCheckpoints
	for i, c := range middle {
		if c.lastToHold || weights[i] <= slight {
			offer.rest = append(offer.rest, c.id)
		} else {
			offer.churn = append(offer.churn, c.id)
		}
	}
	return offer, nil
}

// among puts the offer into a list of spare snapshots: the churn before the first
// start or end of a session, or safety snapshot, and the rest after them all.
func (o liveOffer) among(spare []snap.ID, byID map[snap.ID]*snap.Snapshot) []snap.ID {
	at := slices.IndexFunc(spare, func(id snap.ID) bool {
		s := byID[id]
		return s.Trigger == snap.SessionStart || s.Trigger == snap.SessionEnd || history.IsSafety(s)
	})
	if at < 0 {
		at = len(spare)
	}
	return slices.Concat(spare[:at], o.churn, spare[at:], o.rest)
}
