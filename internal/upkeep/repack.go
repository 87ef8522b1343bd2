package upkeep

// Repacking frees room and drops nothing, so it comes before any thinning.

import (
	"context"

	"github.com/snapguard/snapguard/internal/env"
	"github.com/snapguard/snapguard/internal/repo"
	"github.com/snapguard/snapguard/internal/storage/pack"
)

// Repack follows the Apply of a prune, and packs all of the store tight.
func (d *Drop) Repack(ctx context.Context) error {
	e := d.env
	before, err := e.Repo.Used()
	if err != nil {
		return err
	}
	err = repack(ctx, e, repackWorkers(), func() bool { return true })
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if d.Unreleased == nil && err != nil {
		d.Unreleased = &NotRepackedError{Err: err}
	}
	after, err := e.Repo.Used()
	d.Repacked = max(before-after, 0)
	return err
}

// RepackWhileIdle packs the store tight, on one processor, for as long as no session is running.
func RepackWhileIdle(ctx context.Context, e *env.Env) error {
	return repack(ctx, e, 1, func() bool {
		live, err := e.Repo.LiveSessions()
		return err == nil && len(live) == 0
	})
}

// RepackForRoom repacks until need more bytes fit, and no further. It only warns of a
// failure, since room can still be made in other ways.
func RepackForRoom(ctx context.Context, e *env.Env, need int64) {
	repackUntil(ctx, e, repackWorkers(), func(space repo.Space) bool { return space.Room() >= need })
}

// RepackAhead is for when no one is waiting. It repacks once the store is past IsRoomy, so
// that a snapshot seldom has to.
func RepackAhead(ctx context.Context, e *env.Env) { repackUntil(ctx, e, 1, IsRoomy) }

// IsRoomy reports whether the store is less than half as large as it may be.
func IsRoomy(space repo.Space) bool { return space.Room() > space.Used }

func repackUntil(ctx context.Context, e *env.Env, workers int, enough func(repo.Space) bool) {
	err := repack(ctx, e, workers, func() bool {
		space, err := Space(e)
		return err == nil && !enough(space)
	})
	if err != nil && ctx.Err() == nil && !repo.IsFull(err) {
		e.Warn(&NotRepackedError{Err: err})
	}
}

// repack puts the reserve back if it had to be spent.
func repack(ctx context.Context, e *env.Env, workers int, more func() bool) error {
	if !e.Repo.CanRepack() {
		return nil
	}
	failure := e.Repo.Repack(ctx, workers, e.Progress, more)
	if space, err := Space(e); err == nil {
		e.Repo.Reserve(space.Floor)
	}
	return failure
}

// repackWorkers is bounded, since each takes about 15 MB.
func repackWorkers() int { return min(pack.Workers(), 4) }

// Need returns the room that meets all of a demand.
func (d Demand) Need() int64 { return withNames(needs(d.Files)[0], d.Stored) }
