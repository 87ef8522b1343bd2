package cli

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/snapguard/snapguard/internal/ui/term"
)

const whenHelp = `WHEN is an id from snapguard list, @LABEL, start, end, or a time such as

5m-ago. A session's id stands for all of its snapshots.`

func newPin(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "pin WHEN...",
		Short:   "Keep a snapshot until it is unpinned",
		GroupID: groupUpkeep,
		Long: `Keep snapshots however old they get, and however short of space the store is.

` + whenHelp + `

Exit status: 0 done, 1 failed, 2 wrong usage.`,
		Example: `  snapguard pin start              the start of the last session
  snapguard pin @before-upgrade`,
		Args: someSnapshots,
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

Exit status: 0 done, 1 failed, 2 wrong usage.`,
		Example: `  snapguard unpin @before-upgrade`,
		Args:    someSnapshots,
		RunE:    a.run(func(ctx context.Context, whens []string) error { return a.pin(ctx, whens, false) }),
	}
}

func someSnapshots(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return fmt.Errorf("say which snapshot to %s; snapguard list shows their ids", cmd.Name())
	}
	return nil
}

func (a *app) pin(ctx context.Context, whens []string, pinned bool) error {
	g, err := a.open(strict)
	if err != nil {
		return err
	}
	changed, err := g.Pin(ctx, whens, pinned)
	if err != nil {
		return err
	}
	if a.json {
		return printJSON(struct {
			Snapshots []snapshotBrief `json:"snapshots"`
		}{briefsOf(changed)})
	}
	verb := "Unpinned"
	if pinned {
		verb = "Pinned"
	}
	fmt.Printf("%s %s:\n", verb, term.Count(int64(len(changed)), "snapshot"))
	printSnapshots(os.Stdout, g, changed)
	return nil
}
