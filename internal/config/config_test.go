package config

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
	"unicode"

	"github.com/snapguard/snapguard/internal/exclude"
	"github.com/snapguard/snapguard/snap"
)

const everyKey = `# Every key.
roots = ["~/notes/", "/srv/site"]
exclude = ["*.iso"]

[home]
exclude = [
  "~/Videos",       # large
  "!~/.cache/keep",
]
max_file_size = "10 mb"
wait = "1m30s"

[store]
max_size = "12.5%"
min_free = 1_000_000
seal = false

[schedule]
workspace = "@every 30s"
home = "15 * * * *"

[keep]
all = "2h"
hourly = 1
daily = 2
weekly = 0
sessions = "7d"

[vault]
address = "ssh://v@host:22"
wait = "3s"
[agents]
tell = false
[metrics]
listen = ""
`

func values(t *testing.T, source string) Config {
	t.Helper()
	c, err := Parse("c.toml", []byte(source), "/h")
	if err != nil {
		t.Fatalf("%q: %v", source, err)
	}
	c.Path, c.Source, c.Faulty = "", nil, false
	return c
}

func TestEveryKey(t *testing.T) {
	got := values(t, everyKey)
	noon := time.Date(2026, 1, 1, 12, 0, 0, 0, time.Local)
	if a, b := got.Schedule.Workspace.Next(noon).Sub(noon), got.Schedule.Home.Next(noon).Sub(noon); a != 30*time.Second || b != 15*time.Minute {
		t.Errorf("the schedules are due in %v and %v", a, b)
	}
	want := Config{
		Roots: []string{"/h/notes", "/srv/site"}, Exclude: []string{"*.iso"},
		Home:     Home{[]string{"~/Videos", "!~/.cache/keep"}, 10_000_000, 90 * time.Second},
		Store:    Store{MaxSize: Size{Percent: 12.5}, MinFree: Size{Bytes: 1_000_000}},
		Keep:     snap.Keep{All: 2 * time.Hour, Hourly: 1, Daily: 2, Sessions: 7 * 24 * time.Hour},
		Schedule: got.Schedule,
		Vault:    Vault{Address{Kind: SSH, User: "v", Host: "host", Port: "22"}, 3 * time.Second},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestAsPeopleSaveIt(t *testing.T) {
	utf16 := "\xff\xfe" + strings.Join(strings.Split(everyKey, ""), "\x00") + "\x00"
	for clean, others := range map[string][]string{
		everyKey: {
			"\ufeff" + everyKey, strings.ReplaceAll(everyKey, "\n", "\r\n"), strings.ReplaceAll(everyKey, "\n", "\r"),
			strings.ReplaceAll(everyKey, `"`, "'"), strings.TrimSpace(everyKey), utf16, "# caf\xe9\n" + everyKey,
			strings.NewReplacer(" = ", "\u00a0=\u00a0", "\n  ", "\n\u00a0").Replace(everyKey),
		},
		"": {"\ufeff", "# nothing\n", "[home]\nmax_file_size = 104857600", `home = {max_file_size = " 100 mib "}`,
			`home.max_file_size = "102400KiB"`, `home.max_file_size = "104857600 bytes"`, "home.max_file_size = '100\u00a0MiB'",
			`home.max_file_size = 0x6400000`, `keep.all = "6 Hours"`, `keep.all = "360m"`, `keep.hourly = "48"`,
			`store.max_size = "20 %"`, `store.seal = "True"`, `schedule.home = "@EVERY  5m"`},
		`roots = ["/h/a"]`: {`roots = ["~/a/"]`, `roots = ["$HOME/b/../a"]`},
		`home.wait = "0s"`: {`home.wait = 0`},
	} {
		for _, source := range others {
			if got, want := values(t, source), values(t, clean); !reflect.DeepEqual(got, want) {
				t.Errorf("%q gives %+v, want %+v", source, got, want)
			}
		}
	}
}

func TestProblems(t *testing.T) {
	for source, want := range map[string]string{
		"\n[home]\nmax_filesize = '1MB'":      `line 3: unknown key home.max_filesize = '1MB'; the nearest is home.max_file_size`,
		"max_size = 5":                        `line 1: unknown key max_size = 5; the nearest is store.max_size`,
		"maxsize = 5":                         `the nearest is store.max_size`,
		"exlude = []":                         `the nearest is exclude`,
		"[keep]\nroots = []":                  `the nearest is roots, which goes above the first [table]`,
		"[stor]":                              `line 1: unknown table [stor]; the nearest is [store]`,
		"[[home]]":                            `line 1: [[home]] has too many brackets`,
		"\r\n[store]\r\nmax_size = \"lots\"":  `line 3: store.max_size = "lots" is not a size; write it like "20%" or "50GiB"`,
		"store.max_size = '120%'":             `is not a share from 0% to 100%`,
		"store.max_size = 'nan%'":             `is not a share from 0% to 100%`,
		"store.max_size = 0":                  `must be more than zero`,
		"store.max_size = 0.2":                `is not a size`,
		"store.min_free = -1":                 `is not a size`,
		"store.min_free = '1,5 GB'":           `has a comma`,
		"store.min_free = '9 EiB'":            `is too large`,
		"store.seal = 'maybe'":                `is neither true nor false`,
		"store.seal = [true]":                 `is not a single value`,
		"home.wait = 30":                      `home.wait = 30 has no unit`,
		"keep.all = '1 month'":                `has a unit other than`,
		"keep.daily = 1.5":                    `is not a whole number`,
		"keep.daily = 1\nkeep.daily = 2":      `line 2: keep.daily = 2 sets a key that line 1 has set`,
		"roots = '/a'":                        `roots = '/a' is not a list`,
		"roots = [\n'/a',\n'b']":              `line 3: in roots, 'b' is not a path that begins with / or ~/`,
		"roots = ['/']":                       `is the whole system`,
		"roots = ['/caf\xe9']":                `is not saved as UTF-8`,
		"exclude = [1]":                       `in exclude, 1 is not text in quotes`,
		"exclude = ['[a']":                    `in exclude, '[a' has an unfinished [`,
		"schedule.home = 'TZ=UTC'":            `is not in cron syntax`,
		"schedule.home = '61 * * * *'":        `is not in cron syntax`,
		"schedule.home = '0 0 30 2 *'":        `names a day that never comes`,
		"schedule.home = '@every 0s'":         `more often than once a second`,
		"metrics.listen = 9847":               `is not a host and a port`,
		"metrics.listen = 'a:99999'":          `is not a host and a port`,
		"[home]\nmax_file_size = 100MiB":      `line 2: max_file_size = 100MiB is not TOML`,
		"[home]\nwait = “1s”":                 `write home.wait like "30s"`,
		"exclude = ['a',\n":                   `line 1: exclude = ['a', is not TOML`,
		"\"\\u001b[2J\" = 1":                  `unknown key "\x1b[2J" = 1`,
		strings.Repeat("unknown = 1\n", 5000): `line 11: more problems follow`,
	} {
		if _, err := Parse("c.toml", []byte(source), "/h"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q gives %v\nwant %s", source, err, want)
		}
	}
}

func TestGoodKeysOutliveBadOnes(t *testing.T) {
	c, err := Parse("c.toml", []byte("roots = ['x', '/a']\nkeep.all = 'x'\nkeep.daily = 3 3\nkeep.weekly = 1\n"+
		"[home\nexclude = ['*']\n[store]\nseal = false\n"), "/h")
	want := Default().Keep
	want.Weekly = 1
	if err == nil || !slices.Equal(c.Roots, []string{"/a"}) || c.Keep != want || c.Exclude != nil || c.Store.Seal {
		t.Errorf("got %+v, %v", c, err)
	}
}

func TestLoad(t *testing.T) {
	t.Chdir(t.TempDir())
	if os.WriteFile("good", []byte(everyKey), 0o600) != nil || os.WriteFile("huge", nil, 0o600) != nil ||
		os.Truncate("huge", 1<<36) != nil || syscall.Mkfifo("fifo", 0o600) != nil {
		t.Fatal("cannot make the files")
	}
	if c, err := Load("good", "/h", false); err != nil || string(c.Source) != everyKey || c.Keep.Hourly != 1 {
		t.Errorf("got %+v, %v", c, err)
	}
	if c, err := Load("missing", "/h", false); err != nil || c.Source != nil || c.Path != "missing" {
		t.Errorf("a missing file gives %+v, %v", c, err)
	}
	for path, want := range map[string]string{"missing": "no such file", "huge": "limit of 1 MiB", "fifo": "not a regular", ".": "not a regular"} {
		if c, err := Load(path, "/h", true); err == nil || !strings.Contains(err.Error(), want) || c.Keep != Default().Keep {
			t.Errorf("%s gives %+v, %v", path, c, err)
		}
	}
}

func TestPath(t *testing.T) {
	for xdg, want := range map[string]string{"/x": "/x", "": "/h/.config", "relative": "/h/.config"} {
		env := map[string]string{"HOME": "/h", "XDG_CONFIG_HOME": xdg}
		if got := Path(func(name string) string { return env[name] }); got != filepath.Join(want, "snapguard/config.toml") {
			t.Errorf("XDG_CONFIG_HOME=%s gives %s", xdg, got)
		}
	}
}

func TestDefaultFloor(t *testing.T) {
	if floor := Default().Store.MinFree; floor.Of(1000) != 50 || floor.Of(1<<50) != 5<<30 {
		t.Errorf("the floor is %d of 1000 bytes, and %d of a pebibyte", floor.Of(1000), floor.Of(1<<50))
	}
}

func FuzzParse(f *testing.F) {
	for _, source := range []string{everyKey, "home = {wait = 1, a.b = [[]]}", "a = '''\n", "\xff\xfea", "schedule.home='TZ=UTC @daily'"} {
		f.Add([]byte(source))
	}
	f.Fuzz(func(t *testing.T, source []byte) {
		c, err := Parse("c.toml", source, "/h")
		if err != nil && strings.ContainsFunc(err.Error(), func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) }) {
			t.Errorf("the error is not safe to print: %q", err)
		}
		if _, err := exclude.Compile(snap.Rules{Root: "/h", Home: "/h", InHome: true, Exclude: c.Exclude, HomeExclude: c.Home.Exclude}); err != nil {
			t.Error(err)
		}
		if now := time.Now(); c.Home.MaxFileSize <= 0 || c.Keep.All < 0 || c.Store.MinFree.Of(100) < 0 || c.Schedule.Home.Next(now).Equal(now) {
			t.Errorf("not usable: %+v", c)
		}
	})
}
