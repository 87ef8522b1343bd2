// Package bisect finds the first step of a session after which a command fails. It
// runs the command in a scratch copy, and writes nowhere else.
package bisect

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/snap"
)

// A Verdict is what a command's exit status says of one state of the workspace.
type Verdict uint8

// The verdicts.
const (
	Good Verdict = iota + 1
	Bad
	Skip
)

// A Request says what to run, and in which session.
type Request struct {
	Session *history.Session
	Command []string
	// Dir is the current directory. If it is in the workspace, the command runs in its copy.
	Dir string
	// Output gets all that the command prints.
	Output io.Writer
	// Observer is told how the work goes.
	Observer Observer
}

// An Observer is told of each trial's three stages.
type Observer interface {
	Copying(Trial)
	Running(Trial)
	Done(Trial)
}

// A Trial is one run of the command.
type Trial struct {
	// After is the step after which it runs, or nil for the session's start. That is
	// the Number'th Of those that changed the workspace.
	After      *history.Step
	Number, Of int
	// Status and Verdict are set once it is done. If the copy could not be made
	// whole, Damage is set, and the verdict is Skip.
	Status  int
	Verdict Verdict
	Damage  error
}

// A Result is the first step after which the command fails.
type Result struct {
	Session *history.Session
	Step    history.Step
	Runs    int
	// Gaps are the paths that some of the copies lacked.
	Gaps []snap.Gap
}

// Run bisects a session. h may be closed: the store is locked only while a copy is made.
func Run(ctx context.Context, h *history.History, req Request) (*Result, error) {
	steps := req.Session.Steps()
	if len(steps) == 0 {
		return nil, &NoStepsError{Session: req.Session.ID}
	}
	scratch, err := newScratch(h, req.Session)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err := scratch.remove(); err != nil {
			h.Env.Warn(&LeftBehindError{Path: scratch.top, Err: err})
		}
	}()
	var last Trial
	runs := 0
	good, bad, err := search(len(steps), func(number int) (Verdict, error) {
		last = Trial{Number: number, Of: len(steps)}
		state := req.Session.From
		if number > 0 {
			last.After, state = &steps[number-1], steps[number-1].To
		}
		runs++
		err := try(ctx, scratch, state, req, &last)
		return last.Verdict, err
	})
	switch {
	case err != nil:
		return nil, err
	case bad == 0:
		return nil, &StartFailsError{Session: req.Session.ID, Status: last.Status}
	case good == len(steps):
		return nil, &EndPassesError{Session: req.Session.ID}
	case bad-good > 1:
		return nil, &UndecidedError{
			Session: req.Session.ID, Steps: steps[max(good, 0):min(bad, len(steps))], NonePassed: good < 0, NoneFailed: bad > len(steps),
		}
	}
	return &Result{Session: req.Session, Step: steps[good], Runs: runs, Gaps: scratch.sortedGaps()}, nil
}

// try fills in a trial of one state: a snapshot or, if that is nil, what is on disk.
func try(ctx context.Context, scratch *scratch, state *snap.Snapshot, req Request, trial *Trial) error {
	req.Observer.Copying(*trial)
	err := scratch.become(ctx, state)
	if errors.Is(err, snap.ErrDamaged) {
		trial.Verdict, trial.Damage = Skip, err
		req.Observer.Done(*trial)
		return nil
	}
	if err != nil {
		return err
	}
	req.Observer.Running(*trial)
	if trial.Status, err = scratch.run(ctx, req); err != nil {
		return err
	}
	// These are the statuses of git bisect run.
	switch {
	case trial.Status == 0:
		trial.Verdict = Good
	case trial.Status == 125:
		trial.Verdict = Skip
	case trial.Status < 128:
		trial.Verdict = Bad
	default:
		return &AbortedError{Status: trial.Status}
	}
	req.Observer.Done(*trial)
	return nil
}

// search tries states from 0 to last, the two ends first. It returns a good state
// and a later bad one with none but skipped ones between. good is -1 if it found
// none, and bad is last+1.
func search(last int, verdictOf func(state int) (Verdict, error)) (good, bad int, err error) {
	good, bad = -1, last+1
	skipped := make([]bool, last+1)
	isOpen := func(state int) bool { return good < state && state < bad && !skipped[state] }
	for {
		middle := (good + bad) / 2
		order := []int{0, last, middle}
		for distance := 1; distance < bad-good; distance++ {
			order = append(order, middle+distance, middle-distance)
		}
		next := slices.IndexFunc(order, isOpen)
		if next < 0 {
			return good, bad, nil
		}
		verdict, err := verdictOf(order[next])
		switch {
		case err != nil:
			return good, bad, err
		case verdict == Good:
			good = order[next]
		case verdict == Bad:
			bad = order[next]
		default:
			skipped[order[next]] = true
		}
	}
}
