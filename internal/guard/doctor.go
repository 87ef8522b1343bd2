package guard

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/snapguard/snapguard/internal/storage/counters"
	"github.com/snapguard/snapguard/internal/ui/term"
	"github.com/snapguard/snapguard/snap"
	"github.com/snapguard/snapguard/watcher"
)

// A Level says how much a finding matters.
type Level string

// The levels. With Advice the user is protected, and could be better.
const (
	Good    Level = "ok"
	Advice  Level = "advice"
	Problem Level = "problem"
)

// A Check is what a finding is about.
type Check string

// The checks.
const (
	CheckBackend  Check = "backend"
	CheckSelfTest Check = "self-test"
	CheckCleanUp  Check = "clean-up"
	CheckStore    Check = "store"
	CheckSeal     Check = "seal"
	CheckSpace    Check = "space"
	CheckInotify  Check = "inotify"
	CheckDaemon   Check = "daemon"
	CheckHooks    Check = "hooks"
)

// A Finding is one result of doctor.
type Finding struct {
	Check Check
	Level Level
	// Path is the root or part that it is about, if any, and Backend what held it.
	Path    string
	Backend snap.BackendName
	Message string
	// Fix is a command for a shell, and Cost what running it gives up.
	Fix, Cost string
}

// An exam is one run of doctor.
type exam struct {
	*Guard
	snapshots []snap.Snapshot
	findings  []Finding
}

func (e *exam) add(f Finding) {
	if !slices.ContainsFunc(e.findings, func(o Finding) bool { return f.Fix != "" && o.Fix == f.Fix && o.Message == f.Message }) {
		e.findings = append(e.findings, f)
	}
}

// Doctor tries snapshots and restores for real, and records none of them. It
// makes the store if there is none.
func (g *Guard) Doctor(ctx context.Context) ([]Finding, error) {
	e := &exam{Guard: g}
	if err := g.Create(ctx); err != nil && Explain(err).Failure == BadStore {
		return []Finding{{
			Check: CheckStore, Level: Problem, Path: g.Store, Message: err.Error(),
			Fix: "export SNAPGUARD_STORE=" + g.arg(filepath.Join(g.Home, ".snapguard")), Cost: "snapshots in the old store stay there",
		}}, nil
	} else if err != nil {
		return nil, err
	}
	targets, _ := g.Targets(nil) // In a system directory there is no workspace to try.
	for _, target := range g.Surroundings() {
		if !slices.Contains(targets, target) {
			targets = append(targets, target)
		}
	}
	snapshots, release, err := g.share(ctx)
	if err != nil {
		return nil, err
	}
	e.snapshots = snapshots
	for _, target := range targets {
		e.selfTest(ctx, target, e.tryRoot(ctx, target))
	}
	directories := e.directories(targets)
	release()
	e.cleanUp(ctx)
	e.seal()
	if err := e.space(); err != nil {
		return nil, err
	}
	e.inotify(directories)
	e.daemon()
	return e.findings, ctx.Err()
}

// seal tries what rm -rf would, since root and some filesystems ignore modes.
func (e *exam) seal() {
	f := Finding{Check: CheckSeal, Level: Good, Message: "rm -rf cannot empty the store, " + e.show(e.Store)}
	_, err := os.ReadDir(filepath.Dir(e.store.Dir))
	switch inHome := e.Home != "" && snap.Within(e.Store, e.Home); {
	case err != nil:
	case !inHome:
		f.Message = "the store, " + e.show(e.Store) + ", is outside home, so rm -rf ~ does not reach it"
	case !e.Config.Store.Seal && os.Geteuid() != 0:
		f.Level, f.Message = Problem, "store.seal is off, so rm -rf ~ would take the snapshots too"
		f.Fix = `sed -i -E 's/(seal *= *)false/\1true/' ` + e.arg(e.Config.Path)
		f.Cost = "du and backup programs will report a directory that they cannot read"
	default:
		f.Level, f.Message = Problem, "modes do not stop this user here, so rm -rf ~ would take the snapshots too"
		f.Fix = `sudo install -d -m 700 -o "$(id -u)" /var/lib/snapguard/"$(id -un)" && export SNAPGUARD_STORE=/var/lib/snapguard/"$(id -un)"`
		f.Cost = "snapshots in the old store stay there"
	}
	e.add(f)
}

func (e *exam) space() error {
	s, err := e.Space()
	f := Finding{Check: CheckSpace, Level: Good, Message: fmt.Sprintf("the store holds %s of at most %s; the disk has %s free, and %s of that is never used",
		term.Size(s.Used), term.Size(s.Budget), term.Size(s.Free), term.Size(s.Floor))}
	if s.Room() < leastRoom {
		f.Level, f.Message = Problem, "no room for new snapshots: "+f.Message
		f.Fix, f.Cost = pruneFix, pruneCost
	}
	e.add(f)
	return err
}

// directories counts what the daemon would watch, going by the last snapshots.
func (e *exam) directories(targets []Target) (n int) {
	for _, target := range targets {
		root := lastRoot(e.snapshots, target.Path, nil)
		inner := slices.ContainsFunc(targets, func(o Target) bool { return o != target && snap.Within(target.Path, o.Path) })
		if root == nil || inner && lastRoot(e.snapshots, e.Home, nil) != nil {
			continue
		}
		if top, err := e.backends.Open(root.Parts); err == nil {
			_ = snap.Walk(root.Path, top, nil, func(_ string, node snap.Node) error { // Damage is for verify to find.
				if node.IsDir() {
					n++
				}
				return nil
			})
		}
	}
	return n
}

func (e *exam) inotify(directories int) {
	watches := watcher.New(watcher.Options{}).Stats().MaxWatches
	f := Finding{Check: CheckInotify, Level: Good, Message: fmt.Sprintf("the daemon may watch %s directories, and the last snapshots have %s",
		term.Number(int64(watches)), term.Number(int64(directories)))}
	raise := func(key string, value int) string {
		return fmt.Sprintf("echo fs.inotify.%s=%d | sudo tee -a /etc/sysctl.d/60-snapguard.conf && sudo sysctl --system", key, value)
	}
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC)
	if err == nil {
		unix.Close(fd)
	}
	if err != nil {
		f.Level, f.Message = Advice, "this user has no inotify instance left, so the daemon must walk everything"
		f.Fix, f.Cost = raise("max_user_instances", 1024), "a little kernel memory for each instance in use"
	} else if directories > watches {
		f.Level, f.Message = Advice, f.Message+"; the rest are walked, which is slower"
		f.Fix, f.Cost = raise("max_user_watches", 4*directories), "about 1 KiB of kernel memory for each watched directory"
	}
	e.add(f)
}

// daemon goes by the last success, since a daemon can run and fail for a month.
func (e *exam) daemon() {
	f := Finding{Check: CheckDaemon, Level: Good, Message: "the daemon is running"}
	if _, running := e.Daemon(); !running {
		f.Level, f.Message = Advice, "no daemon is running, so snapshots are taken only by wrap, hooks and snapshot"
		f.Fix, f.Cost = "snapguard service install", "a background process, and room for scheduled snapshots"
		e.add(f)
		return
	}
	counts, _ := counters.In(e.store.Dir).Read() // Without them there has been no success.
	last := counts.LastSuccess(e.Home)
	if last.IsZero() {
		f.Level, f.Message = Advice, "the daemon is running, but has not yet completed a snapshot of home"
	} else {
		f.Message += "; home was last captured " + term.Moment(last, e.Now())
	}
	const grace = 10 * time.Minute
	if schedule := e.Config.Schedule.Home; !last.IsZero() && e.Now().After(schedule.Next(schedule.Next(last)).Add(grace)) {
		f.Level, f.Message = Problem, f.Message+", and is overdue"
	}
	if f.Level != Good {
		f.Fix, f.Cost = "journalctl --user -u snapguard -n 20; systemctl --user restart snapguard", "a capture in progress starts again"
	}
	e.add(f)
}
