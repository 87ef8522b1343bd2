// Package session is wrap. It is two processes: the one that the user started
// runs the command and owns the terminal, and a helper in a process session of
// its own does all the work on the store. So Ctrl-Z freezes no holder of a lock,
// and a closed terminal loses no snapshot. It works through guard.
package session

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/snapguard/snapguard/internal/session/child"
	"github.com/snapguard/snapguard/internal/ui/term"
)

// HelperCommand is the hidden command that must call Help.
const HelperCommand = "wrap-helper"

// Wrap runs a command in a session, and prints the summary. An error means that
// the command did not run.
func Wrap(req Request) (syscall.WaitStatus, Outcome, error) {
	path, err := child.Resolve(req.Command[0])
	if err != nil {
		return 0, Outcome{}, err
	}
	w, err := startHelper(req.Flags)
	if err != nil {
		return 0, Outcome{}, fmt.Errorf("cannot start the process that takes the snapshots: %w", err)
	}
	w.send(order{Request: req})
	start, err := w.await(context.Background(), "Saving the workspace")
	if err != nil {
		return 0, Outcome{}, fmt.Errorf("%w\n  %s was not started", err, term.Quote(req.Command[0]))
	}
	status, err := child.Run(path, start.Begun.Argv, start.Begun.Env, func(pid int) { w.send(order{Child: pid}) })
	if err != nil || start.Begun.Nested {
		return status, Outcome{}, err
	}
	return status, w.end(), nil
}

// A wrapper is wrap's end of the link.
type wrapper struct {
	*link[order, reply]
	work atomic.Pointer[term.Work]
}

func startHelper(flags []string) (*wrapper, error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	ours, theirs := os.NewFile(uintptr(pair[0]), "helper"), os.NewFile(uintptr(pair[1]), "wrap")
	defer theirs.Close()
	helper := &exec.Cmd{
		Path: child.Self, Args: append([]string{"snapguard", HelperCommand}, flags...),
		Stdin: theirs, SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if err := helper.Start(); err != nil {
		return nil, err
	}
	go func() { _ = helper.Wait() }() // How it ended shows on the link.
	return &wrapper{link: newLink[order, reply](ours)}, nil
}

// await shows what the helper is doing, until it has done it.
func (w *wrapper) await(ctx context.Context, label string) (reply, error) {
	w.work.Store(new(term.Work))
	bar := func() func() { return term.StartBar(os.Stderr, label, w.poll) }
	stopBar, stopReading := bar(), func() {}
	defer func() { stopBar(); stopReading() }()
	for {
		var r reply
		var open bool
		select {
		case r, open = <-w.in:
		case <-ctx.Done():
			return r, context.Cause(ctx)
		}
		switch {
		case !open:
			return r, errors.New("the process that takes the snapshots has died")
		case r.Work != nil:
			w.work.Store(r.Work)
		case r.Say != "":
			stopBar()
			say(r.Say)
			stopBar = bar()
		case r.Waiting:
			stopBar()
			if label = "Saving home"; term.Foreground(os.Stdin) && term.IsTerminal(os.Stderr) {
				label, stopReading = label+" (Enter: start now)", w.hurryOnEnter()
			}
			stopBar = bar()
		case r.Failure != "":
			return r, errors.New(r.Failure)
		default:
			return r, nil
		}
	}
}

// poll asks how far the helper has come, and returns its last answer.
func (w *wrapper) poll() term.Work {
	w.send(order{Poll: true})
	return *w.work.Load()
}

// hurryOnEnter reads nothing until the bar has appeared, since what is typed
// before then is meant for the command.
func (w *wrapper) hurryOnEnter() (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	reader := time.AfterFunc(time.Second, func() {
		defer close(done)
		if _, err := term.ReadLine(ctx, os.Stdin); err == nil {
			w.send(order{Hurry: true})
		}
	})
	return func() {
		if cancel(); !reader.Stop() {
			<-done
		}
	}
}

func (w *wrapper) end() Outcome {
	style := term.StyleFor(os.Stderr)
	w.send(order{Ended: &style})
	ctx, stop := child.Interruptible(errors.New("the end snapshot goes on in the background"))
	defer stop()
	r, err := w.await(ctx, "Taking the end snapshot")
	if err != nil {
		if r.Failure == "" {
			err = fmt.Errorf("%w\n  See what changed with: snapguard diff", err)
		}
		say(err.Error())
		return Outcome{}
	}
	fmt.Fprint(os.Stderr, r.Outcome.Summary)
	if !r.Outcome.Busy {
		w.linger()
	}
	return *r.Outcome
}

// linger gives the helper a moment to prune and exit, so that a script's next
// command usually finds the store at rest.
func (w *wrapper) linger() {
	for open, enough := true, time.After(time.Second); open; {
		select {
		case _, open = <-w.in:
		case <-enough:
			return
		}
	}
}

func say(message string) { fmt.Fprintln(os.Stderr, "snapguard: "+term.Clean(message)) }
