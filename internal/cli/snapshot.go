package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/snapguard/snapguard/internal/guard"
	"github.com/snapguard/snapguard/internal/ui/report"
	"github.com/snapguard/snapguard/internal/ui/term"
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
	if label = strings.TrimSpace(strings.TrimPrefix(label, "@")); len(label) > maxLabel {
		return usage(errors.New("a label can have at most 200 bytes; use a shorter one"))
	}
	g, err := a.open(strict)
	if err != nil {
		return err
	}
	targets, err := g.Targets(dirs)
	if err != nil {
		return err
	}
	stop := a.bar("Taking a snapshot")
	taken, err := g.Snapshot(ctx, guard.SnapshotRequest{Targets: targets, Trigger: snap.Manual, Label: label})
	stop()
	if err != nil {
		return err
	}
	if taken.Thinned.Count > 0 {
		a.say(taken.Thinned.Sentence(g.Now()))
	}
	if a.json {
		gaps, err := g.Gaps(&taken.Snapshot)
		if err != nil {
			return err
		}
		if err := printJSON(report.NewSnapshot(&taken.Snapshot, gaps)); err != nil {
			return err
		}
	} else {
		printSnapshot(g, taken, len(dirs) > 0)
	}
	if len(taken.NewGaps) > 0 {
		return exitPartial
	}
	return nil
}

func printSnapshot(g *guard.Guard, taken *guard.Taken, named bool) {
	s := &taken.Snapshot
	var uncovered int64
	var paths []string
	for _, root := range s.Roots {
		if named && root.Role != snap.GitCommon {
			paths = append(paths, root.Path)
		}
		size, totals := "", root.Totals()
		if totals.Counted {
			size = term.Count(totals.Files, "file") + ", " + term.Size(totals.Bytes) + ", "
		}
		fmt.Printf("Snapshot %s of %s: %sby %s.\n", s.ID, term.Path(root.Path, g.Home), size, strings.Join(backendsOf(&root), " and "))
		if !totals.Counted {
			fmt.Println("It was taken whole, with no look at its files. For any that it does not cover, see: snapguard status")
		}
		uncovered += totals.Gaps - int64(len(root.Parts)-1)
	}
	if len(taken.NewGaps) > 0 {
		fmt.Println("NOT covered:")
		printGaps(os.Stdout, g, taken.NewGaps)
	}
	if others := uncovered - int64(len(taken.NewGaps)); others > 0 {
		fmt.Printf("Left out, by rule or as before: %s. See: snapguard status\n", term.Count(others, "path"))
	}
	fmt.Printf("Go back to it with: snapguard restore %s%s%s\n", s.ID, g.Flags, pathArgs(g, paths))
}
