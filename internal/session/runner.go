package session

import (
	"context"
	"fmt"
	"sync"

	"github.com/snapguard/snapguard/internal/capture"
	"github.com/snapguard/snapguard/internal/config"
	"github.com/snapguard/snapguard/internal/env"
	"github.com/snapguard/snapguard/internal/schedule"
	"github.com/snapguard/snapguard/internal/session/hook"
	"github.com/snapguard/snapguard/internal/upkeep"
)

// A sessionRunner takes all the snapshots of one session: its start, the rest of
// home, the checkpoints that hooks and schedules ask for, and its end. Wrap's helper
// and Host both use it, and differ only in who says when the session is over.
type sessionRunner struct {
	*capture.Session
	env      *env.Env
	recorder *capture.Recorder
	server   *hook.Server
	// timers keep the schedules, and fill captures the rest of home.
	timers, fill background
	// delivery is nil unless the user has a vault.
	delivery *delivery
	// activity is set by end.
	activity hook.Activity
}

// startSession takes the start snapshot, which the caller passes to delivery.start. The
// session then goes on in the background until end, and after that finish, are called.
func startSession(ctx context.Context, e *env.Env, req capture.BeginRequest) (*sessionRunner, error) {
	toVault := newDelivery(e)
	session, err := capture.Begin(ctx, e, req)
	if err != nil {
		toVault.finish(ctx)
		return nil, err
	}
	r := &sessionRunner{Session: session, env: e, recorder: session.Recorder(), delivery: toVault}
	r.recorder.OnReach = toVault.lookSoon
	r.server = hook.Serve(e, session, r.recorder, newTeller(e, session.Session))
	r.timers.start(
		r.onSchedule(e.Config.Schedule.Workspace, "a timed checkpoint", r.DaemonTakesCheckpoints, r.server.Tick),
		r.onSchedule(e.Config.Schedule.Home, "a timed snapshot of home", r.DaemonTakesAround, r.snapshotHome),
		session.WatchLinks,
	)
	r.fill.start(func(ctx context.Context) {
		if session.Pending() {
			defer toVault.sendSoon()
		}
		if err := session.Fill(ctx); err != nil {
			e.Warn(err)
		}
	})
	return r, nil
}

// onSchedule returns a job that does some work at its times, unless a daemon is doing it then.
func (r *sessionRunner) onSchedule(times config.Schedule, what string, daemonDoesIt func() bool, work func(context.Context) error) func(context.Context) {
	return func(ctx context.Context) {
		timer := schedule.Timer{Next: times.Next, Last: r.env.Now()}
		timer.Follow(ctx, r.env.Now, func() {
			if daemonDoesIt() {
				return
			}
			if err := work(ctx); err != nil && ctx.Err() == nil {
				r.env.Warn(fmt.Errorf("%s failed: %w", what, err))
			}
		})
	}
}

func (r *sessionRunner) snapshotHome(ctx context.Context) error {
	if err := r.SnapshotAround(ctx); err != nil {
		return err
	}
	_, _ = upkeep.AutoPrune(ctx, r.env) // The store may be busy, and the next time will do.
	return nil
}

// thin brings the store within its limits ahead of the summary, so that the
// summary can say what went. It does not wait for the capture of home.
func (r *sessionRunner) thin(ctx context.Context) {
	space, err := upkeep.Space(r.env)
	if err != nil || space.Room() >= 0 || r.Pending() {
		return
	}
	if _, err := upkeep.Thin(ctx, r.env); err != nil {
		r.env.Warn(&upkeep.NoRoomMadeError{Err: err})
	}
}

// end takes the end snapshot, after which the session is no longer live.
func (r *sessionRunner) end(ctx context.Context) (*capture.Taken, error) {
	defer r.delivery.sendSoon()
	defer r.Close()
	r.timers.cancel()
	r.timers.wait()
	r.activity = r.server.Close()
	return r.recorder.End(ctx)
}

// finish completes the capture of home, prunes and sends, for as long as ctx allows.
// No one is left to tell of a failure: status shows what is pending, and the
// next session tries again. Its summary says what was dropped for space here.
func (r *sessionRunner) finish(ctx context.Context) {
	defer r.fill.cancel()
	stopWatching := context.AfterFunc(ctx, r.fill.cancel)
	defer stopWatching()
	r.fill.wait()
	_ = r.Fill(ctx)
	defer r.delivery.finish(ctx)
	if !r.DaemonAnswers() {
		_, _ = upkeep.AutoPrune(ctx, r.env)
	}
}

// A background is some jobs that are cancelled, and waited for, together.
type background struct {
	cancel  context.CancelFunc
	running sync.WaitGroup
}

func (b *background) start(jobs ...func(context.Context)) {
	ctx, cancel := context.WithCancel(context.Background())
	b.cancel = cancel
	for _, job := range jobs {
		b.running.Go(func() { job(ctx) })
	}
}

func (b *background) wait() { b.running.Wait() }
