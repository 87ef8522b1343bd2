package upkeep

// History finds mass deletions by the counts of files alone. These functions keep
// a clean build or a reinstall from being hinted at as one. They change nothing.

import (
	"context"

	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/snap"
)

// LostWork reports whether a mass deletion took people's own files. In doubt it did.
func LostWork(ctx context.Context, h *history.History, deletion snap.MassDeletion) bool {
	return newJudge(ctx, h.Env, h.Reader).lostWork(deletion.Root, h.Snapshot(deletion.Before), h.Snapshot(deletion.After))
}

// CheckLastGood clears moment.LastGood if no work has been lost since that snapshot.
func CheckLastGood(ctx context.Context, h *history.History, moment *history.Moment) {
	if moment.LastGood == nil {
		return
	}
	for _, root := range moment.LastGood.Roots {
		since := snap.MassDeletion{Root: root.Path, Before: moment.LastGood.ID, After: moment.Snapshot.ID}
		if moment.Snapshot.Root(root.Path) != nil && LostWork(ctx, h, since) {
			return
		}
	}
	moment.LastGood = nil
}
