package snap_test

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/snapguard/snapguard/snap"
)

func TestWhenDays(t *testing.T) {
	now := berlin(t, "2026-12-25T15:00:00+01:00") // A Friday.
	const end = " 23:59:59.999999999"
	for want, texts := range map[string][]string{
		"2026-12-25 15:00:00":           {"today", "Friday", "fri", "2026-12-25", "Dec 25"},
		"2026-12-24" + end:              {"thursday", "thurs", "last thursday", "2026-12-24", "dec 24", "24 December", "Dec 24th, 2026", "24-dec-2026"},
		"2026-12-19" + end:              {"saturday", "on sat"},
		"2026-12-18" + end:              {"last friday", "LAST-FRIDAY", "last.fri"},
		"2026-12-18 15:00:00":           {"last week", "last-week", "last friday 3pm"},
		"2026-12-18 16:00:00":           {"friday 16:00"},
		"2026-11-25 15:00:00":           {"last month"},
		"2026-12-25 12:00:00":           {"noon", "today noon", "friday at noon", "12:00 today"},
		"2026-12-25 00:00:00":           {"midnight"},
		"2026-12-24 12:00:00":           {"yesterday noon", "noon yesterday", "yesterday at 12 pm", "2026-12-24 noon"},
		"2026-12-25 14:30:00":           {"Dec 25 14:30", "25 dec 14:30", "December 25, 2026 at 2:30 PM", "14:30 Dec 25", "Dec 25 2026 14:30"},
		"2026-12-05 09:05:00":           {"Dec  5 09:05", "dec 05 9:05"},
		"2026-12-25 14:30:07.999999999": {"Dec 25 14:30:07", "Fri Dec 25 14:30:07 CET 2026"},
		"2025-12-26 14:30:00":           {"Dec 26 14:30"},
		"2024-02-29" + end:              {"feb 29"},
		"2026-10-25" + end:              {"oct 25"},
	} {
		for _, text := range texts {
			got, err := snap.ParseWhen(text, now)
			if shown := got.Time.Format("2006-01-02 15:04:05.999999999"); err != nil || got.Kind != snap.AtTime || shown != want {
				t.Errorf("%q is %s (%v), want %s", text, shown, err, want)
			}
		}
	}
	if got, _ := snap.ParseWhen("last month", berlin(t, "2026-03-31T12:00:00+02:00")); got.Time.Format(time.DateOnly) != "2026-02-28" {
		t.Errorf("a month before the 31st of March is %s", got.Time)
	}
}

func TestWhenBounds(t *testing.T) {
	for text, want := range map[string]snap.When{
		"kqz:start": {Kind: snap.ByID, Text: "kqz", Bound: snap.AtStart}, "KQZ:End": {Kind: snap.ByID, Text: "kqz", Bound: snap.AtEnd},
		"Latest": {Kind: snap.AtLatest}, "@latest": {Kind: snap.ByLabel, Text: "latest"}, "@a:end": {Kind: snap.ByLabel, Text: "a:end"},
		"fr": {Kind: snap.ByID, Text: "fr"}, "th": {Kind: snap.ByID, Text: "th"},
	} {
		if got, err := snap.ParseWhen(text, time.Now()); err != nil || got != want {
			t.Errorf("%q gives %+v, %v", text, got, err)
		}
	}
}

func TestWhenDayRefusals(t *testing.T) {
	now := berlin(t, "2026-12-25T15:00:00+01:00")
	for text, want := range map[string]string{
		"2026-12-26": "in the future", "Dec 25 15:01": "in the future", "Jan 1 2027": "in the future",
		"feb 30": "no such day", "2026-02-29": "no such day", "Feb 29 2026": "no such day", "monday dec 25": "is a Friday",
		"dec 2026": "is not a time", "dec 0": "is not a time", "dec 24 25": "is not a time", "last dec 24": "is not a time",
		"next friday": "is not a time", "today yesterday": "is not a time", "friday 25:00": "is not a time", "noon 14:30": "is not a time",
		"Dec 25 14:30 PST": "is not a time", "Dec 25 14:30 -0800": "is not a time", "Dec 25 14:30 +1000": "is not a time",
		"Dec 25 14:30 -1000": "is not a time", ":end": "is not a time",
		"Oct 25 02:30": "ambiguous", "Mar 29 02:30": "never came", "kqz:middle": "kqz:start or kqz:end", "kqz:": "kqz:start",
	} {
		if got, err := snap.ParseWhen(text, now); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %+v, %v; want %s", text, got, err, want)
		}
	}
}

// The first two of these zones have changed their clocks at midnight.
func TestADayEndsWhereTheNextBegins(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, name := range []string{"America/Sao_Paulo", "America/Havana", "Europe/Berlin", "Pacific/Kiritimati"} {
		zone, err := time.LoadLocation(name)
		if err != nil {
			t.Fatal(err)
		}
		for days := range 365 {
			then := time.Date(2017, time.January, 1+days, 12, 0, 0, 0, zone)
			now := then.AddDate(0, 0, 1+random.IntN(6))
			for _, layout := range []string{time.DateOnly, "Jan 2", "Monday", "last Mon"} {
				got, err := snap.ParseWhen(then.Format(layout), now)
				if err != nil || got.Time.YearDay() != then.YearDay() || got.Time.Add(1).YearDay() == then.YearDay() {
					t.Fatalf("%q at %s is %s, %v", then.Format(layout), now, got.Time, err)
				}
			}
		}
	}
}
