// Package daemon is the background process: it takes the scheduled snapshots,
// prunes and verifies, reports mass deletions, keeps the change journal and
// serves the metrics. It is one more process on the store, and works through capture and upkeep.
package daemon

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"sync/atomic"
	"time"

	systemd "github.com/coreos/go-systemd/v22/daemon"

	"github.com/snapguard/snapguard/internal/config"
	"github.com/snapguard/snapguard/internal/env"
	"github.com/snapguard/snapguard/internal/repo"
	"github.com/snapguard/snapguard/internal/upkeep"
	"github.com/snapguard/snapguard/metrics"
	"github.com/snapguard/snapguard/watcher"
)

// Options are the circumstances of a daemon.
type Options struct {
	Env *env.Env
	// Load reads the configuration again, at each signal on Reload.
	Load   func() (config.Config, error)
	Reload <-chan os.Signal
	Log    *slog.Logger
}

// A daemon belongs to the goroutine of its loop. Tasks work on copies, and hand
// their results back over finished.
type daemon struct {
	Options
	env      *env.Env
	claim    *repo.Claim
	memory   memory
	watcher  *watcher.Watcher
	server   server
	warnings *warnings

	// roots are in the order of capture.Schedule.
	roots         []*root
	prune, verify *task
	push, repack  *task
	running       map[*task]*run
	finished      chan func()

	// surveyed is when the catalog was last read, and stamp is its stamp then.
	surveyed time.Time
	stamp    repo.Stamp

	// reported is what other processes have last been told of the schedule.
	reported []repo.ScheduledRoot

	misses       uint64
	configBroken bool
	// status is what the loop last told the HTTP server.
	status atomic.Pointer[status]
	// vault is what the vault last said, for the same server.
	vault atomic.Pointer[metrics.Vault]
}

// Run works until ctx ends, which is no error.
func Run(ctx context.Context, opts Options) error {
	d, stop, err := start(ctx, opts)
	if err != nil {
		return err
	}
	defer stop()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	ready := false
	for {
		if !d.claim.Holds() {
			return errors.New("the store was removed while the daemon ran; start it again to begin a new one")
		}
		d.step(ctx)
		if !ready {
			ready = true
			d.Log.Info("ready", "store", d.env.Repo.Path(), "roots", len(d.roots), "pid", os.Getpid())
			d.tellSystemd(systemd.SdNotifyReady)
		}
		select {
		case <-ticker.C:
		case apply := <-d.finished:
			apply()
		case <-d.Reload:
			d.reload()
		case <-ctx.Done():
			return nil
		}
	}
}

// start takes the store. Before stop is called, the context of the tasks must end.
func start(ctx context.Context, opts Options) (d *daemon, stop func(), err error) {
	d = &daemon{
		Options: opts, warnings: &warnings{log: opts.Log},
		running: map[*task]*run{}, finished: make(chan func()),
	}
	warn := func(err error) { d.warnings.warn(pageOf(opts.Env).Explain(err).Message) }
	d.env = opts.Env.With(func(e *env.Env) { e.Warn = warn })
	d.claim, err = d.env.Repo.ClaimDaemon(ctx)
	if err != nil {
		return nil, nil, err
	}
	d.keepCopies()
	d.memory = memoryNote.Read(d.env.Repo)
	if d.memory.Looked == nil {
		d.memory.Looked = map[string]time.Time{}
	}
	d.watcher = watcher.New(watcher.Options{Dir: d.env.Repo.DaemonDir()})
	stopServing, err := d.watcher.Serve()
	if err != nil {
		d.Log.Warn("there is no journal, so every snapshot walks", "error", err)
		stopServing = func() {}
	}
	d.planUpkeep()
	d.push = d.planPush()
	return d, func() {
		d.tellSystemd(systemd.SdNotifyStopping)
		d.server.close()
		stopServing()
		d.awaitTasks()
		d.saveMemory()
		d.watcher.Close()
		d.claim.Release()
		d.Log.Info("stopped")
	}, nil
}

// step is one turn of the loop. It leaves whatever can take long to tasks.
func (d *daemon) step(ctx context.Context) {
	now := d.now()
	d.survey(ctx, now)
	d.startTask(ctx, now)
	healthErr := d.publish()
	d.report(now)
	if healthErr == nil {
		d.tellSystemd(systemd.SdNotifyWatchdog)
	}
	d.listen()
}

// now leaves out the monotonic reading, which does not count a suspend.
func (d *daemon) now() time.Time { return d.env.Now().Round(0) }

func (d *daemon) reload() {
	c, err := d.Load()
	d.configBroken = err != nil
	if d.configBroken {
		d.Log.Error("the configuration cannot be used; keeping the old one", "error", err)
		return
	}
	// The running tasks keep the old one.
	d.env = d.env.With(func(e *env.Env) { e.Config = c })
	d.surveyed = time.Time{}
	d.keepCopies()
	d.Log.Info("configuration reloaded", "file", c.Path)
}

func (d *daemon) keepCopies() {
	if err := upkeep.KeepCopies(d.env); err != nil {
		d.Log.Warn("the store has no copy of snapguard and its configuration", "error", err)
	}
}

// tellSystemd does nothing unless systemd started the daemon.
func (d *daemon) tellSystemd(state string) {
	if _, err := systemd.SdNotify(false, state); err != nil {
		d.warnings.warn("systemd cannot be reached", "error", err)
	}
}
