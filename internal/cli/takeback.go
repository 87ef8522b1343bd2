package cli

import (
	"context"
	"errors"
	"slices"

	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/revert"
	"github.com/snapguard/snapguard/internal/ui/jsonout"
	"github.com/snapguard/snapguard/internal/ui/text"
	"github.com/snapguard/snapguard/restore"
	"github.com/snapguard/snapguard/snap"
)

// takeBack plans a restore or an undo, and carries it out.
func (a *app) takeBack(ctx context.Context, agree *consent, plan func(*history.History) (*revert.Plan, error)) error {
	h, err := a.history(ctx, lenient)
	if err != nil {
		return a.mentionVault(ctx, err)
	}
	defer h.Close()
	stop := a.bar(text.Comparing)
	r, err := plan(h)
	stop()
	if err := a.mentionVault(ctx, err); err != nil {
		return err
	}
	defer r.Close()
	return a.carryOut(ctx, h, r, agree)
}

// carryOut shows a plan, asks, applies it, and tells the result.
func (a *app) carryOut(ctx context.Context, h *history.History, r *revert.Plan, agree *consent) error {
	e := h.Env
	refsBefore := r.Refs()
	var plannedMoves []revert.Move
	if !agree.yes || agree.dryRun {
		plannedMoves = refsBefore.MovesTo(r.PlannedRefs(refsBefore))
	}
	h.Close() // Printing may wait for a pager, and the question for a person.
	if a.showsPlan(agree) {
		page := a.page(e)
		a.print(page.Plan(r, r.Report()))
		a.print(page.RefsWouldMove(plannedMoves))
	}
	if agree.dryRun {
		return a.printRestored(a.page(e), r, r.Report(), true)
	}
	if !r.Empty() || r.Outside != nil && a.willAsk(agree) {
		if err := a.askToRestore(ctx, a.page(e), r, agree); err != nil {
			return err
		}
		refsBefore = r.Refs() // The answer may have taken long, or added repositories.
	}
	stop := a.bar(text.Restoring)
	err := r.Apply(ctx)
	stop()
	page := a.page(e)
	if err != nil && r.Safety != "" {
		return page.RestoreUnfinished(a.explain(err), r.Safety)
	}
	if err != nil {
		return err
	}
	a.print(page.RefsMoved(refsBefore.MovesTo(r.Refs())))
	return a.printRestored(page, r, r.Report(), false)
}

// errAgentOnly is the answer that asks for another plan, with --agent-only.
var errAgentOnly = errors.New("only the agent's work is to be taken back")

// askToRestore returns nil if the user agrees. At a terminal, the user may also add
// the damage outside the workspace, or keep what changed while no tool call ran.
func (a *app) askToRestore(ctx context.Context, page text.Page, r *revert.Plan, agree *consent) error {
	offerOutside := r.Outside != nil && a.willAsk(agree)
	offerAgentOnly := len(r.Notes().Unowned) > 0
	if offerOutside {
		a.print(page.DamageOutside(r.Outside))
	}
	question := text.AskToRestore(offerOutside, offerAgentOnly)
	onlyOutside := offerOutside && !offerAgentOnly && r.Empty()
	if onlyOutside {
		question = text.AskToUndoOutside
	}
	answer, err := a.ask(ctx, agree, question)
	switch {
	case err != nil:
		return err
	case offerOutside && (answer == "a" || answer == "all"), onlyOutside && isYes(answer):
		r.IncludeOutside()
	case offerAgentOnly && (answer == "k" || answer == "keep"):
		return errAgentOnly
	case !isYes(answer):
		return errDeclined
	}
	return nil
}

// printRestored tells the result, and returns exitPartial if paths were skipped, or
// still hold conflicts.
func (a *app) printRestored(page text.Page, r *revert.Plan, done restore.Report, dryRun bool) error {
	if a.json {
		if err := jsonout.Restore(a.stdout, r, done, dryRun, page); err != nil {
			return err
		}
	} else {
		a.print(text.Restored(r, done, dryRun))
	}
	for _, warning := range page.RestoreWarnings(done) {
		a.warn(warning)
	}
	if a.json {
		a.print(page.DamageLeft(r)) // The JSON does not have the commands.
	} else {
		a.print(page.NotRestored(r, done.Skipped))
		a.print(page.Remaining(r))
		a.print(page.AfterRestore(r, done, currentDirReplaced()))
	}
	if slices.ContainsFunc(done.Skipped, func(item restore.Item) bool { return item.Reason == snap.Damaged }) {
		a.mentionVaultForDamage(a.env)
	}
	if len(done.Skipped) > 0 || len(r.Notes().Marked) > 0 {
		return exitPartial
	}
	return nil
}
