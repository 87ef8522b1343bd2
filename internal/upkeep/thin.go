package upkeep

// Thinning out drops spare snapshots early, because space is short.

import (
	"context"
	"errors"
	"time"

	"github.com/snapguard/snapguard/internal/env"
	"github.com/snapguard/snapguard/internal/repo"
	"github.com/snapguard/snapguard/snap"
)

// Thinned is what was dropped only because space was short.
type Thinned struct {
	Count int
	// MidSession is how many of them were checkpoints of a session that was running.
	MidSession int
	// Oldest and Newest are when the first and the last of them were taken.
	Oldest, Newest time.Time
}

func (t Thinned) plus(other Thinned) Thinned {
	if t.Count == 0 || other.Count > 0 && other.Oldest.Before(t.Oldest) {
		t.Oldest = other.Oldest
	}
	if other.Newest.After(t.Newest) {
		t.Newest = other.Newest
	}
	t.Count += other.Count
	t.MidSession += other.MidSession
	return t
}

// Thin brings the store within its limits, if dropping spare snapshots can. Any
// Reader must be closed first.
func Thin(ctx context.Context, e *env.Env) (Thinned, error) {
	RepackForRoom(ctx, e, 0)
	reader, err := e.Repo.Read(ctx)
	if err != nil {
		return Thinned{}, err
	}
	plan, err := PlanThinning(ctx, e, reader, Demand{})
	reader.Close()
	if err != nil {
		return Thinned{}, err
	}
	if len(plan.ids) == 0 {
		return Thinned{}, noteShortage(e, plan)
	}
	return MakeRoom(ctx, e, plan)
}

// MakeRoom frees what nothing needs or retention no longer keeps, and then thins
// out as planned. Any Reader must be closed first.
func MakeRoom(ctx context.Context, e *env.Env, plan Thinning) (Thinned, error) {
	expired, err := expire(ctx, e)
	if err != nil {
		return Thinned{}, err
	}
	// Where collection cannot run, dropping would free nothing. But one native
	// snapshot that cannot be destroyed must not keep the others from going.
	err = e.Repo.Collect(ctx)
	if repo.IsBusy(err) || errors.Is(err, snap.ErrDamaged) || ctx.Err() != nil {
		return Thinned{}, err
	}
	if len(plan.ids) == 0 {
		if expired > 0 {
			awaitFree(ctx, e, plan.need)
		}
		return Thinned{}, err
	}
	if err := noteShortage(e, plan); err != nil {
		return Thinned{}, err
	}
	dropped, err := drop(ctx, e, plan.ids, unlessMidSession)
	if err != nil || len(dropped) == 0 {
		return Thinned{}, err
	}
	var thinned Thinned
	live, _ := e.Repo.LiveSessions() // They have just been read, and only the wording depends on it.
	for i := range dropped {
		if live[dropped[i].Session.ID] {
			thinned.MidSession++
		}
		thinned = thinned.plus(Thinned{Count: 1, Oldest: dropped[i].Time, Newest: dropped[i].Time})
	}
	noteThinned(e, thinned)
	err = e.Repo.Collect(ctx)
	awaitFree(ctx, e, plan.need)
	return thinned, err
}

// awaitFree gives XFS and btrfs, which free deleted blocks in the background, a
// second to show that need bytes fit above the floor.
func awaitFree(ctx context.Context, e *env.Env, need int64) {
	for range 50 {
		space, err := Space(e)
		if err != nil || space.Free-space.Floor >= need || ctx.Err() != nil {
			return
		}
		time.Sleep(20 * time.Millisecond)
	}
}
