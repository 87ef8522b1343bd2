package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/snapguard/snapguard/internal/doctor"
	"github.com/snapguard/snapguard/internal/ui/jsonout"
	"github.com/snapguard/snapguard/internal/ui/text"
)

func newStatus(a *app) *cobra.Command {
	var full bool
	cmd := &cobra.Command{
		Use:     "status",
		Short:   "Show what is protected, what is not, and the store's size",
		GroupID: groupLook,
		Long: `Show each place with its backend, its last snapshot and what that leaves out,
and the store's size against its budget, with what takes the room.

Exit status: 0 done, 1 failed, 2 wrong usage.`,
		Example: `  snapguard status
  snapguard status --full     every place, and every path that is left out`,
		Args: cobra.NoArgs,
		RunE: a.run(func(ctx context.Context, _ []string) error { return a.status(ctx, full) }),
	}
	cmd.Flags().BoolVar(&full, "full", false, "list every place, and every path that is left out")
	return cmd
}

func (a *app) status(ctx context.Context, full bool) error {
	h, err := a.history(ctx, strict)
	if err != nil {
		return err
	}
	e := h.Env
	stop := a.bar(text.MeasuringTheStore)
	at := a.locate(h)
	st, err := doctor.ReadStatus(ctx, h, at)
	h.Close() // Before printing, since a pager may keep us waiting.
	stop()
	if err != nil {
		return err
	}
	page := a.page(e)
	hooks := page.HookFindings(checkHooks(e, at))
	if a.json {
		return jsonout.Status(a.stdout, e.Repo.Path(), st, append(page.Findings(st.Findings), hooks...))
	}
	a.print(page.Status(st, hooks, full))
	return nil
}
