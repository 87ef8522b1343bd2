package hook

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/snapguard/snapguard/internal/capture"
	"github.com/snapguard/snapguard/internal/config"
	"github.com/snapguard/snapguard/internal/env"
	"github.com/snapguard/snapguard/internal/upkeep"
)

// Follow keeps both schedules for the server's session, whenever no daemon
// does, until stop is called. What fails is told to e.Warn.
func (s *Server) Follow(e *env.Env, session *capture.Session) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var timers sync.WaitGroup
	timers.Go(func() { follow(ctx, e, e.Config.Schedule.Workspace, "a timed checkpoint", s.Tick) })
	timers.Go(func() {
		follow(ctx, e, e.Config.Schedule.Home, "a timed snapshot of home", func(ctx context.Context) error {
			if err := session.SnapshotAround(ctx); err != nil {
				return err
			}
			_, _ = upkeep.AutoPrune(ctx, e) // The store may be busy, and the next time will do.
			return nil
		})
	})
	return func() {
		cancel()
		timers.Wait()
	}
}

// follow keeps looking at the wall clock, since timers stand still during suspend.
func follow(ctx context.Context, e *env.Env, schedule config.Schedule, what string, work func(context.Context) error) {
	const look = 5 * time.Second
	now := func() time.Time { return e.Now().Round(0) }
	for due := schedule.Next(now()); !due.IsZero(); {
		select {
		case <-ctx.Done():
			return
		case <-time.After(min(due.Sub(now()), look)):
		}
		isDue := !now().Before(due)
		if _, daemon := e.Repo.Daemon(); isDue && !daemon {
			if err := work(ctx); err != nil && ctx.Err() == nil {
				e.Warn(fmt.Errorf("%s failed: %w", what, err))
			}
		}
		if next := schedule.Next(now()); isDue || next.Before(due) { // The clock may have been set back.
			due = next
		}
	}
}
