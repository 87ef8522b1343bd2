package revert

import (
	"context"

	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/upkeep"
	"github.com/snapguard/snapguard/restore"
	"github.com/snapguard/snapguard/snap"
)

// A RestoreRequest asks for a scope to be made what it was.
type RestoreRequest struct {
	Options
	Scope history.Scope
	When  history.When
	// To, if set, is the absolute path of a directory to write to instead. Nothing
	// in it is removed.
	To string
	// Missing only brings back what is gone.
	Missing bool
}

// PlanRestore works out a restore, and changes nothing. The caller closes the result.
func PlanRestore(ctx context.Context, h *history.History, req RestoreRequest) (*Plan, error) {
	return build(ctx, h, req.Scope, req.Options, func(p *Plan) error {
		p.OnlyMissing = req.Missing
		if err := p.chooseSource(req); err != nil {
			return err
		}
		if err := p.addRestoreJobs(ctx, req); err != nil {
			return err
		}
		upkeep.CheckLastGood(ctx, h, &p.Source)
		source := p.Source.Snapshot
		p.reversal = snap.Reversal{Kind: snap.ByRestore, Source: source.ID, Partial: p.scope.Named || req.Missing || req.To != ""}
		// A checkpoint has no other roots, so even all of it leaves home as it is.
		staysInside := !req.All || source.Trigger == snap.Checkpoint && source.Session.Workspace == p.scope.Workspace
		if staysInside && !p.scope.Named && req.To == "" && !history.IsSafety(source) {
			p.lookOutside(ctx, p.spanAfter(source))
			p.Elsewhere = p.deletionsElsewhere(ctx, source)
		}
		return nil
	})
}

// chooseSource sets Source and Paths. A time such as 5m-ago moves on, so a restore
// that finishes an earlier one takes that one's source.
func (p *Plan) chooseSource(req RestoreRequest) error {
	p.intent.Command = restoreKey(req)
	var err error
	if earlier := p.resume(); earlier != nil {
		p.Source = history.Moment{Snapshot: p.history.UnderOldName(p.scope, req.When, earlier)}
	} else if p.Source, err = p.history.Resolve(p.scope, req.When); err != nil {
		return err
	}
	p.Paths, err = p.history.PathsIn(p.Source.Snapshot, p.scope, req.All)
	if err != nil {
		return err
	}
	if cannotRemove := req.All && (req.Missing || req.To != ""); !cannotRemove {
		if err := p.history.CheckHolds(p.scope, p.Source.Snapshot); err != nil {
			return err
		}
	}
	return p.checkNamed(p.Source.Snapshot)
}

func (p *Plan) addRestoreJobs(ctx context.Context, req RestoreRequest) error {
	source := p.Source.Snapshot
	jobs, err := p.newJobs(source, p.Paths)
	if err != nil {
		return err
	}
	if req.Missing {
		for _, j := range jobs {
			j.request.Floor = restore.IfMissing
		}
	}
	if req.To != "" {
		return p.addCopyJobs(jobs, req.To)
	}
	for _, j := range jobs {
		if err := p.openInPlace(j); err != nil {
			return err
		}
		if !history.IsSafety(source) {
			p.spareOtherWorktrees(j, source)
		} else if err := p.spareLaterWork(ctx, j, source); err != nil {
			return err
		}
	}
	p.add(jobs)
	return nil
}

// spanAfter returns the time in which to look for damage that a restore of source
// leaves: the last session, if that ended later, or else all since.
func (p *Plan) spanAfter(source *snap.Snapshot) history.Span {
	session := p.history.LastSession(p.scope)
	if session != nil && (session.To == nil || source.Time.Before(session.To.Time)) {
		return session.Span
	}
	return history.Span{From: source}
}

// deletionsElsewhere returns the mass deletions since source, in other roots, that
// a scheduled snapshot showed and that no restore has followed.
func (p *Plan) deletionsElsewhere(ctx context.Context, source *snap.Snapshot) []snap.MassDeletion {
	var found []snap.MassDeletion
	for _, deletion := range snap.MassDeletions(p.history.Snapshots) {
		after := p.history.Snapshot(deletion.After)
		if snap.Within(deletion.Root, p.scope.Workspace) || after.Time.Before(source.Time) || after.Trigger != snap.Schedule {
			continue
		}
		if !p.history.RestoredSince(deletion) && upkeep.LostWork(ctx, p.history, deletion) {
			found = append(found, deletion)
		}
	}
	return found
}
