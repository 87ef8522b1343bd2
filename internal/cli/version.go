package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/snapguard/snapguard/internal/storage/store"
	"github.com/snapguard/snapguard/internal/ui/jsonout"
	"github.com/snapguard/snapguard/internal/ui/text"
	"github.com/snapguard/snapguard/internal/version"
)

func newVersion(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print the version, and what this build can do",
		GroupID: groupSetUp,
		Long: `Print the version, the commit that it was built from if that is known, the store
format that it writes, and whether it can take btrfs snapshots.

Exit status: 0 done, 2 wrong usage.`,
		Example: "  snapguard version",
		Args:    cobra.NoArgs,
		RunE:    a.run(func(context.Context, []string) error { return a.printVersion() }),
	}
}

// addVersionFlag has the bare program print its version if asked to, and else its help.
func addVersionFlag(a *app, root *cobra.Command) {
	asked := root.Flags().Bool("version", false, "print the version")
	root.RunE = func(cmd *cobra.Command, _ []string) error {
		if *asked {
			return a.printVersion()
		}
		return cmd.Help()
	}
}

func (a *app) printVersion() error {
	if a.json {
		return jsonout.Version(a.stdout, version.Read(), store.Format)
	}
	a.print(text.Version(version.Read(), store.Format))
	return nil
}
