package textfmt

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Size gives a number of bytes in binary units: "512 B", "1.5 MiB", "265 MiB".
func Size(bytes int64) string {
	if bytes < 1024 {
		return fmt.Sprintf("%d B", bytes)
	}
	value, unit := float64(bytes)/1024, 0
	for ; value >= 1023.5; value /= 1024 {
		unit++
	}
	decimals := 0
	if value < 9.95 {
		decimals = 1
	}
	return fmt.Sprintf("%.*f %ciB", decimals, value, "KMGTPE"[unit])
}

// Number groups the digits of n: "78,597".
func Number(n int64) string {
	s := strconv.FormatInt(n, 10)
	for i := len(s) - 3; i > 0 && s[i-1] != '-'; i -= 3 {
		s = s[:i] + "," + s[i:]
	}
	return s
}

// Count gives n with its noun: "1 file", "2 directories", "3 branches".
func Count(n int64, noun string) string {
	ends := func(suffix string) bool { return strings.HasSuffix(noun, suffix) }
	switch {
	case n == 1:
	case ends("y") && !ends("ay") && !ends("ey"):
		noun = noun[:len(noun)-1] + "ies"
	case ends("s") || ends("x") || ends("ch") || ends("sh"):
		noun += "es"
	default:
		noun += "s"
	}
	return Number(n) + " " + noun
}

// Span gives a duration in its largest fitting unit: "14 minutes", "5 hours".
func Span(d time.Duration) string {
	const day = 24 * time.Hour
	switch d = d.Abs(); {
	case d < time.Second:
		return "under a second"
	case d < time.Minute:
		return Count(int64(d/time.Second), "second")
	case d < 2*time.Hour:
		return Count(int64(d/time.Minute), "minute")
	case d < 2*day:
		return Count(int64(d/time.Hour), "hour")
	}
	return Count(int64(d/day), "day")
}

// Clock gives t in now's time zone: "today 09:12", "2026-03-01 09:12".
func Clock(t, now time.Time) string {
	t = t.In(now.Location())
	day := t.Format(time.DateOnly)
	switch day {
	case now.Format(time.DateOnly):
		day = "today"
	case now.AddDate(0, 0, -1).Format(time.DateOnly):
		day = "yesterday"
	}
	return day + t.Format(" 15:04")
}

// Moment gives t with its age: "today 09:12, 5 hours ago".
func Moment(t, now time.Time) string {
	switch age := now.Sub(t); {
	case age.Abs() < time.Second:
		return Clock(t, now) + ", just now"
	case age < 0:
		return Clock(t, now) + ", " + Span(age) + " from now"
	default:
		return Clock(t, now) + ", " + Span(age) + " ago"
	}
}
