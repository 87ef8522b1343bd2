package snap

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var errNoTime = errors.New("is not a time, an id or a label; " + whenForms)

var (
	// clockInText finds a time of day among other words.
	clockInText = regexp.MustCompile(`\b(noon|midnight|\d\d?(:\d\d){0,2} ?[ap]m|\d\d?(:\d\d){1,2})\b`)
	dateInText  = regexp.MustCompile(`\b\d{4}-\d\d-\d\d\b`)
	dayOfMonth  = regexp.MustCompile(`^(\d\d?)(st|nd|rd|th)?$`)
	separators  = strings.NewReplacer(",", " ", ".", " ", "-", " ", "_", " ")
)

// A calendarDay is a day as it was named. What was not said is zero.
type calendarDay struct {
	year, day int
	month     time.Month
	weekday   *time.Weekday
	// last is set by "last friday", which is never today.
	last bool
}

// parseCalendar reads a day, a time of day, or both in either order: "friday",
// "noon yesterday", "dec 25 14:30". A day alone stands for its end. The text is in
// lower case.
func parseCalendar(text string, now time.Time) (time.Time, error) {
	clockText := clockInText.FindString(text)
	named, err := parseDay(strings.Replace(text, clockText, " ", 1), now)
	if err != nil {
		return time.Time{}, err
	}
	if clockText == "" {
		date, err := named.date(wallClock(now))
		if err != nil {
			return time.Time{}, err
		}
		return endOfDay(date, now), nil
	}
	clock, err := parseTimeOfDay(clockText)
	if err != nil {
		return time.Time{}, err
	}
	if named == (calendarDay{}) {
		return lastAt(clock, now)
	}
	date, err := named.date(wallClock(now))
	if err != nil {
		return time.Time{}, err
	}
	wall := time.Date(date.Year(), date.Month(), date.Day(), clock.Hour(), clock.Minute(), clock.Second(), 0, time.UTC)
	if named.month == 0 && wall.After(wallClock(now)) {
		wall = wall.Add(-week) // It is that day of the week, but not yet that time.
	}
	return exactlyOne(instants(wall, now.Location()))
}

func parseTimeOfDay(text string) (time.Time, error) {
	text = strings.NewReplacer("noon", "12:00", "midnight", "00:00", " ", "").Replace(text)
	for _, layout := range []string{"15:04", "15:04:05", "3pm", "3:04pm", "3:04:05pm"} {
		if clock, err := time.Parse(layout, text); err == nil {
			return clock, nil
		}
	}
	return time.Time{}, errNoTime
}

// parseDay reads the words for a day, of which there may be none.
func parseDay(text string, now time.Time) (calendarDay, error) {
	var named calendarDay
	// once is false if a part of the day has been named twice.
	once := true
	set := func(part *int, value int) { once, *part = once && *part == 0 && value != 0, value }
	setMonth := func(month time.Month) { once, named.month = once && named.month == 0, month }
	setDate := func(date time.Time) {
		set(&named.year, date.Year())
		setMonth(date.Month())
		set(&named.day, date.Day())
	}
	if digits := dateInText.FindString(text); digits != "" {
		date, err := time.Parse(time.DateOnly, digits)
		if err != nil {
			return named, errNoSuchDay
		}
		setDate(date)
		text = strings.Replace(text, digits, " ", 1)
	}
	zone, _ := now.Zone()
	for _, word := range strings.Fields(separators.Replace(text)) {
		weekday, isWeekday := byName(word, time.Sunday, time.Saturday)
		month, isMonth := byName(word, time.January, time.December)
		number, _ := strconv.Atoi(strings.TrimRight(word, "stndrh")) // It is used only if the word is one.
		switch {
		case word == "at" || word == "on" || strings.EqualFold(word, zone):
		case word == "last":
			named.last = true
		case word == "today":
			setDate(wallClock(now))
		case word == "yesterday":
			setDate(wallClock(now).Add(-day))
		case isWeekday && named.weekday == nil:
			named.weekday = &weekday
		case isMonth:
			setMonth(month)
		case dayOfMonth.MatchString(word):
			set(&named.day, number)
		case len(word) == 4 && number >= 1900: // Less may be a zone, as in -1000.
			set(&named.year, number)
		default:
			return named, errNoTime
		}
	}
	hasDate := named.month != 0 && named.day != 0
	hasPartOfOne := named.month != 0 || named.day != 0 || named.year != 0
	if !once || hasPartOfOne && !hasDate || named.last && (hasDate || named.weekday == nil) {
		return named, errNoTime
	}
	return named, nil
}

// byName finds a month or a day of the week by its name, or by three or more of
// its first letters.
func byName[T interface {
	~int
	fmt.Stringer
}](word string, first, last T) (T, bool) {
	for value := first; value <= last; value++ {
		if len(word) >= 3 && strings.HasPrefix(strings.ToLower(value.String()), word) {
			return value, true
		}
	}
	return 0, false
}

var errNoSuchDay = errors.New("is not a time: the calendar has no such day")

// date returns the start of the last day that fits, as wallClock gives times.
func (c calendarDay) date(wallNow time.Time) (time.Time, error) {
	today := wallNow.Truncate(day)
	switch {
	case c.month == 0 && c.weekday == nil:
		return time.Time{}, errNoTime
	case c.month == 0:
		daysBack := (today.Weekday() - *c.weekday + 7) % 7
		if daysBack == 0 && c.last {
			daysBack = 7
		}
		return today.AddDate(0, 0, -int(daysBack)), nil
	}
	const mostYearsBetweenLeapDays = 8
	newest, oldest := today.Year(), today.Year()-mostYearsBetweenLeapDays
	if c.year != 0 {
		newest, oldest = c.year, c.year
	}
	for year := newest; year >= oldest; year-- {
		date := time.Date(year, c.month, c.day, 0, 0, 0, 0, time.UTC)
		if date.Day() != c.day || c.year == 0 && date.After(today) {
			continue
		}
		if c.weekday != nil && *c.weekday != date.Weekday() {
			return time.Time{}, fmt.Errorf("names two days, since %s is a %s", date.Format(time.DateOnly), date.Weekday())
		}
		return date, nil
	}
	return time.Time{}, errNoSuchDay
}

// endOfDay returns the last instant of a local day or, of today, now.
func endOfDay(date, now time.Time) time.Time {
	if date.Equal(wallClock(now).Truncate(day)) {
		return now
	}
	// Some zones change their clocks at midnight, so the last hour may come twice, or never.
	for wall := date.Add(day - time.Nanosecond); ; wall = wall.Add(-time.Hour) {
		if found := instants(wall, now.Location()); len(found) > 0 {
			return found[len(found)-1]
		}
	}
}
