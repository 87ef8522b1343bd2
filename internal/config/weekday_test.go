package config

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func TestWeekdaySevenIsSunday(t *testing.T) {
	for field, want := range map[string]string{
		"7": "0", "07": "0", "0": "0", "7-7": "0", "5-7": "056", "0-7": "0123456", "1-7": "0123456", "1,7": "01", "7,3-4": "034",
		"1-7/2": "0135", "2-7/2": "246", "fri-7": "056", "Sat-Sun": "06", "sun-tue": "012", "*/7": "0", "1-5": "12345",
		"8": "refused", "5-8": "refused", "8-7": "refused", "7-1": "refused", "1-7/0": "refused", "x-7": "refused", "17": "refused",
	} {
		got := "refused"
		if schedule, err := parseSchedule("7 7 * 7 " + field); err == nil {
			var days strings.Builder
			sunday := time.Date(2024, 7, 7, 0, 0, 0, 0, time.Local)
			for at := schedule.Next(sunday); at.Before(sunday.AddDate(0, 0, 7)); at = schedule.Next(at) {
				fmt.Fprint(&days, int(at.Weekday()))
			}
			got = days.String()
		}
		if got != want {
			t.Errorf("weekdays %s: got %s, want %s", field, got, want)
		}
	}
}
