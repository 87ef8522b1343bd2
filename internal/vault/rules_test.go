package vault

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/snap"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const day = 24 * time.Hour

// monday is the start of a week.
var monday = time.Date(2030, 1, 7, 0, 0, 0, 0, time.UTC)

func rootOf(path string, totals snap.Totals) snap.Root {
	totals.Counted = true
	return snap.Root{Path: path, Parts: []snap.Part{{Path: path, Backend: snap.Copy, Totals: totals}}}
}

func taken(id string, at time.Duration, trigger snap.Trigger) snap.Snapshot {
	return snap.Snapshot{ID: snap.ID(id), Time: monday.Add(at), Trigger: trigger, Roots: []snap.Root{rootOf("/p", snap.Totals{Files: 1})}}
}

func received(id string, at time.Duration) snap.Snapshot {
	s := taken(id, at, snap.Manual)
	s.Receipt = snap.Receipt{Number: 1, Time: s.Time, Until: s.Time.Add(DefaultHold)}
	return s
}

func listingOf(records ...snap.Snapshot) *listing {
	l := &listing{at: map[snap.ID]int{}, gone: map[snap.ID]bool{}, settled: map[snap.ID]snap.Totals{}, hold: DefaultHold}
	for _, record := range records {
		l.note(record)
	}
	return l
}

func names(snapshots []*snap.Snapshot) string {
	var ids []string
	for _, s := range snapshots {
		ids = append(ids, string(s.ID))
	}
	return strings.Join(ids, " ")
}

func TestWhatExpires(t *testing.T) {
	other := received("other", 2*day)
	other.Roots = []snap.Root{rootOf("/q", snap.Totals{})}
	records := []snap.Snapshot{received("first", day), received("second", 2*day), other, received("next", 8*day), taken("unknown", 0, snap.Manual)}
	records[1].Time, records[1].Pinned = monday, true // Neither is the vault's own word.
	for now, want := range map[time.Duration]string{
		16 * day: "[]", 16*day + 1: "[second]", 71 * day: "[second]", 71*day + 1: "[first second]", 99 * day: "[first second other next]",
	} {
		if got := fmt.Sprint(expired(records, monday.Add(now))); got != want {
			t.Errorf("after %v: got %s, want %s", now, got, want)
		}
	}
}

func TestNoLaterSnapshotShortensTheStayOfAnother(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var records []snap.Snapshot
		for range rapid.IntRange(1, 12).Draw(t, "records") {
			before := keptUntil(records)
			s := received("x", time.Duration(rapid.IntRange(0, 30).Draw(t, "received"))*day)
			s.Time = monday.Add(time.Duration(rapid.IntRange(-99, 99).Draw(t, "claimed")) * day)
			s.Roots = []snap.Root{rootOf(rapid.SampledFrom([]string{"/p", "/q"}).Draw(t, "root"), snap.Totals{Pending: rapid.Int64Range(0, 1).Draw(t, "pending")})}
			records = append(records, s)
			after := keptUntil(records)
			if !slices.Equal(before, after[:len(before)]) || after[len(before)].Before(s.Receipt.Until) {
				t.Fatalf("was %v, is %v", before, after)
			}
		}
	})
}

func TestWhatIsSent(t *testing.T) {
	own := []snap.Snapshot{
		taken("early", 10*time.Minute, snap.Schedule), taken("hourly", 50*time.Minute, snap.Schedule),
		taken("start", 61*time.Minute, snap.SessionStart), taken("step", 62*time.Minute, snap.Checkpoint),
		taken("pin", 63*time.Minute, snap.Checkpoint), taken("end", 64*time.Minute, snap.SessionEnd),
		taken("safety", 65*time.Minute, snap.BeforeRestore), taken("label", 66*time.Minute, snap.Manual),
		taken("newest", 67*time.Minute, snap.Manual),
	}
	own[4].Pinned, own[7].Label = true, "x"
	now := monday.Add(70 * time.Minute)
	check := func(got []*snap.Snapshot, want string) {
		t.Helper()
		if names(got) != want {
			t.Errorf("got %s, want %s", names(got), want)
		}
	}
	check(unsent(own, listingOf(), now, false), "hourly start pin end label")
	check(unsent(own, listingOf(), now, true), "hourly start pin end label newest")
	check(unsent(own, listingOf(), now.Add(time.Hour), false), "hourly start pin end label newest")
	check(unsent(own, listingOf(own[0], own[2]), now, false), "pin end label")

	vault := listingOf()
	vault.gone = map[snap.ID]bool{"hourly": false, "start": false, "pin": false, "label": true}
	check(unsent(own, vault, now, false), "pin end")
	vault.gone["pin"] = true
	check(unsent(own, vault, now, false), "end")

	partial := own[2]
	partial.Roots = []snap.Root{rootOf("/p", snap.Totals{Gaps: 1, Pending: 1})}
	check(unsent(own[2:3], listingOf(partial), now, false), "start")

	held := own[4]
	held.Receipt.Until = monday.Add(DefaultHold)
	vault = listingOf(held)
	vault.now = monday.Add(6 * day)
	check(toRenew(own, vault), "")
	vault.now = monday.Add(8 * day)
	check(toRenew(own, vault), "pin")
}

func TestWhatRetentionDroppedIsNotLost(t *testing.T) {
	keep := snap.Keep{All: 6 * time.Hour, Weekly: 8, Sessions: 30 * day}
	held := []snap.Snapshot{taken("hourly", time.Hour, snap.Schedule), taken("start", 2*time.Hour, snap.SessionStart), taken("last", 3*time.Hour, snap.Schedule)}
	for own, want := range map[int]int{0: 0, 1: 0, 2: 1, 3: 3} {
		if got := lost(held[own:], held, keep, monday.Add(3*day)); len(got) != want {
			t.Errorf("without the first %d, %d are lost", own, len(got))
		}
	}
}

func TestWhichRootAPullKeeps(t *testing.T) {
	type totals = snap.Totals
	for name, c := range map[string]struct {
		own, held totals
		damaged   bool
		want      rootFate
	}{
		"the same":             {own: totals{Files: 5}, held: totals{Files: 5}, want: keepOwn},
		"damaged":              {own: totals{Files: 5}, held: totals{Files: 5}, damaged: true, want: takeVaults},
		"forgotten":            {own: totals{Files: 4}, held: totals{Files: 5}, want: takeVaults},
		"rescued since":        {own: totals{Files: 6}, held: totals{Files: 5}, want: keepOwn},
		"rescued, and damaged": {own: totals{Files: 6}, held: totals{Files: 5}, damaged: true, want: keepBoth},
		"only promised":        {own: totals{Files: 5}, held: totals{Pending: 1}, damaged: true, want: keepOwn},
		"filled in the vault":  {own: totals{Pending: 1}, held: totals{Files: 5}, want: takeVaults},
		"each has its own":     {own: totals{Files: 2}, held: totals{Files: 3, Pending: 1}, want: keepBoth},
	} {
		own, held := rootOf("/p", c.own), rootOf("/p", c.held)
		if got := fateOf(&own, &held, !c.damaged); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}

func TestAPullKeepsARecordThatHasTakenTheVaultsID(t *testing.T) {
	own, held := taken("bcdfgh", time.Hour, snap.Manual), received("bcdfgh", 0)
	own.Roots[0].Path = "/own"
	got := merged(&own, &held, []rootFate{takeVaults}, monday)
	if len(got) != 2 || got[0].ID != held.ID || got[0].Receipt.Number != 0 || got[1].ID != "" || got[1].Roots[0].Path != "/own" {
		t.Errorf("got %+v", got)
	}
}
