package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/snapguard/snapguard/internal/env"
	"github.com/snapguard/snapguard/internal/setup"
	"github.com/snapguard/snapguard/internal/ui/jsonout"
	"github.com/snapguard/snapguard/internal/ui/text"
	"github.com/snapguard/snapguard/internal/upkeep"
)

func newPurge(a *app) *cobra.Command {
	var agree consent
	cmd := &cobra.Command{
		Use:     "purge",
		Short:   "Remove the whole store",
		GroupID: groupUpkeep,
		Long: `Remove the store: every snapshot, pinned or not, the btrfs and
ZFS snapshots that it took, and its copy of snapguard. rm -rf cannot, because
of the seal. Your files and your configuration are not touched. purge shows its
plan, with the hooks, aliases and service that would be left without a store, and
asks. It refuses while a session or the daemon is running.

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
	e, err := a.open(strict)
	if err != nil {
		return err
	}
	plan, err := upkeep.PlanPurge(e)
	if err != nil {
		return err
	}
	a.print(a.page(e).PurgePlan(plan))
	var stranded []*setup.Part
	if plan.Exists {
		stranded = a.stranded(ctx, e)
		a.print(a.page(e).Stranded(stranded))
	}
	if plan.Exists && !agree.dryRun {
		if err := a.confirm(ctx, agree, text.AskToPurge); err != nil {
			return err
		}
		if err := plan.Apply(ctx); err != nil {
			return err
		}
		a.print(text.Purged)
	}
	if a.json {
		return jsonout.Purged(a.stdout, e.Repo.Path(), plan, stranded, agree.dryRun)
	}
	return nil
}

// stranded returns the hooks, aliases and service that count on the store, or warns.
func (a *app) stranded(ctx context.Context, e *env.Env) (parts []*setup.Part) {
	if e.Home == "" {
		return nil
	}
	opts, err := a.setupOptions(e)
	if err == nil {
		parts, err = setup.Stranded(ctx, opts)
	}
	if err != nil {
		a.warn("cannot tell which hooks use the store: " + err.Error())
	}
	return parts
}
