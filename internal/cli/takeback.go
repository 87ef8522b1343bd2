package cli

import (
	"context"
	"fmt"
	"os"

	"github.com/snapguard/snapguard/internal/guard"
	"github.com/snapguard/snapguard/internal/ui/term"
)

// takeBack plans a restore or an undo, and carries it out.
func (a *app) takeBack(ctx context.Context, agree *consent, plan func(*guard.Guard) (*guard.Restoration, error)) error {
	g, err := a.open(lenient)
	if err != nil {
		return err
	}
	stop := a.bar("Comparing")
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
	refs := r.Refs()
	planned := r.Report()
	var moves []guard.Move
	if !agree.yes || agree.dryRun {
		moves = refs.MovesTo(r.PlannedRefs(refs))
	}
	r.Unlock() // Printing may wait for a pager, and the question for a person.
	if !a.json || !agree.yes && !agree.dryRun {
		a.printPlan(g, r, planned)
		a.printMoves(g, "would move", moves)
	}
	if agree.dryRun {
		return a.finish(g, r, planned, true)
	}
	if !r.Empty() || r.Outside != nil && !agree.yes && term.IsTerminal(os.Stdin) {
		if err := a.askToRestore(ctx, g, r, agree); err != nil {
			return err
		}
		refs = r.Refs()
	}
	stop := a.bar("Restoring")
	err := r.Apply(ctx)
	stop()
	if err != nil && r.Safety != "" {
		return fmt.Errorf("%w\n  The restore is unfinished. Run the same command to finish it, or take it back with: snapguard restore %s%s", guard.Explain(err), r.Safety, g.Flags)
	} else if err != nil {
		return err
	}
	a.printMoves(g, "moved", refs.MovesTo(r.Refs()))
	return a.finish(g, r, r.Report(), false)
}

func (a *app) askToRestore(ctx context.Context, g *guard.Guard, r *guard.Restoration, agree *consent) error {
	if r.Outside == nil || agree.yes || !term.IsTerminal(os.Stdin) {
		return agree.confirm(ctx, "Go ahead? What is replaced is saved first.")
	}
	a.printOutside(g, r.Outside)
	answer, err := agree.ask(ctx, "Go ahead? y: in the workspace only, a: outside it too [y/a/N] ")
	switch {
	case answer == "a" || answer == "all":
		r.IncludeOutside()
	case err == nil && answer != "y" && answer != "yes":
		return errDeclined
	}
	return err
}
