package cli

import (
	"context"
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/snapguard/snapguard/internal/ui/term"
	"github.com/snapguard/snapguard/internal/ui/text"
)

// A consent is the flags of a command that overwrites or drops data.
type consent struct{ yes, dryRun bool }

func (c *consent) addFlags(cmd *cobra.Command) {
	cmd.Flags().BoolVarP(&c.yes, "yes", "y", false, "do not ask; required without a terminal")
	cmd.Flags().BoolVarP(&c.dryRun, "dry-run", "n", false, "only show the plan")
}

var errDeclined = text.Fail(text.Declined, errors.New("nothing was changed"))

// willAsk reports whether a question would reach the user.
func (a *app) willAsk(agree *consent) bool { return !agree.yes && term.IsTerminal(a.stdin) }

// showsPlan reports whether a plan is printed for people. Beside JSON it is
// printed only for a question to refer to.
func (a *app) showsPlan(agree *consent) bool { return !a.json || (!agree.yes && !agree.dryRun) }

// ask returns the user's answer, which with --yes is "y".
func (a *app) ask(ctx context.Context, agree *consent, question string) (string, error) {
	if agree.yes {
		return "y", nil
	}
	if !term.IsTerminal(a.stdin) {
		return "", usage(errors.New("nothing was changed: there is no terminal to ask on; add --yes to go ahead"))
	}
	answer, err := term.Ask(ctx, a.stdin, a.stderr, question)
	if errors.Is(err, io.EOF) || ctx.Err() != nil {
		return "", errDeclined
	}
	return answer, err
}

// confirm returns nil if the user agrees.
func (a *app) confirm(ctx context.Context, agree *consent, question string) error {
	answer, err := a.ask(ctx, agree, question)
	if err != nil {
		return err
	}
	if !isYes(answer) {
		return errDeclined
	}
	return nil
}

func isYes(answer string) bool { return answer == "y" || answer == "yes" }
