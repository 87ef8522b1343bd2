// Package workpool runs a recursive job, such as a tree walk, on a bounded number
// of goroutines. It imports only the standard library.
package workpool

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// A Pool limits how many goroutines of one job work at once.
type Pool struct{ idle atomic.Int32 }

// New returns a pool with more workers than processors, since a walk of a cold
// tree mostly waits for the disk.
func New() *Pool { return NewOf(int32(min(2*runtime.GOMAXPROCS(0), 16))) }

// NewOf returns a pool of so many workers.
func NewOf(workers int32) *Pool {
	p := new(Pool)
	p.idle.Store(workers)
	return p
}

// A Group is the tasks started at one level of the recursion.
type Group struct {
	pool    *Pool
	spawned bool
	running sync.WaitGroup
	err     atomic.Pointer[error]
}

// Group starts an empty group. Only one goroutine may call its methods.
func (p *Pool) Group() *Group { return &Group{pool: p} }

// Go runs task on an idle worker or else in the caller, so recursion cannot
// deadlock. Once a task has failed, later ones are dropped.
func (g *Group) Go(task func() error) {
	if g.err.Load() != nil {
		return
	}
	if g.pool.idle.Add(-1) < 0 {
		g.pool.idle.Add(1)
		g.Fail(task())
		return
	}
	g.spawned = true
	g.running.Go(func() {
		defer g.pool.idle.Add(1)
		g.Fail(task())
	})
}

// Do is Go for a task that the caller is to run.
func (g *Group) Do(task func() error) {
	if g.err.Load() == nil {
		g.Fail(task())
	}
}

// Fail records err, unless it is nil or the group has failed already.
func (g *Group) Fail(err error) {
	if err != nil {
		failure := err
		g.err.CompareAndSwap(nil, &failure)
	}
}

// Wait returns the first error once every task has ended. The caller's place
// in the pool is free for others meanwhile.
func (g *Group) Wait() error {
	if g.spawned {
		g.pool.idle.Add(1)
		g.running.Wait()
		g.pool.idle.Add(-1)
	}
	if err := g.err.Load(); err != nil {
		return *err
	}
	return nil
}
