package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/snapguard/snapguard/internal/storage/store"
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
		RunE: a.run(func(context.Context, []string) error {
			build := version.Read()
			if a.json {
				return printJSON(struct {
					version.Build
					StoreFormat int `json:"store_format"`
				}{build, store.Format})
			}
			fmt.Printf("snapguard %s\n", build.Version)
			if build.Commit != "" {
				fmt.Printf("commit %s\n", build.Commit)
			}
			btrfs := "with btrfs snapshots"
			if !build.Btrfs {
				btrfs = "without cgo, so with reflinks in place of btrfs snapshots"
			}
			fmt.Printf("%s, %s, %s; store format %d\n", build.Go, build.Platform, btrfs, store.Format)
			return nil
		}),
	}
}
