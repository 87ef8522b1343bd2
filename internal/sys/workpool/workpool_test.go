package workpool

import (
	"errors"
	"sync/atomic"
	"testing"
)

func TestRecursionReachesEveryLeaf(t *testing.T) {
	c := New()
	var leaves atomic.Int32
	var walk func(depth int) error
	walk = func(depth int) error {
		if depth == 0 {
			leaves.Add(1)
			return nil
		}
		group := c.Group()
		for range 4 {
			group.Go(func() error { return walk(depth - 1) })
		}
		return group.Wait()
	}
	if err := walk(6); err != nil || leaves.Load() != 4096 {
		t.Fatalf("%d leaves, error %v", leaves.Load(), err)
	}
	if c.idle.Load() != New().idle.Load() {
		t.Fatalf("%d workers are idle afterwards", c.idle.Load())
	}
}

func TestWaitReturnsAFailure(t *testing.T) {
	failure := errors.New("failure")
	group := New().Group()
	for i := range 100 {
		group.Go(func() error {
			if i == 50 {
				return failure
			}
			return nil
		})
	}
	if err := group.Wait(); !errors.Is(err, failure) {
		t.Fatalf("got %v", err)
	}
}
