package upkeep

// Repacking frees room and drops nothing, so it comes before any thinning.

import (
	"context"

	"github.com/snapguard/snapguard/internal/env"
	"github.com/snapguard/snapguard/internal/repo"
	"github.com/snapguard/snapguard/internal/storage/pack"
)

// How hard to repack: when no one has asked, when someone waits for room, and in a prune.
// Memory bounds the workers.
var (
	inBackground = pack.Effort{Workers: 1}
	inAHurry     = pack.Effort{Workers: min(pack.Workers(), 4)}
	whenAsked    = pack.Effort{Workers: min(pack.Workers(), 2), Utmost: true}
)

// Repack follows the Apply of a prune, and packs all of the store tight.
func (d *Drop) Repack(ctx context.Context) error {
	e := d.env
	before, err := e.Repo.Used()
	if err != nil {
		return err
	}
	err = repack(ctx, e, whenAsked, func() bool { return true })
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
	return repack(ctx, e, inBackground, func() bool {
		live, err := e.Repo.LiveSessions()
		return err == nil && len(live) == 0
	})
}

// RepackForRoom repacks until need more bytes fit, and no further. It only warns of a
// failure, since room can still be made in other ways.
func RepackForRoom(ctx context.Context, e *env.Env, need int64) {
	repackUntil(ctx, e, inAHurry, func(space repo.Space) bool { return space.Room() >= need })
}

// RepackAhead is for when no one is waiting. It repacks once the store is past IsRoomy, so
// that a snapshot seldom has to.
func RepackAhead(ctx context.Context, e *env.Env) { repackUntil(ctx, e, inBackground, IsRoomy) }

// IsRoomy reports whether the store is less than half as large as it may be.
func IsRoomy(space repo.Space) bool { return space.Room() > space.Used }

func repackUntil(ctx context.Context, e *env.Env, effort pack.Effort, enough func(repo.Space) bool) {
	err := repack(ctx, e, effort, func() bool {
		space, err := Space(e)
		return err == nil && !enough(space)
	})
	if err != nil && ctx.Err() == nil && !repo.IsFull(err) {
		e.Warn(&NotRepackedError{Err: err})
	}
}

// repack puts the reserve back if it had to be spent.
func repack(ctx context.Context, e *env.Env, effort pack.Effort, more func() bool) error {
	if !e.Repo.CanRepack() {
		return nil
	}
	failure := e.Repo.Repack(ctx, effort, e.Progress, more)
	if space, err := Space(e); err == nil {
		e.Repo.Reserve(space.Floor)
	}
	return failure
}

// Need returns the room that meets all of a demand.
func (d Demand) Need() int64 { return withNames(needs(d.Files)[0], d.Stored) }
