package cli

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/snapguard/snapguard/internal/guard"
	"github.com/snapguard/snapguard/internal/term"
	"github.com/snapguard/snapguard/snap"
)

func printJSON[T any](object T) error {
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(object)
}

// text returns where output for people goes: stdout, unless JSON does.
func (a *app) text() *os.File {
	if a.json {
		return os.Stderr
	}
	return os.Stdout
}

// A consent is the flags of a command that overwrites or drops data.
type consent struct{ yes, dryRun bool }

func (c *consent) addFlags(cmd *cobra.Command) {
	cmd.Flags().BoolVarP(&c.yes, "yes", "y", false, "do not ask; required without a terminal")
	cmd.Flags().BoolVarP(&c.dryRun, "dry-run", "n", false, "only show the plan")
}

var errDeclined = &guard.Error{Failure: guard.Declined, Err: errors.New("nothing was changed")}

// ask returns the user's answer, which with --yes is "y".
func (c *consent) ask(ctx context.Context, question string) (string, error) {
	if c.yes {
		return "y", nil
	}
	if !term.IsTerminal(os.Stdin) {
		return "", usage(errors.New("nothing was changed: there is no terminal to ask on; add --yes to go ahead"))
	}
	answer, err := term.Ask(ctx, os.Stdin, os.Stderr, question)
	if errors.Is(err, io.EOF) || ctx.Err() != nil {
		return "", errDeclined
	}
	return answer, err
}

// confirm returns nil if the user agrees.
func (c *consent) confirm(ctx context.Context, question string) error {
	answer, err := c.ask(ctx, question+" [y/N] ")
	if err == nil && answer != "y" && answer != "yes" {
		return errDeclined
	}
	return err
}

// describe names a snapshot with its time and age.
func describe(g *guard.Guard, s *snap.Snapshot) string {
	what := map[snap.Trigger]string{
		snap.SessionStart: "start of session ", snap.SessionEnd: "end of session ", snap.Checkpoint: "during session ",
		snap.BeforeRestore: "saved before a restore",
	}[s.Trigger] + string(s.Session.ID)
	if s.Label != "" {
		what = "@" + term.Quote(s.Label)
	}
	if what != "" {
		what = "; " + what
	}
	return string(s.ID) + " (" + term.Moment(s.Time, g.Now()) + what + ")"
}

// pathArgs returns paths as the end of a printed command.
func pathArgs(g *guard.Guard, paths []string) string {
	var text strings.Builder
	for _, path := range paths {
		text.WriteString(" " + term.ShellPath(path, g.Home))
	}
	return text.String()
}

// alternatives returns a line for each snapshot that the user may have meant
// instead. paths ends the commands in them.
func alternatives(g *guard.Guard, m guard.Moment, paths string) (lines []string) {
	if m.Older != nil {
		lines = append(lines, "The last snapshot before that time is "+describe(g, m.Older)+".")
	}
	if m.LastGood != nil {
		lines = append(lines, "It was taken after a mass deletion. The last snapshot before that is "+describe(g, m.LastGood)+":",
			"  snapguard restore "+string(m.LastGood.ID)+g.Flags+paths)
	}
	for _, s := range m.Better {
		lines = append(lines, term.Path(s.Roots[0].Path, g.Home)+" has a snapshot nearer to that time, "+describe(g, s)+":",
			"  snapguard restore "+string(s.ID)+g.Flags+" "+term.ShellPath(s.Roots[0].Path, g.Home))
	}
	return lines
}
