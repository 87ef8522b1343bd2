package cli

import (
	"context"
	"errors"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/snapguard/snapguard/internal/guard"
	"github.com/snapguard/snapguard/internal/ui/term"
)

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
