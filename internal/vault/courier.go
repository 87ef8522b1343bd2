package vault

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/snapguard/snapguard/internal/env"
	"github.com/snapguard/snapguard/internal/repo"
	"github.com/snapguard/snapguard/snap"
)

// A Courier sends snapshots unasked, for a session or the daemon. It remembers what the
// vault holds, and so calls it only when there is something to send. Its zero value is
// ready. One goroutine at a time may use it.
type Courier struct {
	// vault is what address held at called. It is nil if that call failed.
	vault   *listing
	address string
	called  time.Time
	// rest is how long the vault is left alone after a failure.
	rest time.Duration
	// stamp is the catalog's when, in the hour looked, there was nothing to send.
	stamp  repo.Stamp
	looked time.Time
	// closing counts the connections that are being closed.
	closing sync.WaitGroup
}

const (
	// LookEvery is how often a Courier should be asked whether it is Due.
	LookEvery = 10 * time.Second
	// After a failure the rest doubles, from leastRest up to usualRest. Only a vault that is
	// full gets up to mostRest, since much may be sent to it in vain. After that long, any
	// vault is called.
	leastRest, usualRest, mostRest = 30 * time.Second, 4 * time.Minute, time.Hour
)

// Due reports whether the user has a vault, and it is time to call it.
func (c *Courier) Due(e *env.Env) bool {
	address, found := AddressOf(e)
	now := e.Now().Round(0)
	since := now.Sub(c.called).Abs()
	switch {
	case !found:
		return false
	case address.String() != c.address, since >= mostRest:
		return true
	case since < c.rest:
		return false
	case c.vault == nil:
		return true
	}
	stamp, hour := e.Repo.Stamp(), now.Truncate(time.Hour)
	if stamp == c.stamp && hour.Equal(c.looked) {
		return false
	}
	own, err := e.Repo.Snapshots()
	if err != nil || len(unsent(own, c.vault, now, false))+len(toRenew(own, c.vault)) > 0 {
		return true
	}
	c.stamp, c.looked = stamp, hour
	return false
}

// Push sends what the vault lacks. The error includes those of single snapshots.
func (c *Courier) Push(ctx context.Context, e *env.Env) (*Pushed, error) {
	address, _ := AddressOf(e)
	pushed, err := Push(ctx, e, false)
	if err == nil && len(pushed.Failed) > 0 {
		err = &UnsentError{Failure: pushed.Failed[0]}
	}
	c.vault, c.address, c.called = pushed.vault, address.String(), e.Now().Round(0)
	switch longer := max(2*c.rest, leastRest); {
	case err == nil:
		c.rest = 0
	case ReasonOf(err) == Full:
		c.rest = min(longer, mostRest)
	default:
		c.rest = min(longer, usualRest)
	}
	return pushed, err
}

// An UnsentError says why one snapshot could not be sent.
type UnsentError struct{ Failure }

func (e *UnsentError) Error() string { return "a snapshot was not sent: " + e.Err.Error() }

// A StartError warns that the vault does not have all of a session's start.
type StartError struct {
	// HasWorkspace is set if it lacks only the other roots.
	HasWorkspace bool
	// Err is nil if it has merely taken longer than Waited.
	Err    error
	Waited time.Duration
}

func (*StartError) Error() string { return "the vault does not have the session's start" }

// A LeftOutError warns that some paths are past the vault's limits.
type LeftOutError struct{ Paths int }

func (*LeftOutError) Error() string { return "some paths are past the vault's limits" }

// A Call is a connection that is being made while a session's start is taken.
type Call struct {
	courier *Courier
	env     *env.Env
	ctx     context.Context
	cancel  context.CancelFunc
	// client and err are set once ready is closed.
	ready  chan struct{}
	client *client
	err    error
}

// Call begins to connect. The caller closes the result, and before it exits calls Wait.
func (c *Courier) Call(e *env.Env) *Call {
	call := &Call{courier: c, env: e, ready: make(chan struct{})}
	call.ctx, call.cancel = context.WithCancel(context.Background())
	go func() {
		defer close(call.ready)
		call.client, call.err = connect(call.ctx, e, purpose{adding: true})
	}()
	return call
}

// Close does not wait, since a vault in a directory may go on to tidy up.
func (call *Call) Close() {
	call.courier.closing.Go(func() {
		defer call.cancel()
		select {
		case <-call.ready:
			if call.client != nil {
				call.client.close()
			}
		default:
		}
	})
}

// Wait returns once every Call has been closed.
func (c *Courier) Wait() { c.closing.Wait() }

// SendStart sends a session's start snapshot, and returns within wait, whatever hangs. The
// error is a *StartError or a *LeftOutError.
func (call *Call) SendStart(ctx context.Context, start snap.Snapshot, wait time.Duration) error {
	accepted, done := make(chan struct{}), make(chan error, 1)
	go func() {
		<-call.ready
		done <- call.send(&start, sync.OnceFunc(func() { close(accepted) }))
	}()
	failure := &StartError{Waited: wait}
	select {
	case failure.Err = <-done:
		if _, leftOut := errors.AsType[*LeftOutError](failure.Err); leftOut || failure.Err == nil {
			return failure.Err
		}
	case <-time.After(wait):
		call.cancel()
	case <-ctx.Done():
		call.cancel()
	}
	select {
	case <-accepted:
		failure.HasWorkspace = true
	default:
	}
	return failure
}

func (call *Call) send(start *snap.Snapshot, accepted func()) error {
	if call.err != nil {
		return call.err
	}
	reader, err := call.env.Repo.Peek()
	if err != nil {
		return err
	}
	s := newSender(call.client, call.env, reader)
	err = s.send(start, nil, func(snap.Snapshot) { accepted() })
	if ReasonOf(err) == BadSnapshot { // The daemon may have sent a later form of it meanwhile.
		if vault, failure := s.list(); failure == nil && vault.find(start.ID) != nil && !vault.canComplete(start) {
			return nil
		}
	}
	if err == nil && s.exporter.LeftOut > 0 {
		return &LeftOutError{Paths: s.exporter.LeftOut}
	}
	return err
}
