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
	dir     Dir
	home    string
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
}

func socketOf(session snap.ID) string { return string(session) + ".sock" }

// Serve answers the hooks of a session that has just begun, until Close. If it
// cannot, it warns, and still takes timed checkpoints.
func Serve(e *env.Env, session *capture.Session, recorder *capture.Recorder) *Server {
	s := &Server{session: session, dir: In(e.Repo.Dir()), home: e.Home, warn: e.Warn, recorder: recorder}
	s.ctx, s.stop = context.WithCancel(context.Background())
	s.watch = sync.OnceFunc(func() {
		stop := session.Watch(s.dir.path(string(session.ID)))
		s.done.Go(func() {
			<-s.ctx.Done()
			stop()
		})
	})
	l, err := s.dir.listen(socketOf(session.ID))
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
	if json.NewDecoder(io.LimitReader(conn, maxRequest)).Decode(&r) != nil {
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
	s.recorder.HookReported()
	event := s.examine(&r)
	if !s.calls.note(event) {
		_ = s.recorder.Save(s.ctx) // What it cannot write, it keeps for later.
		say(reply{})
		return
	}
	// Once the hook has given up, the tool runs, and a checkpoint would show some
	// of its work. The reply fails if the hook is no longer there.
	if time.Now().After(r.Deadline) || hasLeft(conn) || !s.begin(s.calls.label()) || !say(reply{}) {
		s.recorder.Retract()
		if r.Kind == agents.Before {
			s.miss(event)
		}
		say(reply{})
		_ = s.recorder.Save(s.ctx) // What it cannot write, it keeps for later.
	}
	if r.Kind == agents.Before {
		s.calls.release(time.Now())
	}
}

// examine finds out where a call runs and what it may write.
func (s *Server) examine(r *request) call {
	c := call{Event: r.Event, began: r.Sent}
	if r.Kind == agents.Before {
		c.dir, c.named = resolveCall(r.Input, s.session.Workspace, s.home)
	}
	return c
}

func (s *Server) begin(label capture.Label) bool {
	err := s.recorder.Begin(s.ctx, label)
	if err != nil && s.ctx.Err() == nil {
		s.warn(fmt.Errorf("a checkpoint failed: %w", err))
	}
	return err == nil
}

// miss adds a call to the step that its changes will be in.
func (s *Server) miss(e call) {
	joined := join(s.recorder.Current(), s.calls.labelOf(e))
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
	return s.recorder.Begin(ctx, capture.Label{})
}

// ExpectHook notes that the command has been given a hook, so that it counts as
// idle until that reports a call.
func (s *Server) ExpectHook() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.recorder.ExpectHook()
	_ = s.recorder.Save(s.ctx) // What it cannot write, it keeps for later.
}

// Close stops answering. It comes before the session's end snapshot.
func (s *Server) Close() Activity {
	s.stop()
	s.done.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	_ = s.recorder.Save(context.Background()) // The activity still tells what was missed.
	return s.activity
}
