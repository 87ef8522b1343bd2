package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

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
	if len(ids) == 0 && !all && !a.json {
		return a.listRecent(ctx)
	}
	h, err := a.history(ctx, lenient)
	if err != nil {
		return err
	}
	defer h.Close()
	var only *history.Session
	if len(ids) > 0 {
		if only, err = h.FindSession(ids[0]); err != nil {
			return err
		}
	}
	switch {
	case a.json:
		return a.listJSON(ctx, h, only)
	case only != nil:
		return a.listEveryStep(ctx, h, []history.Entry{{Snapshot: only.From, Session: only}})
	default:
		return a.listEveryStep(ctx, h, h.Entries())
	}
}

func (a *app) listRecent(ctx context.Context) error {
	e, err := a.open(lenient)
	if err != nil {
		return err
	}
	e.Repo.AwaitBacklog(ctx)
	h, listing, err := history.OpenRecent(ctx, e, a.where.dir, a.where.shellDir)
	if err != nil {
		return err
	}
	var page strings.Builder
	stop := a.bar(text.ReadingSnapshots)
	err = a.page(e).List(&page, text.Timeline{Listing: listing, Open: factsOf(ctx, h, func(history.Span, error) {})})
	h.Close() // Before printing, since a pager may keep us waiting.
	stop()
	if err = cmp.Or(ctx.Err(), err); err != nil {
		return err
	}
	return a.answer(page.String())
}

// listEveryStep prints each step as soon as it has been compared. It does so without
// the lock, since a pager may keep us waiting.
func (a *app) listEveryStep(ctx context.Context, h *history.History, entries []history.Entry) error {
	h.Close()
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	unreadable := func(span history.Span, err error) {
		cut, _ := errors.AsType[*history.CutShortError](h.CutShort(err, span.From, span.To))
		if cut != nil && cut.Dropped != "" {
			fail(cut)
		}
	}
	stop := a.bar(text.ReadingSnapshots)
	defer stop()
	out := writerFunc(func(line []byte) (int, error) {
		if stop(); ctx.Err() != nil {
			return 0, context.Cause(ctx)
		}
		return a.stdout.Write(line)
	})
	return a.page(h.Env).List(out, text.Timeline{Listing: history.Listing{Entries: entries}, All: true, Open: factsOf(ctx, h, unreadable)})
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(data []byte) (int, error) { return f(data) }

func (a *app) listJSON(ctx context.Context, h *history.History, only *history.Session) error {
	sessions := h.Sessions()
	if only != nil {
		sessions = []*history.Session{only}
	}
	stop := a.bar(text.ReadingSnapshots)
	snapshots, undone := withGaps(ctx, h, only), marksOf(ctx, h, sessions)
	h.Close() // Before printing, since a pager may keep us waiting.
	stop()
	if ctx.Err() != nil {
		return ctx.Err()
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

// factsOf returns the means to tell of sessions. unreadable is told of each span that cannot be compared.
func factsOf(ctx context.Context, h *history.History, unreadable func(history.Span, error)) func(*history.Session) text.SessionFacts {
	return func(s *history.Session) text.SessionFacts {
		steps, marks := session.StepsOf(h, s), h.Marks(s)
		return text.SessionFacts{
			Changes: func(span history.Span) (*report.Changes, error) {
				changes, err := steps.Describe(ctx, span)
				if err != nil {
					unreadable(span, err)
				}
				return changes, err
			},
			Undone: func(work history.Work) history.Undone { return marks.Of(ctx, work) },
		}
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
