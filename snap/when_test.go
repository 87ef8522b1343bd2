package snap_test

import (
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/snapguard/snapguard/snap"
)

func berlin(t testing.TB, text string) time.Time {
	t.Helper()
	zone, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	at, err := time.Parse(time.RFC3339, text)
	if err != nil {
		t.Fatal(err)
	}
	return at.In(zone)
}

func TestWhenTimes(t *testing.T) {
	now := berlin(t, "2026-12-25T15:00:00+01:00")
	const almostOne = time.Second - 1
	for ago, texts := range map[time.Duration][]string{
		0:                             {"0s-ago", "15:00"},
		5 * time.Minute:               {"5m-ago", "5M-AGO", "5 minutes ago", " 5  min ago ", "5.minutes.ago", "300s-ago", "5-minutes-ago"},
		90 * time.Minute:              {"1h30m-ago", "1.5h-ago", "1 hour 30 minutes ago", "1:30pm"},
		time.Hour:                     {"an hour ago", "2 PM", "today 14:00"},
		24 * time.Hour:                {"yesterday", "Yesterday", "1d-ago", "yesterday 15:00"},
		14 * 24 * time.Hour:           {"2w-ago"},
		30 * time.Minute:              {"14:30", "2026-12-25 14:30", "2026-12-25t14:30", "2026-12-25T13:30:00.0Z", "2026-12-25 14:30 +0100"},
		30*time.Minute - almostOne:    {"14:30:00", "2026-12-25T13:30:00Z", "2026-12-25t15:30:00+02:00"},
		23*time.Hour + 59*time.Minute: {"15:01"},
		5*time.Hour + 48*time.Minute:  {"9:12", "09:12"},
		750 * time.Millisecond:        {"2026-12-25T13:59:59.25Z"},
	} {
		for _, text := range texts {
			if got, err := snap.ParseWhen(text, now); err != nil || got.Kind != snap.AtTime || now.Sub(got.Time) != ago {
				t.Errorf("%q is %v ago (%v), want %v", text, now.Sub(got.Time), err, ago)
			}
		}
	}
}

func TestWhenNames(t *testing.T) {
	for text, want := range map[string]snap.When{
		"START": {Kind: snap.AtStart}, "end": {Kind: snap.AtEnd}, "Now": {Kind: snap.AtNow},
		"KQzt": {Kind: snap.ByID, Text: "kqzt"}, "dago": {Kind: snap.ByID, Text: "dago"},
		"@Before  5m-ago": {Kind: snap.ByLabel, Text: "Before  5m-ago"},
	} {
		if got, err := snap.ParseWhen(text, time.Now()); err != nil || got != want {
			t.Errorf("%q gives %+v, %v", text, got, err)
		}
	}
}

func TestWhenRefusals(t *testing.T) {
	now := berlin(t, "2026-12-25T15:00:00+01:00")
	for text, want := range map[string]string{
		"": "is not a time", "@": "is not a time", "25:00": "is not a time", "01/02/2026": "is not a time",
		"2026-02-30 10:00": "is not a time", "src/a.go": "is not a time", "\x1b[2J": `"\x1b[2J"`,
		"5m": "write 5m-ago", "5 minutes": "write 5minutes-ago", "5-ago": "has no unit", "5mo-ago": "has a unit other than",
		"-5m-ago": "is not a length of time", "1,5h-ago": "is not a length of time", "99999999999999999999h-ago": "292 years",
		"15000w15000w-ago": "292 years", "2026-12-25 15:01": "is in the future",
		"2026-10-25 02:30":        "write 2026-10-25T02:30:00+02:00 or 2026-10-25T02:30:00+01:00",
		"2026-03-29 02:30":        "never came",
		strings.Repeat("1", 2000): "too long",
	} {
		if got, err := snap.ParseWhen(text, now); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.30q gives %+v, %v; want %s", text, got, err, want)
		}
	}
}

func TestTimeOfDayAroundSummerTime(t *testing.T) {
	for _, c := range []struct{ now, text, want string }{
		{"2026-10-25T12:00:00+01:00", "02:30", ""},
		{"2026-10-25T02:45:00+02:00", "02:30", "2026-10-25T02:30:00+02:00"},
		{"2026-10-25T02:15:00+01:00", "02:30", "2026-10-25T02:30:00+02:00"},
		{"2026-10-26T01:00:00+01:00", "02:30", ""},
		{"2026-10-25T12:00:00+01:00", "13:00", "2026-10-24T13:00:00+02:00"},
		{"2026-10-25T12:00:00+01:00", "yesterday", "2026-10-24T13:00:00+02:00"},
		{"2026-03-29T12:00:00+02:00", "02:30", ""},
	} {
		got, err := snap.ParseWhen(c.text, berlin(t, c.now))
		if (err != nil) != (c.want == "") || err == nil && !got.Time.Equal(berlin(t, c.want)) {
			t.Errorf("%s at %s gives %v, %v; want %q", c.text, c.now, got.Time, err, c.want)
		}
	}
}

func FuzzParseWhen(f *testing.F) {
	for _, text := range []string{"1h30m-ago", "5 minutes ago", "14:30", "2026-10-25 02:30", "2026-12-25T13:30:00.5Z", "@a", "abc",
		"abc:end", "last friday at noon", "Fri Dec 25 14:30:00 CET 2026", "29th feb", "2026-12-24", "3 pm yesterday"} {
		f.Add(text)
	}
	now := berlin(f, "2026-12-25T15:00:00+01:00")
	f.Fuzz(func(t *testing.T, text string) {
		got, err := snap.ParseWhen(text, now)
		switch {
		case err != nil && strings.ContainsAny(err.Error(), "\x1b\n\r"):
			t.Errorf("the error is not safe to print: %q", err)
		case err == nil && (got.Kind == 0 || got.Time.Sub(now) >= time.Second):
			t.Errorf("got %+v", got)
		}
	})
}

func TestChoose(t *testing.T) {
	// Times are in minutes, and the time asked for is 100.
	start := func(id string, minute int) snap.Snapshot {
		return inSession(taken(id, minute, 1), id, snap.SessionStart, minute)
	}
	old, elsewhere := taken("old", 0, 1), start("far", 102)
	elsewhere.Session.Workspace = "/other"
	unrelated := start("unrelated", 90)
	unrelated.Roots[0].Path = "/other"
	for name, c := range map[string]struct {
		snapshots              []snap.Snapshot
		live                   snap.ID
		workspace, want, older string
	}{
		"the newest before":        {snapshots: []snap.Snapshot{old, taken("a", 100, 1), taken("b", 101, 1)}, want: "a"},
		"none as old":              {snapshots: []snap.Snapshot{taken("a", 101, 1), start("s", 102)}},
		"no safety snapshot":       {snapshots: []snap.Snapshot{old, as(snap.BeforeRestore, taken("a", 99, 1))}, want: "old"},
		"one that covers":          {snapshots: []snap.Snapshot{old, unrelated}, want: "old"},
		"a nearer start":           {snapshots: []snap.Snapshot{old, start("s", 103), start("t", 104)}, workspace: "/w", want: "s", older: "old"},
		"the only start":           {snapshots: []snap.Snapshot{start("s", 900)}, live: "s", want: "s"},
		"a start no nearer":        {snapshots: []snap.Snapshot{taken("a", 97, 1), start("s", 103)}, want: "a"},
		"another workspace's":      {snapshots: []snap.Snapshot{old, elsewhere}, workspace: "/w", want: "old"},
		"any workspace's":          {snapshots: []snap.Snapshot{old, elsewhere}, want: "far", older: "old"},
		"another session is live":  {snapshots: []snap.Snapshot{start("a", 0), start("s", 103)}, live: "a", want: "a"},
		"another session died":     {snapshots: []snap.Snapshot{start("a", 0), start("s", 103)}, want: "s", older: "a"},
		"a session somewhere else": {snapshots: []snap.Snapshot{old, unrelated, start("s", 103)}, live: "unrelated", want: "s", older: "old"},
		"another ended later": {
			snapshots: []snap.Snapshot{start("a", 0), start("s", 103), inSession(taken("e", 110, 1), "a", snap.SessionEnd, 0)}, want: "a"},
		"the clock was set back": {snapshots: []snap.Snapshot{old, taken("a", 99, 1), taken("b", 160, 1), taken("c", 95, 1)}, want: "c"},
	} {
		covers := func(s *snap.Snapshot) bool { return s.Root("/w") != nil }
		got, ok := snap.Choose(c.snapshots, epoch.Add(100*time.Minute), covers, c.workspace, func(id snap.ID) bool { return id == c.live })
		id := func(s *snap.Snapshot) string {
			if s == nil {
				return ""
			}
			return string(s.ID)
		}
		if id(got.Snapshot) != c.want || id(got.Older) != c.older || ok != (c.want != "") {
			t.Errorf("%s: chose %q over %q, want %q over %q", name, id(got.Snapshot), id(got.Older), c.want, c.older)
		}
	}
}
