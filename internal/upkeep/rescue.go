package upkeep

import (
	"context"

	"github.com/snapguard/snapguard/backends"
	"github.com/snapguard/snapguard/internal/env"
	"github.com/snapguard/snapguard/internal/repo"
)

// LimitRescue sets what the rescue of deleted files may store.
func LimitRescue(req *backends.Request, space repo.Space) {
	left := leftByRescue(space)
	space.Budget, space.Floor = space.Budget-left, space.Floor+left
	Limit(req, space)
}

func leftByRescue(space repo.Space) int64 {
	return min(max(Capacity(space), 0)/margins.rescueLeavesShare, margins.rescueLeavesMost)
}

// MakeRoomToRescue thins out as it would for a snapshot that has left out a file of
// this size. It reports whether the file may fit now. Any Reader must be closed first.
func MakeRoomToRescue(ctx context.Context, e *env.Env, size int64) (helped bool, err error) {
	space, err := Space(e)
	if err != nil {
		return false, err
	}
	wanted := Demand{Files: []int64{size + leftByRescue(space)}}
	couldRepack := e.Repo.CanRepack()
	RepackForRoom(ctx, e, wanted.Need())
	reader, err := e.Repo.Read(ctx)
	if err != nil {
		return false, err
	}
	plan, err := PlanThinning(ctx, e, reader, wanted)
	reader.Close()
	if err != nil || !plan.Helps {
		return couldRepack && !e.Repo.CanRepack(), err
	}
	_, err = MakeRoom(ctx, e, plan)
	return true, err
}
