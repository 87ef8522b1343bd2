package cli

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/revert"
)

// undoArgs say what to undo, as the user typed it.
type undoArgs struct {
	revert.Options
	id    string
	paths []string
}

func newUndo(a *app) *cobra.Command {
	var req undoArgs
	var agree consent
	cmd := &cobra.Command{
		Use:     "undo [ID] [-- PATH...]",
		Short:   "Take back only what changed during a session or step",
		GroupID: groupMain,
		Long: `Take back what changed during the last session, or during the session or step that
ID names, and keep all that changed before and after. A path that has changed again
since, or that changed while another session shared the workspace, is a conflict: it
is listed and left. undo shows its plan and asks, and saves whatever it replaces first.

Exit status: 0 done, 1 failed, 2 wrong usage, 3 done except for the paths listed.`,
		Example: `  snapguard undo
  snapguard undo -- .env src/      only these
  snapguard undo --all             what was deleted in home too`,
		Args: func(cmd *cobra.Command, args []string) error {
			ids := args
			dash := cmd.ArgsLenAtDash()
			if dash >= 0 {
				ids, req.paths = args[:dash], args[dash:]
			}
			switch {
			case len(ids) > 1:
				return errors.New("undo takes one id; put -- before the paths")
			case slices.Contains(ids, ""):
				return errors.New("an id cannot be empty")
			case len(ids) == 1:
				req.id = ids[0]
			}
			return nil
		},
		RunE: a.run(func(ctx context.Context, _ []string) error {
			return a.takeBack(ctx, &agree, func(h *history.History) (*revert.Plan, error) { return a.planUndo(ctx, h, req) })
		}),
	}
	flags := cmd.Flags()
	flags.BoolVar(&req.All, "all", false, "outside the workspace too, bring back deletions and revert flagged files")
	flags.BoolVar(&req.Touch, "touch", false, "give rewritten files the current time, as make needs")
	flags.BoolVar(&req.Force, "force", false, "also replace conflicts and files in use, and go on past damaged data")
	agree.addFlags(cmd)
	return cmd
}

func (a *app) planUndo(ctx context.Context, h *history.History, args undoArgs) (*revert.Plan, error) {
	scope, err := a.scope(h, args.paths...)
	if err != nil {
		return nil, err
	}
	work, err := a.findWork(h, scope, args.id)
	if err != nil {
		return nil, err
	}
	return revert.PlanUndo(ctx, h, revert.UndoRequest{Options: args.Options, Scope: scope, Work: work})
}
