package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/snapguard/snapguard/internal/ui/jsonout"
	"github.com/snapguard/snapguard/internal/upkeep"
)

func newPin(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "pin WHEN...",
		Short:   "Keep a snapshot until it is unpinned",
		GroupID: groupUpkeep,
		Long: `Keep snapshots however old they get, and however short of space the store is.

` + whenHelp + `
A session's id alone stands for all of its snapshots.

Exit status: 0 done, 1 failed, 2 wrong usage.`,
		Example: `  snapguard pin start              the start of the last session
  snapguard pin @before-upgrade`,
		Args: a.someSnapshots,
		RunE: a.run(func(ctx context.Context, whens []string) error { return a.pin(ctx, whens, true) }),
	}
}

func newUnpin(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "unpin WHEN...",
		Short:   "Let a pinned snapshot age like any other",
		GroupID: groupUpkeep,
		Long: `Release pinned snapshots. The next prune drops those that retention does not
keep.

` + whenHelp + `
A session's id alone stands for all of its snapshots.

Exit status: 0 done, 1 failed, 2 wrong usage.`,
		Example: `  snapguard unpin @before-upgrade`,
		Args:    a.someSnapshots,
		RunE:    a.run(func(ctx context.Context, whens []string) error { return a.pin(ctx, whens, false) }),
	}
}

// someSnapshots checks that a command was given at least one argument.
func (a *app) someSnapshots(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return errors.New(a.pageWithoutStore().SayWhichSnapshot(cmd.Name()))
	}
	return nil
}

func (a *app) pin(ctx context.Context, typed []string, pinned bool) error {
	e, err := a.open(strict)
	if err != nil {
		return err
	}
	at, whens, err := a.namedSnapshots(e, typed)
	if err != nil {
		return err
	}
	changed, err := upkeep.Pin(ctx, e, at, whens, pinned)
	if err != nil {
		return err
	}
	if a.json {
		return jsonout.Pinned(a.stdout, changed)
	}
	a.print(a.page(e).Pinned(changed, pinned))
	return nil
}
