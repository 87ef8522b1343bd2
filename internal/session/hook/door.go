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
)

const (
	// Ready is what a keeper writes to the hook that started it, once that can
	// connect. Anything else that it writes is why it failed.
	Ready = "\n"
	// linkSuffix marks a link from an agent's directory to its workspace's door.
	linkSuffix = ".link"
	// idle is how long a session outlasts its last event while the agent runs on.
	idle = 30 * time.Minute
	// homeGrace is how far into a session a call that can write waits for home.
	homeGrace = 3 * time.Second
)

// A Door is the socket at which the hooks of an agent that no wrap has started
// find their session. An agent has at most one in each workspace.
type Door struct {
	*listener
	// Close lets another session have the door. It may be called again.
	Close func()
}

// Claim opens an agent's door to a workspace, for hooks that name dir. It returns
// nil if another process has it open, and those hooks then find that one.
func (d Dir) Claim(agent *agents.Agent, workspace, dir string) (*Door, error) {
	if err := d.make(); err != nil {
		return nil, err
	}
	socket, link := nameFor(agent.Name, workspace, ".sock"), d.path(nameFor(agent.Name, dir, linkSuffix))
	if target, _ := os.Readlink(link); target != socket {
		_ = os.Remove(link) // Usually there is none.
		if err := os.Symlink(socket, link); err != nil && !errors.Is(err, fs.ErrExist) {
			return nil, err
		}
	}
	for start := time.Now(); ; time.Sleep(5 * time.Millisecond) {
		lock, err := flock.Try(d.path(socket+".lock"), flock.Exclusive)
		if err == nil {
			return d.open(socket, lock)
		}
		if !errors.Is(err, flock.ErrBusy) || time.Since(start) > Deadline {
			return nil, err
		}
		if conn, err := d.dial(socket); err == nil {
			return nil, conn.Close()
		}
	}
}

func (d Dir) open(socket string, lock *flock.Lock) (*Door, error) {
	l, err := d.listen(socket)
	if err != nil {
		lock.Release()
		return nil, err
	}
	return &Door{l, sync.OnceFunc(func() {
		l.close()
		lock.Release()
	})}, nil
}

// Host answers at a door too, until the session should end: when its agents have
// exited, moved on or been idle for long, or when ctx ends. It then closes the
// door. It reports false if the store has been removed meanwhile.
func (s *Server) Host(ctx context.Context, door *Door) (storeExists bool) {
	defer door.Close()
	ctx, end := context.WithCancel(ctx)
	defer end()
	quiet := time.AfterFunc(idle, end)
	grace := time.Now().Add(homeGrace)
	users := presence{end: end, conversations: map[int]map[string]bool{}}
	s.accept(door.listener, func(r *request) bool {
		if !users.admit(r, len(s.calls.open) > 0) || ctx.Err() != nil {
			door.Close()
			return false
		}
		quiet.Reset(idle)
		for r.Kind == agents.Before && s.session.Pending() && time.Now().Before(grace) && time.Until(r.Deadline) > time.Since(r.Sent) {
			time.Sleep(10 * time.Millisecond)
		}
		return true
	})
	for ctx.Err() == nil && door.hasDir() {
		select {
		case <-ctx.Done():
		case <-time.After(time.Second):
		}
	}
	return door.hasDir()
}
