package daemon

import (
	"context"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/snapguard/snapguard/backends"
	"github.com/snapguard/snapguard/internal/env"
)

const (
	// turn is how long a task runs alone. After that the others go on beside it.
	turn = 5 * time.Second
	// stuckAfter is how long a task may make no progress.
	stuckAfter = 30 * time.Minute
	// stopWait is how long the tasks get to end. One that is cut off loses only its own work.
	stopWait = 20 * time.Second
)

// A task is work that comes round again.
type task struct {
	name string
	// next returns when the task is due if it last began at the given time, or
	// zero for never.
	next func(time.Time) time.Time
	last time.Time
	// alone marks work that needs the store to itself.
	alone bool
	// prepare runs in the loop, and returns the work.
	prepare func(now time.Time) work
	failing bool
}

// A work runs in a goroutine of its own. What it returns, if anything, runs in the loop.
type work func(context.Context, *env.Env) (apply func(), err error)

// A run is a task that is under way. Its times are monotonic.
type run struct {
	began, moved time.Time
	progress     backends.Progress
	done         int64
}

// due counts from when the task last began, so that any number of times missed
// during a suspend make one run.
func (t *task) due(now time.Time) (at time.Time, ok bool) {
	if t.last.IsZero() || t.last.After(now) { // It is new, or the clock was set back.
		return time.Time{}, true
	}
	at = t.next(t.last.In(now.Location()))
	return at, !at.IsZero() && !at.After(now)
}

// startTask starts the task that is most overdue, unless it is another's turn.
func (d *daemon) startTask(ctx context.Context, now time.Time) {
	for _, r := range d.running {
		if time.Since(r.began) < turn {
			return
		}
	}
	var tasks []*task
	for _, r := range d.roots {
		tasks = append(tasks, &r.task)
	}
	var first *task
	var firstAt time.Time
	for _, t := range append(tasks, d.prune, d.verify) {
		at, ok := t.due(now)
		if ok && d.running[t] == nil && (!t.alone || len(d.running) == 0) && (first == nil || at.Before(firstAt)) {
			first, firstAt = t, at
		}
	}
	if first != nil {
		d.launch(ctx, first, now)
	}
}

func (d *daemon) launch(ctx context.Context, t *task, now time.Time) {
	r := &run{began: time.Now(), moved: time.Now()}
	t.last, d.running[t] = now, r
	e, work := d.env.With(func(e *env.Env) { e.Progress = &r.progress }), t.prepare(now)
	go func() {
		apply, err := work(ctx, e)
		if time.Since(r.began) > time.Second {
			debug.FreeOSMemory() // It will be idle for much longer than it worked.
		}
		d.finished <- func() {
			delete(d.running, t)
			if apply != nil {
				apply()
			}
			if err != nil && ctx.Err() == nil {
				d.warnings.fail(t.name+" failed", pageOf(e).Explain(err))
			} else if err == nil && t.failing {
				d.Log.Info(t.name + " works again")
			}
			t.failing = err != nil
		}
	}()
}

// stuck returns an error if a task has stopped making progress.
func (d *daemon) stuck() (err error) {
	for t, r := range d.running {
		if done := r.progress.Files.Load() + r.progress.Bytes.Load(); done != r.done {
			r.done, r.moved = done, time.Now()
		} else if time.Since(r.moved) > stuckAfter {
			err = fmt.Errorf("%s has made no progress for %v", t.name, stuckAfter)
		}
	}
	return err
}

func (d *daemon) awaitTasks() {
	for limit := time.After(stopWait); len(d.running) > 0; {
		select {
		case apply := <-d.finished:
			apply()
		case <-limit:
			d.Log.Warn("some work did not end in time, and is left unfinished")
			return
		}
	}
}
