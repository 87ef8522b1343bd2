package cli

import (
	"context"
	"errors"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/snapguard/snapguard/internal/env"
	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/revert"
	"github.com/snapguard/snapguard/internal/session"
	"github.com/snapguard/snapguard/internal/ui/review"
	"github.com/snapguard/snapguard/internal/ui/term"
	"github.com/snapguard/snapguard/internal/ui/text"
)

type reviewOptions struct {
	consent
	// UndoRequest has its flags set, and gets its scope and picks from the screen.
	revert.UndoRequest
	secrets bool
}

func newReview(a *app) *cobra.Command {
	var o reviewOptions
	cmd := &cobra.Command{
		Use:     "review [ID]",
		Short:   "Browse a session, and pick what to take back",
		GroupID: groupMain,
		Long: `Browse the steps and changes of this workspace's last session, or of the session or
step that ID names. Flagged changes come first. What you mark is taken back as undo
would: it shows its plan and asks, and saves whatever it replaces first.

Keys:
  up, down, j, k   move               space   mark a step, directory or file
  left, right      close, open        u       take back what is marked
  tab              next pane          s       show or hide secrets
  [ and ]          other steps        q       quit

Exit status: 0 done, 1 failed, 2 wrong usage, 3 done except for the paths listed.`,
		Example: `  snapguard review
  snapguard review kqzt`,
		Args: cobra.MaximumNArgs(1),
		RunE: a.run(func(ctx context.Context, args []string) error { return a.review(ctx, strings.Join(args, ""), &o) }),
	}
	flags := cmd.Flags()
	flags.BoolVar(&o.secrets, "secrets", false, "show the contents of secrets from the start")
	flags.BoolVar(&o.Touch, "touch", false, "give rewritten files the current time, as make needs")
	flags.BoolVar(&o.Force, "force", false, "also replace conflicts and files in use, and go on past damaged data")
	o.addFlags(cmd)
	return cmd
}

func (a *app) review(ctx context.Context, id string, o *reviewOptions) error {
	if a.json || !term.IsTerminal(a.stdin) || !isTerminal(a.stdout) || os.Getenv("TERM") == "dumb" {
		return usage(errors.New(a.pageWithoutStore().ReviewNeedsATerminal()))
	}
	h, err := a.history(ctx, lenient)
	if err != nil {
		return err
	}
	named, err := a.findWork(h, a.locate(h).Scope(), id)
	h.Close() // The screen may be left open for hours.
	if err != nil {
		return err
	}
	rows := reviewRows(named.Session)
	screen := review.Options{Title: a.page(h.Env).ReviewTitle(named.Session.Span), Secrets: o.secrets}
	for i, row := range rows {
		step := review.Step{ID: row.ID(), Call: text.WholeSession, Load: a.loader(h.Env, row.Span)}
		if row.Step != nil {
			step.Call, step.Prompt = text.ReviewStep(*row.Step), row.Step.Prompt
			if id != "" && strings.HasPrefix(string(step.ID), strings.ToLower(id)) {
				screen.First = i
			}
		}
		screen.Steps = append(screen.Steps, step)
	}
	marked, err := review.Run(ctx, a.stdin, asFile(a.stdout), screen)
	if err != nil || len(marked) == 0 {
		return err
	}
	return a.undoPicks(ctx, &o.consent, func(h *history.History) (revert.UndoRequest, error) {
		req := o.UndoRequest
		req.Scope = a.locate(h).Scope()
		for _, mark := range marked {
			work, err := h.Refresh(rows[mark.Step])
			if err != nil {
				return req, err
			}
			req.Picks = append(req.Picks, revert.Pick{Work: work, Paths: mark.Paths})
		}
		return req, nil
	})
}

// reviewRows returns the whole session, and then each of its steps.
func reviewRows(whole *history.Session) []history.Work {
	rows := []history.Work{{Span: whole.Span, Session: whole}}
	steps := whole.Steps()
	if len(steps) == 1 && steps[0].Tool == "" {
		return rows // That one step is the whole session.
	}
	for i := range steps {
		rows = append(rows, history.Work{Span: steps[i].Span, Session: whole, Step: &steps[i]})
	}
	return rows
}

// loader holds the store's lock only while it compares. A patch whose data has
// been pruned since shows an error.
func (a *app) loader(e *env.Env, span history.Span) func(context.Context) (review.Diff, error) {
	return func(ctx context.Context) (review.Diff, error) {
		h, err := history.OpenReadOnly(ctx, e)
		if err != nil {
			return review.Diff{}, a.explain(err)
		}
		defer h.Close()
		c, err := h.CompareAll(ctx, span)
		if err != nil {
			return review.Diff{}, a.explain(err)
		}
		return review.Diff{Changes: session.Describe(ctx, e, c), From: c.Before, To: c.After}, nil
	}
}
