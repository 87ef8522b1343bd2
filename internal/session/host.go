package session

import (
	"context"
	"fmt"
	"io"

	"github.com/snapguard/snapguard/internal/agents"
	"github.com/snapguard/snapguard/internal/guard"
	"github.com/snapguard/snapguard/internal/session/hook"
)

// Host keeps a session for an agent that no wrap has started, whose hooks name
// dir, and returns when it has ended: at once, if another process keeps it. It
// writes hook.Ready to news, and closes that when the session has begun.
func Host(ctx context.Context, g *guard.Guard, agent *agents.Agent, dir string, news io.WriteCloser) error {
	closeInherited()
	own, err := g.Targets(nil)
	if err != nil {
		return err
	}
	if err := g.Create(ctx); err != nil {
		return err
	}
	door, err := hook.In(g.StoreDir()).Claim(agent, own[0].Path, dir)
	if err != nil {
		return err
	}
	if fmt.Fprint(news, hook.Ready); door == nil {
		return nil
	}
	defer door.Close()
	now := make(chan struct{})
	close(now)
	s, err := g.Begin(ctx, guard.BeginRequest{Command: []string{agent.Name}, Hurry: now})
	if err != nil {
		return err
	}
	news.Close()
	k := keep(g, s)
	if !k.server.Host(ctx, door) {
		return nil // An end snapshot would bring the store back.
	}
	defer k.finish(ctx)
	_, err = k.end(context.WithoutCancel(ctx))
	return err
}
