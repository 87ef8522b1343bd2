package daemon

import (
	"context"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/snapguard/snapguard/internal/capture"
	"github.com/snapguard/snapguard/internal/env"
	"github.com/snapguard/snapguard/internal/sys/inode"
	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/snap"
)

const day = 24 * time.Hour

func TestEachRootFollowsItsSchedule(t *testing.T) {
	r := newRig(t, noon, "")
	for range 10 {
		r.edit()
		r.sh("echo more >>home/f")
		r.pass(30 * time.Second)
	}
	equal(r, "snapshots of the workspace", len(r.scheduled(r.work)), 5)
	equal(r, "snapshots of home", len(r.scheduled(r.home)), 2)

	r.pass(time.Hour)
	equal(r, "snapshots after no change", len(r.scheduled(r.work)), 5)
	equal(r, "time since the last success", r.age(r.work), 0)
}

func TestSuspendIsCaughtUpOnce(t *testing.T) {
	for _, toml := range []string{"", "[schedule]\nworkspace = '*/10 * * * *'\nhome = '@hourly'"} {
		r := newRig(t, noon, toml)
		r.edit()
		before := r.successes()
		r.pass(9*time.Hour + 3*time.Minute)
		equal(r, "snapshots on waking", len(r.scheduled(r.work)), 1)
		r.pass(time.Second)
		equal(r, "attempts, for two roots", r.successes()-before, 2)
	}
}

func TestTimeMissedWhileStoppedIsCaughtUp(t *testing.T) {
	const toml = "schedule.workspace = '@daily'"
	r := newRig(t, noon, toml)
	r.edit()
	for i, wait := range []time.Duration{time.Hour, 3 * day} {
		r.stop()
		r.start(toml)
		r.pass(wait)
		equal(r, "snapshots", len(r.scheduled(r.work)), i)
	}
}

func TestClockSetBackStopsNothing(t *testing.T) {
	r := newRig(t, noon, "")
	r.pass(-365 * day)
	r.edit()
	r.pass(time.Minute)
	equal(r, "snapshots", len(r.scheduled(r.work)), 1)
}

func TestSummerTimeEndsWithNoBurstAndNoGap(t *testing.T) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	r := newRig(t, time.Date(2026, 10, 25, 1, 0, 0, 0, berlin), "schedule.workspace = '0,30 * * * *'\nschedule.home = '@yearly'")
	for range 16 {
		r.edit()
		r.pass(15 * time.Minute)
	}
	var times []string
	ids := map[snap.ID]bool{}
	for _, s := range r.scheduled(r.work) {
		times, ids[s.ID] = append(times, s.Time.In(berlin).Format("15:04")), true
	}
	equal(r, "times", strings.Join(times, " "), "01:30 02:00 02:30 02:00 02:30 03:00 03:30 04:00")
	equal(r, "different ids", len(ids), len(times))
}

func TestFailingRootShowsInItsLastSuccessAndStopsNoOther(t *testing.T) {
	testenv.Need(t, !testenv.Privileged(), "a user to whom modes apply")
	r := newRig(t, noon, "roots = ['TOP/never']")
	r.sh("chmod 0 work")
	for range 4 {
		r.pass(7 * day)
	}
	equal(r, "age of the workspace", r.age(r.work), 28*day)
	equal(r, "age of home", r.age(r.home), 0)
	equal(r, "last success of a missing root", r.metric(`last_success_timestamp_seconds{root="`+r.top+`/never"}`), 0)
	equal(r, "failures", r.metric(`snapshots_total{result="failed",trigger="schedule"}`), 9)
	equal(r, "errors logged", r.logged("level=ERROR"), 2)

	r.sh("chmod 755 work")
	r.pass(time.Minute)
	equal(r, "age once it is readable", r.age(r.work), 0)
	equal(r, "recoveries logged", r.logged("works again"), 1)
}

func TestWorkspaceStaysForAsLongAsItChanges(t *testing.T) {
	r := newRig(t, noon, "")
	for range 3 {
		r.edit()
		r.pass(20 * day)
	}
	equal(r, "age", r.age(r.work), 0)
	r.pass(31 * day)
	equal(r, "series of an idle workspace", r.metric(`last_success_timestamp_seconds{root="`+r.work+`"}`), -1)
}

func TestStuckTaskStopsNoOtherAndStarvesTheWatchdog(t *testing.T) {
	r := newRig(t, noon, "")
	socket, err := net.ListenPacket("unixgram", "@"+r.top[max(len(r.top)-80, 0):])
	testenv.Must(r.T, err)
	defer socket.Close() //nolint:errcheck // The test is over.
	t.Setenv("NOTIFY_SOCKET", socket.LocalAddr().String())
	pings := func() bool {
		r.step(r.ctx)
		testenv.Must(r.T, socket.SetReadDeadline(time.Now().Add(200*time.Millisecond)))
		buf := make([]byte, 64)
		n, _, _ := socket.ReadFrom(buf)
		return string(buf[:n]) == "WATCHDOG=1"
	}
	hung := &task{name: "a hung task", prepare: func(time.Time) work {
		return func(ctx context.Context, _ *env.Env) (func(), error) { <-ctx.Done(); return nil, ctx.Err() }
	}}
	r.launch(r.ctx, hung, r.now())
	r.running[hung].began = time.Now().Add(-turn)
	r.edit()
	later := noon.Add(time.Minute)
	r.clock.Store(&later)
	equal(r, "pings while it is only slow", pings(), true)
	(<-r.finished)()
	equal(r, "snapshots beside it", len(r.scheduled(r.work)), 1)

	r.running[hung].moved = time.Now().Add(-stuckAfter)
	equal(r, "pings once it is stuck", pings(), false)
	equal(r, "healthy", r.health() == nil, false)
	r.running[hung].progress.Files.Add(1)
	equal(r, "pings when it moves again", pings(), true)
	r.status.Store(&status{at: time.Now().Add(-loopLate)})
	equal(r, "healthy with a stuck loop", r.health() == nil, false)
}

func TestSlowMassDeletionIsReportedOnceAndOutlivesPruning(t *testing.T) {
	const toml = "[keep]\nall = '1m'\nhourly = 0\ndaily = 0\nweekly = 0"
	r := newRig(t, noon, toml)
	r.sh("touch work/{1..5}-{1..20}")
	r.pass(time.Minute)
	good := r.scheduled(r.work)[0].ID
	for _, part := range []string{"1", "2", "3", "4", "5"} {
		r.sh("rm work/" + part + "-*")
		r.pass(time.Minute)
	}
	for range 5 {
		r.edit()
		r.pass(time.Hour)
	}
	r.stop()
	r.start(toml)
	r.pass(time.Hour)
	equal(r, "mass deletions", r.metric("mass_deletions_total"), 1)
	equal(r, "commands logged", r.logged("snapguard restore "+string(good)+" "+r.work+" --store "+r.env.Repo.Path()), 1)
	left := r.scheduled(r.work)
	equal(r, "the last good snapshot is kept", slices.ContainsFunc(left, func(s snap.Snapshot) bool { return s.ID == good }), true)
	equal(r, "others are pruned", len(left) < 8, true)
}

func TestEveryShareIsVerifiedInTurn(t *testing.T) {
	r := newRig(t, noon, "")
	r.sh("head -c 200000 /dev/urandom >work/data")
	r.pass(23 * time.Hour)
	equal(r, "verifies on the first day", r.logged("msg=verified"), 1)
	r.sh("rm work/data") // Or the next snapshot could mend the damage.
	r.sh(`printf garbage | dd of=$(find store/sealed/store/packs -type f -size +150k) bs=1 seek=100000 conv=notrunc`)
	for range shares {
		if r.pass(2 * day); r.metric("last_verify_failed") == 1 {
			equal(r, "damage logged", r.logged("the store is damaged"), 1)
			return
		}
	}
	t.Error("the damage was never found")
}

func TestAnUnchangedRootIsNotDueAgainAfterARestart(t *testing.T) {
	const toml = "schedule.workspace = '@every 24h'"
	r := newRig(t, noon, toml)
	r.pass(3 * day)
	r.stop()
	r.edit()
	r.start(toml)
	r.pass(time.Hour)
	equal(r, "snapshots", len(r.scheduled(r.work)), 0)
	equal(r, "verifies", r.logged("msg=verified"), 2)
}

func TestTheDaemonNeedsNoCounters(t *testing.T) {
	r := newRig(t, noon, "")
	r.sh("mkdir other; touch other/{1..100}; cd store/sealed/store; rm tally; mkdir tally")
	other := env.Target{Path: r.top + "/other", Role: snap.Workspace}
	_, err := capture.Snapshot(r.ctx, r.env, capture.Request{Targets: []env.Target{other}, Trigger: snap.Manual})
	testenv.Must(t, err)
	r.pass(time.Second)
	equal(r, "roots, a second after a new one", len(r.roots), 3)

	r.sh("rm other/*")
	r.pass(time.Minute)
	r.stop()
	r.start("")
	r.pass(time.Minute)
	equal(r, "alarms", r.logged(`msg="mass deletion"`), 1)
	r.pass(day)
	equal(r, "verifies of the first share", r.logged("share=1 "), 1)
	equal(r, "verifies of the second share", r.logged("share=2 "), 1)
}

func TestUncoveredFilesAreCounted(t *testing.T) {
	r := newRig(t, noon, "home.max_file_size = 1000")
	r.sh("head -c 3000 /dev/urandom | tee home/a >home/b")
	r.pass(5 * time.Minute)
	labels := `{reason="too-large",root="` + r.home + `"}`
	equal(r, "files", r.metric("uncovered_files"+labels), 2)
	equal(r, "bytes", r.metric("uncovered_bytes"+labels), 6000)
}

// A write through a new hard link outside the root is what inotify cannot see.
func TestFullWalkFindsAndCountsWhatTheJournalMissed(t *testing.T) {
	r := newRig(t, noon, "")
	r.sh("mkdir work/{many,quiet,busy}; touch work/many/{1..2100} work/quiet/f")
	testenv.Eventually(t, "a snapshot goes through the journal", func() bool {
		time.Sleep(2 * inode.Tick)
		r.pass(time.Minute)
		r.roots[0].walked = r.now()
		r.sh("ln work/quiet/f link; echo x >>link; rm link")
		before := len(r.scheduled(r.work))
		time.Sleep(2 * inode.Tick)
		r.pass(time.Minute)
		return len(r.scheduled(r.work)) == before
	})
	r.sh("touch work/busy/seen")
	r.pass(minWalks)
	equal(r, "misses", r.metric("journal_misses_total"), 1)
	equal(r, "misses logged", r.logged("first="+r.work+"/quiet/f"), 1)
}

func TestLogSuitsTheJournal(t *testing.T) {
	path := testenv.Dir(t) + "/log"
	out, err := os.Create(path)
	if err != nil {
		t.Fatal(err)
	}
	defer out.Close()
	stream, _ := exec.Command("stat", "--printf=%d:%i", path).Output()
	t.Setenv("JOURNAL_STREAM", string(stream))
	log := NewLog(out, false)
	log.Info("a", "root", "x\n<0>\x1b")
	log.Error("b")
	if got, _ := os.ReadFile(path); string(got) != "<6>msg=a root=\"x\\n<0>\\x1b\"\n<3>msg=b\n" {
		t.Errorf("logged %q", got)
	}
}
