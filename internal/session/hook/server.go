package hook

import (
	"context"
	"encoding/json"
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
	"github.com/snapguard/snapguard/internal/writes"
	"github.com/snapguard/snapguard/snap"
)

const (
	// maxWaiting is how many connections are accepted ahead of their answers.
	maxWaiting = 512
	// requestWait is how long a hook that has connected may take to send its request.
	requestWait = 2 * time.Second
)

// A Server takes all the checkpoints of one session.
type Server struct {
	session *capture.Session
	dir     Dir
	home    string
	warn    func(error)
	teller  Teller

	// ctx ends at Close, which then waits for running.
	ctx     context.Context
	stop    context.CancelFunc
	running sync.WaitGroup

	// mu guards the rest, and is held for the whole of a checkpoint.
	mu       sync.Mutex
	recorder *capture.Recorder
	calls    calls
	activity Activity
	watching bool
	// callers are the links that Enclosing finds. It is nil under a wrap.
	callers map[string]bool
}

// Activity is what the hook did in a session.
type Activity struct {
	// Calls counts the prompts and the writing tool calls that were reported.
	Calls int
	// Missed are the calls that ran with no checkpoint before them.
	Missed []string
}

// Serve answers the hooks of a session that has just begun, until Close. If it
// cannot, it warns, and still takes timed checkpoints. The recorder is the
// server's alone until then. With no teller, hooks are told nothing.
func Serve(e *env.Env, session *capture.Session, recorder *capture.Recorder, teller Teller) *Server {
	s := &Server{session: session, dir: In(e.Repo.Dir()), home: e.Home, warn: e.Warn, teller: teller, recorder: recorder}
	s.ctx, s.stop = context.WithCancel(context.Background())
	l, err := s.dir.listen(socketOf(session.ID))
	if err != nil {
		e.Warn(fmt.Errorf("an agent's hook cannot reach this session, so it will have no steps: %w", err))
		return s
	}
	s.accept(l, s.mayBeInWorkspace)
	s.atClose(l.clearMark)
	return s
}

// mayBeInWorkspace tells the session's agents from others. What is wrapped may be
// a shell or an editor, which starts agents in other workspaces too.
func (s *Server) mayBeInWorkspace(r *request) bool {
	if r.Dir == "" || snap.Within(r.Dir, s.session.Workspace) {
		return true
	}
	dir, err := filepath.EvalSymlinks(r.Dir)
	return err != nil || snap.Within(dir, s.session.Workspace)
}

// atClose has Close call cleanUp, and wait for it.
func (s *Server) atClose(cleanUp func()) {
	s.running.Go(func() {
		<-s.ctx.Done()
		cleanUp()
	})
}

// accept takes connections as they come, and answers them in that order. None is
// left in the kernel's queue, where Close could not count it as missed. admit
// says which requests are for this session, and is called with mu held.
func (s *Server) accept(l *listener, admit func(*request) bool) {
	s.atClose(l.Close)
	queue := make(chan net.Conn, maxWaiting)
	s.running.Go(func() {
		defer close(queue)
		l.Serve(func(conn net.Conn) { queue <- conn })
	})
	s.running.Go(func() {
		for conn := range queue {
			l.clearMark()
			s.answer(conn, admit)
			_ = conn.Close() // The hook has its answer, or has left.
		}
	})
}

func (s *Server) answer(conn net.Conn, admit func(*request) bool) {
	var r request
	_ = conn.SetReadDeadline(time.Now().Add(requestWait)) // It fails only once closed.
	if err := json.NewDecoder(io.LimitReader(conn, maxRequest)).Decode(&r); err != nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.putOff(conn, &r) {
		return
	}
	if r.Kind == tick {
		_ = s.tick(s.ctx) // The next timed one tries again.
		sendReply(conn, reply{})
		return
	}
	isForThisSession := s.ctx.Err() == nil && admit(&r)
	if !isForThisSession {
		// If the hook is not there to be sent elsewhere, the call counts as missed here.
		heard := sendReply(conn, reply{Elsewhere: true})
		if heard {
			return
		}
	}
	s.record(conn, &r)
	s.tell(conn, &r)
}

// sendReply reports false if the hook is no longer there.
func sendReply(conn net.Conn, answer reply) (heard bool) {
	return json.NewEncoder(conn).Encode(answer) == nil
}

// record takes in an event, and lets the hook go once any checkpoint is taken.
func (s *Server) record(conn net.Conn, r *request) {
	s.watch()
	s.recorder.HookReported()
	if r.Kind == agents.Asking { // While the question is open, people make edits of their own.
		s.confineEdits()
	} else if r.Kind != agents.After {
		s.activity.Calls++
	}
	event := call{Event: r.Event, began: r.Sent}
	if r.Kind == agents.Before {
		event.dir, event.named, event.targets = resolveCall(r.Input, s.session.Workspace, s.home)
		event.irreversible = r.Input.Irreversible()
		event.isEdit = len(r.Input.Files) > 0 && len(event.named) > 0 && len(event.named) < writes.MaxNames
	}
	wasBusy := s.calls.isBusy()
	beginsStep := s.calls.note(event)
	s.noteCaller(r.PID)
	if !beginsStep {
		s.save()
		sendReply(conn, reply{})
		return
	}
	if wasBusy && r.Kind != agents.After {
		s.confineEdits()
	}
	if !s.beginStep(conn, r) {
		s.recorder.Retract()
		if r.Kind == agents.Before {
			s.miss(event)
		}
		sendReply(conn, reply{})
		s.save()
	}
	if r.Kind == agents.Before {
		s.calls.release(time.Now())
	}
}

// confineEdits is for a step that ends with no word from its calls. After refusing
// an edit, people often make their own, which must not be put down to that call.
func (s *Server) confineEdits() {
	if label := s.recorder.Current(); label.OnlyEdits {
		label.OnlyNamed = true
		s.recorder.Relabel(label)
	}
}

// watch starts the journal, which only a session with hooks has a use for, as
// soon as no daemon keeps one.
func (s *Server) watch() {
	if !s.watching && !s.session.DaemonAnswers() {
		s.watching = true
		stop := s.session.Watch(s.dir.path(string(s.session.ID)))
		s.atClose(stop)
	}
}

// beginStep takes a checkpoint, and reports whether the hook waited for all of it.
// Once the hook has given up, the tool runs, and a checkpoint would show some of its work.
func (s *Server) beginStep(conn net.Conn, r *request) (inTime bool) {
	if time.Now().After(r.Deadline) || hasLeft(conn) {
		return false
	}
	var err error
	if r.Kind == agents.After {
		err = s.recorder.Pause(s.ctx, r.Deadline)
	} else {
		err = s.recorder.Begin(s.ctx, s.calls.label(), r.Deadline)
	}
	if err != nil {
		if s.ctx.Err() == nil {
			s.warn(fmt.Errorf("a checkpoint failed: %w", err))
		}
		return false
	}
	return sendReply(conn, reply{})
}

// miss adds a call to the step that its changes will be in.
func (s *Server) miss(missed call) {
	joined := join(s.recorder.Current(), s.calls.labelOf(missed))
	joined.Missed++
	s.recorder.Relabel(joined)
	s.activity.Missed = append(s.activity.Missed, strings.TrimSuffix(missed.Tool+": "+missed.Text, ": "))
}

func (s *Server) save() {
	_ = s.recorder.Save(s.ctx) // What it cannot write, it keeps for the next time.
}

// ExpectHook notes that the command has been given a hook, so that it counts as
// idle until that reports a call.
func (s *Server) ExpectHook() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.recorder.ExpectHook()
	s.save()
}

// Tick takes a timed checkpoint of the workspace. It does not split the step of
// a call that is running.
func (s *Server) Tick(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.session.IsBehind() {
		return nil // It would read the same files again.
	}
	return s.tick(ctx)
}

func (s *Server) tick(ctx context.Context) error {
	if s.calls.isBusy() {
		return s.recorder.Continue(ctx)
	}
	return s.recorder.Begin(ctx, capture.Label{}, time.Now().Add(Deadline))
}

// Close stops answering. It comes before the session's end snapshot.
func (s *Server) Close() Activity {
	s.stop()
	s.running.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.calls.isBusy() {
		s.confineEdits()
	}
	_ = s.recorder.Save(context.Background()) // The activity still tells what was missed.
	return s.activity
}
