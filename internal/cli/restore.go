package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/revert"
	"github.com/snapguard/snapguard/internal/ui/text"
)

func newRestore(a *app) *cobra.Command {
	var req revert.RestoreRequest
	var agree consent
	cmd := &cobra.Command{
		Use:     "restore WHEN [PATH...]",
		Short:   "Make the workspace, or some paths, what they were",
		GroupID: groupMain,
		Long: `Make the workspace, or each PATH, what it was at WHEN. restore shows its plan and
asks. It saves whatever it replaces first, and prints the command that takes it back.

` + whenHelp + `

Exit status: 0 done, 1 failed, 2 wrong usage, 3 done except for the paths listed.`,
		Example: `  snapguard restore 5m-ago
  snapguard restore start src/main.go      one file, as before the last session
  snapguard restore 5m-ago ~               home, from any directory
  snapguard restore yesterday --to /tmp/old`,
		Args: func(cmd *cobra.Command, args []string) error {
			switch {
			case len(args) == 0 || cmd.ArgsLenAtDash() == 0:
				return errors.New("say when to go back to, as in: snapguard restore 5m-ago")
			case len(args) > 1 && req.All:
				return errors.New("--all means the whole snapshot, so it takes no paths")
			case cmd.Flags().Changed("to") && req.To == "":
				return errors.New("--to needs a directory")
			}
			return nil
		},
		RunE: a.run(func(ctx context.Context, args []string) error {
			a.follow = followUnlessNamed
			if req.Missing {
				a.restraints = append(a.restraints, "--missing")
			}
			if req.To != "" {
				a.restraints = append(a.restraints, "--to", req.To)
			}
			err := a.takeBack(ctx, &agree, func(h *history.History) (*revert.Plan, error) {
				return a.planRestore(ctx, h, req, args[0], args[1:])
			})
			return a.withPathHint(ctx, err, text.RestoreCommand, args, 1)
		}),
	}
	flags := cmd.Flags()
	flags.BoolVar(&req.All, "all", false, "restore all that the snapshot holds, home too")
	flags.BoolVar(&req.Missing, "missing", false, "only bring back what is gone")
	flags.StringVar(&req.To, "to", "", "write to `DIR` instead, and remove nothing there")
	flags.BoolVar(&req.Touch, "touch", false, "give rewritten files the current time, as make needs")
	flags.BoolVar(&req.Force, "force", false, "also replace files in use, and go on past damaged data")
	agree.addFlags(cmd)
	return cmd
}

// planRestore completes a request, which has its flags, from the arguments.
func (a *app) planRestore(ctx context.Context, h *history.History, req revert.RestoreRequest, when string, typedPaths []string) (*revert.Plan, error) {
	var err error
	req.Scope, err = a.scope(h, typedPaths...)
	if err != nil {
		return nil, err
	}
	req.When, err = parseWhen(h.Env, when)
	if err != nil {
		return nil, err
	}
	if req.To != "" {
		req.To = absolute(req.To, a.where.dir, h.Env.Home)
	}
	return revert.PlanRestore(ctx, h, req)
}
