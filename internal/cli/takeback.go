package cli

import (
	"context"

	"github.com/snapguard/snapguard/internal/guard"
	"github.com/snapguard/snapguard/internal/ui/jsonout"
	"github.com/snapguard/snapguard/internal/ui/text"
	"github.com/snapguard/snapguard/restore"
)

// takeBack plans a restore or an undo, and carries it out.
func (a *app) takeBack(ctx context.Context, agree *consent, plan func(*guard.Guard) (*guard.Restoration, error)) error {
	g, err := a.open(lenient)
	if err != nil {
		return err
	}
	stop := a.bar(text.Comparing)
	r, err := plan(g)
	stop()
	if err != nil {
		return err
	}
	defer r.Close()
	return a.carryOut(ctx, g, r, agree)
}

// carryOut shows a plan, asks, applies it, and tells the result.
func (a *app) carryOut(ctx context.Context, g *guard.Guard, r *guard.Restoration, agree *consent) error {
	refsBefore := r.Refs()
	planned := r.Report()
	var plannedMoves []guard.Move
	if !agree.yes || agree.dryRun {
		plannedMoves = refsBefore.MovesTo(r.PlannedRefs(refsBefore))
	}
	r.Unlock() // Printing may wait for a pager, and the question for a person.
	if a.showsPlan(agree) {
		page := a.page(g)
		a.print(page.Plan(r, planned))
		a.print(page.RefsWouldMove(plannedMoves))
	}
	if agree.dryRun {
		return a.printRestored(a.page(g), r, planned, true)
	}
	offerOutside := r.Outside != nil && a.willAsk(agree)
	if offerOutside || !r.Empty() {
		if err := a.askToRestore(ctx, a.page(g), r, agree, offerOutside); err != nil {
			return err
		}
		refsBefore = r.Refs() // The answer may have taken long, or added repositories.
	}
	stop := a.bar(text.Restoring)
	err := r.Apply(ctx)
	stop()
	page := a.page(g)
	if err != nil && r.Safety != "" {
		return page.RestoreUnfinished(guard.Explain(err), r.Safety)
	}
	if err != nil {
		return err
	}
	a.print(page.RefsMoved(refsBefore.MovesTo(r.Refs())))
	return a.printRestored(page, r, r.Report(), false)
}

// askToRestore returns nil if the user agrees. With offerOutside, the user may
// also add the damage outside the workspace to what is taken back.
func (a *app) askToRestore(ctx context.Context, page text.Page, r *guard.Restoration, agree *consent, offerOutside bool) error {
	if !offerOutside {
		return a.confirm(ctx, agree, text.AskToRestore)
	}
	a.print(page.DamageOutside(r.Outside))
	answer, err := a.ask(ctx, agree, text.AskToRestoreOutside)
	switch {
	case err != nil:
		return err
	case answer == "a" || answer == "all":
		r.IncludeOutside()
	case !isYes(answer):
		return errDeclined
	}
	return nil
}

// printRestored tells the result, and returns exitPartial if paths were skipped.
func (a *app) printRestored(page text.Page, r *guard.Restoration, done restore.Report, dryRun bool) error {
	if a.json {
		if err := jsonout.Restore(a.stdout, r, done, dryRun, page.Reason); err != nil {
			return err
		}
	} else {
		a.print(text.Restored(r, done, dryRun))
	}
	for _, warning := range page.RestoreWarnings(done) {
		a.warn(warning)
	}
	if a.json {
		a.print(page.DamageLeft(r)) // The JSON has no field for it.
	} else {
		a.print(page.NotRestored(done.Skipped))
		a.print(page.DamageLeft(r))
		a.print(page.AfterRestore(r, done, currentDirReplaced()))
	}
	if len(done.Skipped) > 0 {
		return exitPartial
	}
	return nil
}
