package guard

import (
	"context"
	"fmt"
	"strings"

	"github.com/snapguard/snapguard/restore"
	"github.com/snapguard/snapguard/snap"
)

// A RestoreRequest is the arguments of restore, as the user typed them.
type RestoreRequest struct {
	When  string
	Paths []string
	// To, if set, is a directory to write to instead. Nothing in it is removed.
	To                         string
	All, Missing, Touch, Force bool
}

// PlanRestore works out a restore, and changes nothing. The caller closes the result.
func (g *Guard) PlanRestore(ctx context.Context, req RestoreRequest) (*Restoration, error) {
	return g.plan(ctx, req.Paths, func(r *Restoration) (err error) {
		r.force, r.touch, r.all, r.OnlyMissing = req.Force, req.Touch, req.All, req.Missing
		sc := r.scope
		r.intent.Command = fmt.Sprintf("restore %q %q %q %t %t", strings.ToLower(req.When), sc.paths, req.To, req.All, req.Missing)
		if r.Source.Snapshot = r.resume(); r.Source.Snapshot == nil {
			if r.Source, err = g.resolveSnapshot(sc, req.When); err != nil {
				return err
			}
		}
		source := r.Source.Snapshot
		if r.Paths, err = g.pathsIn(sc, source, req.All); err != nil {
			return err
		}
		onlyAddsElsewhere := req.All && (req.Missing || req.To != "")
		if !onlyAddsElsewhere {
			if err := g.checkHolds(sc, source); err != nil {
				return err
			}
		}
		if err := r.addJobs(source, r.Paths, func(j *job) error {
			if req.Missing {
				j.request.Floor = restore.IfMissing
			}
			if req.To == "" {
				return nil
			}
			return r.redirect(j, req.To)
		}); err != nil {
			return err
		}
		// A checkpoint has no other roots, so even all of it leaves home as it is.
		inside := !req.All || source.Trigger == snap.Checkpoint && source.Session.Workspace == sc.workspace
		if !sc.named && inside && req.To == "" && source.Trigger != snap.BeforeRestore {
			r.lookOutside(ctx, sc.spanAfter(source))
			r.Elsewhere = sc.deletionsElsewhere(source)
		}
		return nil
	})
}

// spanAfter returns the time in which to look for damage that a restore of
// source leaves: the last session, if that ended later, or else all since.
func (sc *scope) spanAfter(source *snap.Snapshot) Span {
	if start := sc.lastSession(); start != nil {
		if span := sc.sessionSpan(start.Session.ID); span.To == nil || source.Time.Before(span.To.Time) {
			return span
		}
	}
	return Span{From: source}
}
