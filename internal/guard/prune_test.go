package guard

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/snapguard/snapguard/internal/config"
	"github.com/snapguard/snapguard/internal/storage/store"
	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/snap"
)

// A pruneRig is a home that is the only root, on a clock that the test sets.
type pruneRig struct {
	*Guard
	t   *testing.T
	now time.Time
}

func newPruneRig(t *testing.T) *pruneRig {
	top := testenv.Dir(t)
	r := &pruneRig{t: t, now: time.Date(2026, 1, 5, 0, 0, 0, 0, time.UTC)}
	home := filepath.Join(top, "home")
	r.check(os.Mkdir(home, 0o700))
	g, err := Open(Options{
		Store: filepath.Join(top, "store"), Home: home, Dir: home, Config: config.Default(), Backend: snap.Copy,
		Now: func() time.Time { return r.now },
	})
	r.check(err)
	r.Guard, g.Config.Store.MinFree = g, config.Size{}
	return r
}

func (r *pruneRig) check(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

// write fills a file with bytes that do not compress.
func (r *pruneRig) write(name string, size int) {
	data := make([]byte, size)
	rand.Read(data)
	r.check(os.WriteFile(filepath.Join(r.Home, name), data, 0o600))
}

// take takes a snapshot some time after the last.
func (r *pruneRig) take(later time.Duration) *Taken {
	r.t.Helper()
	r.now = r.now.Add(later)
	taken, err := r.Snapshot(r.t.Context(), SnapshotRequest{Targets: []Target{{r.Home, snap.Home}}, Trigger: snap.Schedule})
	r.check(err)
	return taken
}

// history takes n snapshots a minute apart, each with a mebibyte of its own.
func (r *pruneRig) history(n int) (ids []snap.ID) {
	for range n {
		r.write("churn", 1<<20)
		ids = append(ids, r.take(time.Minute).Snapshot.ID)
	}
	return ids
}

// autoPrune requires that exactly these snapshots are left afterwards, and whole.
func (r *pruneRig) autoPrune(want ...snap.ID) {
	r.t.Helper()
	_, err := r.AutoPrune(r.t.Context())
	r.check(err)
	snapshots, err := r.Snapshots()
	r.check(err)
	if got := idsOf(snapshots); !slices.Equal(got, want) {
		r.t.Fatalf("%v are left, want %v", got, want)
	}
	if v, err := r.Verify(r.t.Context(), 0, 1); err != nil || !v.Sound() {
		r.t.Fatalf("verify finds %+v, %v", v, err)
	}
}

func (r *pruneRig) used() int64 {
	space, err := r.Space()
	r.check(err)
	return space.Used
}

func TestAgeCountsFromTheNewestSnapshot(t *testing.T) {
	r := newPruneRig(t)
	ids := r.history(3)
	r.now = r.now.AddDate(1, 0, 0)
	r.autoPrune(ids...)
	r.autoPrune(ids[2], r.take(0).Snapshot.ID)
	if used := r.used(); used > 1<<20+64<<10 {
		t.Errorf("the store still holds %d bytes", used)
	}
}

func TestThinningGivesUpNoMoreThanItMust(t *testing.T) {
	r := newPruneRig(t)
	ids := r.history(6)
	_, err := r.Pin(t.Context(), []string{string(ids[0])}, true)
	r.check(err)
	r.Config.Store.MaxSize = config.Size{Bytes: 9 << 19}
	r.autoPrune(ids[0], ids[3], ids[4], ids[5])

	r.write("churn", 1<<20)
	taken := r.take(time.Minute)
	if len(taken.NewGaps) > 0 || r.used() > 9<<19 {
		t.Errorf("left out %v, and holds %d bytes", taken.NewGaps, r.used())
	}
	r.autoPrune(ids[0], ids[4], ids[5], taken.Snapshot.ID)
}

func TestHistoryIsNotGivenUpInVain(t *testing.T) {
	r := newPruneRig(t)
	ids := r.history(3)
	r.Config.Store.MaxSize = config.Size{Bytes: 8 << 20}
	r.write("too-big", 9<<20)
	taken := r.take(time.Minute)
	if len(taken.NewGaps) != 1 || taken.NewGaps[0].Reason != snap.NoSpace {
		t.Errorf("left out %v", taken.NewGaps)
	}
	r.Config.Store.MinFree = config.Size{Bytes: 1 << 60}
	r.autoPrune(append(ids, taken.Snapshot.ID)...)
}

func TestWhatIsHeldAfterThePlanStays(t *testing.T) {
	r := newPruneRig(t)
	ids := r.history(4)
	r.Config.Keep = snap.Keep{}
	plan, err := r.PlanPrune(t.Context())
	r.check(err)
	if got := idsOf(plan.Snapshots); !slices.Equal(got, ids[:3]) || plan.Frees>>20 != 3 {
		t.Fatalf("plans to drop %v, for %d bytes", got, plan.Frees)
	}
	_, err = r.Pin(t.Context(), []string{string(ids[0])}, true)
	r.check(errors.Join(err, r.store.Intend(store.Intent{Command: "restore", Source: ids[1], Began: r.now})))
	r.check(plan.Apply(t.Context()))
	if got := idsOf(plan.Snapshots); !slices.Equal(got, ids[2:3]) || plan.Kept != 3 || plan.Frees>>20 != 1 {
		t.Errorf("dropped %v, kept %d, freed %d bytes", got, plan.Kept, plan.Frees)
	}
	r.now = r.now.Add(2 * maxResume)
	r.autoPrune(ids[0], ids[3])
}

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
		r := newPruneRig(t)
		r.check(r.Create(t.Context()))
		if c.kept != "" {
			r.check(r.store.KeepConfig([]byte(c.kept)))
		}
		r.Config = c.file
		r.keepConfig()
		got := "none"
		if chosen, err := r.deletingConfig(); err == nil {
			got = chosen.Keep.All.String()
		}
		if got != c.want {
			t.Errorf("%s: keep.all is %s, want %s", name, got, c.want)
		}
	}
}

func TestThinningOutIsNotTimeAway(t *testing.T) {
	r := newPruneRig(t)
	r.Config.Keep = snap.Keep{Sessions: 5 * 24 * time.Hour}
	for i := range 30 {
		r.write(strconv.Itoa(i), 1)
	}
	good := r.take(0).Snapshot.ID
	r.check(errors.Join(os.RemoveAll(r.Home), os.Mkdir(r.Home, 0o700)))
	after := r.take(time.Minute).Snapshot.ID
	for range 5 {
		r.autoPrune(good, after, r.take(24*time.Hour).Snapshot.ID)
	}
	r.autoPrune(r.take(24 * time.Hour).Snapshot.ID)
}

func TestLeftoversAreSweptWhileNothingExpires(t *testing.T) {
	r := newPruneRig(t)
	ids := r.history(1)
	r.autoPrune(ids...)
	leftover := r.store.Path("tmp", "leftover")
	r.check(os.WriteFile(leftover, nil, 0o600))
	for _, swept := range []bool{false, true} {
		r.now = r.now.Add(margins.sweepEvery * 2 / 3)
		if r.autoPrune(ids...); exists(leftover) == swept {
			t.Errorf("at %v, swept: %v", r.now, !swept)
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
		space := Space{Used: 90, Budget: c.budget, Free: 1 << 30}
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

func TestNativeSnapshotsStopGoingWhenItDoesNotHelp(t *testing.T) {
	r := newPruneRig(t)
	r.check(r.Create(t.Context()))
	for range 9 {
		root := snap.Root{Path: r.Home, Parts: []snap.Part{{Path: r.Home, Backend: snap.Btrfs}}}
		r.check(r.catalog.Add(t.Context(), &snap.Snapshot{Time: r.now, Roots: []snap.Root{root}}))
	}
	const short = 1 << 60
	for i, step := range []struct {
		floor int64
		want  int
	}{{0, 0}, {short, 2}, {short, 0}, {short, 0}, {0, 0}, {short, 2}} {
		r.Config.Store.MinFree.Bytes = step.floor
		thinned, err := r.Thin(t.Context())
		if r.check(err); thinned.Count != step.want {
			t.Errorf("step %d dropped %d, want %d", i, thinned.Count, step.want)
		}
	}
}
