package snap

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// A WhenKind says how a When names a snapshot.
type WhenKind uint8

// The kinds. AtStart and AtEnd are of the workspace's last session, and AtNow is
// the live files. AtLatest is the newest snapshot.
const (
	AtTime WhenKind = iota + 1
	ByID
	ByLabel
	AtStart
	AtEnd
	AtNow
	AtLatest
)

// A When is a moment as the user named it.
type When struct {
	Kind WhenKind
	// Time is set for AtTime. A time given to the second stands for the end of
	// that second, so that it finds the snapshot that is listed with it.
	Time time.Time
	// Text is an id's prefix in lower case, or a label as it was typed. Letter
	// case does not matter in either.
	Text string
	// Bound is AtStart or AtEnd if the id was given as ID:start or ID:end.
	Bound WhenKind
}

const (
	maxWhen   = 1024
	whenForms = `try 5m-ago, 14:30, friday, "Dec 25 14:30", 2026-12-25, an id, ID:end, @label, start or latest`
)

// ParseWhen reads a WHEN. Local times are in now's location.
func ParseWhen(text string, now time.Time) (When, error) {
	if len(text) > maxWhen {
		return When{}, fmt.Errorf("%.20q… is too long for a time, an id or a label", text)
	}
	if label, ok := strings.CutPrefix(strings.TrimSpace(text), "@"); ok && label != "" {
		return When{Kind: ByLabel, Text: label}, nil
	}
	plain := strings.ToLower(strings.Join(strings.Fields(text), " "))
	switch plain {
	case "start":
		return When{Kind: AtStart}, nil
	case "end":
		return When{Kind: AtEnd}, nil
	case "now":
		return When{Kind: AtNow}, nil
	case "latest":
		return When{Kind: AtLatest}, nil
	}
	// An id has no vowels, so none is a word for a time.
	at, err := parseTime(plain, now)
	if err == nil {
		return When{Kind: AtTime, Time: at}, nil
	}
	id, bound, hasBound := strings.Cut(plain, ":")
	switch {
	case id == "" || id == "midnight" || strings.ContainsFunc(id, func(r rune) bool { return r < 'a' || r > 'z' }):
		return When{}, fmt.Errorf("%q %w", text, err)
	case !hasBound:
		return When{Kind: ByID, Text: id}, nil
	case bound == "start":
		return When{Kind: ByID, Text: id, Bound: AtStart}, nil
	case bound == "end":
		return When{Kind: ByID, Text: id, Bound: AtEnd}, nil
	}
	return When{}, fmt.Errorf("%q is no moment of a session or a step; write %s:start or %s:end", text, id, id)
}

func parseTime(text string, now time.Time) (time.Time, error) {
	switch separators.Replace(text) {
	case "yesterday":
		return now.Add(-day), nil
	case "last hour":
		return now.Add(-time.Hour), nil
	case "last week":
		return now.Add(-week), nil
	case "last month":
		// On the 31st it is the last day of a shorter month.
		return now.AddDate(0, 0, -max(now.Day(), now.AddDate(0, 0, -now.Day()).Day())), nil
	case "last year":
		return now.AddDate(-1, 0, 0), nil
	}
	if length, ok := strings.CutSuffix(text, "ago"); ok {
		return parseAgo(length, now)
	}
	if _, err := ParseDuration(strings.TrimPrefix(text, "-")); err == nil {
		return time.Time{}, fmt.Errorf("is a length of time; write %s-ago", strings.Trim(strings.ReplaceAll(text, " ", ""), "-"))
	}
	at, err := parseClock(strings.ToUpper(text), now)
	toTheSecond := isToTheSecond(text)
	if errors.Is(err, errNoTime) {
		at, err = parseCalendar(text, now)
		toTheSecond = strings.Count(text, ":") == 2
	}
	if err == nil && at.After(now) {
		err = fmt.Errorf("is in the future; it is now %s", now.Format("2006-01-02 15:04:05 MST"))
	}
	if toTheSecond {
		at = at.Add(time.Second - time.Nanosecond)
	}
	return at, err
}

// isToTheSecond reports whether a time has seconds, and no fraction of one.
func isToTheSecond(text string) bool {
	// What is past this length is a zone, which may have a colon too.
	dateAndTime := text[:min(len(text), len(time.DateTime))]
	return strings.Count(dateAndTime, ":") == 2 && !strings.ContainsAny(text, ".,")
}

// parseAgo reads what comes before "ago". As in git, dots may stand for spaces.
func parseAgo(text string, now time.Time) (time.Time, error) {
	spaced := []byte(text)
	isDigit := func(i int) bool { return i < len(text) && '0' <= text[i] && text[i] <= '9' }
	for i := 1; i < len(text); i++ {
		c := text[i]
		isDecimalPoint := c == '.' && isDigit(i-1) && isDigit(i+1)
		if c == '-' || c == '_' || c == '.' && !isDecimalPoint {
			spaced[i] = ' '
		}
	}
	text = string(spaced)
	article, unit, _ := strings.Cut(text, " ")
	if article == "a" || article == "an" {
		text = "1" + unit
	}
	length, err := ParseDuration(strings.TrimSpace(text))
	if err != nil {
		return time.Time{}, fmt.Errorf("%w; write it like 90s-ago, 5m-ago, 1h30m-ago or 2d-ago", err)
	}
	return now.Add(-length), nil
}

// parseClock reads a time of day, with or without a date and a zone.
func parseClock(text string, now time.Time) (time.Time, error) {
	dayName, clock, _ := strings.Cut(text, " ")
	switch dayName {
	case "TODAY":
		text = now.Format(time.DateOnly) + " " + clock
	case "YESTERDAY":
		text = wallClock(now).Add(-day).Format(time.DateOnly) + " " + clock
	}
	const dateEnd = len(time.DateOnly)
	if len(text) > dateEnd && text[dateEnd] == 'T' {
		text = text[:dateEnd] + " " + text[dateEnd+1:]
	}
	for _, clock := range []string{"15:04", "15:04:05", "3:04PM", "3:04 PM", "3PM", "3 PM"} {
		if wall, err := time.Parse(clock, text); err == nil {
			return lastAt(wall, now)
		}
		for _, zone := range []string{"", "Z07:00", "Z0700", " Z07:00", " Z0700"} {
			at, err := time.Parse(time.DateOnly+" "+clock+zone, text)
			switch {
			case err == nil && zone == "":
				return exactlyOne(instants(at, now.Location()))
			case err == nil:
				return at, nil
			}
		}
	}
	return time.Time{}, errNoTime
}

// lastAt returns the last time that the local clock showed a time of day.
func lastAt(clock, now time.Time) (time.Time, error) {
	today := wallClock(now)
	wall := time.Date(today.Year(), today.Month(), today.Day(), clock.Hour(), clock.Minute(), clock.Second(), clock.Nanosecond(), time.UTC)
	past := slices.DeleteFunc(instants(wall, now.Location()), func(t time.Time) bool { return t.After(now) })
	if len(past) == 0 && wall.After(today) {
		past = instants(wall.Add(-day), now.Location())
	}
	return exactlyOne(past)
}

// wallClock returns what t's local clock shows, as if that were UTC.
func wallClock(t time.Time) time.Time {
	_, offset := t.Zone()
	return t.UTC().Add(time.Duration(offset) * time.Second)
}

// instants returns the times at which a local clock shows wall: two where summer
// time ends, and none where it begins.
func instants(wall time.Time, local *time.Location) (found []time.Time) {
	for _, near := range []time.Time{wall.Add(-day), wall, wall.Add(day)} {
		_, offset := near.In(local).Zone()
		at := wall.Add(-time.Duration(offset) * time.Second).In(local)
		if wallClock(at).Equal(wall) && !slices.ContainsFunc(found, at.Equal) {
			found = append(found, at)
		}
	}
	return found
}

// exactlyOne returns the one instant in times, or says why there is none or more.
func exactlyOne(times []time.Time) (time.Time, error) {
	switch len(times) {
	case 0:
		return time.Time{}, errors.New("never came, because the clocks went forward then; name an earlier or a later time")
	case 1:
		return times[0], nil
	}
	return time.Time{}, fmt.Errorf("is ambiguous, because the clocks went back then; write %s or %s",
		times[0].Format(time.RFC3339), times[1].Format(time.RFC3339))
}
