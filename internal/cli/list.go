package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/snapguard/snapguard/internal/guard"
	"github.com/snapguard/snapguard/internal/ui/term"
)

func newList(a *app) *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use:     "list [SESSION]",
		Short:   "List sessions, their steps, and snapshots",
		GroupID: groupLook,
		Long: `List this workspace's recent sessions and snapshots, oldest first; where it has none,
the store's. A session is a timeline of prompts and steps, with what each changed in
the workspace. Given a session's id, list all of that one. The JSON holds the whole store.

Exit status: 0 done, 1 failed, 2 wrong usage.`,
		Example: `  snapguard list
  snapguard list kqzt       every step of one session
  snapguard list --all`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 1 || slices.Contains(args, "") {
				return errors.New("list takes at most one session's id")
			}
			return nil
		},
		RunE: a.run(func(ctx context.Context, args []string) error { return a.list(ctx, args, all) }),
	}
	cmd.Flags().BoolVarP(&all, "all", "a", false, "list everything in the store, with every step")
	return cmd
}

func (a *app) list(ctx context.Context, ids []string, all bool) error {
	g, history, err := a.history(ctx)
	if err != nil {
		return err
	}
	defer a.bar("Reading the snapshots")()
	t := &timeline{g: g, history: history, style: term.StyleFor(os.Stdout), all: all}
	show := func() error {
		_, err := fmt.Print(t.text.String())
		return err
	}
	var only *guard.PastSession
	if len(ids) > 0 {
		only, err = history.Session(ids[0])
	}
	switch {
	case err != nil:
	case a.json:
		list := newListObject(ctx, g, history, only)
		show = func() error { return printJSON(list) }
	case only != nil:
		t.all = true
		t.write(ctx, []entry{{only.From, only}})
	default:
		t.write(ctx, t.entries())
	}
	history.Close() // Before printing, since a pager may keep us waiting.
	a.clearBar()
	if err = errors.Join(err, ctx.Err()); err != nil {
		return err
	}
	return show()
}

type sessionState string

const (
	sessionEnded   sessionState = "ended"
	sessionRunning sessionState = "running"
	// An unfinished session died, or its end snapshot has been dropped.
	sessionUnfinished sessionState = "unfinished"
)

func stateOf(s *guard.PastSession) sessionState {
	switch {
	case s.To != nil:
		return sessionEnded
	case s.Live:
		return sessionRunning
	}
	return sessionUnfinished
}
