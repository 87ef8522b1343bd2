package jsonout

import (
	"io"

	"github.com/snapguard/snapguard/internal/repo"
	"github.com/snapguard/snapguard/snap"
)

type moveObject struct {
	Old pathFields `json:"old"`
	New pathFields `json:"new"`
}

func newMoveObject(move snap.Move) moveObject {
	return moveObject{Old: newPath(move.Old), New: newPath(move.New)}
}

type movedObject struct {
	moveObject
	DryRun    bool         `json:"dry_run"`
	Roots     []moveObject `json:"roots"`
	Snapshots int          `json:"snapshots"`
	Sessions  int          `json:"sessions"`
}

// Moved writes the object of moved.
func Moved(w io.Writer, plan repo.MovePlan, dryRun bool) error {
	return write(w, movedObject{
		moveObject: newMoveObject(plan.Move), DryRun: dryRun, Roots: listOf(plan.Roots, newMoveObject),
		Snapshots: plan.Snapshots, Sessions: plan.Sessions,
	})
}
