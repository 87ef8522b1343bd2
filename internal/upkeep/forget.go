package upkeep

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"

	"github.com/snapguard/snapguard/internal/env"
	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/repo"
	"github.com/snapguard/snapguard/snap"
)

// A Forget is the plan to forget some paths or a text, and then its outcome.
type Forget struct {
	*repo.ForgetPlan
	// Recaptured are the files on disk that the next snapshot would take in again.
	Recaptured []Recaptured
	// Links are the named paths that are symlinks. What they lead to is not forgotten.
	Links []string
	// Running are the sessions that may record the text again.
	Running []snap.ID

	// Dropped are those of the plan's Fixed that Apply dropped, and took out of that list.
	Dropped []snap.Snapshot
	// Freed is how many bytes Apply gave back.
	Freed int64
	// Unreleased is why the bytes are still in the store, if they are.
	Unreleased error
	// Leftovers are files of the store that had to stay, and may hold some of it.
	Leftovers []string

	env *env.Env
}

// A Recaptured is a path on disk, and the root that it would be captured in.
type Recaptured struct{ Path, Root string }

// PlanForget works out what is to be forgotten, and changes nothing.
func PlanForget(ctx context.Context, e *env.Env, what repo.Forgetting) (*Forget, error) {
	what.Progress = e.Progress
	plan, err := e.Repo.PlanForget(ctx, what)
	if err != nil {
		return nil, err
	}
	h, err := history.OpenReadOnly(ctx, e)
	if err != nil {
		return nil, err
	}
	defer h.Close()
	f := &Forget{ForgetPlan: plan, env: e}
	for _, path := range what.Paths {
		if info, err := os.Lstat(path); err == nil && info.Mode()&fs.ModeSymlink != 0 {
			f.Links = append(f.Links, path)
		}
	}
	for i := range h.Snapshots {
		if id := h.Snapshots[i].Session.ID; what.Text != nil && h.IsLive(id) && !slices.Contains(f.Running, id) {
			f.Running = append(f.Running, id)
		}
	}
	return f, f.findRecaptured(h)
}

// ForgetIn returns a plan for a store whose files are not on this machine's disk.
func ForgetIn(e *env.Env, plan *repo.ForgetPlan) *Forget { return &Forget{ForgetPlan: plan, env: e} }

// findRecaptured looks on disk, under today's rules, in each root that has been captured.
func (f *Forget) findRecaptured(h *history.History) error {
	wanted := f.Paths
	if f.Text != nil {
		wanted = f.Held
	}
	wanted = slices.Clone(wanted)
	seen := map[string]bool{}
	for i := range slices.Backward(h.Snapshots) {
		s := &h.Snapshots[i]
		for _, root := range history.RootPaths(s) {
			overlaps := func(path string) bool { return snap.Within(path, root) || snap.Within(root, path) }
			if seen[root] || history.IsSafety(s) || !slices.ContainsFunc(wanted, overlaps) {
				continue
			}
			seen[root] = true
			view, err := h.LiveView(s, []string{root})
			if err != nil {
				return err
			}
			cursor := view.Cursor()
			wanted = slices.DeleteFunc(wanted, func(path string) bool {
				if !overlaps(path) {
					return false
				}
				n, err := cursor.Find(max(path, root)) // The inner of the two.
				// What cannot be looked at may well be captured.
				again := err != nil || f.WouldHold(n)
				if again {
					f.Recaptured = append(f.Recaptured, Recaptured{Path: path, Root: root})
				}
				return again
			})
			cursor.Close()
		}
	}
	slices.SortFunc(f.Recaptured, func(a, b Recaptured) int { return snap.ComparePaths(a.Path, b.Path) })
	return nil
}

// Apply forgets, and gives the room back. With dropFixed it also drops the snapshots that
// the plan showed as fixed, pinned ones too, unless their session is running.
func (f *Forget) Apply(ctx context.Context, dropFixed bool) error {
	e := f.env
	if e.Repo.IsNew() {
		return nil
	}
	before, err := e.Repo.Used()
	if err != nil {
		return err
	}
	agreed := idsOf(f.Fixed)
	if err := f.ForgetPlan.Apply(ctx); err != nil {
		return err
	}
	var dropErr error
	if dropFixed {
		f.Dropped, dropErr = dropUnlessLive(ctx, e, agreed)
		_, f.Fixed = repo.Partition(f.Fixed, idsOf(f.Dropped))
	}
	f.Unreleased = Scrub(ctx, e)
	if f.Unreleased == nil {
		f.Leftovers, f.Unreleased = e.Repo.Leftovers(f.Text)
	}
	after, err := e.Repo.Used()
	f.Freed = max(before-after, 0)
	return errors.Join(ctx.Err(), dropErr, err)
}

// Scrub takes every byte that no snapshot needs out of the store.
func Scrub(ctx context.Context, e *env.Env) error {
	if e.Repo.IsNew() {
		return nil
	}
	return sweepBy(ctx, e, e.Repo.Scrub)
}

func dropUnlessLive(ctx context.Context, e *env.Env, ids []snap.ID) ([]snap.Snapshot, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	dropped, left, err := e.Repo.Drop(ctx, ids, func(now *repo.Reader) (map[snap.ID]bool, error) {
		live, err := e.Repo.LiveSessions()
		if err != nil {
			return nil, &UnknownSessionsError{Err: err}
		}
		stays := map[snap.ID]bool{}
		for i := range now.Snapshots {
			stays[now.Snapshots[i].ID] = live[now.Snapshots[i].Session.ID]
		}
		return stays, nil
	})
	if err == nil {
		noteDaysInUse(e, dropped, left)
	}
	return dropped, err
}

// Complete reports whether, after Apply, nothing of it is known or feared to be left.
func (f *Forget) Complete() bool {
	return len(f.Fixed)+len(f.Unsearched)+len(f.Leftovers) == 0 && f.Unreleased == nil
}

// Shown returns a path as it may be printed.
func (f *Forget) Shown(path string) string {
	if f.Text == nil || !f.Text.In(path) {
		return path
	}
	return f.Text.Blank(path)
}
