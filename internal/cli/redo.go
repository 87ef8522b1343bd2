package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/revert"
)

func newRedo(a *app) *cobra.Command {
	var opts revert.Options
	var agree consent
	cmd := &cobra.Command{
		Use:     "redo",
		Short:   "Take back the last undo or restore",
		GroupID: groupMain,
		Long: `Put back what the last undo or restore in this workspace replaced. Run it again for
the one before that. A path that has changed since is a conflict, which is listed and
left. redo shows its plan and asks, and saves whatever it replaces first.

Exit status: 0 done, 1 failed or nothing to redo, 2 wrong usage, 3 done except for
the paths listed.`,
		Example: `  snapguard redo
  snapguard redo --dry-run`,
		Args: cobra.NoArgs,
		RunE: a.run(func(ctx context.Context, _ []string) error {
			return a.takeBack(ctx, &agree, func(h *history.History) (*revert.Plan, error) {
				return revert.PlanRedo(ctx, h, a.locate(h).Scope(), opts)
			})
		}),
	}
	flags := cmd.Flags()
	flags.BoolVar(&opts.Touch, "touch", false, "give rewritten files the current time, as make needs")
	flags.BoolVar(&opts.Force, "force", false, "also replace conflicts and files in use, and go on past damaged data")
	agree.addFlags(cmd)
	return cmd
}
