package config

import (
	"errors"
	"fmt"
	"math"
	"net"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"
	"github.com/robfig/cron/v3"

	"github.com/snapguard/snapguard/internal/exclude"
	"github.com/snapguard/snapguard/snap"
)

// aboveZero refuses 0, by which some mean "nothing" and others "no limit".
func aboveZero[T comparable](parse func(string) (T, error)) func(string) (T, error) {
	return func(text string) (T, error) {
		var zero T
		value, err := parse(text)
		if err == nil && value == zero {
			err = errors.New("must be more than zero")
		}
		return value, err
	}
}

func parseRoot(text, home string) (string, error) {
	text = strings.TrimSpace(text)
	if first, _, _ := strings.Cut(text, "/"); slices.Contains([]string{"~", "$HOME", "${HOME}"}, first) {
		text = home + text[len(first):]
	}
	if !filepath.IsAbs(text) || strings.ContainsRune(text, 0) {
		return "", errors.New("is not a path that begins with / or ~/")
	}
	if text = filepath.Clean(text); text == "/" {
		return "", errors.New("is the whole system, which cannot be a root")
	}
	return text, nil
}

func parsePattern(text string) (string, error) { return text, exclude.CheckPattern(text) }

func parseBytes(text string) (int64, error) {
	text = strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(text), "bytes"), "byte")
	if strings.Contains(text, ",") {
		return 0, errors.New("has a comma, which could mean decimals or thousands")
	}
	n, err := humanize.ParseBytes(strings.ReplaceAll(text, "_", ""))
	switch {
	case err != nil, strings.Contains(text, ".") && strings.Trim(text, "0123456789. ") == "" && !strings.HasSuffix(text, ".0"):
		return 0, errors.New("is not a size")
	case n > math.MaxInt64:
		return 0, errors.New("is too large")
	}
	return int64(n), nil
}

func parseSize(text string) (Size, error) {
	number, isShare := strings.CutSuffix(text, "%")
	if !isShare {
		n, err := parseBytes(text)
		return Size{Bytes: n}, err
	}
	percent, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if inRange := percent >= 0 && percent <= 100; err != nil || !inRange {
		return Size{}, errors.New("is not a share from 0% to 100%")
	}
	return Size{Percent: percent}, nil
}

func parseDuration(text string) (time.Duration, error) {
	if text == "0" {
		return 0, nil
	}
	return snap.ParseDuration(text)
}

func parseCount(text string) (int, error) {
	n, err := strconv.Atoi(strings.TrimSuffix(text, ".0"))
	if err != nil || n < 0 || n > 100_000 {
		return 0, errors.New("is not a whole number from 0 to 100000")
	}
	return n, nil
}

func parseBool(text string) (bool, error) {
	if text = strings.ToLower(text); text != "true" && text != "false" {
		return false, errors.New("is neither true nor false")
	}
	return text == "true", nil
}

func parseSchedule(text string) (Schedule, error) {
	if strings.HasPrefix(text, "@") {
		text = strings.ToLower(text)
	}
	if interval, ok := strings.CutPrefix(text, "@every "); ok {
		every, err := snap.ParseDuration(interval)
		if err == nil && every < time.Second {
			err = errors.New("is more often than once a second")
		}
		return Schedule{cron.Every(every), text}, err
	}
	// The library panics on a time zone with nothing after it.
	if !strings.HasPrefix(text, "@") && !strings.Contains(text, " ") {
		return Schedule{}, errors.New("is not in cron syntax")
	}
	schedule, err := cron.ParseStandard(sundayAsZero(text))
	if err != nil {
		return Schedule{}, fmt.Errorf("is not in cron syntax (%s)", excerpt(err.Error(), 120))
	}
	if beforeLeapDay := time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC); schedule.Next(beforeLeapDay).IsZero() {
		return Schedule{}, errors.New("names a day that never comes")
	}
	return Schedule{schedule, text}, nil
}

func parseAddress(text string) (string, error) {
	if text == "" {
		return "", nil
	}
	host, port, err := net.SplitHostPort(text)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	if err != nil || strings.ContainsFunc(host, func(r rune) bool { return r == '/' || r == ' ' || !unicode.IsPrint(r) }) {
		return "", errors.New("is not a host and a port")
	}
	return text, nil
}
