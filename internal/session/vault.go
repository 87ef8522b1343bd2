package session

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/snapguard/snapguard/backends"
	"github.com/snapguard/snapguard/internal/env"
	"github.com/snapguard/snapguard/internal/vault"
	"github.com/snapguard/snapguard/snap"
)

// A delivery takes a session's snapshots to the user's vault. If there is none, it is
// nil, and its methods do nothing.
type delivery struct {
	env     *env.Env
	courier vault.Courier
	// call is for the start snapshot, and is nil once that has been dealt with.
	call *vault.Call
	// hasStart says that the vault has at least the workspace as the session found it.
	hasStart bool
	loop     background
	// news has a value while something waits that should go at once, and look while
	// something may. finished is closed once there will be no more to send.
	news, look, finished chan struct{}
}

// newDelivery begins to connect, which may take as long as the start snapshot does.
func newDelivery(e *env.Env) *delivery {
	if _, found := vault.AddressOf(e); !found {
		return nil
	}
	d := &delivery{env: e, news: make(chan struct{}, 1), look: make(chan struct{}, 1), finished: make(chan struct{})}
	d.call = d.courier.Call(e)
	return d
}

// start sends the start snapshot, and warns if that fails or takes longer than wait.
// Whatever is left goes in the background, and so does all that the session takes later.
func (d *delivery) start(ctx context.Context, start snap.Snapshot, wait time.Duration) {
	if d == nil {
		return
	}
	var err error
	if wait > 0 {
		err = d.call.SendStart(ctx, start, wait)
		failure, failed := errors.AsType[*vault.StartError](err)
		d.hasStart = !failed || failure.HasWorkspace
	}
	d.call.Close()
	d.call = nil
	if err != nil {
		d.env.Warn(err)
	}
	d.loop.start(func(ctx context.Context) { d.run(ctx, err != nil || wait == 0, err != nil) })
}

// run warns of the first failure only. A session that ends soon calls the vault just once more.
func (d *delivery) run(ctx context.Context, atOnce, warned bool) {
	// With a Progress of its own, since the session's is for the bar.
	e := d.env.With(func(e *env.Env) { e.Progress = new(backends.Progress) })
	push := func() {
		if _, err := d.courier.Push(ctx, e); err != nil && ctx.Err() == nil && !warned {
			warned = true
			e.Warn(fmt.Errorf("sending to the vault failed: %w", err))
		}
	}
	if atOnce {
		push()
	}
	for tick := time.Tick(vault.LookEvery); ; {
		select {
		case <-ctx.Done():
			return
		case <-d.news:
			push()
			continue
		case <-d.finished:
			if len(d.news) > 0 || d.courier.Due(e) {
				push()
			}
			return
		case <-d.look:
		case <-tick:
		}
		if d.courier.Due(e) {
			push()
		}
	}
}

// sendSoon does not wait.
func (d *delivery) sendSoon() {
	if d != nil {
		nudge(d.news)
	}
}

// lookSoon is sendSoon, but calls the vault only if there is something to send.
func (d *delivery) lookSoon() {
	if d != nil {
		nudge(d.look)
	}
}

func nudge(waiting chan<- struct{}) {
	select {
	case waiting <- struct{}{}:
	default:
	}
}

// finish sends what is left, for as long as ctx allows. It may come in place of start.
func (d *delivery) finish(ctx context.Context) {
	if d == nil {
		return
	}
	defer d.courier.Wait()
	if d.call != nil {
		d.call.Close()
		return
	}
	defer context.AfterFunc(ctx, d.loop.cancel)()
	defer d.loop.cancel()
	close(d.finished)
	d.loop.wait()
}
