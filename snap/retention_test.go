package snap_test

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/snapguard/snapguard/snap"
)

const minutesADay = 24 * 60

var (
	epoch       = time.Date(2026, 1, 5, 0, 0, 0, 0, time.UTC) // a Monday
	defaultKeep = snap.Keep{All: 6 * time.Hour, Hourly: 48, Daily: 14, Weekly: 8, Sessions: 30 * 24 * time.Hour}
	leastKeep   = snap.Keep{Sessions: defaultKeep.Sessions}
)

func noneLive(snap.ID) bool { return false }

// taken returns a scheduled snapshot of /w.
func taken(id string, minute int, files int64) snap.Snapshot {
	return snap.Snapshot{
		ID: snap.ID(id), Time: epoch.Add(time.Duration(minute) * time.Minute), Trigger: snap.Schedule,
		Roots: []snap.Root{{Path: "/w", Parts: []snap.Part{{Totals: snap.Totals{Counted: true, Files: files}}}}},
	}
}

func as(trigger snap.Trigger, s snap.Snapshot) snap.Snapshot {
	s.Trigger = trigger
	return s
}

func inSession(s snap.Snapshot, session string, trigger snap.Trigger, began int) snap.Snapshot {
	s.Session = snap.Session{ID: snap.ID(session), Workspace: "/w", Began: epoch.Add(time.Duration(began) * time.Minute)}
	return as(trigger, s)
}

// series returns snapshots with the given numbers of files, named by position.
func series(minutesApart int, files ...int64) (all []snap.Snapshot) {
	for i, n := range files {
		all = append(all, taken(strconv.Itoa(i), i*minutesApart, n))
	}
	return all
}

func without(all []snap.Snapshot, ids []snap.ID) []snap.Snapshot {
	return slices.DeleteFunc(slices.Clone(all), func(s snap.Snapshot) bool { return slices.Contains(ids, s.ID) })
}

func TestMassDeletions(t *testing.T) {
	uncounted, pending, partial, uncovered := series(1, 50, 0, 50), series(1, 50, 1, 50), series(1, 50, 1, 50), series(1, 50, 1)
	uncounted[1].Roots[0].Parts[0].Totals.Counted = false
	pending[1].Roots[0].Parts[0].Totals.Pending = 1
	replaced := series(60, 5000, 6000, 6000)
	for _, s := range replaced[1:] {
		s.Roots[0].Parts[0].Gone, s.Roots[0].Parts[0].Digest = 1000, snap.Digest{1}
	}
	partial[1].Trigger = snap.BeforeRestore
	uncovered[1].Roots[0].Parts[0].Totals.Gaps = 49
	for name, c := range map[string]struct {
		snapshots []snap.Snapshot
		want      string
	}{
		"a thousand":             {series(1, 9000, 9000, 8000), "[{/w 1 2 1000}]"},
		"one short":              {series(1, 9000, 8001), "[]"},
		"half":                   {series(1, 20, 10), "[{/w 0 1 10}]"},
		"less than half":         {series(1, 21, 11), "[]"},
		"a tiny root":            {series(1, 19, 0), "[]"},
		"after a quiet year":     {series(365*minutesADay, 50, 0), "[{/w 0 1 50}]"},
		"slowly":                 {series(1, 9000, 9000, 8600, 8200, 7800, 7400, 3000), "[{/w 1 4 6000}]"},
		"begun just before":      {series(1, 9000, 8980, 2000), "[{/w 0 2 7000}]"},
		"with stalls":            {series(1, 9000, 8400, 8401, 7800, 7801, 6000), "[{/w 0 3 3001}]"},
		"after ordinary work":    {series(1, 9000, 8999, 8998, 0), "[{/w 2 3 8998}]"},
		"long after other loss":  {series(60, 9000, 8900, 0), "[{/w 1 2 8900}]"},
		"tidied over weeks":      {series(3*minutesADay, 9000, 8600, 8200, 7800), "[]"},
		"restored, and again":    {series(1, 50, 0, 50, 0), "[{/w 0 1 50} {/w 2 3 50}]"},
		"while others are added": {replaced, "[{/w 0 1 1000}]"},
		"not counted":            {uncounted, "[]"},
		"pending":                {pending, "[]"},
		"a safety snapshot":      {partial, "[]"},
		"uncovered, but present": {uncovered, "[]"},
	} {
		if got := fmt.Sprint(snap.MassDeletions(c.snapshots)); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestLastGoodSnapshotOutlivesASlowDelete(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		had := rapid.Int64Range(20, 20_000).Draw(t, "files")
		all := []snap.Snapshot{taken("older", -3*minutesADay, had-1), taken("good", -2*minutesADay, had)}
		for minute, left := 0, had; left > 0 && minute < 200; minute++ {
			left = max(0, left-rapid.Int64Range(0, had/4).Draw(t, "lost"))
			all = append(all, taken(strconv.Itoa(minute), minute, left))
			r := leastKeep.Apply(all, noneLive)
			if left < had && r.Held["good"] == "" {
				t.Fatalf("not held with %d of %d files left", left, had)
			}
			if all = without(all, append(r.Expired, r.Spare...)); left == had {
				all[len(all)-1].ID = "good"
			}
			if mass := had-left >= 1000 || 2*left <= had; mass != (len(snap.MassDeletions(all)) > 0) {
				t.Fatalf("with %d of %d files left, found %v", left, had, snap.MassDeletions(all))
			}
		}
	})
}

func TestHolds(t *testing.T) {
	all := []snap.Snapshot{
		taken("pin", 0, 50),
		inSession(taken("start", 1, 50), "a", snap.SessionStart, 1),
		inSession(taken("live", 2, 50), "b", snap.SessionStart, 2),
		inSession(taken("laststart", 3, 50), "c", snap.SessionStart, 3),
		inSession(taken("good", 4, 50), "c", snap.Checkpoint, 3),
		inSession(taken("end", 5, 0), "c", snap.SessionEnd, 3),
		as(snap.BeforeRestore, taken("safety", 6, 0)),
		taken("other", 7, 0), taken("finished", 8, 0), taken("pass", 9, 0), taken("newest", 10, 0),
	}
	all[0].Pinned = true
	all[9].Roots[0].Parts[0].Totals.Pending, all[10].Roots[0].Parts[0].Totals.Pending = 1, 1
	want := map[snap.ID]snap.Hold{
		"pin": snap.HeldPinned, "live": snap.HeldLive, "laststart": snap.HeldSessionStart, "good": snap.HeldMassDeletion,
		"end": snap.HeldMassDeletion, "safety": snap.HeldSafety, "finished": snap.HeldNewest, "newest": snap.HeldNewest,
	}
	live := func(id snap.ID) bool { return id == "b" }
	if r := leastKeep.Apply(all, live); !maps.Equal(r.Held, want) || fmt.Sprint(r.Expired, r.Spare) != "[other pass] [start]" {
		t.Errorf("got %+v", r)
	}
	// A month on, the last session still has its end, so that it can be undone.
	r := leastKeep.Decide(append(all, taken("later", 31*minutesADay, 0)), snap.Facts{Live: live, DaysInUse: everyDay(31)})
	if got := fmt.Sprint(r.Expired, r.Spare); got != "[start good safety other finished pass newest] [end]" {
		t.Errorf("a month on, expired and spare are %s", got)
	}
}

// everyDay says that every root was in use on the first n days.
func everyDay(n int64) func(string) []int64 {
	return func(string) (days []int64) {
		for i := range n {
			days = append(days, snap.DayOf(epoch)+i)
		}
		return days
	}
}

func TestAgesCountTimeInUse(t *testing.T) {
	const day = 24 * time.Hour
	for name, c := range map[string]struct {
		minutes []int
		days    int64
		want    time.Duration
	}{
		"steady work":            {[]int{0, 60, 120}, 0, 2 * time.Hour},
		"a holiday":              {[]int{0, 60, 60 + 40*minutesADay}, 0, day + time.Hour},
		"two holidays":           {[]int{0, 40 * minutesADay, 80 * minutesADay}, 0, 2 * day},
		"thinned out since":      {[]int{0, 7 * minutesADay}, 7, 7 * day},
		"three days, then away":  {[]int{0, 40 * minutesADay}, 3, 3 * day},
		"a clock that came back": {[]int{0, 900 * minutesADay, 60}, 0, time.Hour},
	} {
		var all []snap.Snapshot
		for i, minute := range c.minutes {
			all = append(all, taken(strconv.Itoa(i), minute, 1))
		}
		if got := defaultKeep.Decide(all, snap.Facts{DaysInUse: everyDay(c.days)}).Age["0"]; got != c.want {
			t.Errorf("%s: the first is %v old, want %v", name, got, c.want)
		}
	}
}

func TestOnlyLostWorkIsAMassDeletion(t *testing.T) {
	all := series(60, 1050, 50, 50, 0, 0)
	facts := snap.Facts{LostWork: func(_ string, before, _ *snap.Snapshot) bool { return before.ID != "0" }}
	if got := fmt.Sprint(facts.MassDeletions(all)); got != "[{/w 2 3 50}]" {
		t.Errorf("found %s", got)
	}
	if held := leastKeep.Decide(all, facts).Held; held["0"] != "" || held["2"] != snap.HeldMassDeletion {
		t.Errorf("held %v", held)
	}
}

func TestThinningOverMonths(t *testing.T) {
	all := series(20, make([]int64, 10_000)...)
	r := defaultKeep.Apply(all, noneLive)
	// The last six hours have 18, of which 7 end an hour. 3 of the 48 hours end
	// a day, and 3 of the 14 days a week.
	if got, want := len(r.Spare)+len(r.Held), 18+(48-7)+(14-3)+(8-3); got != want {
		t.Errorf("kept %d, want %d", got, want)
	}
	if first, last := r.Spare[0], r.Spare[len(r.Spare)-1]; first != "9982" || last != "9575" {
		t.Errorf("would give up %s first and %s last", first, last)
	}
}

func TestRetentionProperties(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var all []snap.Snapshot
		minute, newest := 0, map[string]snap.Snapshot{}
		for i := range rapid.IntRange(1, 60).Draw(t, "snapshots") {
			minute += rapid.SampledFrom([]int{0, 1, 50, 700, 9000, -100}).Draw(t, "later")
			s := taken(strconv.Itoa(i), minute, rapid.Int64Range(0, 3000).Draw(t, "files"))
			s.Roots[0].Path = rapid.SampledFrom([]string{"/w", "/h"}).Draw(t, "root")
			s.Pinned = rapid.IntRange(0, 9).Draw(t, "pin") == 9
			all, newest[s.Roots[0].Path] = append(all, s), s
		}
		keep := rapid.SampledFrom([]snap.Keep{{}, leastKeep, defaultKeep}).Draw(t, "keep")
		r := keep.Apply(all, noneLive)
		for _, s := range all {
			last, held, expired := newest[s.Roots[0].Path], r.Held[s.ID] != "", slices.Contains(r.Expired, s.ID)
			if held == (expired || slices.Contains(r.Spare, s.ID)) || (s.Pinned || s.ID == last.ID) && !held ||
				expired && last.Time.Sub(s.Time) < keep.All {
				t.Fatalf("%s is in the wrong group: %+v", s.ID, r)
			}
		}
		if len(r.Held)+len(r.Expired)+len(r.Spare) != len(all) {
			t.Fatalf("the groups overlap: %+v", r)
		}
		// What happens in one root does not age another.
		if more := keep.Apply(append(all, snap.Snapshot{ID: "x", Time: epoch.AddDate(9, 0, 0), Pinned: true}), noneLive); !slices.Equal(more.Expired, r.Expired) {
			t.Fatalf("expired %v, then %v", r.Expired, more.Expired)
		}
	})
}

func BenchmarkRetention(b *testing.B) {
	files := make([]int64, 10_000)
	for i := range files {
		files[i] = int64(50_000 - i%700*3)
	}
	all := series(1, files...)
	for b.Loop() {
		defaultKeep.Apply(all, noneLive)
	}
}
