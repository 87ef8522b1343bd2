package revert

import (
	"context"
	"slices"

	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/paths"
	"github.com/snapguard/snapguard/snap"
)

// PlanRedo works out how to take back the last undo or restore in a scope, and
// changes nothing. Another redo takes back the one before that. The caller closes
// the result.
func PlanRedo(ctx context.Context, h *history.History, scope history.Scope, opts Options) (*Plan, error) {
	return build(ctx, h, scope, opts, func(p *Plan) error {
		p.intent.Command = "redo " + quoteList(scope.Paths)
		safety := p.resume()
		if safety == nil {
			safety = lastReversal(h, scope)
		}
		if safety == nil {
			return &NothingToRedoError{Scope: scope}
		}
		if safety.Reversal.Finished.IsZero() && !opts.Force {
			return &UnfinishedError{Safety: safety}
		}
		p.Source.Snapshot, p.IsRedo = safety, true
		p.reversal = snap.Reversal{Kind: snap.ByRedo, Source: safety.ID}
		p.Paths = paths.Outermost(history.RootPaths(safety))
		return p.addRestoreJobs(ctx, RestoreRequest{Options: opts, Scope: scope})
	})
}

// lastReversal returns the safety snapshot of the last undo or restore that still
// stands, and that worked in the scope or took back a session that ran there.
func lastReversal(h *history.History, scope history.Scope) *snap.Snapshot {
	for _, safety := range slices.Backward(h.Standing()) {
		source := h.Snapshot(safety.Reversal.Source)
		tookAnotherBack := safety.Reversal.Kind == snap.ByRedo || source != nil && history.IsSafety(source)
		if tookAnotherBack {
			continue
		}
		if source != nil && source.Session.Workspace == scope.Workspace || worksIn(h, safety, scope.Workspace) {
			return safety
		}
	}
	return nil
}

// worksIn reports whether a restore touched something in a directory. In home, any
// restore below it will do.
func worksIn(h *history.History, safety *snap.Snapshot, dir string) bool {
	if slices.ContainsFunc(history.RootPaths(safety), func(root string) bool { return snap.Within(root, dir) }) {
		return true
	}
	entry, err := h.Reader.Entry(safety, dir)
	return err != nil || entry.Gap != snap.Outside
}
