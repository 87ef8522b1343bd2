package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/snapguard/snapguard/internal/bisect"
	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/ui/jsonout"
	"github.com/snapguard/snapguard/internal/ui/text"
	"github.com/snapguard/snapguard/snap"
)

func newBisect(a *app) *cobra.Command {
	var session string
	var command []string
	return &cobra.Command{
		Use:     "bisect [SESSION] -- CMD [ARG...]",
		Short:   "Find the first step after which a command fails",
		GroupID: groupLook,
		Long: `Find the step of a session, by default this workspace's last, after which CMD
begins to fail. CMD runs in a scratch copy in TMPDIR, so the workspace and the store
stay as they are. Its output goes to stderr, and it reads no input.

As for git bisect run, CMD's status 0 is good, 125 skips a step, any other up to 127
is bad, and a higher one or a signal ends the search.

Exit status: 0 the step was found, 1 it was not, 2 wrong usage.`,
		Example: `  snapguard bisect -- make test
  snapguard bisect kqzt -- sh -c 'make || exit 125; ./check'`,
		Args: func(cmd *cobra.Command, args []string) error {
			dash := cmd.ArgsLenAtDash()
			switch {
			case dash < 0 || dash == len(args) || args[dash] == "":
				return errors.New("put -- before the command to run, as in: snapguard bisect -- make test")
			case dash > 1:
				return errors.New("bisect takes at most one session; put -- before the command")
			case dash == 1 && args[0] == "":
				return errors.New("a session's id cannot be empty")
			case dash == 1:
				session = args[0]
			}
			command = args[dash:]
			return nil
		},
		RunE: a.run(func(ctx context.Context, _ []string) error { return a.bisect(ctx, session, command) }),
	}
}

func (a *app) bisect(ctx context.Context, typedID string, command []string) error {
	// Nor does a terminal or a pipe that closes leave the copy behind.
	ctx, stop := signal.NotifyContext(ctx, slices.DeleteFunc([]os.Signal{syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGPIPE}, signal.Ignored)...)
	defer stop()
	h, err := a.history(ctx, lenient)
	if err != nil {
		return err
	}
	defer h.Close()
	at := a.locate(h)
	work, err := a.findWork(h, at.Scope(), typedID)
	if err != nil {
		return err
	}
	var undone map[snap.ID]history.Undone
	if a.json {
		undone = marksOf(ctx, h, []*history.Session{work.Session})
	}
	h.Close() // The command may run for long.
	result, err := bisect.Run(ctx, h, bisect.Request{Session: work.Session, Command: command, Dir: at.Dir, Output: a.stderr, Observer: trialTeller{a}})
	a.clearBar()
	switch {
	case ctx.Err() != nil:
		return text.BisectInterrupted
	case err != nil:
		return err
	case a.json:
		return jsonout.Bisect(a.stdout, result, undone)
	default:
		return a.answer(a.page(h.Env).Bisect(result))
	}
}

// A trialTeller says on stderr how a bisection goes.
type trialTeller struct{ *app }

func (t trialTeller) Copying(bisect.Trial)       { t.bar(text.UpdatingTheCopy) }
func (t trialTeller) Running(trial bisect.Trial) { t.say(text.TrialBegins(trial)) }
func (t trialTeller) Done(trial bisect.Trial)    { t.say(t.page(t.env).TrialEnded(trial)) }
