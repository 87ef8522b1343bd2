package capture

import (
	"context"

	"github.com/snapguard/snapguard/internal/repo"
	"github.com/snapguard/snapguard/snap"
)

// A Recorder divides a session into steps. It must take all the session's
// checkpoints, and is for one goroutine at a time.
type Recorder struct {
	session *Session
	// head begins the current step, and last is the session's last snapshot.
	head, last *label
	// previous is the head before the last Begin, if that recorded a snapshot.
	previous *label
	unsaved  []*label
}

// A label is what a snapshot's record says of its step, or is about to.
type label struct {
	id snap.ID
	snap.Step
}

// Recorder returns the recorder for a session that has no checkpoints yet.
func (s *Session) Recorder() *Recorder {
	start := &label{id: s.Start.Snapshot.ID}
	return &Recorder{session: s, head: start, last: start}
}

// Begin starts a step. If nothing has changed since the last snapshot, that one
// is given the step, so a call that changed nothing leaves no trace.
func (r *Recorder) Begin(ctx context.Context, step snap.Step) error {
	r.previous = nil
	recorded, err := r.checkpoint(ctx, step)
	if err != nil {
		return err
	}
	if recorded {
		r.previous = r.head
	} else {
		r.set(r.last, step)
	}
	r.head = r.last
	return r.Save(ctx)
}

// Continue takes a checkpoint in the course of the current step.
func (r *Recorder) Continue(ctx context.Context) error {
	step := r.head.Step
	step.Continues = true
	_, err := r.checkpoint(ctx, step)
	return err
}

func (r *Recorder) checkpoint(ctx context.Context, step snap.Step) (recorded bool, err error) {
	step.Number = r.Next().Number
	taken, err := r.session.Checkpoint(ctx, step)
	if err != nil || !taken.Recorded() {
		return false, err
	}
	r.last = &label{taken.Snapshot.ID, step}
	return true, nil
}

// Retract is for a Begin that ended too late, when the agent had gone on. Its
// checkpoint stays, but as part of the step before.
func (r *Recorder) Retract() {
	if r.previous != nil {
		step := r.previous.Step
		step.Continues = true
		r.set(r.head, step)
		r.head, r.previous = r.previous, nil
	}
}

// Current returns the label of the current step.
func (r *Recorder) Current() snap.Step { return r.head.Step }

// Relabel changes it, as of the next Save or Begin that succeeds.
func (r *Recorder) Relabel(step snap.Step) { r.set(r.head, step) }

func (r *Recorder) set(l *label, step snap.Step) {
	step.Number = l.Number
	if step == l.Step {
		return
	}
	l.Step = step
	if len(r.unsaved) == 0 || r.unsaved[len(r.unsaved)-1] != l {
		r.unsaved = append(r.unsaved, l)
	}
}

// Save writes the labels that have changed.
func (r *Recorder) Save(ctx context.Context) error {
	for ; len(r.unsaved) > 0; r.unsaved = r.unsaved[1:] {
		l := r.unsaved[0]
		err := r.session.env.Repo.SetStep(ctx, l.id, l.Step)
		if err != nil && !repo.IsDropped(err) {
			return err
		}
	}
	return nil
}

// Next is the step for the session's next snapshot, such as its end.
func (r *Recorder) Next() snap.Step { return snap.Step{Number: r.last.Number + 1} }
