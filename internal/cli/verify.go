package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/snapguard/snapguard/internal/ui/jsonout"
	"github.com/snapguard/snapguard/internal/ui/text"
	"github.com/snapguard/snapguard/internal/upkeep"
)

func newVerify(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "verify",
		Short:   "Check that every snapshot can be restored",
		GroupID: groupUpkeep,
		Long: `Read and check all the data in the store, and rebuild its indexes. Damaged data
is taken out of use, so the next snapshot captures those files afresh; where
they have not changed, that makes older snapshots whole again too. If records of
snapshots are lost, what their data still allows is salvaged, as pinned snapshots.

Exit status: 0 every snapshot is whole, 1 some are not or verify failed, 2
wrong usage.`,
		Example: `  snapguard verify
  snapguard verify --json`,
		Args: cobra.NoArgs,
		RunE: a.run(func(ctx context.Context, _ []string) error { return a.verify(ctx) }),
	}
}

func (a *app) verify(ctx context.Context) error {
	e, err := a.open(strict)
	if err != nil {
		return err
	}
	stop := a.bar(text.Verifying)
	v, err := upkeep.Verify(ctx, e, 0, 1)
	stop()
	if err != nil {
		return err
	}
	if a.json {
		err = jsonout.Verdict(a.stdout, v)
	} else {
		a.print(a.page(e).Verdict(v))
	}
	if err == nil && !v.Sound() {
		return exitFailed
	}
	return err
}
