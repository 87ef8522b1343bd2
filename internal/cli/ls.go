package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/snapguard/snapguard/internal/search"
	"github.com/snapguard/snapguard/internal/ui/jsonout"
	"github.com/snapguard/snapguard/internal/ui/text"
	"github.com/snapguard/snapguard/internal/upkeep"
)

func newLs(a *app) *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use:     "ls WHEN [PATH]",
		Short:   "List a directory as it was",
		GroupID: groupLook,
		Long: `List what PATH, or the current directory, held at WHEN, and mark what has been deleted
since. The JSON holds every entry.

Exit status: 0 done, 1 failed, 2 wrong usage.`,
		Example: `  snapguard ls start
  snapguard ls yesterday ~/Documents`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 || len(args) > 2 {
				return errors.New("say when, and at most one path, as in: snapguard ls yesterday src")
			}
			return nil
		},
		RunE: a.runLooking(func(ctx context.Context, args []string) error {
			return a.withPathHint(ctx, a.ls(ctx, args[0], args[1:], all), text.ListCommand, args, 1)
		}),
	}
	cmd.Flags().BoolVarP(&all, "all", "a", false, "list every entry, not just a screenful")
	return cmd
}

func (a *app) ls(ctx context.Context, typedWhen string, typedPath []string, all bool) error {
	h, err := a.history(ctx, lenient)
	if err != nil {
		return err
	}
	defer h.Close()
	scope, err := a.scope(h, typedPath...)
	if err != nil {
		return err
	}
	when, err := parseWhen(h.Env, typedWhen)
	if err != nil {
		return err
	}
	moment, err := h.Resolve(scope, when)
	if err != nil {
		return err
	}
	path := scope.Dir
	if scope.Named {
		path = scope.Paths[0]
	}
	dir, err := search.List(h, moment.Snapshot, path)
	h.Close() // Before printing, since a pager may keep us waiting.
	if err != nil {
		return err
	}
	if a.json {
		return jsonout.Directory(a.stdout, dir)
	}
	upkeep.CheckLastGood(ctx, h, &moment)
	return a.answer(a.page(h.Env).Directory(dir, moment, all))
}
