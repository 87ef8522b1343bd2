package cli

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/snapguard/snapguard/internal/guard"
)

func newUndo(a *app) *cobra.Command {
	var req guard.UndoRequest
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
				ids, req.Paths = args[:dash], args[dash:]
			}
			switch {
			case len(ids) > 1:
				return errors.New("undo takes one id; put -- before the paths")
			case slices.Contains(ids, ""):
				return errors.New("an id cannot be empty")
			case len(ids) == 1:
				req.ID = ids[0]
			}
			return nil
		},
		RunE: a.run(func(ctx context.Context, _ []string) error {
			return a.takeBack(ctx, &agree, func(g *guard.Guard) (*guard.Restoration, error) { return g.PlanUndo(ctx, req) })
		}),
	}
	flags := cmd.Flags()
	flags.BoolVar(&req.All, "all", false, "outside the workspace too, bring back deletions and revert flagged files")
	flags.BoolVar(&req.Touch, "touch", false, "give rewritten files the current time, as make needs")
	flags.BoolVar(&req.Force, "force", false, "also replace conflicts and files in use, and go on past damaged data")
	agree.addFlags(cmd)
	return cmd
}
