package daemon

import (
	"context"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/snapguard/snapguard/backends"
	"github.com/snapguard/snapguard/internal/env"
	"github.com/snapguard/snapguard/internal/schedule"
	"github.com/snapguard/snapguard/internal/vault"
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
	// The timer counts from when the task last began.
	schedule.Timer
	// alone marks work that needs the store to itself.
	alone bool
	// prepare runs in the loop, and returns the work.
	prepare func(now time.Time) work
	// failure is why its last run failed, or "".
	failure string
}

// A work runs in a goroutine of its own. What it returns, if anything, runs in the loop.
type work func(context.Context, *env.Env) (apply func(), err error)

// A run is a task that is under way. Its times are monotonic.
type run struct {
	began, moved time.Time
	progress     backends.Progress
	done         int64
}

// startTask starts the task that is most overdue, unless it is another's turn.
func (d *daemon) startTask(ctx context.Context, now time.Time) {
	for _, r := range d.running {
		if time.Since(r.began) < turn {
			return
		}
	}
	if t := d.mostOverdue(now); t != nil {
		d.launch(ctx, t, now)
	}
}

// mostOverdue returns nil if no task that is due can start now.
func (d *daemon) mostOverdue(now time.Time) *task {
	var tasks []*task
	for _, r := range d.roots {
		tasks = append(tasks, &r.task)
	}
	if _, hasVault := vault.AddressOf(d.env); hasVault {
		tasks = append(tasks, d.push)
	}
	var first *task
	var firstAt time.Time
	for _, t := range append(tasks, d.prune, d.verify, d.repack) {
		at, isDue := t.Due(now)
		mustWait := d.running[t] != nil || t.alone && len(d.running) > 0
		if !isDue || mustWait {
			continue
		}
		if first == nil || at.Before(firstAt) {
			first, firstAt = t, at
		}
	}
	return first
}

func (d *daemon) launch(ctx context.Context, t *task, now time.Time) {
	r := &run{began: time.Now(), moved: time.Now()}
	t.Last = now
	d.running[t] = r
	e := d.env.With(func(e *env.Env) { e.Progress = &r.progress })
	work := t.prepare(now)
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
			} else if err == nil && t.failure != "" {
				d.Log.Info(t.name + " works again")
			}
			t.failure = ""
			if err != nil {
				t.failure = pageOf(e).Explain(err).Message
			}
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
	limit := time.After(stopWait)
	for len(d.running) > 0 {
		select {
		case apply := <-d.finished:
			apply()
		case <-limit:
			d.Log.Warn("some work did not end in time, and is left unfinished")
			return
		}
	}
}
