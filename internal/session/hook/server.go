package hook

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/snapguard/snapguard/internal/agents"
	"github.com/snapguard/snapguard/internal/capture"
	"github.com/snapguard/snapguard/internal/env"
	"github.com/snapguard/snapguard/snap"
)

// A Server takes all the checkpoints of one session.
type Server struct {
	session *capture.Session
	warn    func(error)
	ctx     context.Context
	stop    context.CancelFunc
	done    sync.WaitGroup

	// watch starts the journal, which only a session with hooks has a use for.
	watch func()

	mu       sync.Mutex
	recorder *capture.Recorder
	calls    calls
	activity Activity
}

// Activity is what the hook did in a session.
type Activity struct {
	// Calls counts the prompts and the writing tool calls that were reported.
	Calls int
	// Missed are the calls that ran with no checkpoint before them.
	Missed []string
	// End is the step for the session's end snapshot.
	End snap.Step
}

func socketOf(session snap.ID) string { return string(session) + ".sock" }

// Serve answers the hooks of a session that has just begun, until Close. If it
// cannot, it warns, and still takes timed checkpoints.
func Serve(e *env.Env, session *capture.Session) *Server {
	s := &Server{session: session, warn: e.Warn, recorder: session.Recorder()}
	s.ctx, s.stop = context.WithCancel(context.Background())
	s.watch = sync.OnceFunc(func() {
		stop := session.Watch(In(e.Repo.Dir()).path(string(session.ID)))
		s.done.Go(func() {
			<-s.ctx.Done()
			stop()
		})
	})
	l, err := In(e.Repo.Dir()).listen(socketOf(session.ID))
	if err != nil {
		e.Warn(fmt.Errorf("an agent's hook cannot reach this session, so it will have no steps: %w", err))
		return s
	}
	// What is wrapped may be a shell or an editor, with agents in other workspaces.
	s.accept(l, func(r *request) bool {
		dir, err := filepath.EvalSymlinks(r.Dir)
		return r.Dir == "" || err != nil || snap.Within(dir, session.Workspace) || snap.Within(r.Dir, session.Workspace)
	})
	return s
}

// accept takes connections as they come, and answers them in that order. None is
// left in the kernel's queue, where Close could not count it as missed. admit
// says which requests are for this session.
func (s *Server) accept(l *listener, admit func(*request) bool) {
	s.done.Go(func() {
		<-s.ctx.Done()
		l.close()
	})
	queue := make(chan net.Conn, 512)
	s.done.Go(func() {
		defer close(queue)
		for {
			if conn, err := l.Accept(); err == nil {
				queue <- conn
			} else if errors.Is(err, net.ErrClosed) {
				return
			} else {
				time.Sleep(10 * time.Millisecond) // Out of descriptors, for now.
			}
		}
	})
	s.done.Go(func() {
		for conn := range queue {
			l.clearMark()
			s.answer(conn, admit)
		}
	})
}

func (s *Server) answer(conn net.Conn, admit func(*request) bool) {
	defer func() { _ = conn.Close() }()
	var r request
	_ = conn.SetReadDeadline(time.Now().Add(2 * time.Second)) // It fails only once closed.
	if json.NewDecoder(io.LimitReader(conn, 1<<20)).Decode(&r) != nil {
		return
	}
	say := func(what reply) bool { return json.NewEncoder(conn).Encode(what) == nil }
	if r.Kind == tick {
		_ = s.Tick(s.ctx) // The next timed one tries again.
		say(reply{})
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if (s.ctx.Err() != nil || !admit(&r)) && say(reply{Elsewhere: true}) {
		return
	}
	if s.watch(); r.Kind != agents.After {
		s.activity.Calls++
	}
	if !s.calls.note(r.Event, r.Sent) {
		say(reply{})
		return
	}
	// Once the hook has given up, the tool runs, and a checkpoint would show some
	// of its work. The reply fails if the hook is no longer there.
	step := s.calls.step()
	if time.Now().After(r.Deadline) || hasLeft(conn) || !s.begin(step) || !say(reply{}) {
		s.recorder.Retract()
		if r.Kind == agents.Before {
			s.miss(r.Event, step)
		}
		say(reply{})
		_ = s.recorder.Save(s.ctx) // What it cannot write, it keeps for later.
	}
	if r.Kind == agents.Before {
		s.calls.release(time.Now())
	}
}

func (s *Server) begin(step snap.Step) bool {
	err := s.recorder.Begin(s.ctx, step)
	if err != nil && s.ctx.Err() == nil {
		s.warn(fmt.Errorf("a checkpoint failed: %w", err))
	}
	return err == nil
}

// miss adds a call to the step that its changes will be in.
func (s *Server) miss(e agents.Event, step snap.Step) {
	joined := join(s.recorder.Current(), snap.Step{Prompt: step.Prompt, Tool: e.Tool, Call: e.Text})
	joined.Missed++
	s.recorder.Relabel(joined)
	s.activity.Missed = append(s.activity.Missed, strings.TrimSuffix(e.Tool+": "+e.Text, ": "))
}

// Tick takes a timed checkpoint of the workspace. It does not split the step of
// a call that is running.
func (s *Server) Tick(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.calls.open) > 0 {
		return s.recorder.Continue(ctx)
	}
	return s.recorder.Begin(ctx, snap.Step{})
}

// Close stops answering. It comes before the session's end snapshot.
func (s *Server) Close() Activity {
	s.stop()
	s.done.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	_ = s.recorder.Save(context.Background()) // The activity still tells what was missed.
	s.activity.End = s.recorder.Next()
	return s.activity
}
