package config

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

var weekdayNames = []string{"sun", "mon", "tue", "wed", "thu", "fri", "sat"}

// sundayAsZero rewrites the last field of a cron line for the library, whose
// weekdays run from 0 to 6. In a crontab 7 is Sunday too, and a range may end with it.
func sundayAsZero(line string) string {
	line = strings.TrimSpace(line)
	start := strings.LastIndexAny(line, " \t") + 1
	items := strings.Split(line[start:], ",")
	for i, item := range items {
		items[i] = withoutSeven(item)
	}
	return line[:start] + strings.Join(items, ",")
}

// withoutSeven lists the days of an item that reaches day 7. It returns any other
// as it is, for the library to judge.
func withoutSeven(item string) string {
	days, stepText, hasStep := strings.Cut(item, "/")
	from, to, isRange := strings.Cut(days, "-")
	if !isRange {
		to = from
	}
	first, last, step := weekday(from), weekday(to), 1
	if first > 0 && strings.EqualFold(to, "sun") {
		last = 7
	}
	if hasStep {
		step, _ = strconv.Atoi(stepText) // Zero, for what is no number, is refused below.
	}
	if last != 7 || first < 0 || first > last || step < 1 {
		return item
	}
	var listed []string
	for day := first; day <= last; day += min(step, 8) {
		listed = append(listed, fmt.Sprint(day%7))
	}
	return strings.Join(listed, ",")
}

// weekday returns the number of a day that is given by name or number, or -1.
func weekday(text string) int {
	if number, err := strconv.Atoi(text); err == nil {
		return number
	}
	return slices.Index(weekdayNames, strings.ToLower(text))
}
