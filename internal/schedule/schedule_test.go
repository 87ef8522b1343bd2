package schedule

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func everyMinute(last time.Time) time.Time { return last.Add(time.Minute) }

func TestDue(t *testing.T) {
	noon := time.Date(2026, 6, 1, 12, 0, 0, 0, time.UTC)
	never := func(time.Time) time.Time { return time.Time{} }
	for name, c := range map[string]struct {
		timer Timer
		want  bool
	}{
		"new":                    {Timer{Next: everyMinute}, true},
		"not yet":                {Timer{everyMinute, noon.Add(-59 * time.Second)}, false},
		"just now":               {Timer{everyMinute, noon.Add(-time.Minute)}, true},
		"the clock was set back": {Timer{everyMinute, noon.Add(time.Hour)}, true},
		"never again":            {Timer{never, noon.Add(-time.Hour)}, false},
	} {
		if _, got := c.timer.Due(noon); got != c.want {
			t.Errorf("%s: due is %v", name, got)
		}
	}
}

func TestFollowCatchesUpASuspendOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		// The machine sleeps for an hour after 90 seconds, which its timers do not count.
		wall := func() time.Time {
			if time.Since(start) >= 90*time.Second {
				return time.Now().Add(time.Hour)
			}
			return time.Now()
		}
		ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
		defer cancel()
		var runs []float64
		Timer{everyMinute, start}.Follow(ctx, wall, func() {
			runs = append(runs, time.Since(start).Seconds())
			time.Sleep(10 * time.Second)
		})
		if want := []float64{60, 90, 160}; !slices.Equal(runs, want) {
			t.Errorf("it ran after %v seconds, want %v", runs, want)
		}
	})
}
