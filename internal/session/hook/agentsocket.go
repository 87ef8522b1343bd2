package hook

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"sync"
	"time"

	"github.com/snapguard/snapguard/internal/agents"
	"github.com/snapguard/snapguard/internal/sys/flock"
	"github.com/snapguard/snapguard/internal/sys/socket"
)

const (
	// Ready is what a host writes to the hook that started it, once that can
	// connect. Anything else that it writes is why it failed.
	Ready = "\n"
	// idleLimit is how long a session outlasts its last event while the agent runs on.
	idleLimit = 30 * time.Minute
	// homeGrace is how far into a session a call that can write waits for home.
	homeGrace = 3 * time.Second
)

// An AgentSocket is where the hooks of an agent that no wrap has started find
// their session. An agent has at most one in each workspace.
type AgentSocket struct {
	listener *listener
	lock     *flock.Lock
	closing  sync.Once
}

// Claim opens an agent's socket for a workspace, for hooks that name dir. It returns
// nil if another process has it open, and those hooks then find that one.
func (d Dir) Claim(agent *agents.Agent, workspace, dir string) (*AgentSocket, error) {
	if err := d.make(); err != nil {
		return nil, err
	}
	name := nameFor(agent.Name, workspace, socketSuffix)
	if err := d.link(nameFor(agent.Name, dir, linkSuffix), name); err != nil {
		return nil, err
	}
	// The lock's holder may be about to listen, or about to let go.
	start := time.Now()
	for {
		lock, err := flock.Try(d.path(name+".lock"), flock.Exclusive)
		if err == nil {
			return d.openAgentSocket(name, lock)
		}
		if !errors.Is(err, flock.ErrBusy) || time.Since(start) > Deadline {
			return nil, err
		}
		if conn, err := socket.Dial(context.Background(), d.path(name)); err == nil {
			return nil, conn.Close()
		}
		time.Sleep(5 * time.Millisecond)
	}
}

// link makes name lead to a socket. Another process may be doing the same.
func (d Dir) link(name, socketName string) error {
	target, err := os.Readlink(d.path(name))
	if err == nil && target == socketName {
		return nil
	}
	_ = os.Remove(d.path(name)) // Usually there is none.
	err = os.Symlink(socketName, d.path(name))
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	return err
}

func (d Dir) openAgentSocket(name string, lock *flock.Lock) (*AgentSocket, error) {
	l, err := d.listen(name)
	if err != nil {
		lock.Release()
		return nil, err
	}
	return &AgentSocket{listener: l, lock: lock}, nil
}

// Close lets another session have the socket. It may be called again.
func (a *AgentSocket) Close() {
	a.closing.Do(func() {
		a.listener.Close()
		a.listener.clearMark()
		a.lock.Release()
	})
}

// ServeAgent answers at an agent's socket too, until the session should end: when
// its agents have exited, moved on or been idle for long, or when ctx ends. It then
// closes the socket. It reports false if the store has been removed meanwhile.
func (s *Server) ServeAgent(ctx context.Context, agentSocket *AgentSocket) (storeExists bool) {
	defer agentSocket.Close()
	ctx, end := context.WithCancel(ctx)
	defer end()
	idle := time.AfterFunc(idleLimit, end)
	defer idle.Stop()
	graceEnds := time.Now().Add(homeGrace)
	users := newPresence(end)
	s.trackCallers()

	s.accept(agentSocket.listener, func(r *request) bool {
		if !users.admit(r, s.calls.isBusy()) || ctx.Err() != nil {
			agentSocket.Close()
			return false
		}
		idle.Reset(idleLimit)
		if r.Kind == agents.Before {
			s.awaitHome(r, graceEnds)
		}
		return true
	})
	for ctx.Err() == nil && agentSocket.listener.hasDir() {
		select {
		case <-ctx.Done():
		case <-time.After(time.Second):
		}
	}
	return agentSocket.listener.hasDir()
}

// awaitHome holds a call back while home is being captured. It leaves half of the
// call's time for its checkpoint.
func (s *Server) awaitHome(r *request, graceEnds time.Time) {
	halfway := r.Sent.Add(r.Deadline.Sub(r.Sent) / 2)
	for s.session.Pending() && time.Now().Before(graceEnds) && time.Now().Before(halfway) {
		time.Sleep(10 * time.Millisecond)
	}
}
