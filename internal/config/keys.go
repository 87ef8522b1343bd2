package config

import (
	"strings"
)

// A key is one setting.
type key struct {
	name string
	// example is a good value, as it is written in the file.
	example string
	// set takes the value, or for a list each item, whatever its type in TOML.
	// Its error reads on from the value: "is not a size".
	set func(text string) error
}

func (k *key) isList() bool { return k.example[0] == '[' }

// keys returns every key, bound to its place in c.
func (c *Config) keys(home string) []key {
	parseRoot := func(text string) (string, error) { return parseRoot(text, home) }
	return []key{
		{"roots", `["~/notes", "/srv/site"]`, each(&c.Roots, parseRoot)},
		{"exclude", `["*.iso", "/build/"]`, each(&c.Exclude, parsePattern)},
		{"home.exclude", `["~/Videos", "!~/.cache/keep"]`, each(&c.Home.Exclude, parsePattern)},
		{"home.max_file_size", `"100MiB"`, into(&c.Home.MaxFileSize, aboveZero(parseBytes))},
		{"home.wait", `"30s"`, into(&c.Home.Wait, parseDuration)},
		{"store.max_size", `"20%" or "50GiB"`, into(&c.Store.MaxSize, aboveZero(parseSize))},
		{"store.min_free", `"5%" or "5GiB"`, into(&c.Store.MinFree, parseSize)},
		{"store.seal", `true or false`, into(&c.Store.Seal, parseBool)},
		{"schedule.workspace", `"@every 1m" or "*/5 * * * *"`, into(&c.Schedule.Workspace, parseSchedule)},
		{"schedule.home", `"@every 5m" or "0 * * * *"`, into(&c.Schedule.Home, parseSchedule)},
		{"keep.all", `"6h"`, into(&c.Keep.All, parseDuration)},
		{"keep.hourly", `48`, into(&c.Keep.Hourly, parseCount)},
		{"keep.daily", `14`, into(&c.Keep.Daily, parseCount)},
		{"keep.weekly", `8`, into(&c.Keep.Weekly, parseCount)},
		{"keep.sessions", `"30d"`, into(&c.Keep.Sessions, parseDuration)},
		{"agents.tell", `true or false`, into(&c.Agents.Tell, parseBool)},
		{"metrics.listen", `"127.0.0.1:9847", or "" for none`, into(&c.Metrics.Listen, parseAddress)},
		{"vault.address", `"ssh://vault@HOST", "unix:/run/vault.sock" or "/mnt/disk/vault"`, c.Vault.setAddress(home)},
		{"vault.wait", `"10s"`, into(&c.Vault.Wait, parseDuration)},
	}
}

func into[T any](field *T, parse func(string) (T, error)) func(string) error {
	return func(text string) error {
		value, err := parse(strings.Join(strings.Fields(text), " "))
		if err == nil {
			*field = value
		}
		return err
	}
}

func each(list *[]string, parse func(string) (string, error)) func(string) error {
	return func(text string) error {
		item, err := parse(text)
		if err == nil {
			*list = append(*list, item)
		}
		return err
	}
}
