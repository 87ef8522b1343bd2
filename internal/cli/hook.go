package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/snapguard/snapguard/internal/agents"
	"github.com/snapguard/snapguard/internal/session"
	"github.com/snapguard/snapguard/internal/session/child"
	"github.com/snapguard/snapguard/internal/session/hook"
	"github.com/snapguard/snapguard/internal/storage/store"
	"github.com/snapguard/snapguard/snap"
)

func newHook(a *app) *cobra.Command {
	var deadline time.Duration
	var tell bool
	cmd := &cobra.Command{
		Use:     "hook AGENT",
		Short:   "What an agent's hook calls",
		GroupID: groupSetUp,
		Long: `Read one event of AGENT's from stdin, and take a checkpoint if it is of a tool call
that can write. Outside wrap, the first event begins a session. You need not run
this yourself: wrap and hooks install set it up.

AGENT is one of: ` + agents.List() + `.

Without --tell it prints nothing. With it, a call that has lost what git cannot
bring back is answered with one line, for you and for the model, in AGENT's own
format. It never blocks or approves a tool. snapguard doctor shows what last went wrong.

Exit status: always 0.`,
		// Any error would exit 2, which makes an agent refuse its tool call.
		DisableFlagParsing: true,
		Run: func(cmd *cobra.Command, args []string) {
			defer func() { _ = recover() }()
			flags := cmd.Flags()
			flags.SetOutput(io.Discard)
			flags.ParseErrorsAllowlist.UnknownFlags = true
			_ = flags.Parse(args) // What came before a bad flag still counts.
			if help, _ := flags.GetBool("help"); help {
				_ = cmd.Help()
				return
			}
			a.hook(slices.Concat(flags.Args(), args), cmp.Or(max(deadline, 0), hook.Deadline), tell)
		},
	}
	cmd.Flags().DurationVar(&deadline, "deadline", hook.Deadline, "let the agent go on after `DURATION`, with or without a checkpoint")
	cmd.Flags().BoolVar(&tell, "tell", false, "say at once when a call has lost what git cannot bring back")
	return cmd
}

// hook takes the first of words that names an agent.
func (a *app) hook(words []string, deadline time.Duration, tell bool) {
	keepOwnersRights()
	where, err := a.place()
	if err != nil {
		return
	}
	dirOf := func(top string) hook.Dir { return hook.In(store.At(top).Dir) }
	call := hook.Call{
		Input: a.stdin, Deadline: deadline, WorkDir: where.dir, Store: dirOf(where.store),
		Session: snap.ID(os.Getenv(session.Variable)), SessionStore: dirOf(where.store),
	}
	if tell {
		call.Tell = a.stdout
	}
	if top := os.Getenv("SNAPGUARD_STORE"); top != "" {
		call.SessionStore = dirOf(absolute(top, where.dir, where.home))
	}
	for _, word := range append(words, "") {
		call.Agent, err = agents.Named(word)
		if err == nil {
			break
		}
	}
	if err != nil {
		call.Store.NoteFailure(fmt.Errorf("snapguard hook was given none of %s", agents.List()))
		return
	}
	call.HostArgs = []string{"keep-session", "--store", where.store, "--backend", a.backend}
	if path, named := a.configPath(where); named {
		call.HostArgs = append(call.HostArgs, "--config", path)
	}
	call.HostArgs = append(call.HostArgs, "-C")
	call.Run()
}

// newKeeper is the background process that hook starts, with a pipe as descriptor 3.
func newKeeper(a *app) *cobra.Command {
	return &cobra.Command{
		Use:    "keep-session AGENT",
		Hidden: true,
		Args:   cobra.ExactArgs(1),
		RunE: a.run(func(ctx context.Context, args []string) error {
			const pipe = 3
			syscall.CloseOnExec(pipe)
			child.CloseInherited()
			statusPipe := os.NewFile(pipe, "hook")
			err := a.keepSession(ctx, args[0], statusPipe)
			if err != nil {
				fmt.Fprint(statusPipe, a.explain(err))
			}
			return err
		}),
	}
}

func (a *app) keepSession(ctx context.Context, name string, statusPipe *os.File) error {
	agent, err := agents.Named(name)
	if err != nil {
		return err
	}
	// A faulty configuration is no reason to leave an agent unwatched.
	e, err := a.open(lenient)
	if err != nil {
		return err
	}
	// There is no terminal to tell, so doctor does.
	hooks := hook.In(e.Repo.Dir())
	e.Warn = func(err error) { hooks.NoteFailure(fmt.Errorf("%s: %w", agent.Name, a.explain(err))) }
	err = session.Host(ctx, a.sessionSetup(e), agent, a.dir, statusPipe)
	if err != nil {
		e.Warn(err)
	}
	return err
}
