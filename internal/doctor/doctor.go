// Package doctor says how well the user is protected. Status tells what the store
// holds, and Examine tries snapshots and restores for real. Both return facts.
package doctor

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/snapguard/snapguard/internal/capture"
	"github.com/snapguard/snapguard/internal/env"
	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/repo"
	"github.com/snapguard/snapguard/internal/upkeep"
	"github.com/snapguard/snapguard/snap"
	"github.com/snapguard/snapguard/watcher"
)

// A checker is one run of Examine.
type checker struct {
	env      *env.Env
	at       history.Location
	reader   *repo.Reader
	timeline *history.Timeline
	findings []Finding
}

func (c *checker) add(f Finding) { c.findings = append(c.findings, f) }

// Examine tries snapshots and restores for real, and records none of them. It
// makes the store if there is none.
func Examine(ctx context.Context, e *env.Env, at history.Location) ([]Finding, error) {
	if health := e.Repo.DaemonHealth(e.Now()); health.IsSilent() && e.Repo.IsLockedUp() {
		return []Finding{DaemonTrouble(health)}, nil // Every other check would wait for it.
	}
	err := e.Repo.Create(ctx)
	if _, unusable := errors.AsType[*repo.CreateError](err); unusable {
		fix := Fix{Action: UseOtherStore, Subject: filepath.Join(e.Home, ".snapguard")}
		return []Finding{{Kind: StoreUnusable, Check: CheckStore, Level: Problem, Path: e.Repo.Path(), Err: err, Fix: fix}}, nil
	}
	if err != nil {
		return nil, err
	}
	targets, _ := capture.Targets(e, at, nil) // In a system directory there is no workspace to try.
	for _, target := range capture.Surroundings(e) {
		if !slices.Contains(targets, target) {
			targets = append(targets, target)
		}
	}
	reader, err := e.Repo.Read(ctx)
	if err != nil {
		return nil, err
	}
	c := &checker{env: e, at: at, reader: reader, timeline: history.NewTimeline(reader.Snapshots, nil)}
	past := &history.History{Timeline: c.timeline, Env: e, Reader: reader}
	roots, err := readRoots(ctx, past, at)
	if err != nil {
		reader.Close()
		return nil, err
	}
	for _, target := range targets {
		if backend, works := c.tryRoot(ctx, target); works {
			c.add(c.selfTest(ctx, target, backend))
		}
	}
	c.findings = append(c.findings, protectionFaults(past, roots)...)
	directories := c.countDirectories(targets)
	reader.Close()

	c.tryCleanUp(ctx)
	c.add(checkSeal(e))
	space, err := upkeep.Space(e)
	if err != nil {
		return nil, err
	}
	c.add(checkSpace(space))
	c.add(checkInotify(directories))
	c.add(checkDaemon(e))
	if v := readVault(ctx, e); v != nil {
		c.add(v.judge(past))
	}
	return c.findings, ctx.Err()
}

// checkSeal tries what rm -rf would, since root and some filesystems ignore modes.
func checkSeal(e *env.Env) Finding {
	_, err := os.ReadDir(filepath.Dir(e.Repo.Dir()))
	switch {
	case err != nil:
		return Finding{Kind: SealHolds, Check: CheckSeal, Level: Good}
	case e.Home == "" || !snap.Within(e.Repo.Path(), e.Home):
		return Finding{Kind: StoreOutsideHome, Check: CheckSeal, Level: Good}
	case !e.Config.Store.Seal && os.Geteuid() != 0:
		return Finding{Kind: SealOff, Check: CheckSeal, Level: Problem, Fix: Fix{Action: TurnSealOn, Subject: e.Config.Path}}
	default:
		return Finding{Kind: SealIgnored, Check: CheckSeal, Level: Problem, Fix: Fix{Action: UseStoreInVarLib}}
	}
}

func checkSpace(space repo.Space) Finding {
	if upkeep.IsCramped(space) {
		return Finding{Kind: NoRoom, Check: CheckSpace, Level: Problem, Space: space, Fix: Fix{Action: Prune}}
	}
	return Finding{Kind: EnoughRoom, Check: CheckSpace, Level: Good, Space: space}
}

// countDirectories counts what the daemon would watch, going by the last snapshots.
func (c *checker) countDirectories(targets []env.Target) int {
	hasHome := c.timeline.LastRoot(c.env.Home) != nil
	count := 0
	for _, target := range targets {
		root := c.timeline.LastRoot(target.Path)
		holdsTarget := func(other env.Target) bool { return other != target && snap.Within(target.Path, other.Path) }
		if root == nil || hasHome && slices.ContainsFunc(targets, holdsTarget) {
			continue
		}
		top, err := c.reader.Open(root.Parts)
		if err != nil {
			continue
		}
		_ = snap.Walk(root.Path, top, nil, func(_ string, node snap.Node) error { // Damage is for verify to find.
			if node.IsDir() {
				count++
			}
			return nil
		})
	}
	return count
}

func checkInotify(directories int) Finding {
	watches := watcher.New(watcher.Options{}).Stats().MaxWatches
	f := Finding{Kind: EnoughWatches, Check: CheckInotify, Level: Good, Watches: watches, Directories: directories}
	if !hasInotifyInstance() {
		f.Kind, f.Level, f.Fix.Action = NoInotifyInstance, Advice, RaiseInstances
	} else if directories > watches {
		f.Kind, f.Level, f.Fix.Action = TooFewWatches, Advice, RaiseWatches
	}
	return f
}

// DaemonTrouble is the finding for a daemon that is running, and does not do its work.
func DaemonTrouble(health repo.DaemonHealth) Finding {
	fix := Fix{Action: RestartService}
	if health.State == repo.DaemonStopped {
		fix = Fix{Action: ContinueDaemon, Subject: strconv.Itoa(health.PID)}
	}
	return Finding{Kind: DaemonNotWorking, Check: CheckDaemon, Level: Problem, Daemon: health, Fix: fix}
}

// checkDaemon also goes by the last success, since one of an earlier release makes no report.
func checkDaemon(e *env.Env) Finding {
	health := e.Repo.DaemonHealth(e.Now())
	if health.State == repo.NoDaemon {
		return Finding{Kind: NoDaemon, Check: CheckDaemon, Level: Advice, Fix: Fix{Action: InstallService}}
	}
	if health.State != repo.DaemonWorking {
		return DaemonTrouble(health)
	}
	counts, _ := e.Repo.Counters().Read() // Without them there has been no success.
	last := counts.LastSuccess(e.Home)
	if last.IsZero() {
		return Finding{Kind: DaemonWithoutHome, Check: CheckDaemon, Level: Advice, Fix: Fix{Action: RestartService}}
	}
	const grace = 10 * time.Minute
	schedule := e.Config.Schedule.Home
	if e.Now().After(schedule.Next(schedule.Next(last)).Add(grace)) {
		return Finding{Kind: DaemonOverdue, Check: CheckDaemon, Level: Problem, LastCapture: last, Fix: Fix{Action: RestartService}}
	}
	return Finding{Kind: DaemonOnTime, Check: CheckDaemon, Level: Good, LastCapture: last}
}
