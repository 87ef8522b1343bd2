package cli

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/snapguard/snapguard/internal/guard"
	"github.com/snapguard/snapguard/internal/session"
	"github.com/snapguard/snapguard/internal/ui/jsonout"
	"github.com/snapguard/snapguard/internal/ui/report"
	"github.com/snapguard/snapguard/internal/ui/text"
	"github.com/snapguard/snapguard/snap"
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
	var only *guard.PastSession
	if len(ids) > 0 {
		only, err = history.Session(ids[0])
		if err != nil {
			history.Close()
			return err
		}
	}
	var page string
	var snapshots []jsonout.Listed
	stop := a.bar(text.ReadingSnapshots)
	switch {
	case a.json:
		snapshots = withGaps(ctx, g, history.Snapshots, only)
	case only != nil:
		page = a.page(g).ListSession(timelineOf(ctx, g, history), only)
	default:
		page = a.page(g).List(timelineOf(ctx, g, history), all)
	}
	history.Close() // Before printing, since a pager may keep us waiting.
	stop()
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case !a.json:
		return a.answer(page)
	case only != nil:
		return jsonout.List(a.stdout, snapshots, []*guard.PastSession{only})
	}
	return jsonout.List(a.stdout, snapshots, history.Sessions)
}

// timelineOf returns a timeline that can be used until history is closed.
func timelineOf(ctx context.Context, g *guard.Guard, history *guard.History) text.Timeline {
	return text.Timeline{
		Snapshots: history.Snapshots, Sessions: history.Sessions, Workspace: history.Workspace,
		Changes: func(span guard.Span) (*report.Changes, error) {
			c, err := history.Compare(ctx, span, false)
			if err != nil {
				return nil, err
			}
			return session.Describe(ctx, g, c), nil
		},
	}
}

// withGaps finds the uncovered paths of all snapshots, or of only one session's.
// They stay unknown where they cannot be read, and where finding them would take
// a walk of a native snapshot.
func withGaps(ctx context.Context, g *guard.Guard, snapshots []snap.Snapshot, only *guard.PastSession) []jsonout.Listed {
	needsWalk := func(r snap.Root) bool { return !r.Totals().Counted }
	var list []jsonout.Listed
	for i := 0; i < len(snapshots) && ctx.Err() == nil; i++ {
		s := &snapshots[i]
		if only != nil && s.Session.ID != only.ID {
			continue
		}
		listed := jsonout.Listed{Snapshot: s}
		if !slices.ContainsFunc(s.Roots, needsWalk) {
			gaps, err := g.Gaps(s)
			if err != nil {
				g.Warn(guard.Explain(err).Error())
			}
			listed.Gaps, listed.GapsKnown = gaps, err == nil
		}
		list = append(list, listed)
	}
	return list
}
