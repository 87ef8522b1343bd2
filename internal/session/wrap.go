// Package session is wrap. It is two processes: the one that the user started
// runs the command and owns the terminal, and a helper in a process session of
// its own does all the work on the store. So Ctrl-Z freezes no holder of a lock,
// and a closed terminal loses no snapshot. It works through capture and history.
package session

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/snapguard/snapguard/internal/session/child"
	"github.com/snapguard/snapguard/internal/sys/socket"
	"github.com/snapguard/snapguard/internal/textfmt"
	"github.com/snapguard/snapguard/internal/ui/suggest"
	"github.com/snapguard/snapguard/internal/ui/term"
	"github.com/snapguard/snapguard/internal/ui/text"
)

// HelperCommand is the hidden command that must call Help.
const HelperCommand = "wrap-helper"

// Wrap runs a command in a session, and prints the summary on stderr. An error
// means that the command did not run.
func Wrap(req Request, stdin, stderr *os.File) (syscall.WaitStatus, Outcome, error) {
	path, err := child.Resolve(req.Command[0])
	if err != nil {
		return 0, Outcome{}, err
	}
	w, err := startHelper(req.Flags)
	if err != nil {
		return 0, Outcome{}, fmt.Errorf("cannot start the process that takes the snapshots: %w", err)
	}
	w.stdin, w.stderr = stdin, stderr
	w.send(order{Request: req})
	start, err := w.await(context.Background(), text.SavingTheWorkspace)
	if err != nil {
		return 0, Outcome{}, fmt.Errorf("%w\n  %s was not started", err, textfmt.Quote(req.Command[0]))
	}
	status, err := child.Run(path, start.Begun.Argv, start.Begun.Env, func(pid int) { w.send(order{Child: pid}) })
	if err != nil || start.Begun.Nested {
		return status, Outcome{}, err
	}
	return status, w.end(text.Page{Suggest: suggest.Builder{Flags: req.Flags}}), nil
}

// A wrapper is wrap's end of the link.
type wrapper struct {
	*link[order, reply]
	stdin, stderr *os.File
	helperPID     int
	work          atomic.Pointer[term.Work]
}

func startHelper(flags []string) (*wrapper, error) {
	ours, theirs, err := socket.Pair()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	helper := child.Detached(append([]string{HelperCommand}, flags...)...)
	helper.Stdin = theirs
	if err := helper.Start(); err != nil {
		return nil, err
	}
	go func() { _ = helper.Wait() }() // How it ended shows on the link.
	return &wrapper{link: newLink[order, reply](ours), helperPID: helper.Process.Pid}, nil
}

// await shows what the helper is doing, until it has done it.
func (w *wrapper) await(ctx context.Context, label string) (reply, error) {
	w.work.Store(new(term.Work))
	stopWatching := w.sayIfHelperStops()
	defer stopWatching()
	stopBar := term.StartBar(w.stderr, label, w.poll)
	stopReading := func() {}
	defer func() {
		stopBar()
		stopReading()
	}()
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
			w.say(r.Say)
			stopBar = term.StartBar(w.stderr, label, w.poll)
		case r.Waiting:
			stopBar()
			label = text.SavingHome
			if term.Foreground(w.stdin) && term.IsTerminal(w.stderr) {
				label = text.SavingHomeOrEnter
				stopReading = w.hurryOnEnter()
			}
			stopBar = term.StartBar(w.stderr, label, w.poll)
		case r.Sending:
			stopBar()
			stopReading()
			stopReading, label = func() {}, text.SendingToTheVault
			stopBar = term.StartBar(w.stderr, label, w.poll)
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
		if _, err := term.ReadLine(ctx, w.stdin); err == nil {
			w.send(order{Hurry: true})
		}
	})
	return func() {
		cancel()
		hasStarted := !reader.Stop()
		if hasStarted {
			<-done
		}
	}
}

func (w *wrapper) end(page text.Page) Outcome {
	style := term.StyleFor(w.stderr)
	w.send(order{Ended: &style})
	ctx, stop := child.Interruptible(errors.New("the end snapshot goes on in the background"))
	defer stop()
	r, err := w.await(ctx, text.TakingEndSnapshot)
	if r.Failure != "" {
		w.say(r.Failure)
		return Outcome{}
	}
	if err != nil {
		w.say(page.NoSummary(err))
		return Outcome{}
	}
	fmt.Fprint(w.stderr, r.Outcome.Summary)
	if !r.Outcome.Busy {
		w.linger()
	}
	return *r.Outcome
}

// linger gives the helper a moment to prune and exit, so that a script's next
// command usually finds the store at rest.
func (w *wrapper) linger() {
	enough := time.After(time.Second)
	for {
		select {
		case _, open := <-w.in:
			if !open {
				return
			}
		case <-enough:
			return
		}
	}
}

func (w *wrapper) say(message string) { fmt.Fprint(w.stderr, text.Message(message)) }
