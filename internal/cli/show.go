package cli

import (
	"context"
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/snapguard/snapguard/internal/guard"
	"github.com/snapguard/snapguard/internal/ui/jsonout"
	"github.com/snapguard/snapguard/internal/ui/text"
	"github.com/snapguard/snapguard/snap"
)

func newShow(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "show WHEN PATH",
		Short:   "Print a file as it was",
		GroupID: groupLook,
		Long: `Print the bytes that a file had at WHEN, or a symlink's target. On a terminal,
control bytes are shown as escapes. The snapshot chosen is named on stderr.

Exit status: 0 done, 1 failed, 2 wrong usage.`,
		Example: `  snapguard show start .env
  snapguard show 1h-ago src/main.go > /tmp/main.go`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 2 {
				return errors.New("say when and what, as in: snapguard show 5m-ago src/main.go")
			}
			return nil
		},
		RunE: a.run(func(ctx context.Context, args []string) error { return a.show(ctx, args[0], args[1]) }),
	}
}

func (a *app) show(ctx context.Context, when, typed string) error {
	g, history, err := a.history(ctx)
	if err != nil {
		return err
	}
	defer history.Close()
	return history.Show(when, typed, func(m guard.Moment, path string, e *snap.Entry, content io.Reader) error {
		content = untilDone{ctx, content}
		if a.json {
			return jsonout.Content(a.stdout, m.Snapshot.ID, path, e.Kind, content)
		}
		a.say(a.page(g).ShowTitle(m, path, e.Kind))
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
