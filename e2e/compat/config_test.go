package compat

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/snapguard/snapguard/internal/testing/testenv"
)

// sampleValues has one value of each form that a key may take.
var sampleValues = []string{
	`true`, `48`, `"100MiB"`, `"20%"`, `"1h30m"`, `"2d"`, `"5 minutes"`, `"@every 1m"`, `"*/10 9-17 * * 1-5"`,
	`"127.0.0.1:9847"`, `""`, `"~/notes"`, `["~/notes"]`, `["*.iso", "!keep.iso"]`,
}

func TestConfigurationKeys(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	settings := readGolden(t, "config.txt")
	if *record {
		for _, key := range documentedKeys(t) {
			for _, value := range sampleValues {
				settings[key+" = "+value] = ""
			}
		}
	}
	today := facts{}
	file := w.Top + "/config.toml"
	for setting := range settings {
		testenv.Must(t, os.WriteFile(file, []byte(setting+"\n"), 0o644))
		// prune refuses to run with any fault in the file.
		if w.Try("prune", "--dry-run", "--config", file).Code == 0 {
			today.add(setting, "accepted")
		}
	}
	testenv.Must(t, os.WriteFile(file, []byte("no_such_key = 1\n"), 0o644))
	w.Try("prune", "--dry-run", "--config", file).Exits(1)
	checkGolden(t, "config.txt", today)
}

// documentedKeys returns the names in the first column of the manual's tables.
// The binary cannot list its keys. A name that is no key is never accepted.
func documentedKeys(t *testing.T) []string {
	page, err := os.ReadFile("../../docs/configuration.md")
	testenv.Must(t, err)
	name := regexp.MustCompile("`([a-z_.]+)`")
	var keys []string
	for line := range strings.Lines(string(page)) {
		cells := strings.Split(line, "|")
		if len(cells) < 3 {
			continue
		}
		for _, match := range name.FindAllStringSubmatch(cells[1], -1) {
			keys = append(keys, match[1])
		}
	}
	return keys
}
