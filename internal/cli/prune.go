package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/snapguard/snapguard/internal/guard"
	"github.com/snapguard/snapguard/internal/ui/term"
	"github.com/snapguard/snapguard/snap"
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
this unasked.

Never dropped: pins, running sessions, each root's newest snapshot, each
workspace's last session start, and for keep.sessions the last snapshot before
a mass deletion and the newest safety snapshots. snapguard delete drops one by
name.

` + dropExits,
		Example: `  snapguard prune --dry-run     see what would go
  snapguard prune --yes`,
		Args: cobra.NoArgs,
		RunE: a.run(func(ctx context.Context, _ []string) error {
			return a.drop(ctx, &agree, func(g *guard.Guard) (*guard.Drop, error) { return g.PlanPrune(ctx) })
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

` + whenHelp + "\n\n" + dropExits,
		Example: `  snapguard delete kqzt wvpl
  snapguard delete @before-upgrade --yes`,
		Args: someSnapshots,
		RunE: a.run(func(ctx context.Context, whens []string) error {
			return a.drop(ctx, &agree, func(g *guard.Guard) (*guard.Drop, error) { return g.PlanDelete(ctx, whens) })
		}),
	}
	agree.addFlags(cmd)
	return cmd
}

// drop shows a plan, asks, and carries it out.
func (a *app) drop(ctx context.Context, agree *consent, plan func(*guard.Guard) (*guard.Drop, error)) error {
	g, err := a.open(strict)
	if err != nil {
		return err
	}
	stop := a.bar("Making a plan")
	d, err := plan(g)
	if stop(); err != nil {
		return err
	}
	if !a.json || !agree.yes && !agree.dryRun {
		a.printDropPlan(g, d)
	}
	if agree.dryRun {
		return a.printDropped(ctx, g, d, true)
	}
	if len(d.Snapshots) > 0 {
		if err := agree.confirm(ctx, "Drop for good?"); err != nil {
			return err
		}
	}
	stop = a.bar("Giving space back")
	err = d.Apply(ctx)
	if stop(); err != nil {
		return err
	}
	if err := a.printDropped(ctx, g, d, false); err != nil || d.Unreleased == nil {
		return err
	}
	a.say("some space could not be given back yet, and the next prune tries again: " + d.Unreleased.Error())
	return exitPartial
}

var holdWords = map[snap.Hold]string{
	snap.HeldNewest:       "is the newest snapshot of a root",
	snap.HeldSessionStart: "is the start of a workspace's last session, which undo needs",
	snap.HeldMassDeletion: "is kept because of a mass deletion, and may hold the only copy of those files",
	snap.HeldShrinking:    "holds files that have just been deleted",
	snap.HeldSafety:       "holds what a restore replaced",
	guard.HeldRestore:     "is the source of a restore that has not finished",
}

func (a *app) printDropPlan(g *guard.Guard, d *guard.Drop) {
	out := a.text()
	if d.KeptConfig {
		fmt.Fprintf(out, "%s is missing, so the store's copy of it decides. For the defaults, write an empty file there.\n", term.Path(g.Config.Path, g.Home))
	}
	if len(d.Snapshots) == 0 {
		fmt.Fprintf(out, "Nothing is due to be dropped, out of %s.\n", term.Count(int64(d.Kept), "snapshot"))
		return
	}
	fmt.Fprintf(out, "To drop: %s of %s, freeing about %s.\n",
		term.Number(int64(len(d.Snapshots))), term.Count(int64(len(d.Snapshots)+d.Kept), "snapshot"), term.Size(d.Frees))
	printSnapshots(out, g, d.Snapshots)
	if d.ForRoom > 0 {
		fmt.Fprintf(out, "Space is short (store.max_size, store.min_free): %s of them would go early.\n", term.Number(int64(d.ForRoom)))
	}
	for i := range d.Snapshots {
		if id := d.Snapshots[i].ID; d.Held[id] != "" {
			fmt.Fprintf(out, "%s %s %s.\n", term.StyleFor(out).Yellow("!"), id, holdWords[d.Held[id]])
		}
	}
}

func (a *app) printDropped(ctx context.Context, g *guard.Guard, d *guard.Drop, dryRun bool) error {
	if a.json {
		return printJSON(struct {
			DryRun  bool            `json:"dry_run"`
			Dropped []snapshotBrief `json:"dropped"`
			Kept    int             `json:"kept"`
			Freed   int64           `json:"freed_bytes"`
			ForRoom int             `json:"dropped_for_space"`
		}{dryRun, briefsOf(d.Snapshots), d.Kept, d.Frees, d.ForRoom})
	}
	if dryRun || len(d.Snapshots) == 0 && d.Kept == 0 && d.Frees == 0 {
		return nil
	}
	space, err := g.Space()
	if err != nil {
		return err
	}
	if len(d.Snapshots) > 0 {
		fmt.Printf("Dropped %s and freed %s.\n", term.Count(int64(len(d.Snapshots)), "snapshot"), term.Size(d.Frees))
	} else if d.Frees > 0 {
		fmt.Printf("Freed %s that no snapshot needed.\n", term.Size(d.Frees))
	}
	fmt.Printf("The store holds %s of a budget of %s.\n", term.Size(space.Used), term.Size(space.Budget))
	if space.Room() < 0 {
		fmt.Println("Space is still short." + g.RoomAdvice(ctx))
	}
	return nil
}
