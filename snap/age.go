package snap

import (
	"slices"
	"time"
)

// DayOf returns the number of the day, in UTC, that t is in.
func DayOf(t time.Time) int64 { return t.Unix() / int64(day/time.Second) }

// inUse returns how much of the time between two successive snapshots counts.
// That is at most one day, and one more for each day in between on which a
// snapshot was taken that is gone now.
func inUse(from, to time.Time, days []int64) time.Duration {
	first, _ := slices.BinarySearch(days, DayOf(from)+1)
	end, _ := slices.BinarySearch(days, DayOf(to))
	most := day * time.Duration(1+max(end-first, 0))
	return min(max(to.Sub(from), 0), most)
}

// setAges gives each capture of a root its age in time in use.
func (h *history) setAges(snapshots []Snapshot, facts Facts) {
	var days []int64
	if facts.DaysInUse != nil {
		days = facts.DaysInUse(h.root)
	}
	timeline := h.whole
	if len(timeline) == 0 {
		// A root that only restores have touched ages with the store.
		timeline = make([]capture, len(snapshots))
		for i := range snapshots {
			timeline[i] = capture{Snapshot: &snapshots[i], index: i}
		}
	}
	newest := timeline[len(timeline)-1].Time
	var used time.Duration
	for i := len(timeline) - 2; i >= 0; i-- {
		used += inUse(timeline[i].Time, timeline[i+1].Time, days)
		// Time that a clock went through twice counts once.
		timeline[i].age = min(used, newest.Sub(timeline[i].Time))
	}
	for i := range h.safety {
		c := &h.safety[i]
		next, _ := slices.BinarySearchFunc(timeline, c.index, func(t capture, index int) int { return t.index - index })
		if next < len(timeline) {
			c.age = min(timeline[next].age+inUse(c.Time, timeline[next].Time, days), newest.Sub(c.Time))
		}
	}
}

func (r *Retention) noteAges(h *history) {
	for _, c := range slices.Concat(h.whole, h.safety) {
		known, seen := r.Age[c.ID]
		if !seen || c.age < known {
			r.Age[c.ID] = c.age
		}
	}
}
