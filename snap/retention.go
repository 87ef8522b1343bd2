package snap

import (
	"slices"
	"time"
)

// newestSafety is how many of a root's safety snapshots even a full store keeps.
const newestSafety = 3

// Keep says how long snapshots are kept. Ages count time in use, back from each
// root's newest snapshot, so that neither a holiday nor a wrong clock empties
// the store: a long gap between two snapshots counts as one day.
type Keep struct {
	// All is how long every snapshot is kept.
	All time.Duration
	// Hourly, Daily and Weekly are how many hours, days and weeks keep their
	// last snapshot. Only those that have one count. They are in UTC.
	Hourly, Daily, Weekly int
	// Sessions is how long the start and end of each session are kept, with
	// safety snapshots and the last snapshot before a mass deletion.
	Sessions time.Duration
}

// A Hold says why a snapshot is never dropped automatically.
type Hold string

// The holds. HeldShrinking is for the last snapshot before losses that may yet
// grow into a mass deletion.
const (
	HeldPinned       Hold = "pinned"
	HeldLive         Hold = "live-session"
	HeldNewest       Hold = "newest"
	HeldSessionStart Hold = "last-session-start"
	HeldMassDeletion Hold = "mass-deletion"
	HeldShrinking    Hold = "shrinking"
	HeldSafety       Hold = "safety"
)

// A Retention puts each snapshot into exactly one of three groups.
type Retention struct {
	// Expired are to be dropped, oldest first.
	Expired []ID
	// Spare are kept while there is room, and listed in the order in which to
	// give them up: the dense before the sparse, and the old before the new.
	Spare []ID
	// Held are never dropped automatically.
	Held map[ID]Hold
	// Age is each snapshot's age in time in use: the least among its roots.
	Age map[ID]time.Duration
}

// Facts are what retention needs to know and the snapshots' records do not say.
// The zero value knows of no live session, and otherwise keeps the most.
type Facts struct {
	// Live reports whether a session is running.
	Live func(session ID) bool
	// DaysInUse returns, in order, the days on which a root had snapshots that
	// have since been dropped. See DayOf.
	DaysInUse func(root string) []int64
	// LostWork reports whether a root lost people's own files en masse between two
	// snapshots, and not only such things as build output. In doubt it says yes.
	LostWork func(root string, before, after *Snapshot) bool
}

// A worth ranks the spare snapshots. The zero worth is expired.
type worth uint8

const (
	recent worth = iota + 1
	hourly
	daily
	weekly
	landmark
)

// Apply decides the fate of snapshots, which are in the order in which they were
// taken. One that has several roots is kept if any of them keeps it.
func (k Keep) Apply(snapshots []Snapshot, live func(session ID) bool) Retention {
	return k.Decide(snapshots, Facts{Live: live})
}

// Decide is Apply for a caller that knows more.
func (k Keep) Decide(snapshots []Snapshot, facts Facts) Retention {
	r := Retention{Held: map[ID]Hold{}, Age: make(map[ID]time.Duration, len(snapshots))}
	r.holdSessions(snapshots, facts.Live)
	worths := make([]worth, len(snapshots))
	all := histories(snapshots)
	for i := range snapshots {
		for _, root := range snapshots[i].Roots {
			if h := all[root.Path]; h != nil {
				delete(all, root.Path)
				h.setAges(snapshots, facts)
				r.noteAges(h)
				k.hold(&r, h, facts)
				k.rank(worths, h)
			}
		}
	}
	// A session that has lost its end looks as if it had died, and taking it
	// back would take everything since with it.
	begun := map[ID]bool{}
	for i := range snapshots {
		s := &snapshots[i]
		if s.Trigger == SessionEnd && begun[s.Session.ID] && k.Sessions > 0 {
			worths[i] = landmark
		}
		if worths[i] > 0 || r.Held[s.ID] != "" {
			begun[s.Session.ID] = true
		}
	}
	var groups [landmark + 1][]ID
	for i := range snapshots {
		if id := snapshots[i].ID; r.Held[id] == "" {
			groups[worths[i]] = append(groups[worths[i]], id)
		}
	}
	r.Expired, r.Spare = groups[0], slices.Concat(groups[1:]...)
	return r
}

// hold keeps the first reason that it is given for a snapshot.
func (r *Retention) hold(id ID, why Hold) {
	if r.Held[id] == "" {
		r.Held[id] = why
	}
}

func (r *Retention) holdSessions(snapshots []Snapshot, live func(ID) bool) {
	isLive, started := map[ID]bool{"": false}, map[string]bool{}
	for i := range slices.Backward(snapshots) {
		s := &snapshots[i]
		if s.Pinned {
			r.hold(s.ID, HeldPinned)
		}
		if _, asked := isLive[s.Session.ID]; !asked {
			isLive[s.Session.ID] = live != nil && live(s.Session.ID)
		}
		if isLive[s.Session.ID] {
			r.hold(s.ID, HeldLive)
		}
		if s.Trigger == SessionStart && !started[s.Session.Workspace] {
			started[s.Session.Workspace] = true
			r.hold(s.ID, HeldSessionStart)
		}
	}
}

func (k Keep) hold(r *Retention, h *history, facts Facts) {
	// A capture with files still pending does not replace a finished one.
	for i, c := range slices.Backward(h.whole) {
		if i == len(h.whole)-1 || !c.pending {
			r.hold(c.ID, HeldNewest)
		}
		if !c.pending {
			break
		}
	}
	found, atRisk := h.deletions(facts)
	for _, d := range found {
		if d.last.age <= k.Sessions {
			for _, c := range d.evidence {
				r.hold(c.ID, HeldMassDeletion)
			}
		}
	}
	for _, c := range atRisk {
		r.hold(c.ID, HeldShrinking)
	}
	for _, c := range h.safety[max(0, len(h.safety)-newestSafety):] {
		if c.age < k.Sessions {
			r.hold(c.ID, HeldSafety)
		}
	}
}

func (k Keep) rank(worths []worth, h *history) {
	raise := func(c capture, w worth) { worths[c.index] = max(worths[c.index], w) }
	for _, c := range slices.Concat(h.whole, h.safety) {
		age := c.age
		bound := c.Trigger == SessionStart || c.Trigger == SessionEnd || c.Trigger == BeforeRestore
		switch {
		case bound && age < k.Sessions, c.Label != "" && c.Trigger == Manual && age < k.All:
			raise(c, landmark)
		case age < k.All:
			raise(c, recent)
		}
	}
	for _, period := range []struct {
		length time.Duration
		count  int
		worth  worth
	}{{time.Hour, k.Hourly, hourly}, {day, k.Daily, daily}, {week, k.Weekly, weekly}} {
		seen := map[int64]bool{}
		for _, c := range slices.Backward(h.whole) {
			if began := c.Time.Truncate(period.length).Unix(); len(seen) < period.count && !seen[began] {
				seen[began] = true
				raise(c, period.worth)
			}
		}
	}
}
