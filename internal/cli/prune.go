package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/snapguard/snapguard/internal/daemon"
	"github.com/snapguard/snapguard/internal/env"
	"github.com/snapguard/snapguard/internal/ui/jsonout"
	"github.com/snapguard/snapguard/internal/ui/text"
	"github.com/snapguard/snapguard/internal/upkeep"
)

const dropExits = `Exit status: 0 done, 1 failed, 2 wrong usage, 3 done, but some space could not
be given back yet.`

func newPrune(a *app) *cobra.Command {
	var agree consent
	cmd := &cobra.Command{
		Use:     "prune",
		Short:   "Thin out old snapshots, and give their space back",
		GroupID: groupUpkeep,
		Long: `Drop the snapshots that the [keep] settings no longer keep, and as many more as
it takes to stay within store.max_size and store.min_free. Then give back their
space, and that of whatever killed runs left behind. wrap and the daemon do
this unasked. Last, at low priority, compress tightly what large snapshots wrote
in a hurry. That can be interrupted, and the daemon does it when it is idle.

Never dropped: pins, running sessions, each place's newest snapshot, each
workspace's last session start, and for keep.sessions the last snapshot before
a mass deletion and the newest safety snapshots. snapguard delete drops one by
name.

` + dropExits,
		Example: `  snapguard prune --dry-run     see what would go
  snapguard prune --yes`,
		Args: cobra.NoArgs,
		RunE: a.run(func(ctx context.Context, _ []string) error {
			return a.drop(ctx, &agree, func(e *env.Env) (*upkeep.Drop, error) {
				if !agree.dryRun {
					upkeep.RepackForRoom(ctx, e, 0)
				}
				return upkeep.PlanPrune(ctx, e)
			})
		}),
	}
	agree.addFlags(cmd)
	return cmd
}

func newDelete(a *app) *cobra.Command {
	var agree consent
	cmd := &cobra.Command{
		Use:     "delete WHEN...",
		Short:   "Drop snapshots by name, and give their space back",
		GroupID: groupUpkeep,
		Long: `Drop snapshots for good. delete shows its plan and asks. It refuses a snapshot
that is pinned, or whose session is running. Your files are not touched.

` + whenHelp + "\nA session's id alone stands for all of its snapshots.\n\n" + dropExits,
		Example: `  snapguard delete kqzt wvpl
  snapguard delete @before-upgrade --yes`,
		Args: a.someSnapshots,
		RunE: a.run(func(ctx context.Context, typed []string) error {
			return a.drop(ctx, &agree, func(e *env.Env) (*upkeep.Drop, error) {
				at, whens, err := a.namedSnapshots(e, typed)
				if err != nil {
					return nil, err
				}
				return upkeep.PlanDelete(ctx, e, at, whens)
			})
		}),
	}
	agree.addFlags(cmd)
	return cmd
}

// drop shows a plan, asks, and carries it out.
func (a *app) drop(ctx context.Context, agree *consent, plan func(*env.Env) (*upkeep.Drop, error)) error {
	e, err := a.open(strict)
	if err != nil {
		return err
	}
	stop := a.bar(text.MakingAPlan)
	d, err := plan(e)
	stop()
	if err != nil {
		return err
	}
	if a.showsPlan(agree) {
		a.print(a.page(e).DropPlan(d, e.Config.Path))
	}
	if agree.dryRun {
		return a.printDropped(ctx, e, d, true)
	}
	if len(d.Snapshots) > 0 {
		if err := a.confirm(ctx, agree, text.AskToDrop); err != nil {
			return err
		}
	}
	stop = a.bar(text.GivingSpaceBack)
	err = d.Apply(ctx)
	stop()
	if err != nil {
		return err
	}
	if d.Repacks && e.Repo.CanRepack() {
		_ = daemon.LowerPriority() // It works as well without.
		stop = a.bar(text.Repacking)
		err = d.Repack(ctx)
		stop()
		if err != nil {
			return err
		}
	}
	if err := a.printDropped(ctx, e, d, false); err != nil {
		return err
	}
	if d.Unreleased != nil {
		a.say(a.page(e).SpaceNotGivenBack(d.Unreleased))
		return exitPartial
	}
	return nil
}

func (a *app) printDropped(ctx context.Context, e *env.Env, d *upkeep.Drop, dryRun bool) error {
	if a.json {
		return jsonout.Dropped(a.stdout, d, dryRun)
	}
	storeIsEmpty := len(d.Snapshots) == 0 && d.Kept == 0 && d.Frees == 0
	if dryRun || storeIsEmpty {
		return nil
	}
	space, err := upkeep.Space(e)
	if err != nil {
		return err
	}
	a.print(text.Dropped(d, space))
	if space.Room() < 0 {
		a.print(a.page(e).StillShort(upkeep.RoomHolders(ctx, e)))
	}
	return nil
}
