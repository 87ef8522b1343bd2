package cli

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/snapguard/snapguard/internal/capture"
	"github.com/snapguard/snapguard/internal/ui/jsonout"
	"github.com/snapguard/snapguard/internal/ui/text"
	"github.com/snapguard/snapguard/snap"
)

func newSnapshot(a *app) *cobra.Command {
	var label string
	cmd := &cobra.Command{
		Use:     "snapshot [DIR...]",
		Short:   "Take a snapshot now",
		GroupID: groupMain,
		Long: `Take a snapshot of each DIR, or of the workspace.

Exit status: 0 done, 1 failed, 2 wrong usage, 3 done except for listed paths that
the last snapshot did cover, or that are new.`,
		Example: `  snapguard snapshot
  snapguard snapshot -m before-upgrade     later: snapguard restore @before-upgrade
  snapguard snapshot ~`,
		RunE: a.run(func(ctx context.Context, dirs []string) error { return a.snapshot(ctx, dirs, label) }),
	}
	cmd.Flags().StringVarP(&label, "label", "m", "", "a `LABEL` to find the snapshot by, as @LABEL")
	return cmd
}

const maxLabel = 200

func (a *app) snapshot(ctx context.Context, dirs []string, label string) error {
	label = strings.TrimSpace(strings.TrimPrefix(label, "@"))
	if len(label) > maxLabel {
		return usage(errors.New("a label can have at most 200 bytes; use a shorter one"))
	}
	e, err := a.open(strict)
	if err != nil {
		return err
	}
	if slices.Contains(dirs, "") {
		return usage(errors.New("a directory cannot be empty; use . for the current one"))
	}
	at, err := a.location(e)
	if err != nil {
		return err
	}
	targets, err := capture.Targets(e, at, dirs)
	if err != nil {
		return err
	}
	stop := a.bar(text.TakingASnapshot)
	taken, err := capture.Snapshot(ctx, e, capture.Request{Targets: targets, Trigger: snap.Manual, Label: label})
	stop()
	if err != nil {
		return err
	}
	if taken.Thinned.Count > 0 {
		a.say(a.page(e).Thinned(taken.Thinned))
	}
	if a.json {
		gaps, err := e.Repo.Gaps(&taken.Snapshot)
		if err != nil {
			return err
		}
		if err := jsonout.Snapshot(a.stdout, &taken.Snapshot, gaps); err != nil {
			return err
		}
	} else {
		a.print(a.page(e).Taken(taken, len(dirs) > 0))
	}
	if len(taken.NewGaps) > 0 {
		return exitPartial
	}
	return nil
}
