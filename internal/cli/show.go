package cli

import (
	"context"
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/ui/jsonout"
	"github.com/snapguard/snapguard/internal/ui/text"
	"github.com/snapguard/snapguard/internal/upkeep"
)

func newShow(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "show WHEN PATH",
		Short:   "Print a file as it was",
		GroupID: groupLook,
		Long: `Print the bytes that a file had at WHEN, or a symlink's target. On a terminal,
control bytes are shown as escapes. The snapshot chosen is named on stderr.

` + whenHelp + `

Exit status: 0 done, 1 failed, 2 wrong usage.`,
		Example: `  snapguard show start .env
  snapguard show 1h-ago src/main.go > /tmp/main.go`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 2 {
				return errors.New("say when and what, as in: snapguard show 5m-ago src/main.go")
			}
			return nil
		},
		RunE: a.runLooking(func(ctx context.Context, args []string) error {
			return a.withPathHint(ctx, a.show(ctx, args[0], args[1]), text.ShowCommand, args, 1)
		}),
	}
}

func (a *app) show(ctx context.Context, typedWhen, typedPath string) error {
	h, err := a.history(ctx, lenient)
	if err != nil {
		return err
	}
	defer h.Close()
	scope, err := a.scope(h, typedPath)
	if err != nil {
		return err
	}
	when, err := parseWhen(h.Env, typedWhen)
	if err != nil {
		return err
	}
	return h.Show(scope, when, func(file history.File) error {
		content := untilDone{ctx, file.Content}
		if a.json {
			return jsonout.Content(a.stdout, file.Moment.Snapshot.ID, file.Path, file.Entry.Kind, content)
		}
		upkeep.CheckLastGood(ctx, h, &file.Moment)
		a.say(a.page(h.Env).ShowTitle(file.Moment, file.Path, file.Entry.Kind))
		if isTerminal(a.stdout) {
			return text.CopyEscaped(a.stdout, content)
		}
		_, err := io.Copy(a.stdout, content)
		return err
	})
}

// untilDone lets Ctrl-C end the reading of a large file.
type untilDone struct {
	ctx context.Context
	io.Reader
}

func (r untilDone) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	return r.Reader.Read(p)
}
