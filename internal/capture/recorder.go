package capture

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/snapguard/snapguard/internal/env"
	"github.com/snapguard/snapguard/internal/repo"
	"github.com/snapguard/snapguard/internal/writes"
	"github.com/snapguard/snapguard/snap"
)

// A Label says which tool calls make up a step, and what they may write.
type Label struct {
	snap.Step
	Named []string
	// Targets are what the calls may remove or overwrite, and OnlyEdits is set if they
	// are all of editing tools. Neither is stored.
	Targets   []writes.Target
	OnlyEdits bool
	// evenIfUnchanged records a checkpoint although nothing has changed.
	evenIfUnchanged bool
}

// A Recorder divides a session into steps. It must take all the session's
// checkpoints and its end snapshot, and is for one goroutine at a time.
type Recorder struct {
	// OnReach, if set, is called once a step has begun for which paths outside the workspace
	// were captured. It must not wait.
	OnReach func()

	session *Session
	// head begins the current step, and last is the session's last snapshot.
	head, last *record
	// previous is the head before the last Begin, if that recorded a snapshot.
	previous *record
	unsaved  []*record
	// irreversible are those of all steps so far. The end snapshot keeps them, since checkpoints may be dropped.
	irreversible []string

	hook hookState
	// onTrust are the records that say that they are hooked, while the hook is only expected.
	onTrust []*record
}

// A hookState is what is known of a session's hook.
type hookState int

const (
	noHook hookState = iota
	hookExpected
	hookReported
)

// A record is what the catalog says of a snapshot's step, or is about to.
type record struct {
	id snap.ID
	Label
	// earlier are the paths outside the workspace that were named by calls whose
	// label has been replaced, since they changed nothing in it.
	earlier []string
	// reached are the roots, besides the workspace, that were captured for its step.
	reached []env.Target
}

// maxEarlier bounds a record that stands for many calls. The first names stay.
const maxEarlier = 2 * writes.MaxNames

// Recorder returns the recorder for a session that has no checkpoints yet.
func (s *Session) Recorder() *Recorder {
	start := &record{id: s.Start.Snapshot.ID}
	return &Recorder{session: s, head: start, last: start}
}

// ExpectHook marks the session as hooked from its newest record on, as of the
// next Save. End takes that back if the workspace has changed and no hook reported.
func (r *Recorder) ExpectHook() {
	if r.hook == noHook {
		r.hook, r.onTrust = hookExpected, []*record{r.last}
		r.set(r.last, r.last.Label)
	}
}

// HookReported marks the session as hooked from its newest record on, for good.
func (r *Recorder) HookReported() {
	r.hook, r.onTrust = hookReported, nil
	r.set(r.last, r.last.Label)
}

// Begin starts a step. If nothing has changed since the last snapshot, that one
// is given the step. So a call that changed nothing leaves no trace, but for the
// paths that it named outside the workspace. Its targets are saved as far as they can
// be before the deadline.
func (r *Recorder) Begin(ctx context.Context, label Label, deadline time.Time) error {
	return r.begin(ctx, label, deadline, false)
}

// Pause is Begin for the time after a call, when the agent runs no tool. It may leave
// large files to be read afterwards, and the session IsBehind until they have been.
func (r *Recorder) Pause(ctx context.Context, deadline time.Time) error {
	return r.begin(ctx, Label{}, deadline, true)
}

func (r *Recorder) begin(ctx context.Context, label Label, deadline time.Time, afterCall bool) error {
	r.previous = nil
	r.session.calls.note(label.Tool != "")
	r.session.followLinks(ctx, atCall, min(linkWait, time.Until(deadline)/5))
	reach := r.session.newReach(label.Targets, r.head.reached, deadline)
	// A named root could take in what the workspace has pending, and is never filled.
	reach.leavesLarge = afterCall && !r.session.Pending() && len(r.head.reached) == 0
	if r.hook == hookReported {
		reach.head, reach.journal = r.head.id, r.session.askAboutHome(ctx)
	}
	recorded, err := r.checkpoint(ctx, label, reach)
	if err != nil {
		return err
	}
	if recorded {
		r.previous = r.head
	} else {
		r.keepOutsideNames(r.last)
		r.set(r.last, label)
	}
	r.head = r.last
	r.head.reached = reach.opened
	if len(reach.opened) > 0 && r.OnReach != nil {
		defer r.OnReach()
	}
	return r.Save(ctx)
}

func (r *Recorder) keepOutsideNames(rec *record) {
	for _, name := range rec.Named {
		holdsName := func(own env.Target) bool { return snap.Within(name, writes.Escape(own.Path)) }
		isOutside := !slices.ContainsFunc(r.session.own, holdsName)
		if isOutside && len(rec.earlier) < maxEarlier && !slices.Contains(rec.earlier, name) {
			rec.earlier = append(rec.earlier, name)
		}
	}
}

// Continue takes a checkpoint in the course of the current step.
func (r *Recorder) Continue(ctx context.Context) error {
	label := r.head.Label
	label.Continues = true
	_, err := r.checkpoint(ctx, label, nil)
	return err
}

func (r *Recorder) checkpoint(ctx context.Context, label Label, reach *reach) (recorded bool, err error) {
	label.Number = r.last.Number + 1
	label.Hooked = r.hook != noHook
	r.noteIrreversible(strings.Split(label.Irreversible, ", "))
	// A step that cannot be undone keeps its record, unless the new label takes in its call.
	takesIn := strings.Contains(label.Irreversible, r.head.Irreversible) && strings.Contains(label.Call, r.head.Call)
	label.evenIfUnchanged = r.last == r.head && r.head.Irreversible != "" && !takesIn
	// Only the times of a call's checkpoints tell its new files from the user's in such a place.
	if reach != nil && slices.ContainsFunc(slices.Concat(label.Named, r.head.Named), r.session.standsForMany) {
		label.evenIfUnchanged = true
	}
	taken, err := r.session.checkpoint(ctx, label, reach)
	if err != nil || !taken.Recorded() {
		return false, err
	}
	r.last = &record{id: taken.Snapshot.ID, Label: label}
	if reach.mayLeaveLarge() && slices.ContainsFunc(taken.Snapshot.Roots, awaitsFill) {
		r.session.readLater(ctx, &taken.Snapshot)
	}
	if r.hook == hookExpected {
		r.onTrust = append(r.onTrust, r.last)
	}
	return true, nil
}

// standsForMany reports whether a name is a directory or a glob in a root around the workspace.
func (s *Session) standsForMany(name string) bool {
	fixed, rest := writes.Split(name)
	isOwn := slices.ContainsFunc(s.own, func(own env.Target) bool { return snap.Within(fixed, own.Path) })
	if isOwn || s.Start.Snapshot.Root(fixed) == nil || filepath.Base(fixed) == ".git" {
		return false
	}
	info, err := os.Lstat(fixed)
	return rest != "" || err == nil && info.IsDir()
}

// Retract is for a Begin that ended too late, when the agent had gone on. Its
// checkpoint stays, but as part of the step before.
func (r *Recorder) Retract() {
	if r.previous != nil {
		label := r.previous.Label
		label.Continues = true
		r.set(r.head, label)
		r.head, r.previous = r.previous, nil
	}
}

// Current returns the label of the current step.
func (r *Recorder) Current() Label { return r.head.Label }

// Relabel changes it, as of the next Save or Begin that succeeds.
func (r *Recorder) Relabel(label Label) {
	r.noteIrreversible(strings.Split(label.Irreversible, ", "))
	r.set(r.head, label)
}

func (r *Recorder) noteIrreversible(commands []string) {
	const most = 64
	for _, command := range commands {
		if command != "" && len(r.irreversible) < most && !slices.Contains(r.irreversible, command) {
			r.irreversible = append(r.irreversible, command)
		}
	}
}

func (r *Recorder) set(rec *record, label Label) {
	label.Number = rec.Number
	label.Hooked = r.hook != noHook
	if label.Step == rec.Step && slices.Equal(label.Named, rec.Named) {
		return
	}
	rec.Label = label
	if len(r.unsaved) == 0 || r.unsaved[len(r.unsaved)-1] != rec {
		r.unsaved = append(r.unsaved, rec)
	}
}

// Save writes the labels that have changed.
func (r *Recorder) Save(ctx context.Context) error {
	for len(r.unsaved) > 0 {
		rec := r.unsaved[0]
		err := r.session.env.Repo.SetStep(ctx, rec.id, rec.Step, rec.allNames())
		if err != nil && !repo.IsDropped(err) {
			return err
		}
		r.unsaved = r.unsaved[1:]
	}
	return nil
}

func (rec *record) allNames() []string {
	names := slices.Clone(rec.Named)
	for _, name := range rec.earlier {
		if !slices.Contains(rec.Named, name) {
			names = append(names, name)
		}
	}
	return names
}

// End takes the end snapshot. If the session's Pending reports true afterwards,
// its Fill completes the snapshot.
func (r *Recorder) End(ctx context.Context) (*Taken, error) {
	r.noteIrreversible(writes.Call{Argv: r.session.Command}.Irreversible())
	step := snap.Step{Number: r.last.Number + 1, Hooked: r.hook == hookReported, Irreversible: strings.Join(r.irreversible, ", ")}
	taken, err := r.session.end(ctx, step, r.head.reached)
	if r.hook == hookExpected && (err != nil || r.last.Number > 0 || r.session.changedIn(&taken.Snapshot)) {
		r.distrustHook(ctx)
	}
	return taken, err
}

// distrustHook is for an agent that may have worked with its hooks turned off.
func (r *Recorder) distrustHook(ctx context.Context) {
	r.hook = noHook
	for _, rec := range r.onTrust {
		r.set(rec, rec.Label)
	}
	if err := r.Save(ctx); err != nil {
		r.session.env.Warn(fmt.Errorf("the session's changes are on record as made between tool calls: %w", err))
	}
}

// changedIn reports whether the workspace or its repository may differ from the session's start.
func (s *Session) changedIn(later *snap.Snapshot) bool {
	return slices.ContainsFunc(s.own, func(own env.Target) bool {
		before, after := s.Start.Snapshot.Root(own.Path), later.Root(own.Path)
		return before == nil || after == nil || !before.Same(after)
	})
}
