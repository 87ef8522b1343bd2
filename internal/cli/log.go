package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/snapguard/snapguard/internal/ui/jsonout"
	"github.com/snapguard/snapguard/internal/ui/text"
)

// recentVersions is how many versions log shows unless asked for all.
const recentVersions = 20

type logOptions struct{ all, patch, secrets bool }

func newLog(a *app) *cobra.Command {
	var o logOptions
	cmd := &cobra.Command{
		Use:     "log PATH",
		Short:   "List the versions of a path",
		GroupID: groupLook,
		Long: `List the recent versions of PATH, deleted or not, oldest first. Each has the id of
the first snapshot that holds it, and the session and step that it came about in.
The JSON holds every version.

Exit status: 0 done, 1 failed, 2 wrong usage, 3 the patches lack some changes.`,
		Example: `  snapguard log .env
  snapguard log -p src/main.go
  snapguard log --all ~/.bashrc`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("name one path, as in: snapguard log src/main.go")
			}
			return nil
		},
		RunE: a.runLooking(func(ctx context.Context, args []string) error { return a.log(ctx, args[0], o) }),
	}
	cmd.Flags().BoolVarP(&o.all, "all", "a", false, "list every version")
	cmd.Flags().BoolVarP(&o.patch, "patch", "p", false, "print each version's patch")
	cmd.Flags().BoolVar(&o.secrets, "secrets", false, "put the contents of secrets in the patches too")
	return cmd
}

func (a *app) log(ctx context.Context, typed string, o logOptions) error {
	h, err := a.history(ctx, lenient)
	if err != nil {
		return err
	}
	defer h.Close()
	scope, err := a.scope(h, typed)
	if err != nil {
		return err
	}
	most := recentVersions
	if o.all || a.json {
		most = 0
	}
	stop := a.bar(text.ReadingSnapshots)
	log, err := h.Log(ctx, scope, most)
	stop()
	err = a.withSimilarNames(ctx, h, scope, err)
	h.Close() // Before printing, since a pager may keep us waiting.
	if log != nil {
		for _, damage := range log.PassedOver {
			h.Env.Warn(damage)
		}
	}
	if err != nil {
		return err
	}
	if o.patch {
		return a.logPatches(ctx, h, scope, log, o.secrets)
	}
	if a.json {
		return jsonout.Log(a.stdout, log)
	}
	idWidth := 0
	if len(h.Snapshots) > 0 {
		idWidth = len(h.Snapshots[0].ID)
	}
	return a.answer(a.page(h.Env).Log(log, idWidth))
}
