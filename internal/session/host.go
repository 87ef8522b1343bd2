package session

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/snapguard/snapguard/internal/agents"
	"github.com/snapguard/snapguard/internal/capture"
	"github.com/snapguard/snapguard/internal/session/hook"
)

// Host runs a session for an agent that no wrap has started, whose hooks name
// dir, and returns when it has ended: at once, if another process runs it. It
// writes hook.Ready to statusPipe, and closes that when the session has begun.
func Host(ctx context.Context, setup Setup, agent *agents.Agent, dir string, statusPipe io.WriteCloser) error {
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
	socket, err := hook.In(e.Repo.Dir()).Claim(agent, own[0].Path, dir)
	if err != nil {
		return err
	}
	fmt.Fprint(statusPipe, hook.Ready)
	if socket == nil {
		return nil
	}
	defer socket.Close()

	began := time.Now()
	dontWaitForHome := make(chan struct{})
	close(dontWaitForHome)
	runner, err := startSession(ctx, e, capture.BeginRequest{At: at, Command: []string{agent.Name}, Hurry: dontWaitForHome})
	if err != nil {
		return err
	}
	// The hook that is waiting must still get its answer.
	runner.delivery.start(ctx, runner.Start.Snapshot, max(min(e.Config.Vault.Wait, hook.Deadline/2-time.Since(began)), 0))
	statusPipe.Close()
	storeExists := runner.server.ServeAgent(ctx, socket)
	if !storeExists {
		return nil // An end snapshot would bring the store back.
	}
	defer runner.finish(ctx)
	_, err = runner.end(context.WithoutCancel(ctx))
	return err
}
