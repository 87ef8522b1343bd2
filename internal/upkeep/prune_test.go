package upkeep_test

import (
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/snapguard/snapguard/internal/capture"
	"github.com/snapguard/snapguard/internal/config"
	"github.com/snapguard/snapguard/internal/env"
	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/paths"
	"github.com/snapguard/snapguard/internal/repo"
	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/internal/upkeep"
	"github.com/snapguard/snapguard/snap"
)

// A pruneRig is a home that is the only root, on a clock that the test sets.
type pruneRig struct {
	*env.Env
	t   *testing.T
	now time.Time
}

func newPruneRig(t *testing.T) *pruneRig {
	top := testenv.Dir(t)
	r := &pruneRig{t: t, now: time.Date(2026, 1, 5, 0, 0, 0, 0, time.UTC)}
	home := filepath.Join(top, "home")
	r.check(os.Mkdir(home, 0o700))
	c := config.Default()
	c.Store.MinFree = config.Size{}
	var err error
	r.Env, err = env.Open(env.Env{Home: home, Config: c, Now: func() time.Time { return r.now }}, filepath.Join(top, "store"), snap.Copy)
	r.check(err)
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
func (r *pruneRig) take(later time.Duration) *capture.Taken {
	r.t.Helper()
	r.now = r.now.Add(later)
	taken, err := capture.Snapshot(r.t.Context(), r.Env, capture.Request{Targets: []env.Target{{Path: r.Home, Role: snap.Home}}, Trigger: snap.Schedule})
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
	_, err := upkeep.AutoPrune(r.t.Context(), r.Env)
	r.check(err)
	snapshots, err := r.Repo.Snapshots()
	r.check(err)
	if got := idsOf(snapshots); !slices.Equal(got, want) {
		r.t.Fatalf("%v are left, want %v", got, want)
	}
	if v, err := upkeep.Verify(r.t.Context(), r.Env, 0, 1); err != nil || !v.Sound() {
		r.t.Fatalf("verify finds %+v, %v", v, err)
	}
}

func (r *pruneRig) pin(id snap.ID) {
	when := history.When{When: snap.When{Kind: snap.ByID, Text: string(id)}}
	_, err := upkeep.Pin(r.t.Context(), r.Env, history.Location{Dir: r.Home, Workspace: r.Home}, []history.When{when}, true)
	r.check(err)
}

func idsOf(snapshots []snap.Snapshot) []snap.ID {
	var ids []snap.ID
	for _, s := range snapshots {
		ids = append(ids, s.ID)
	}
	return ids
}

func (r *pruneRig) used() int64 {
	space, err := upkeep.Space(r.Env)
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
	r.pin(ids[0])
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
	plan, err := upkeep.PlanPrune(t.Context(), r.Env)
	r.check(err)
	if got := idsOf(plan.Snapshots); !slices.Equal(got, ids[:3]) || plan.Frees>>20 != 3 {
		t.Fatalf("plans to drop %v, for %d bytes", got, plan.Frees)
	}
	r.pin(ids[0])
	r.check(r.Repo.Intend(repo.Intent{Command: "restore", Source: ids[1], Began: r.now}))
	r.check(plan.Apply(t.Context()))
	if got := idsOf(plan.Snapshots); !slices.Equal(got, ids[2:3]) || plan.Kept != 3 || plan.Frees>>20 != 1 {
		t.Errorf("dropped %v, kept %d, freed %d bytes", got, plan.Kept, plan.Frees)
	}
	r.now = r.now.Add(2 * upkeep.MaxResume)
	r.autoPrune(ids[0], ids[3])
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
	leftover := filepath.Join(r.Repo.Dir(), "tmp", "leftover")
	r.check(os.WriteFile(leftover, nil, 0o600))
	for _, swept := range []bool{false, true} {
		r.now = r.now.Add(40 * time.Minute)
		r.autoPrune(ids...)
		if paths.MayExist(leftover) == swept {
			t.Errorf("at %v, swept: %v", r.now, !swept)
		}
	}
}

func TestNativeSnapshotsStopGoingWhenItDoesNotHelp(t *testing.T) {
	r := newPruneRig(t)
	r.check(r.Repo.Create(t.Context()))
	reader, err := r.Repo.Read(t.Context())
	r.check(err)
	for range 9 {
		root := snap.Root{Path: r.Home, Parts: []snap.Part{{Path: r.Home, Backend: snap.Btrfs}}}
		r.check(reader.Add(t.Context(), &snap.Snapshot{Time: r.now, Roots: []snap.Root{root}}))
	}
	reader.Close()
	const short = 1 << 60
	for i, step := range []struct {
		floor int64
		want  int
	}{{0, 0}, {short, 2}, {short, 0}, {short, 0}, {0, 0}, {short, 2}} {
		r.Config.Store.MinFree.Bytes = step.floor
		thinned, err := upkeep.Thin(t.Context(), r.Env)
		r.check(err)
		if thinned.Count != step.want {
			t.Errorf("step %d dropped %d, want %d", i, thinned.Count, step.want)
		}
	}
}

// sessions records the starts and ends of n sessions, each made by take.
func (r *pruneRig) sessions(n int, take func(snap.Trigger, snap.Session)) {
	for i := range n {
		session := snap.Session{ID: snap.ID("session" + strconv.Itoa(i)), Workspace: r.Home}
		take(snap.SessionStart, session)
		take(snap.SessionEnd, session)
	}
}

func (r *pruneRig) wantThinned(want int) {
	r.t.Helper()
	thinned, err := upkeep.Thin(r.t.Context(), r.Env)
	r.check(err)
	if thinned.Count != want {
		r.t.Errorf("%d were thinned out, want %d", thinned.Count, want)
	}
}

func TestAFullDiskCostsNoRecentNativeSession(t *testing.T) {
	r := newPruneRig(t)
	r.check(r.Repo.Create(t.Context()))
	reader, err := r.Repo.Read(t.Context())
	r.check(err)
	r.sessions(5, func(trigger snap.Trigger, session snap.Session) {
		root := snap.Root{Path: r.Home, Parts: []snap.Part{{Path: r.Home, Backend: snap.Btrfs}}}
		r.check(reader.Add(t.Context(), &snap.Snapshot{Time: r.now, Trigger: trigger, Session: session, Roots: []snap.Root{root}}))
	})
	reader.Close()
	r.Config.Store.MinFree.Bytes = 1 << 60
	r.wantThinned(0)
}

func TestBeingJustOverTheBudgetCostsNoRecentSession(t *testing.T) {
	r := newPruneRig(t)
	r.sessions(3, func(trigger snap.Trigger, session snap.Session) {
		r.write("churn", 1<<20)
		targets := []env.Target{{Path: r.Home, Role: snap.Home}}
		_, err := capture.Snapshot(t.Context(), r.Env, capture.Request{Targets: targets, Trigger: trigger, Session: session})
		r.check(err)
	})
	r.Config.Store.MaxSize = config.Size{Bytes: r.used() - 100}
	r.wantThinned(0)
	r.Config.Store.MaxSize = config.Size{Bytes: 9 << 19}
	r.wantThinned(2)
}
