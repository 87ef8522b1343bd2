package upkeep

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"testing"

	"github.com/snapguard/snapguard/internal/config"
	"github.com/snapguard/snapguard/internal/env"
	"github.com/snapguard/snapguard/internal/repo"
	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/snap"
)

func TestWhichConfigurationMayDelete(t *testing.T) {
	const week, standard = "168h0m0s", "6h0m0s"
	missing := config.Default()
	parsed := func(text string) config.Config {
		c, _ := config.Parse("file", []byte(text), "/home") // Some are faulty on purpose.
		return c
	}
	for name, c := range map[string]struct {
		kept string
		file config.Config
		want string
	}{
		"never any":               {"", missing, standard},
		"a sound file":            {"keep.all = '1h'", parsed("keep.all = '1w'"), week},
		"an empty file":           {"keep.all = '1w'", parsed(""), standard},
		"a missing file":          {"keep.all = '1w'", missing, week},
		"a faulty file":           {"keep.all = '1w'", parsed("keep.all = 0\nkepe.daily = 1"), week},
		"faulty, with no copy":    {"", parsed("keep.al = '1w'"), "none"},
		"missing, and a bad copy": {"keep.all = '1", missing, "none"},
	} {
		e, err := env.Open(env.Env{Config: c.file}, testenv.Dir(t)+"/store", snap.Copy)
		testenv.Must(t, err)
		testenv.Must(t, e.Repo.Create(t.Context()))
		if c.kept != "" {
			testenv.Must(t, e.Repo.KeepConfig("", []byte(c.kept)))
		}
		KeepConfig(e)
		got := "none"
		if chosen, err := deletingPolicy(e); err == nil {
			got = chosen.keep.All.String()
		}
		if got != c.want {
			t.Errorf("%s: keep.all is %s, want %s", name, got, c.want)
		}
	}
}

func TestFewest(t *testing.T) {
	for _, c := range []struct {
		weights      []int64
		budget, need int64
		want         string
	}{
		{[]int64{50, 10, 10}, 100, 27, "0 true"},
		{[]int64{50, 10, 10}, 100, 30, "1 true"},
		{[]int64{50, 10, 10, 10}, 100, 21, "1 true"},
		{[]int64{50, 10, 10, 10}, 100, 30, "2 true"},
		{[]int64{50, 0, 10, 0}, 100, 45, "2 true"},
		{[]int64{50, 0, 10, 0}, 100, 60, "2 false"},
		{[]int64{50, 1, 1}, 100, 99, "2 false"},
	} {
		space := repo.Space{Used: 90, Budget: c.budget, Free: 1 << 30}
		if got := fmt.Sprint(fewest(c.weights, space, c.need)); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestSharedToDrop(t *testing.T) {
	for name, c := range map[string]struct {
		each                 snap.Totals
		missing, lastMissing int64
		want                 int
	}{
		"the first time":            {snap.Totals{Counted: true, Bytes: 100}, 500, 0, 2},
		"too small to help":         {snap.Totals{Counted: true, Bytes: 10}, 500, 0, 0},
		"of unknown size":           {snap.Totals{}, 500, 0, 2},
		"the last ones helped":      {snap.Totals{}, 400, 500, 2},
		"the last ones hardly did":  {snap.Totals{}, 490, 500, 0},
		"the disk is filling still": {snap.Totals{}, 900, 500, 0},
	} {
		one := snap.Snapshot{Roots: []snap.Root{{Parts: []snap.Part{{Totals: c.each}}}}}
		if got := sharedToDrop(slices.Repeat([]snap.Snapshot{one}, 8), c.missing, c.lastMissing); got != c.want {
			t.Errorf("%s: %d would go, want %d", name, got, c.want)
		}
	}
}

func TestLeftOutFilesWaitForTheirWholeClass(t *testing.T) {
	var leftOut []snap.Gap
	for path, size := range map[string]int64{"a1": 1000, "a2": 1000, "b1": 8000, "b2": 8000, "lone": 1 << 20} {
		leftOut = append(leftOut, snap.Gap{Path: path, Size: size, Reason: snap.NoSpace})
	}
	for room, want := range map[int64]string{1500: "[a1 a2 b1 b2]", 12000: "[b1 b2]", 20000: "[]"} {
		got := fmt.Sprint(slices.Sorted(maps.Keys(Deferred(leftOut, room))))
		if got != want {
			t.Errorf("with room for %d bytes, %s wait; want %s", room, got, want)
		}
	}
}

func TestWhichDemandsAreLarge(t *testing.T) {
	space := repo.Space{Budget: 1000, Free: 1 << 30}
	for name, c := range map[string]struct {
		need, held, grown int64
		want              bool
	}{
		"ordinary growth":           {100, 500, 0, false},
		"a quarter of the store":    {251, 0, 0, true},
		"half of what history has":  {101, 800, 0, true},
		"the rest of a large one":   {50, 500, 400, true},
		"an edit after a large one": {10, 500, 400, false},
	} {
		if got := isLarge(c.need, c.held, c.grown, space); got != c.want {
			t.Errorf("%s: large is %v", name, got)
		}
	}
}

func TestANamedFileNeverMakesALaterRunDeleteMore(t *testing.T) {
	for name, c := range map[string]struct{ own, named, want string }{
		"it keeps less":               {"keep.all = '1w'", "keep.all = '1h'", "168h0m0s"},
		"it keeps less than defaults": {"", "keep.all = '1h'", "6h0m0s"},
		"it keeps more":               {"", "keep.all = '1w'", "168h0m0s"},
	} {
		named := testenv.Dir(t) + "/named.toml"
		testenv.Must(t, os.WriteFile(named, []byte(c.named), 0o600))
		loaded, err := config.Load(named, "/home", true)
		testenv.Must(t, err)
		e, err := env.Open(env.Env{Config: loaded}, testenv.Dir(t)+"/store", snap.Copy)
		testenv.Must(t, err)
		testenv.Must(t, e.Repo.Create(t.Context()))
		if c.own != "" {
			testenv.Must(t, e.Repo.KeepConfig("", []byte(c.own)))
		}
		testenv.Must(t, keepConfig(e))
		e.Config = config.Default()
		chosen, err := deletingPolicy(e)
		testenv.Must(t, err)
		if got := chosen.keep.All.String(); got != c.want {
			t.Errorf("%s: keep.all is %s, want %s", name, got, c.want)
		}
	}
}
