package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/snapguard/snapguard/internal/search"
	"github.com/snapguard/snapguard/internal/ui/jsonout"
	"github.com/snapguard/snapguard/internal/ui/text"
)

func newDu(a *app) *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use:     "du [PATH...]",
		Short:   "Show which paths take the store's room",
		GroupID: groupLook,
		Long: `Show the room that all versions of each path take in the store, largest first, in all
roots or in each PATH. Many small files are summed up in their directory.

Exit status: 0 done, 1 failed, 2 wrong usage, 3 some stored data is damaged.`,
		Example: `  snapguard du
  snapguard du ~/Downloads     a closer look at one directory`,
		RunE: a.run(func(ctx context.Context, args []string) error { return a.du(ctx, args, all) }),
	}
	cmd.Flags().BoolVarP(&all, "all", "a", false, "list every line, not just a screenful")
	return cmd
}

func (a *app) du(ctx context.Context, typedPaths []string, all bool) error {
	h, err := a.history(ctx, lenient)
	if err != nil {
		return err
	}
	defer h.Close()
	scope, err := a.scope(h, typedPaths...)
	if err != nil {
		return err
	}
	stop := a.bar(text.MeasuringTheStore)
	usage, err := search.Weigh(ctx, h, scope)
	h.Close() // Before printing, since a pager may keep us waiting.
	stop()
	if err != nil {
		return err
	}
	if a.json {
		return a.endSearch(jsonout.Usage(a.stdout, usage), usage.Unsearched)
	}
	return a.endSearch(a.answer(a.page(h.Env).Usage(usage, all)), usage.Unsearched)
}
