// Package schedule says when work that comes round again is due, for the daemon
// and for a session that has no daemon.
//
// The system's timers stand still during a suspend, so none is set for the time
// at which work is due. The wall clock is looked at instead.
package schedule

import (
	"context"
	"time"
)

// A Timer belongs to one piece of work.
type Timer struct {
	// Next returns when the work is due if it last ran at the given time, or zero for never.
	Next func(last time.Time) time.Time
	// Last is zero if it has never run.
	Last time.Time
}

// Due returns since when the work has been due, or when it will be. It counts from
// the last run, so any number of times that were missed during a suspend make one.
func (t Timer) Due(now time.Time) (at time.Time, isDue bool) {
	// Round drops the monotonic reading, which does not count a suspend.
	now, last := now.Round(0), t.Last.Round(0)
	clockWasSetBack := last.After(now)
	if last.IsZero() || clockWasSetBack {
		return time.Time{}, true
	}
	at = t.Next(last.In(now.Location()))
	return at, !at.IsZero() && !at.After(now)
}

// longestSleep is how late Follow can be after a suspend.
const longestSleep = 5 * time.Second

// Follow runs work whenever it is due, until ctx ends. It counts from the end of
// each run, so that slow work still leaves pauses.
func (t Timer) Follow(ctx context.Context, now func() time.Time, work func()) {
	for ctx.Err() == nil {
		at, isDue := t.Due(now())
		if isDue {
			work()
			t.Last = now()
			continue
		}
		if at.IsZero() {
			return
		}
		select {
		case <-ctx.Done():
		case <-time.After(min(at.Sub(now()), longestSleep)):
		}
	}
}
