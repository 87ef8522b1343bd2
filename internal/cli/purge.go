package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/snapguard/snapguard/internal/ui/report"
	"github.com/snapguard/snapguard/internal/ui/term"
)

func newPurge(a *app) *cobra.Command {
	var agree consent
	cmd := &cobra.Command{
		Use:     "purge",
		Short:   "Remove the whole store",
		GroupID: groupUpkeep,
		Long: `Remove the store: every snapshot of every root, pinned or not, the btrfs and
ZFS snapshots that it took, and its copy of snapguard. rm -rf cannot, because
of the seal. Your files and your configuration are not touched. purge shows its
plan and asks, and refuses while a session or the daemon is running.

Exit status: 0 done, 1 failed, 2 wrong usage.`,
		Example: `  snapguard purge --dry-run
  snapguard purge --store /mnt/old/snapguard --yes`,
		Args: cobra.NoArgs,
		RunE: a.run(func(ctx context.Context, _ []string) error { return a.purge(ctx, &agree) }),
	}
	agree.addFlags(cmd)
	return cmd
}

func (a *app) purge(ctx context.Context, agree *consent) error {
	g, err := a.open(strict)
	if err != nil {
		return err
	}
	p, err := g.PlanPurge()
	if err != nil {
		return err
	}
	place, removes := term.Path(g.Store, g.Home), p.Exists && !agree.dryRun
	if p.Exists {
		fmt.Fprintf(a.text(), "To remove: the whole store, %s\n  %s, %s pinned, %s\n",
			place, term.Count(int64(p.Snapshots), "snapshot"), term.Number(int64(p.Pinned)), term.Size(p.Bytes))
	} else {
		fmt.Fprintf(a.text(), "There is no store in %s.\n", place)
	}
	if removes {
		if err := agree.confirm(ctx, "Nothing can be restored afterwards. Remove it?"); err != nil {
			return err
		}
		if err := p.Apply(ctx); err != nil {
			return err
		}
		fmt.Fprintln(a.text(), "Removed. Nothing is protected until the next snapshot.")
	}
	if !a.json {
		return nil
	}
	return printJSON(struct {
		report.Path
		DryRun    bool  `json:"dry_run"`
		Removed   bool  `json:"removed"`
		Snapshots int   `json:"snapshots"`
		Bytes     int64 `json:"bytes"`
	}{report.NewPath(g.Store), agree.dryRun, removes, p.Snapshots, p.Bytes})
}
