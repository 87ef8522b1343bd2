package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/snapguard/snapguard/internal/guard"
	"github.com/snapguard/snapguard/internal/term"
	"github.com/snapguard/snapguard/snap"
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

// A snapshotBrief is the JSON object for a snapshot whose data is not read.
type snapshotBrief struct {
	ID      snap.ID      `json:"id"`
	Time    time.Time    `json:"time"`
	Trigger snap.Trigger `json:"trigger"`
	Label   string       `json:"label,omitempty"`
	Session snap.ID      `json:"session,omitempty"`
	Pinned  bool         `json:"pinned"`
}

func briefOf(s *snap.Snapshot) snapshotBrief {
	return snapshotBrief{s.ID, s.Time.UTC(), s.Trigger, s.Label, s.Session.ID, s.Pinned}
}

func briefsOf(snapshots []snap.Snapshot) []snapshotBrief {
	briefs := make([]snapshotBrief, len(snapshots))
	for i := range snapshots {
		briefs[i] = briefOf(&snapshots[i])
	}
	return briefs
}

// printSnapshots lists snapshots, or the first and the last few of many.
func printSnapshots(out io.Writer, g *guard.Guard, snapshots []snap.Snapshot) {
	const atEachEnd = 6
	between := len(snapshots) - 2*atEachEnd
	for i := range snapshots {
		switch s := &snapshots[i]; {
		case between < 2 || i < atEachEnd || i >= atEachEnd+between:
			fmt.Fprintf(out, "  %s  %s\n", describe(g, s), term.Path(s.Roots[0].Path, g.Home))
		case i == atEachEnd:
			fmt.Fprintf(out, "  … %s more (--json lists them all)\n", term.Number(int64(between)))
		}
	}
}
