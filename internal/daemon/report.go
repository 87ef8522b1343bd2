package daemon

import (
	"slices"
	"time"

	"github.com/snapguard/snapguard/internal/repo"
	"github.com/snapguard/snapguard/internal/storage/counters"
)

// report tells other processes when each root is due, so that they notice if the
// daemon stops working. An idle daemon has nothing new to tell, and writes nothing.
func (d *daemon) report(now time.Time) {
	roots := make([]repo.ScheduledRoot, len(d.roots))
	for i, r := range d.roots {
		due, isDue := r.Due(now)
		if run := d.running[&r.task]; run != nil {
			due = now.Add(-time.Since(run.moved))
		} else if isDue {
			due = now // It only waits for its turn.
		}
		roots[i] = repo.ScheduledRoot{Path: counters.Label(r.Path), Due: due.UTC().Truncate(time.Second), Failure: r.failure}
	}
	if slices.Equal(roots, d.reported) {
		return
	}
	if err := d.env.Repo.ReportSchedule(roots); err != nil {
		d.warnings.warn("other processes cannot be told of the schedule, and will take the daemon to be late", "error", err)
		return
	}
	d.reported = roots
}
