package repo

import (
	"context"
	"maps"
	"slices"

	"github.com/snapguard/snapguard/internal/paths"
	"github.com/snapguard/snapguard/internal/storage/catalog"
	"github.com/snapguard/snapguard/internal/sys/inode"
	"github.com/snapguard/snapguard/snap"
)

// A MovePlan is what follows from the user's word that a directory has moved.
type MovePlan struct {
	snap.Move
	// Roots are the roots at and below the old path, sorted. There are none if the
	// history is under the new path already.
	Roots snap.Moves
	// Snapshots and Sessions count those that have such a root.
	Snapshots, Sessions int
}

// A MoveRefusal says why a history is not moved.
type MoveRefusal int

// The refusals.
const (
	// NestedMove means that one path is the other, or lies within it.
	NestedMove MoveRefusal = iota + 1
	NoHistoryToMove
	NoNewDirectory
	// NewHasHistory means that both paths have snapshots from the same time.
	NewHasHistory
	MoveInSession
)

// A MoveRefusedError leaves the store as it is.
type MoveRefusedError struct {
	snap.Move
	Why MoveRefusal
	// InTheWay are the new path's own snapshots, or the running session.
	InTheWay []snap.ID
}

func (*MoveRefusedError) Error() string { return "the history cannot be moved" }

// PlanMove works out what Move would do, and changes nothing.
func (r *Repo) PlanMove(move snap.Move) (MovePlan, error) {
	contents, err := r.contents()
	if err != nil {
		return MovePlan{}, err
	}
	return r.planMove(contents.Snapshots, move)
}

// Move puts the history of all roots at and below one path under another. It is one
// write of the catalog, so a crash leaves all of it done or none.
func (r *Repo) Move(ctx context.Context, move snap.Move) (MovePlan, error) {
	reader, err := r.Read(ctx)
	if err != nil {
		return MovePlan{}, err
	}
	defer reader.Close()
	var plan MovePlan
	_, err = r.catalog.Update(ctx, func(c *catalog.Contents) (bool, error) {
		var err error
		plan, err = r.planMove(c.Snapshots, move)
		if err != nil || len(plan.Roots) == 0 {
			return false, err
		}
		all := foundMove{Move: move, until: len(c.Snapshots), inProject: newFinder(r, c.Snapshots).inProject(move)}
		moved := relocate(c.Snapshots, []foundMove{all})
		for i := range afterLeaving(c.Snapshots, move.Old) {
			moved[i] = c.Snapshots[i]
		}
		adopt(moved, c.Snapshots, plan.Roots)
		c.Snapshots = moved
		return true, nil
	})
	return plan, writeError(err)
}

// adopt makes the moved roots stand for the directories at their new paths. Those
// may be copies, and the originals must not claim the history back.
func adopt(moved, before []snap.Snapshot, roots snap.Moves) {
	dirs := map[string]inode.Directory{}
	for _, root := range roots {
		dirs[root.New], _ = inode.Identify(root.New) // One that is missing has no identity.
	}
	for i := range moved {
		for k := range moved[i].Roots {
			root := &moved[i].Roots[k]
			if root.Path != before[i].Roots[k].Path {
				root.Identity, root.Parts[0].Mount = dirs[root.Path].Identity, dirs[root.Path].IsMount
			}
		}
	}
}

func (r *Repo) planMove(snapshots []snap.Snapshot, move snap.Move) (MovePlan, error) {
	live, err := r.LiveSessions()
	if err != nil {
		return MovePlan{}, err
	}
	_, newExists := inode.Identify(move.New)
	return decideMove(snapshots, move, newExists, live)
}

func decideMove(snapshots []snap.Snapshot, move snap.Move, newExists bool, live map[snap.ID]bool) (MovePlan, error) {
	refuse := func(why MoveRefusal, inTheWay ...snap.ID) (MovePlan, error) {
		return MovePlan{}, &MoveRefusedError{Move: move, Why: why, InTheWay: inTheWay}
	}
	if paths.Overlap([]string{move.Old}, []string{move.New}) {
		return refuse(NestedMove)
	}
	plan := MovePlan{Move: move}
	// last holds, by its new path, the position of each root's last record.
	last := map[string]int{}
	sessions := map[snap.ID]bool{}
	staying := afterLeaving(snapshots, move.Old)
	for i := range snapshots {
		if staying[i] {
			continue
		}
		s := &snapshots[i]
		isMoved := false
		for _, root := range s.Roots {
			if snap.Within(root.Path, move.Old) {
				last[snap.Moves{move}.Apply(root.Path)], isMoved = i, true
			}
		}
		if isMoved {
			plan.Snapshots++
			sessions[s.Session.ID] = true
		}
		if isMoved && live[s.Session.ID] {
			return refuse(MoveInSession, s.Session.ID)
		}
	}
	delete(sessions, "")
	plan.Sessions = len(sessions)
	back := snap.Move{Old: move.New, New: move.Old}
	switch {
	case len(last) == 0 && wasMoved(snapshots, move):
		return plan, nil
	case len(last) == 0:
		return refuse(NoHistoryToMove)
	case !newExists && !wasMoved(snapshots, back):
		return refuse(NoNewDirectory)
	}
	// Snapshots that were taken at the new path afterwards simply continue the history.
	var earlier []snap.ID
	for i := range snapshots {
		isEarlier := func(root snap.Root) bool {
			position, isTaken := last[root.Path]
			return isTaken && i <= position && !saysGone(&snapshots[i])
		}
		if slices.ContainsFunc(snapshots[i].Roots, isEarlier) {
			earlier = append(earlier, snapshots[i].ID)
		}
	}
	if len(earlier) > 0 {
		return refuse(NewHasHistory, earlier...)
	}
	for _, path := range slices.SortedFunc(maps.Keys(last), snap.ComparePaths) {
		plan.Roots = append(plan.Roots, snap.Move{Old: snap.Moves{back}.Apply(path), New: path})
	}
	return plan, nil
}

// saysGone reports whether a record is only the daemon's note that a root is gone or empty.
func saysGone(s *snap.Snapshot) bool {
	totals := s.Roots[0].Totals()
	return s.Trigger == snap.Schedule && totals.Counted && totals.Files == 0
}

// afterLeaving returns the positions of the records that end the history of a root
// in dir by saying that it is gone. They are true of the old path, and stay with it.
func afterLeaving(snapshots []snap.Snapshot, dir string) map[int]bool {
	positions := map[int]bool{}
	wasThere := map[string]bool{}
	for i := range slices.Backward(snapshots) {
		path := snapshots[i].Roots[0].Path
		if snap.Within(path, dir) && !wasThere[path] && saysGone(&snapshots[i]) {
			positions[i] = true
		} else {
			wasThere[path] = true
		}
	}
	return positions
}

// wasMoved reports whether a record has been through a move, or through the part of
// it that concerns one root.
func wasMoved(snapshots []snap.Snapshot, move snap.Move) bool {
	isPartOfIt := func(made snap.Move) bool {
		return snap.Within(made.Old, move.Old) && snap.Moves{move}.Apply(made.Old) == made.New
	}
	return slices.ContainsFunc(snapshots, func(s snap.Snapshot) bool { return slices.ContainsFunc(s.Moves, isPartOfIt) })
}
