package repo

// A daemon that has its lock may still do nothing. So it says when each root is next
// due, and any process can hold it to that without asking it anything.

import (
	"encoding/json"
	"os"
	"slices"
	"time"

	"github.com/snapguard/snapguard/internal/storage/counters"
	"github.com/snapguard/snapguard/internal/sys/durable"
	"github.com/snapguard/snapguard/internal/sys/flock"
	"github.com/snapguard/snapguard/internal/sys/proc"
)

// A ScheduledRoot is what the daemon says of its work on one root.
type ScheduledRoot struct {
	// Path is as counters.Label gives it.
	Path string
	// Due is when its next snapshot is or, during one, when that last made progress.
	// It is zero for never.
	Due time.Time
	// Failure is why the last one failed, or "".
	Failure string
}

// A daemonReport counts only for as long as its process is the daemon.
type daemonReport struct {
	PID   int
	Roots []ScheduledRoot
}

func (r *Repo) daemonReportPath() string { return r.store.Path("daemon-report") }

// ReportSchedule is for the daemon. It syncs nothing, since the report dies with it.
func (r *Repo) ReportSchedule(roots []ScheduledRoot) error {
	data, err := json.Marshal(daemonReport{PID: os.Getpid(), Roots: roots})
	if err != nil {
		return err
	}
	return durable.WriteCache(r.DaemonDir(), r.daemonReportPath(), data)
}

// A DaemonState says whether a daemon does its work.
type DaemonState string

// The states, as the JSON output names them.
const (
	NoDaemon      DaemonState = "none"
	DaemonWorking DaemonState = "working"
	// DaemonStopped is halted by a signal.
	DaemonStopped DaemonState = "stopped"
	// DaemonLate has let a snapshot wait for longer than daemonGrace.
	DaemonLate DaemonState = "late"
	// DaemonFailing has failed at its last snapshot of some root.
	DaemonFailing DaemonState = "failing"
)

// daemonGrace is long enough for a capture to wait for a lock, or for the disk.
const daemonGrace = 30 * time.Second

// DaemonHealth is the state of a store's daemon at one moment.
type DaemonHealth struct {
	State DaemonState
	// PID is zero if it cannot be told.
	PID int
	// Trouble is the root that is late or failing.
	Trouble ScheduledRoot
	roots   []ScheduledRoot
}

// DaemonHealth reads a few small files, and never waits for the daemon.
func (r *Repo) DaemonHealth(now time.Time) DaemonHealth {
	pid, running := r.Daemon()
	if !running {
		return DaemonHealth{State: NoDaemon}
	}
	health := DaemonHealth{State: DaemonWorking, PID: pid}
	if status, err := proc.Process(pid).Status(); err == nil && status.State == 'T' {
		health.State = DaemonStopped
		return health
	}
	var report daemonReport
	data, err := os.ReadFile(r.daemonReportPath())
	if err != nil || json.Unmarshal(data, &report) != nil || report.PID != pid {
		return health // It has only just begun, or is of an earlier release.
	}
	health.roots = report.Roots
	for _, root := range report.Roots {
		if !root.Due.IsZero() && now.Sub(root.Due) > daemonGrace {
			health.State, health.Trouble = DaemonLate, root
			break
		}
		if root.Failure != "" && health.State == DaemonWorking {
			health.State, health.Trouble = DaemonFailing, root
		}
	}
	return health
}

// IsSilent reports whether there is a daemon from which no answer can be expected.
func (h DaemonHealth) IsSilent() bool { return h.State == DaemonStopped || h.State == DaemonLate }

// Schedules reports whether the daemon is known to have a root on its schedule.
func (h DaemonHealth) Schedules(path string) bool {
	return slices.ContainsFunc(h.roots, func(root ScheduledRoot) bool { return root.Path == counters.Label(path) })
}

// Keeps reports whether the daemon is known to have a root on its schedule, to have
// succeeded at it last time, and to have had nothing to do for it before a moment.
func (h DaemonHealth) Keeps(path string, moment time.Time) bool {
	return slices.ContainsFunc(h.roots, func(root ScheduledRoot) bool {
		return root.Path == counters.Label(path) && root.Failure == "" && root.Due.After(moment)
	})
}

// IsLockedUp reports whether some process has one of the locks that a capture waits for.
func (r *Repo) IsLockedUp() bool {
	return flock.Held(r.store.Path("use.lock")) || flock.Held(r.store.Path("catalog.lock"))
}
