package guard

import (
	"context"
	"slices"

	"github.com/snapguard/snapguard/snap"
)

// MassDeletions returns the mass deletions that lost work, oldest first. It
// notes in the store what it has found out.
func (g *Guard) MassDeletions(ctx context.Context, snapshots []snap.Snapshot) []snap.MassDeletion {
	j := g.newJudge(ctx)
	found := snap.Facts{LostWork: j.lostWork}.MassDeletions(snapshots)
	g.keepVerdicts(j)
	return found
}

// unmended returns the last mass deletion of each root that has not got at least
// half as many files back.
func (g *Guard) unmended(ctx context.Context, snapshots []snap.Snapshot) (deletions []snap.MassDeletion) {
	seen := map[string]bool{}
	for _, d := range slices.Backward(snap.Facts{LostWork: g.newJudge(ctx).lostWork}.MassDeletions(snapshots)) {
		if seen[d.Root] {
			continue
		}
		seen[d.Root] = true
		before := lastRoot(snapshots, d.Root, func(s *snap.Snapshot) bool { return s.ID == d.Before })
		now := lastRoot(snapshots, d.Root, func(s *snap.Snapshot) bool {
			totals := s.Root(d.Root).Totals()
			return totals.Counted && totals.Pending == 0
		})
		if now.Totals().Files < before.Totals().Files-d.Files/2 {
			deletions = append(deletions, d)
		}
	}
	return deletions
}

// deletionsElsewhere returns the mass deletions since source, in other roots,
// that no restore has followed.
func (sc *scope) deletionsElsewhere(source *snap.Snapshot) []snap.MassDeletion {
	return slices.DeleteFunc(snap.MassDeletions(sc.snapshots), func(d snap.MassDeletion) bool {
		after := sc.byID(d.After)
		return snap.Within(d.Root, sc.workspace) || after.Time.Before(source.Time) || after.Trigger != snap.Schedule || restoredSince(sc.snapshots, d)
	})
}

// restoredSince reports whether a restore has worked in a root after its mass deletion.
func restoredSince(snapshots []snap.Snapshot, d snap.MassDeletion) bool {
	for i := len(snapshots) - 1; i >= 0 && snapshots[i].ID != d.After; i-- {
		if s := &snapshots[i]; s.Trigger == snap.BeforeRestore && s.Root(d.Root) != nil {
			return true
		}
	}
	return false
}
