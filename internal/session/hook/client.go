package hook

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/snapguard/snapguard/internal/agents"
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
	// Keeper is the arguments that make this program a keeper, less the directory.
	Keeper   []string
	Deadline time.Duration
}

// Run passes one event on, and waits for its checkpoint until the deadline. It
// is for a process that is about to exit. A failure is kept for LastFailure.
func (c Call) Run() {
	now := time.Now()
	r := &request{Sent: now, Deadline: now.Add(c.Deadline)}
	timedOut := fmt.Errorf("no checkpoint was taken within %v", c.Deadline)
	// A call to a session ends by itself at the deadline, and then needs a moment to mark it.
	if err := within(c.Deadline+markGrace, timedOut, func() error { return c.deliver(r) }); err != nil {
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

func (c Call) read() (agents.Event, error) {
	var e agents.Event
	err := within(c.Deadline/5, errors.New("the hook's input did not come to an end"), func() (err error) {
		if e, err = c.Agent.Read(c.Input); err != nil {
			_, _ = io.Copy(io.Discard, c.Input) // A broken pipe might upset the agent.
		}
		return err
	})
	if err != nil { // It may have been a call that writes.
		return agents.Event{Kind: agents.Before, Tool: agents.UnknownTool}, err
	}
	return e, nil
}

func (c Call) deliver(r *request) (err error) {
	var unreadable error
	if r.Event, unreadable = c.read(); r.Kind == agents.Other {
		return nil
	}
	for dir, name := range c.wraps() {
		err = dir.send(name, r)
		if !errors.Is(err, errNoSession) {
			return cmp.Or(unreadable, err)
		}
	}
	r.PID = agentProcess()
	dir := cmp.Or(r.Dir, c.WorkDir)
	name := nameFor(c.Agent.Name, dir, linkSuffix)
	err = c.Store.send(name, r)
	if !errors.Is(err, errNoSession) {
		return cmp.Or(unreadable, err)
	}
	if unreadable != nil || r.Kind == agents.After {
		return unreadable
	}
	// A keeper that is just ending, or just beginning, can spoil a try.
	for range 3 {
		if err = c.startKeeper(dir, func() error { return c.Store.send(name, r) }); !errors.Is(err, errNoSession) {
			break
		}
	}
	return err
}

var errNoSession = errors.New("no session took the hook's call")

func (d Dir) send(name string, r *request) error {
	conn, err := d.dial(name)
	if err != nil {
		return errNoSession
	}
	defer func() { _ = conn.Close() }()
	mark := d.lateMark(name)
	defer limitWait(conn, mark, r.Deadline)()
	var answer reply
	err = json.NewEncoder(conn).Encode(r)
	if err == nil {
		err = json.NewDecoder(conn).Decode(&answer)
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		_ = os.WriteFile(mark, nil, 0o600) // Without it, the next call waits too.
		return errLate
	}
	if err != nil || answer.Elsewhere {
		return errNoSession
	}
	return nil
}

// startKeeper calls send once a keeper for dir is listening. The keeper holds
// the pipe open until its session has begun.
func (c Call) startKeeper(dir string, send func() error) error {
	out, in, err := os.Pipe()
	if err != nil {
		return err
	}
	defer out.Close()
	keeper := exec.Command("/proc/self/exe", append(c.Keeper, dir)...)
	keeper.Args[0], keeper.Dir, keeper.ExtraFiles = "snapguard", "/", []*os.File{in}
	keeper.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	err = keeper.Start()
	in.Close()
	if err != nil {
		return err
	}
	news := bufio.NewReader(out)
	first, _ := news.ReadString('\n')
	if first == Ready {
		err = send()
		if !errors.Is(err, errNoSession) {
			return err
		}
	}
	rest, _ := io.ReadAll(news)
	if failure := strings.TrimSpace(first + string(rest)); failure != "" {
		return errors.New(failure)
	}
	return errNoSession
}

// Checkpoint asks a session that another process holds for a checkpoint, and
// waits until it has been taken, or for as long as a hook would.
func (d Dir) Checkpoint(session snap.ID) error {
	return d.send(socketOf(session), &request{Event: agents.Event{Kind: tick}, Deadline: time.Now().Add(Deadline)})
}
