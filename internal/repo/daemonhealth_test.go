package repo

import (
	"testing"
	"time"

	"github.com/snapguard/snapguard/internal/testing/testenv"
)

// A daemon that hangs keeps its lock, and makes no new report.
func TestADaemonIsHeldToItsReport(t *testing.T) {
	r, err := Open(Options{Path: testenv.Dir(t) + "/store"})
	testenv.Must(t, err)
	claim, err := r.ClaimDaemon(t.Context())
	testenv.Must(t, err)
	due := time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
	if health := r.DaemonHealth(due); health.State != DaemonWorking || health.Keeps("/a", time.Time{}) {
		t.Errorf("with no report: %+v", health)
	}

	testenv.Must(t, r.ReportSchedule([]ScheduledRoot{{Path: "/a", Due: due}, {Path: "/never"}}))
	for _, c := range []struct {
		after time.Duration
		state DaemonState
		keeps bool
	}{{-time.Hour, DaemonWorking, true}, {time.Second, DaemonWorking, false}, {daemonGrace + time.Second, DaemonLate, false}} {
		now := due.Add(c.after)
		health := r.DaemonHealth(now)
		if health.State != c.state || health.Keeps("/a", now) != c.keeps || health.Keeps("/never", now) || health.Keeps("/other", now) {
			t.Errorf("%v after it was due: %+v", c.after, health)
		}
	}

	testenv.Must(t, r.ReportSchedule([]ScheduledRoot{{Path: "/a", Due: due, Failure: "no room"}, {Path: "/b", Due: due}}))
	now := due.Add(-time.Minute)
	if health := r.DaemonHealth(now); health.State != DaemonFailing || health.Keeps("/a", now) || !health.Keeps("/b", now) {
		t.Errorf("after a failure: %+v", health)
	}

	claim.Release()
	if health := r.DaemonHealth(now); health.State != NoDaemon || health.Keeps("/b", now) {
		t.Errorf("after its end: %+v", health)
	}
}
