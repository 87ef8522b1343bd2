package hook

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/snapguard/snapguard/internal/agents"
	"github.com/snapguard/snapguard/internal/session/child"
	"github.com/snapguard/snapguard/internal/sys/socket"
	"github.com/snapguard/snapguard/snap"
)

// Deadline is how long an agent is kept waiting, unless its hook says otherwise.
const Deadline = 10 * time.Second

// A Call is one run of the hook.
type Call struct {
	Agent *agents.Agent
	Input io.Reader
	// Store is the hook's own. Session is the wrap that it runs under, if any,
	// which may have another store.
	Store, SessionStore Dir
	Session             snap.ID
	// WorkDir stands in for a directory that the agent does not name.
	WorkDir string
	// HostArgs make this program the host of a new session, once its directory and agent are added.
	HostArgs []string
	Deadline time.Duration
	// Tell, if set, is where to answer the agent when a call has lost something.
	Tell io.Writer
}

// Run passes one event on, and waits for its checkpoint until the deadline. It
// is for a process that is about to exit. A failure is kept for LastFailure.
func (c Call) Run() {
	now := time.Now()
	r := &request{Sent: now}
	timedOut := fmt.Errorf("no checkpoint was taken within %v", c.Deadline)
	read := sync.OnceValues(c.read)
	err := askPatiently(r, c.Deadline, func() error {
		// A call to a session ends by itself at the deadline, and then needs a moment to mark it.
		return within(time.Until(r.Deadline)+markGrace, timedOut, func() error {
			err := c.deliver(r, read)
			if err != nil || r.notice == (agents.Notice{}) {
				return err
			}
			return c.Agent.Answer(c.Tell, r.Event, r.notice)
		})
	})
	if err != nil {
		c.Store.NoteFailure(fmt.Errorf("%s: %w", c.Agent.Name, err))
	}
}

// within returns work's error, its panic, or timedOut. It leaves work running.
func within(limit time.Duration, timedOut error, work func() error) error {
	result := make(chan error, 1)
	go func() {
		defer func() {
			if cause := recover(); cause != nil {
				result <- fmt.Errorf("the hook crashed: %v", cause)
			}
		}()
		result <- work()
	}()
	select {
	case err := <-result:
		return err
	case <-time.After(limit):
		return timedOut
	}
}

// read returns a call of an unknown tool with its error, since what could not be
// read may have been a call that writes.
func (c Call) read() (agents.Event, error) {
	var event agents.Event
	err := within(c.Deadline/5, errors.New("the hook's input did not come to an end"), func() error {
		var err error
		event, err = c.Agent.Read(c.Input)
		if err != nil {
			_, _ = io.Copy(io.Discard, c.Input) // A broken pipe might upset the agent.
		}
		return err
	})
	if err != nil {
		return agents.Event{Kind: agents.Before, Tool: agents.UnknownTool}, err
	}
	return event, nil
}

// deliver tries the wraps that the hook runs under, then the agent's own session
// in the directory, and last begins such a session.
func (c Call) deliver(r *request, read func() (agents.Event, error)) error {
	event, readErr := read()
	if event.Kind == agents.Other {
		return nil
	}
	event.Input.Env = event.Input.Variables(os.Environ())
	r.Event, r.Tell = event, c.Tell != nil && event.Kind == agents.After
	for dir, name := range c.wraps() {
		err := dir.send(name, r)
		if !errors.Is(err, errNoSession) {
			return orReadError(err, readErr)
		}
	}

	c.Agent = cmp.Or(event.From, c.Agent)
	r.PID = agentProcess()
	dir := cmp.Or(r.Dir, c.WorkDir)
	sendToHost := func() error { return c.Store.send(nameFor(c.Agent.Name, dir, linkSuffix), r) }
	err := sendToHost()
	if !errors.Is(err, errNoSession) {
		return orReadError(err, readErr)
	}
	if readErr != nil || r.Kind == agents.After || r.Kind == agents.Asking {
		return readErr
	}
	// A host that is just ending, or just beginning, can spoil a try.
	for range 3 {
		err = c.startHost(dir, sendToHost)
		if !errors.Is(err, errNoSession) {
			break
		}
	}
	return err
}

var errNoSession = errors.New("no session took the hook's call")

func (d Dir) send(name string, r *request) error {
	conn, err := socket.Dial(context.Background(), d.path(name))
	if err != nil {
		return errNoSession
	}
	defer func() { _ = conn.Close() }()
	mark := d.lateMark(name)
	stopLimit := limitWait(conn, mark, r.Deadline)
	defer stopLimit()
	var answer reply
	decoder := json.NewDecoder(conn)
	err = json.NewEncoder(conn).Encode(r)
	if err == nil {
		err = decoder.Decode(&answer)
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		_ = os.WriteFile(mark, nil, 0o600) // Without it, the next call waits too.
		return errLate
	}
	if err != nil || answer.Elsewhere {
		return errNoSession
	}
	if answer.NotYet {
		return errNotYet
	}
	if r.Tell {
		_ = decoder.Decode(&r.notice) // Usually there is none.
	}
	return nil
}

// startHost calls send once a host for dir is listening. The host keeps the status
// pipe open until its session has begun.
func (c Call) startHost(dir string, send func() error) error {
	ours, theirs, err := os.Pipe()
	if err != nil {
		return err
	}
	defer ours.Close()
	host := child.Detached(slices.Concat(c.HostArgs, []string{dir, c.Agent.Name})...)
	host.Dir = "/"
	host.ExtraFiles = []*os.File{theirs}
	err = host.Start()
	theirs.Close()
	if err != nil {
		return err
	}
	statusPipe := bufio.NewReader(ours)
	first, _ := statusPipe.ReadString('\n') // A host that dies says nothing.
	if first == Ready {
		err = send()
		if !errors.Is(err, errNoSession) {
			return err
		}
	}
	rest, _ := io.ReadAll(statusPipe)
	if failure := strings.TrimSpace(first + string(rest)); failure != "" {
		return errors.New(failure)
	}
	return errNoSession
}

// Checkpoint asks a session that another process holds for a checkpoint, and
// waits until it has been taken, or for as long as a hook would.
func (d Dir) Checkpoint(session snap.ID) error {
	r := &request{Event: agents.Event{Kind: tick}}
	return askPatiently(r, Deadline, func() error { return d.send(socketOf(session), r) })
}
