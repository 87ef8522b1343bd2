// Package cli is the command line: flags, help and consent. Each command is a
// constructor and a run function in a file of its own. A run function calls an
// operation, and hands the facts that it returns to ui/text or ui/jsonout.
// Only main imports this package.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/snapguard/snapguard/internal/ui/jsonout"
	"github.com/snapguard/snapguard/internal/ui/text"
)

// An exit ends the program with a status and no further message.
type exit int

func (e exit) Error() string { return fmt.Sprintf("exit status %d", int(e)) }

const (
	exitFailed exit = 1
	exitUsage  exit = 2
	// exitPartial means done, except for the paths that were listed.
	exitPartial exit = 3
)

// Main runs a command line on the process's streams, and returns its exit status.
func Main(args []string) int {
	putOffFirstCollection()
	limitGarbage()
	return execute(args, streams{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr})
}

func execute(args []string, std streams) int {
	a := &app{args: args, streams: std}
	root := newRoot(a)
	root.SetArgs(args)
	a.redirectCobra(root)
	cmd, err := root.ExecuteC()
	if err == nil {
		return 0
	}
	if status, ok := errors.AsType[exit](err); ok {
		return int(status)
	}
	// Not even a bad flag before its name may fail a hook. With the name first,
	// the hook command reads the flags itself, and forgives them.
	hookAt := slices.Index(args, "hook")
	if hookAt > 0 && cmd == root && strings.HasPrefix(args[0], "-") {
		return execute(slices.Concat(args[hookAt:], args[:hookAt]), std)
	}
	if !a.running && cmd == root {
		if better := a.explainUnknownCommand(root); better != nil {
			return int(a.fail(better))
		}
	}
	if !a.running {
		err = usage(fmt.Errorf("%s\n  See: %s --help", strings.TrimSpace(err.Error()), cmd.CommandPath()))
	}
	return int(a.fail(err))
}

// redirectCobra sends help to the app's stdout. root.SetOut would send cobra's
// complaint about an unknown help topic there too.
func (a *app) redirectCobra(root *cobra.Command) {
	root.SetErr(a.stderr)
	printHelp := root.HelpFunc()
	root.SetHelpFunc(func(cmd *cobra.Command, args []string) {
		cmd.SetOut(a.stdout)
		printHelp(cmd, args)
	})
}

// Commands returns the tree of commands, for making man pages from.
func Commands() *cobra.Command { return newRoot(new(app)) }

// Help lists the commands in the order in which they are added.
func init() { cobra.EnableCommandSorting = false }

func newRoot(a *app) *cobra.Command {
	root := &cobra.Command{
		Use:   "snapguard",
		Short: "See what changed while a coding agent ran, and take it back",
		Long: `snapguard snapshots your workspace and home before a coding agent runs, shows what
changed, and takes it back. It is not a sandbox, and not a backup.

Exit status: 0 done, 1 failed, 2 wrong usage, 3 done except for the paths listed.`,
		Example: `  snapguard setup             turn protection on
  snapguard wrap claude       run an agent, with snapshots around it
  snapguard diff              see what changed
  snapguard undo              take back just that
  snapguard restore 5m-ago    make the workspace what it was`,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	a.addFlags(root)
	addVersionFlag(a, root)
	root.AddCommand(
		newSetup(a), newWrap(a), newDiff(a), newUndo(a), newRestore(a), newReview(a), newRedo(a), newSnapshot(a),
		newList(a), newLog(a), newShow(a), newLs(a), newFind(a), newGrep(a), newBlame(a), newBisect(a), newDu(a), newStatus(a),
		newPin(a), newUnpin(a), newDelete(a), newForget(a), newPrune(a), newMoved(a), newVerify(a), newPurge(a), newVault(a),
		newDoctor(a), newDaemon(a), newService(a), newHook(a), newHooks(a), newVersion(a),
		newWrapHelper(a), newWrapExec(a), newKeeper(a),
	)
	arrangeHelp(root)
	a.addCompletions(root)
	return root
}

// run makes a command's RunE from work, whose context ends on Ctrl-C or SIGTERM.
// An error from anywhere else, as from the parsing of flags, is wrong usage.
func (a *app) run(work func(ctx context.Context, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		a.running = true
		keepOwnersRights()
		signals := []os.Signal{syscall.SIGTERM}
		if !signal.Ignored(os.Interrupt) {
			signals = append(signals, os.Interrupt)
		}
		ctx, stop := signal.NotifyContext(cmd.Context(), signals...)
		defer stop()
		context.AfterFunc(ctx, stop) // A second signal kills.
		return work(ctx, args)
	}
}

// keepOwnersRights takes the owner's bits out of the umask, so that snapguard can
// use the files and directories that it makes. wrap must not call it before it has
// started its command, which inherits the umask.
func keepOwnersRights() {
	syscall.Umask(syscall.Umask(0o077) &^ 0o700)
}

func usage(err error) error { return text.Fail(text.Usage, err) }

// fail reports an error, and returns the exit status for it.
func (a *app) fail(err error) exit {
	failure := a.explain(err)
	a.say(failure.Message)
	if a.wantsJSON() {
		_ = jsonout.Error(a.stdout, failure.Code, failure.Message) // The status tells of the failure too.
	}
	if failure.Code == text.Usage {
		return exitUsage
	}
	return exitFailed
}
