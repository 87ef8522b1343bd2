package hook

import (
	"context"
	"sync"
	"time"

	"github.com/snapguard/snapguard/internal/config"
	"github.com/snapguard/snapguard/internal/guard"
)

// Follow keeps both schedules for the server's session, whenever no daemon
// does, until stop is called. What fails is told to g.Warn.
func (s *Server) Follow(g *guard.Guard, session *guard.Session) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var timers sync.WaitGroup
	timers.Go(func() { follow(ctx, g, g.Config.Schedule.Workspace, "a timed checkpoint", s.Tick) })
	timers.Go(func() {
		follow(ctx, g, g.Config.Schedule.Home, "a timed snapshot of home", func(ctx context.Context) error {
			if err := session.SnapshotAround(ctx); err != nil {
				return err
			}
			_, _ = g.AutoPrune(ctx) // The store may be busy, and the next time will do.
			return nil
		})
	})
	return func() {
		cancel()
		timers.Wait()
	}
}

// follow keeps looking at the wall clock, since timers stand still during suspend.
func follow(ctx context.Context, g *guard.Guard, schedule config.Schedule, what string, work func(context.Context) error) {
	const look = 5 * time.Second
	now := func() time.Time { return g.Now().Round(0) }
	for due := schedule.Next(now()); !due.IsZero(); {
		select {
		case <-ctx.Done():
			return
		case <-time.After(min(due.Sub(now()), look)):
		}
		isDue := !now().Before(due)
		if _, daemon := g.Daemon(); isDue && !daemon {
			if err := work(ctx); err != nil && ctx.Err() == nil {
				g.Warn(what + " failed: " + guard.Explain(err).Error())
			}
		}
		if next := schedule.Next(now()); isDue || next.Before(due) { // The clock may have been set back.
			due = next
		}
	}
}
