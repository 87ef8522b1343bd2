package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/snapguard/snapguard/internal/env"
	"github.com/snapguard/snapguard/internal/revert"
	"github.com/snapguard/snapguard/internal/session"
	"github.com/snapguard/snapguard/internal/session/child"
	"github.com/snapguard/snapguard/internal/textfmt"
	"github.com/snapguard/snapguard/internal/ui/term"
	"github.com/snapguard/snapguard/internal/ui/text"
)

// exitWrap is wrap's own failure, which must not pass for the command's.
const exitWrap exit = 125

func newWrap(a *app) *cobra.Command {
	var req session.Request
	cmd := &cobra.Command{
		Use:     "wrap [flags] CMD [ARG...]",
		Short:   "Run a command, with snapshots before, during and after it",
		GroupID: groupMain,
		Long: `Snapshot the workspace and home, run CMD, take checkpoints while it runs, snapshot
again, and print a summary to stderr. Everything from CMD on belongs to CMD, which
runs with all your rights. Claude Code, Codex, Copilot CLI, opencode, pi and Qwen Code
get a checkpoint before each tool call.

Exit status: that of CMD, or 125 if wrap failed and CMD was not started, 126 if CMD
cannot be run, 127 if it was not found.`,
		Example: `  snapguard wrap claude --dangerously-skip-permissions
  snapguard wrap --no-home make clean
  snapguard wrap bash -c 'rm -rf build && ./migrate.sh'`,
		RunE: func(_ *cobra.Command, args []string) error {
			req.Command = args
			return a.wrap(req)
		},
	}
	cmd.SetFlagErrorFunc(func(_ *cobra.Command, err error) error {
		return a.wrapFailed(fmt.Errorf("%w\n  See: snapguard wrap --help", err))
	})
	cmd.Flags().SetInterspersed(false)
	cmd.Flags().BoolVar(&req.NoHome, "no-home", false, "protect the workspace alone")
	cmd.Flags().BoolVar(&req.NoHooks, "no-hooks", false, "do not attach a hook to a known agent")
	return cmd
}

// wrap does not return if the command has run: it ends as that did.
func (a *app) wrap(req session.Request) error {
	if len(req.Command) == 0 {
		return a.wrapFailed(errors.New("say what to run, as in: snapguard wrap claude"))
	}
	if err := a.passOn(&req); err != nil {
		return a.wrapFailed(err)
	}
	status, outcome, err := session.Wrap(req, a.stdin, asFile(a.stderr))
	if start, ok := errors.AsType[*child.StartError](err); ok && start.Status() == child.NotFound {
		if cause := a.pageWithoutStore().NotAProgram(req.Command); cause != "" {
			a.say(cause)
			return exit(child.NotFound)
		}
	}
	if err != nil {
		return a.wrapFailed(err)
	}
	if outcome.Wiped && !child.Dismissed() && term.Foreground(a.stdin) && isTerminal(a.stderr) {
		a.offerUndo(undoArgs{ids: []string{string(outcome.Session)}, UndoRequest: revert.UndoRequest{Options: revert.Options{All: true}}})
	}
	child.Exit(status)
	return nil
}

// passOn applies the common flags to the helper, and to the command too: it runs
// in -C's directory, and a snapguard that it starts finds the same store.
func (a *app) passOn(req *session.Request) error {
	where, err := a.place()
	if err != nil {
		return err
	}
	configFile, _ := a.configPath(where)
	vault, err := a.vaultAddress(where)
	if err != nil {
		return err
	}
	for _, f := range []struct{ flag, variable, typed, value string }{
		{"-C", "PWD", a.dir, where.dir}, {"--store", "SNAPGUARD_STORE", a.store, where.store},
		{"--config", "SNAPGUARD_CONFIG", a.config, configFile}, {"--backend", "SNAPGUARD_BACKEND", a.backend, a.backend},
		{"--vault", "SNAPGUARD_VAULT", a.vault, vault.String()},
	} {
		if f.typed != "" {
			req.Flags = append(req.Flags, f.flag, f.value)
			err = errors.Join(err, os.Setenv(f.variable, f.value))
		}
	}
	if err != nil || a.dir == "" {
		return err
	}
	a.dir = where.dir // A relative one would name another directory after the change.
	if err := syscall.Chdir(where.dir); err != nil {
		return fmt.Errorf("cannot work in %s: %w", textfmt.Path(where.dir, where.home), err)
	}
	return nil
}

func (a *app) wrapFailed(err error) error {
	a.say(err.Error())
	if start, ok := errors.AsType[*child.StartError](err); ok {
		return exit(start.Status())
	}
	return exitWrap
}

func (a *app) offerUndo(args undoArgs) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	answer, _ := term.Ask(ctx, a.stdin, a.stderr, text.AskToBringAllBack) // No answer is no.
	if !isYes(answer) {
		return
	}
	keepOwnersRights()
	a.stdout = a.stderr // Stdout was the command's.
	a.json = false
	err := a.undo(ctx, &consent{yes: true}, args)
	_, alreadyTold := errors.AsType[exit](err)
	if err != nil && !alreadyTold {
		a.say(a.explain(err).Message)
	}
}

func newWrapHelper(a *app) *cobra.Command {
	return &cobra.Command{
		Use: session.HelperCommand, Hidden: true,
		RunE: a.run(func(ctx context.Context, _ []string) error {
			session.Help(ctx, func() (session.Setup, error) {
				e, err := a.open(strict)
				if err != nil {
					return session.Setup{}, a.explain(err)
				}
				return a.sessionSetup(e), nil
			})
			return nil
		}),
	}
}

func (a *app) sessionSetup(e *env.Env) session.Setup {
	return session.Setup{Env: e, Dir: a.where.dir, ShellDir: a.where.shellDir, Hook: hookFor(e)}
}

func newWrapExec(a *app) *cobra.Command {
	return &cobra.Command{
		Use: child.ExecCommand, Hidden: true, DisableFlagParsing: true,
		RunE: func(_ *cobra.Command, args []string) error { return a.wrapFailed(child.Exec(args)) },
	}
}
