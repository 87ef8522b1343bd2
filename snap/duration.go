package snap

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode"
)

const (
	day  = 24 * time.Hour
	week = 7 * day
)

var errNoDuration = errors.New("is not a length of time")

// ParseDuration reads a length of time such as 90s, 1h30m, 1.5h, 2d or
// "5 minutes", in any letter case. m is minutes, and a day is 24 hours. The error
// reads on from the text: "has no unit".
func ParseDuration(text string) (time.Duration, error) {
	const blanks = " \t"
	var sum time.Duration
	rest := strings.ToLower(text)
	// take cuts from rest any blanks and then the wanted characters, which it returns.
	take := func(wanted func(rune) bool) string {
		from := strings.TrimLeft(rest, blanks)
		rest = strings.TrimLeftFunc(from, wanted)
		return from[:len(from)-len(rest)]
	}
	for {
		n, err := strconv.ParseFloat(take(func(r rune) bool { return r == '.' || '0' <= r && r <= '9' }), 64)
		if err != nil {
			return 0, errNoDuration
		}
		name := take(unicode.IsLetter)
		unit := unitOf(name)
		switch {
		case name == "" && rest == "":
			return 0, errors.New("has no unit (s, m, h, d or w)")
		case name == "":
			return 0, errNoDuration
		case unit == 0:
			return 0, errors.New("has a unit other than s, m, h, d or w")
		case n*float64(unit) >= float64(math.MaxInt64-sum)-float64(day):
			return 0, errors.New("is longer than 292 years")
		}
		whole, fraction := math.Modf(n)
		sum += time.Duration(whole)*unit + time.Duration(math.Round(fraction*float64(unit)))
		if strings.TrimLeft(rest, blanks) == "" {
			return sum, nil
		}
	}
}

func unitOf(name string) time.Duration {
	switch name {
	case "ms":
		return time.Millisecond
	case "s", "sec", "secs", "second", "seconds":
		return time.Second
	case "m", "min", "mins", "minute", "minutes":
		return time.Minute
	case "h", "hr", "hrs", "hour", "hours":
		return time.Hour
	case "d", "day", "days":
		return day
	case "w", "week", "weeks":
		return week
	}
	return 0
}
