package session

import (
	"context"
	"fmt"
	"io"

	"github.com/snapguard/snapguard/internal/agents"
	"github.com/snapguard/snapguard/internal/capture"
	"github.com/snapguard/snapguard/internal/session/hook"
)

// Host keeps a session for an agent that no wrap has started, whose hooks name
// dir, and returns when it has ended: at once, if another process keeps it. It
// writes hook.Ready to news, and closes that when the session has begun.
func Host(ctx context.Context, setup Setup, agent *agents.Agent, dir string, news io.WriteCloser) error {
	closeInherited()
	e := setup.Env
	at, err := setup.locate()
	if err != nil {
		return err
	}
	own, err := capture.Targets(e, at, nil)
	if err != nil {
		return err
	}
	if err := e.Repo.Create(ctx); err != nil {
		return err
	}
	door, err := hook.In(e.Repo.Dir()).Claim(agent, own[0].Path, dir)
	if err != nil {
		return err
	}
	if fmt.Fprint(news, hook.Ready); door == nil {
		return nil
	}
	defer door.Close()
	now := make(chan struct{})
	close(now)
	s, err := capture.Begin(ctx, e, capture.BeginRequest{At: at, Command: []string{agent.Name}, Hurry: now})
	if err != nil {
		return err
	}
	news.Close()
	k := keep(e, s)
	if !k.server.Host(ctx, door) {
		return nil // An end snapshot would bring the store back.
	}
	defer k.finish(ctx)
	_, err = k.end(context.WithoutCancel(ctx))
	return err
}
