package doctor

import (
	"context"
	"slices"

	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/upkeep"
	"github.com/snapguard/snapguard/snap"
)

// readRoots returns the roots as status shows them, less their sizes.
func readRoots(ctx context.Context, h *history.History, at history.Location) ([]RootStatus, error) {
	counts, _ := h.Env.Repo.Counters().Read() // Without them, the records' own times serve.
	roots := listRoots(h, at)
	deletions := upkeep.UnrestoredDeletions(ctx, h)
	for i := range roots {
		roots[i].noteDeletion(h, deletions)
		roots[i].inspect(h, counts.LastSuccess(roots[i].Path))
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
	}
	return roots, nil
}

// protectionFaults returns a finding for each alarm that status raises over what the
// store holds, so that doctor cannot pass what status does not.
func protectionFaults(h *history.History, roots []RootStatus) (found []Finding) {
	for _, root := range roots {
		add := func(kind Kind, level Level, fix Fix) {
			found = append(found, Finding{Kind: kind, Check: CheckProtection, Level: level, Path: root.Path, Fix: fix})
		}
		isUnexpected := func(gap snap.Gap) bool { return !gap.Reason.ByRule() }
		switch {
		case root.Last == nil && root.Around == nil:
			add(NoSnapshot, Advice, Fix{Action: TakeSnapshot, Subject: root.Path})
		case root.Problem != nil:
			add(SnapshotUnreadable, Problem, Fix{Action: Verify})
		case root.Deletion != nil && !root.Restored:
			add(FilesLost, Advice, Fix{Action: GoBack, Subject: root.Path, Snapshot: root.Deletion.Before})
		case root.Current && slices.ContainsFunc(root.Gaps, isUnexpected):
			add(PartlyCovered, Advice, Fix{Action: SeeStatus})
		}
	}
	if counts, _ := h.Env.Repo.Counters().Read(); counts.VerifyFailed { // Without them there has been no verify.
		found = append(found, Finding{Kind: VerifyFailed, Check: CheckProtection, Level: Problem, Fix: Fix{Action: Verify}})
	}
	return found
}
