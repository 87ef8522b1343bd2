package zfs

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	gozfs "github.com/mistifyio/go-zfs/v3"
	"golang.org/x/sys/unix"
)

type driver struct {
	timeout time.Duration
	// hung counts the calls that timed out, until ten timeouts after they end.
	// While there is one, other calls fail at once. On a suspended pool not even
	// SIGKILL ends a call, so they would pile up, and each would be waited for.
	hung atomic.Int32
}

var errHung = errors.New("zfs does not answer; see: zpool status")

// call runs a function of the library, which has no timeout and does not tell
// which process it started. It runs on a thread of its own, so that its process
// is that thread's only child.
func (d *driver) call(ctx context.Context, run func() error) error {
	if d.hung.Load() > 0 {
		return errHung
	}
	thread, done := make(chan int, 1), make(chan error, 1)
	released := make(chan struct{})
	defer close(released)
	go func() {
		runtime.LockOSThread() // For good: the thread ends with the goroutine.
		thread <- unix.Gettid()
		done <- run()
		<-released
	}()
	timer := time.NewTimer(d.timeout)
	defer timer.Stop()
	err := errHung
	select {
	case err := <-done:
		return simplify(err)
	case <-ctx.Done():
		err = ctx.Err()
	case <-timer.C:
		d.hung.Add(1)
		go func() {
			<-done //nolint:errcheck // Nobody waits for its result any more.
			time.AfterFunc(10*d.timeout, func() { d.hung.Add(-1) })
		}()
	}
	killChildren(<-thread)
	return err
}

// killChildren does its best. What a survivor goes on to create is collected.
func killChildren(thread int) {
	list, _ := os.ReadFile(fmt.Sprintf("/proc/self/task/%d/children", thread))
	for field := range strings.FieldsSeq(string(list)) {
		if pid, err := strconv.Atoi(field); err == nil {
			_ = unix.Kill(pid, unix.SIGKILL)
		}
	}
}

// simplify reduces the library's error, which does not unwrap, to what zfs said.
func simplify(err error) error {
	failure, ok := errors.AsType[*gozfs.Error](err)
	if !ok {
		return err
	}
	line, _, _ := strings.Cut(strings.TrimSpace(failure.Stderr), "\n")
	if line != "" {
		return errors.New("zfs: " + line)
	}
	if errors.Is(failure.Err, exec.ErrNotFound) {
		return failure.Err
	}
	return fmt.Errorf("zfs: %w", failure.Err)
}

// messageHas looks for words only after the last colon in an error, since the
// names of datasets come before that, and could hold the same words.
func messageHas(err error, words string) bool {
	text := err.Error()
	return strings.Contains(strings.ToLower(text[strings.LastIndex(text, ": ")+1:]), words)
}
