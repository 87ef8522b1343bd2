package session

import (
	"context"

	"github.com/snapguard/snapguard/internal/capture"
	"github.com/snapguard/snapguard/internal/env"
	"github.com/snapguard/snapguard/internal/session/hook"
	"github.com/snapguard/snapguard/internal/upkeep"
)

// A keeper takes a session's snapshots after the first: the rest of home, and
// the checkpoints that hooks and schedules ask for.
type keeper struct {
	*capture.Session
	env        *env.Env
	recorder   *capture.Recorder
	server     *hook.Server
	stopTimers func()
	stopFill   context.CancelFunc
	filled     chan struct{}
	// activity is set by end.
	activity hook.Activity
}

// keep goes on in the background until end, and then finish, are called.
func keep(e *env.Env, s *capture.Session) *keeper {
	k := &keeper{Session: s, env: e, recorder: s.Recorder(), filled: make(chan struct{})}
	k.server = hook.Serve(e, s, k.recorder)
	k.stopTimers = k.server.Follow(e, s)
	var filling context.Context
	filling, k.stopFill = context.WithCancel(context.Background())
	go func() {
		defer close(k.filled)
		if err := s.Fill(filling); err != nil {
			e.Warn(err)
		}
	}()
	return k
}

// thin brings the store within its limits ahead of the summary, so that the
// summary can say what went. It does not wait for the capture of home.
func (k *keeper) thin(ctx context.Context) {
	space, err := upkeep.Space(k.env)
	if err != nil || space.Room() >= 0 || k.Pending() {
		return
	}
	if _, err := upkeep.Thin(ctx, k.env); err != nil {
		k.env.Warn(&upkeep.NoRoomMadeError{Err: err})
	}
}

// end takes the end snapshot, after which the session is no longer live.
func (k *keeper) end(ctx context.Context) (*capture.Taken, error) {
	defer k.Close()
	k.stopTimers()
	k.activity = k.server.Close()
	return k.recorder.End(ctx)
}

// finish completes the capture of home and prunes, for as long as ctx allows.
// No one is left to tell of a failure: status shows what is pending, and the
// next session tries again. Its summary says what was dropped for space here.
func (k *keeper) finish(ctx context.Context) {
	defer k.stopFill()
	defer context.AfterFunc(ctx, k.stopFill)()
	<-k.filled
	_ = k.Fill(ctx)
	if _, daemon := k.env.Repo.Daemon(); !daemon {
		_, _ = upkeep.AutoPrune(ctx, k.env)
	}
}
