package cli

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/snapguard/snapguard/internal/history"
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
		RunE: a.run(func(ctx context.Context, args []string) error { return a.mentionVault(ctx, a.list(ctx, args, all)) }),
	}
	cmd.Flags().BoolVarP(&all, "all", "a", false, "list everything in the store, with every step")
	return cmd
}

func (a *app) list(ctx context.Context, ids []string, all bool) error {
	h, err := a.history(ctx, lenient)
	if err != nil {
		return err
	}
	var only *history.Session
	if len(ids) > 0 {
		only, err = h.FindSession(ids[0])
		if err != nil {
			h.Close()
			return err
		}
	}
	var page string
	var snapshots []jsonout.Listed
	var undone map[snap.ID]history.Undone
	sessions := h.Sessions()
	if only != nil {
		sessions = []*history.Session{only}
	}
	stop := a.bar(text.ReadingSnapshots)
	switch {
	case a.json:
		snapshots, undone = withGaps(ctx, h, only), marksOf(ctx, h, sessions)
	case only != nil:
		page = a.page(h.Env).ListSession(a.timelineOf(ctx, h), only)
	default:
		page = a.page(h.Env).List(a.timelineOf(ctx, h), all)
	}
	h.Close() // Before printing, since a pager may keep us waiting.
	stop()
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case !a.json:
		return a.answer(page)
	}
	return jsonout.List(a.stdout, snapshots, sessions, undone)
}

// marksOf returns, by id, the marks of those sessions and steps that have been undone.
func marksOf(ctx context.Context, h *history.History, sessions []*history.Session) map[snap.ID]history.Undone {
	undone := map[snap.ID]history.Undone{}
	for _, s := range sessions {
		marks := h.Marks(s)
		undone[s.ID] = marks.Of(ctx, history.Work{Span: s.Span, Session: s})
		if undone[s.ID] == "" {
			continue
		}
		for _, step := range s.Steps() {
			undone[step.From.ID] = marks.Of(ctx, history.Work{Span: step.Span, Session: s, Step: &step})
		}
	}
	return undone
}

// timelineOf returns a timeline that can be used until h is closed.
func (a *app) timelineOf(ctx context.Context, h *history.History) text.Timeline {
	return text.Timeline{
		Snapshots: h.Snapshots, Sessions: h.Sessions(), Workspace: a.locate(h).Workspace,
		Open: func(s *history.Session) text.SessionFacts {
			steps, marks := session.StepsOf(h, s), h.Marks(s)
			return text.SessionFacts{
				Changes: func(span history.Span) (*report.Changes, error) { return steps.Describe(ctx, span) },
				Undone:  func(work history.Work) history.Undone { return marks.Of(ctx, work) },
			}
		},
	}
}

// withGaps finds the uncovered paths of all snapshots, or of only one session's.
// They stay unknown where they cannot be read, and where finding them would take
// a walk of a native snapshot.
func withGaps(ctx context.Context, h *history.History, only *history.Session) []jsonout.Listed {
	needsWalk := func(r snap.Root) bool { return !r.Totals().Counted }
	var list []jsonout.Listed
	for i := 0; i < len(h.Snapshots) && ctx.Err() == nil; i++ {
		s := &h.Snapshots[i]
		if only != nil && s.Session.ID != only.ID {
			continue
		}
		listed := jsonout.Listed{Snapshot: s}
		if !slices.ContainsFunc(s.Roots, needsWalk) {
			gaps, err := h.Reader.Gaps(s)
			if err != nil {
				h.Env.Warn(err)
			}
			listed.Gaps, listed.GapsKnown = gaps, err == nil
		}
		list = append(list, listed)
	}
	return list
}
