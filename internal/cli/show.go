package cli

import (
	"bufio"
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/snapguard/snapguard/internal/guard"
	"github.com/snapguard/snapguard/internal/ui/report"
	"github.com/snapguard/snapguard/internal/ui/term"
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
		title := term.Path(path, g.Home) + " in snapshot " + describe(g, m.Snapshot)
		if e.Kind == snap.Symlink {
			title += " was a symlink to"
		}
		content = untilDone{ctx, content}
		if a.json {
			return printContent(m.Snapshot.ID, path, e, content)
		}
		a.say(strings.Join(append([]string{title + ":"}, alternatives(g, m, " "+term.ShellPath(path, g.Home))...), "\n  "))
		if term.IsTerminal(os.Stdout) {
			return printClean(content)
		}
		_, err := io.Copy(os.Stdout, content)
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

func printClean(content io.Reader) error {
	for lines := bufio.NewReaderSize(content, 1<<20); ; {
		line, partial, err := lines.ReadLine()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		text := term.Clean(string(line))
		if !partial {
			text += "\n"
		}
		if _, err := fmt.Print(text); err != nil {
			return err
		}
	}
}

// printContent streams the bytes into the object's last field, however many they are.
func printContent(id snap.ID, path string, e *snap.Entry, content io.Reader) error {
	head, err := json.Marshal(struct {
		ID snap.ID `json:"id"`
		report.Path
		Kind string `json:"kind"`
	}{id, report.NewPath(path), e.Kind.String()})
	if err != nil {
		return err
	}
	out := bufio.NewWriter(report.EscapeJSON(os.Stdout))
	fmt.Fprintf(out, `%s,"content_base64":"`, bytes.TrimSuffix(head, []byte("}")))
	encoder := base64.NewEncoder(base64.StdEncoding, out)
	if _, err := io.Copy(encoder, content); err != nil {
		return err
	}
	_ = encoder.Close() // Flush reports a failed write.
	fmt.Fprintln(out, `"}`)
	return out.Flush()
}
