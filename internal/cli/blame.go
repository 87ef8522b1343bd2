package cli

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/search"
	"github.com/snapguard/snapguard/internal/ui/jsonout"
	"github.com/snapguard/snapguard/internal/ui/text"
	"github.com/snapguard/snapguard/snap"
)

func newBlame(a *app) *cobra.Command {
	var secrets bool
	cmd := &cobra.Command{
		Use:     "blame PATH",
		Short:   "Show the prompt and the call behind each line",
		GroupID: groupLook,
		Long: `Print a text file with the step that wrote each line, and then each step's prompt
and call. It follows renames. A deleted file is shown as it last was.

Exit status: 0 done, 1 failed, 2 wrong usage, 3 some snapshots are damaged or do
not cover the file.`,
		Example: `  snapguard blame src/main.go
  snapguard blame --secrets .env`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("name one file, as in: snapguard blame src/main.go")
			}
			return nil
		},
		RunE: a.runLooking(func(ctx context.Context, args []string) error { return a.blame(ctx, args[0], secrets) }),
	}
	cmd.Flags().BoolVar(&secrets, "secrets", false, "show the lines of a secret too")
	return cmd
}

func (a *app) blame(ctx context.Context, typed string, withSecrets bool) error {
	h, err := a.history(ctx, lenient)
	if err != nil {
		return err
	}
	defer h.Close()
	scope, err := a.scope(h, typed)
	if err != nil {
		return err
	}
	stop := a.bar(text.ReadingSnapshots)
	blame, err := h.Blame(ctx, scope)
	err = a.withSimilarNames(ctx, h, scope, err)
	hide := err == nil && !withSecrets &&
		(blame.HoldsKey || slices.ContainsFunc(append([]string{blame.Path}, blame.OldPaths...), search.SecretNames(h).Has))
	var undone map[snap.ID]history.Undone
	if a.json && err == nil {
		undone = marksOf(ctx, h, blame.Sessions())
	}
	h.Close() // Before printing, since a pager may keep us waiting.
	stop()
	if blame != nil {
		for _, unread := range blame.Unread {
			h.Env.Warn(unread)
		}
	}
	if err := errors.Join(err, ctx.Err()); err != nil {
		return err
	}
	if a.json {
		err = jsonout.Blame(a.stdout, blame, hide, undone)
	} else {
		err = a.page(h.Env).Blame(a.stdout, blame, hide)
	}
	if err == nil && blame.IsIncomplete() {
		return exitPartial
	}
	return err
}
