package cli

import (
	"context"
	"errors"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/snapguard/snapguard/internal/env"
	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/mask"
	"github.com/snapguard/snapguard/internal/repo"
	"github.com/snapguard/snapguard/internal/session"
	"github.com/snapguard/snapguard/internal/session/hook"
	"github.com/snapguard/snapguard/internal/ui/jsonout"
	"github.com/snapguard/snapguard/internal/ui/term"
	"github.com/snapguard/snapguard/internal/ui/text"
	"github.com/snapguard/snapguard/internal/upkeep"
	"github.com/snapguard/snapguard/snap"
)

type forgetFlags struct {
	consent
	text, dropNative bool
}

func newForget(a *app) *cobra.Command {
	var flags forgetFlags
	cmd := &cobra.Command{
		Use:     "forget {PATH... | --text}",
		Short:   "Take a path or a secret out of every snapshot",
		GroupID: groupUpkeep,
		Long: `Take files or directories out of every snapshot, pinned ones too, and give their
space back. The snapshots keep their ids and all else. A forgotten path counts
as excluded in them, so no restore, undo or redo removes the file on disk.

With --text, read a secret from standard input, forget every version of every
file that holds it, and blank it in prompts, commands and labels.

forget shows its plan and asks. It cannot be taken back, it does not touch your
files, and it does not run inside an agent's session. btrfs and ZFS snapshots
cannot be changed: forget names them, and offers to drop them.

Exit status: 0 done, 1 failed, 2 wrong usage, 3 done except for what is listed.`,
		Example: `  snapguard forget .env
  snapguard forget ~/Downloads/huge.iso --dry-run
  snapguard forget --text                 type or paste the secret
  snapguard forget --text --yes <token.txt`,
		Args: func(_ *cobra.Command, args []string) error {
			if flags.text && len(args) > 0 {
				return errors.New("--text takes no arguments: it reads the secret from standard input, which keeps it out of your shell's history")
			}
			if !flags.text && len(args) == 0 {
				return errors.New("name the paths to forget, or give a secret with --text")
			}
			return nil
		},
		RunE: a.run(func(ctx context.Context, typed []string) error { return a.forget(ctx, &flags, typed) }),
	}
	flags.addFlags(cmd)
	cmd.Flags().BoolVar(&flags.text, "text", false, "forget a secret, which is read from standard input")
	cmd.Flags().BoolVar(&flags.dropNative, "drop-native", false, "also drop the btrfs and ZFS snapshots that hold it; --yes alone does not")
	return cmd
}

func (a *app) forget(ctx context.Context, flags *forgetFlags, typed []string) error {
	e, err := a.open(strict)
	if err != nil {
		return err
	}
	if err := refuseInSession(e); err != nil {
		return err
	}
	var what repo.Forgetting
	if flags.text {
		what.Text, err = a.readSecret(ctx)
	} else {
		what.Paths, err = a.pathsToForget(ctx, e, typed)
	}
	if err != nil {
		return err
	}
	stop := a.bar(text.MakingAPlan)
	f, err := upkeep.PlanForget(ctx, e, what)
	if _, neverHeld := errors.AsType[*repo.NeverHeldError](err); neverHeld && !flags.dryRun {
		err = errors.Join(err, upkeep.Scrub(ctx, e)) // A snapshot that is gone may have held it.
	}
	stop()
	if err == nil && a.showsPlan(&flags.consent) {
		a.print(a.page(e).ForgetPlan(f))
	}
	inVaultUntil := a.mentionVaultsCopy(ctx, e, what.Paths)
	if err != nil {
		return err
	}
	if !flags.dryRun {
		if err := a.agreeToForget(ctx, flags, f); err != nil {
			return err
		}
		stop = a.bar(text.GivingSpaceBack)
		err = f.Apply(ctx, flags.dropNative)
		stop()
		if err != nil {
			return err
		}
	}
	return a.printForgotten(e, f, flags.dryRun, inVaultUntil)
}

// refuseInSession keeps an agent from erasing the record of what it did.
func refuseInSession(e *env.Env) error {
	if id := os.Getenv(session.Variable); id != "" {
		return text.InsideSession(snap.ID(id))
	}
	live, err := e.Repo.LiveSessions()
	for _, id := range hook.In(e.Repo.Dir()).Enclosing() {
		if live[id] || err != nil {
			return text.InsideSession(id)
		}
	}
	return nil
}

func (a *app) readSecret(ctx context.Context) (*mask.Secret, error) {
	var typed string
	var err error
	if term.IsTerminal(a.stdin) {
		typed, err = term.AskHidden(ctx, a.stdin, a.stderr, text.AskForSecret)
		if errors.Is(err, io.EOF) || ctx.Err() != nil {
			return nil, errDeclined
		}
	} else {
		var piped []byte
		piped, err = io.ReadAll(io.LimitReader(a.stdin, 2*mask.MaxSecret))
		typed = string(piped)
	}
	if err != nil {
		return nil, err
	}
	secret, err := mask.NewSecret(typed)
	if err != nil {
		return nil, usage(err)
	}
	return secret, nil
}

func (a *app) pathsToForget(ctx context.Context, e *env.Env, typed []string) ([]string, error) {
	h, err := history.OpenReadOnly(ctx, e)
	if err != nil {
		return nil, err
	}
	defer h.Close()
	scope, err := a.scope(h, typed...)
	return scope.Paths, err
}

// agreeToForget asks whether to go ahead, and then whether to drop what cannot be rewritten.
func (a *app) agreeToForget(ctx context.Context, flags *forgetFlags, f *upkeep.Forget) error {
	// The secret has used up a pipe, but there may still be a person at the terminal.
	if flags.text && !term.IsTerminal(a.stdin) && isTerminal(a.stderr) {
		if tty, err := os.Open("/dev/tty"); err == nil {
			defer tty.Close()
			a.stdin = tty
		}
	}
	if f.Changes() || flags.dropNative && len(f.Fixed) > 0 {
		if err := a.confirm(ctx, &flags.consent, text.AskToForget); err != nil {
			return err
		}
	}
	if len(f.Fixed) == 0 || flags.dropNative || !a.willAsk(&flags.consent) {
		return nil
	}
	answer, err := a.ask(ctx, &flags.consent, text.AskToDropFixed(len(f.Fixed)))
	flags.dropNative = isYes(answer)
	return err
}

func (a *app) printForgotten(e *env.Env, f *upkeep.Forget, dryRun bool, inVaultUntil time.Time) error {
	page := a.page(e)
	if a.json {
		if err := jsonout.Forgotten(a.stdout, f, dryRun, inVaultUntil); err != nil {
			return err
		}
	} else if !dryRun {
		a.print(page.Forgotten(f))
	}
	for _, warning := range page.ForgetWarnings(f, e.Config.Path) {
		a.warn(warning)
	}
	if dryRun || f.Complete() {
		return nil
	}
	for _, message := range page.NotForgotten(f) {
		a.say(message)
	}
	return exitPartial
}
