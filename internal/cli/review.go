package cli

import (
	"context"
	"errors"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/snapguard/snapguard/internal/guard"
	"github.com/snapguard/snapguard/internal/session"
	"github.com/snapguard/snapguard/internal/ui/review"
	"github.com/snapguard/snapguard/internal/ui/term"
	"github.com/snapguard/snapguard/internal/ui/text"
)

type reviewOptions struct {
	consent
	secrets, force, touch bool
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
	flags.BoolVar(&o.touch, "touch", false, "give rewritten files the current time, as make needs")
	flags.BoolVar(&o.force, "force", false, "also replace conflicts and files in use, and go on past damaged data")
	o.addFlags(cmd)
	return cmd
}

func (a *app) review(ctx context.Context, id string, o *reviewOptions) error {
	if a.json || !term.IsTerminal(a.stdin) || !isTerminal(a.stdout) || os.Getenv("TERM") == "dumb" {
		return usage(errors.New(a.pageWithoutStore().ReviewNeedsATerminal()))
	}
	g, err := a.open(lenient)
	if err != nil {
		return err
	}
	whole, steps, err := g.Pickable(ctx, id)
	if err != nil {
		return err
	}
	if len(steps) == 1 && steps[0].Tool == "" {
		steps = nil // That one step is the whole session, which has a row already.
	}
	spans := []guard.Span{whole}
	screen := review.Options{Title: a.page(g).ReviewTitle(whole), Secrets: o.secrets, Steps: []review.Step{
		{ID: whole.From.Session.ID, Call: text.WholeSession, Load: loader(g, whole)},
	}}
	for _, step := range steps {
		if id != "" && strings.HasPrefix(string(step.From.ID), strings.ToLower(id)) {
			screen.First = len(spans)
		}
		spans = append(spans, step.Span)
		screen.Steps = append(screen.Steps, review.Step{ID: step.From.ID, Call: text.ReviewStep(step), Prompt: step.Prompt, Load: loader(g, step.Span)})
	}
	marked, err := review.Run(ctx, a.stdin, asFile(a.stdout), screen)
	if err != nil || len(marked) == 0 {
		return err
	}
	return a.takeBack(ctx, &o.consent, func(g *guard.Guard) (*guard.Restoration, error) {
		oneWholeStep := len(marked) == 1 && marked[0].Paths == nil
		if oneWholeStep {
			return g.PlanUndo(ctx, guard.UndoRequest{ID: string(screen.Steps[marked[0].Step].ID), Force: o.force, Touch: o.touch})
		}
		var picks []guard.Pick
		for _, pick := range marked {
			picks = append(picks, guard.Pick{Span: spans[pick.Step], Paths: pick.Paths})
		}
		return g.PlanPicks(ctx, picks, o.force, o.touch)
	})
}

// loader holds the store's lock only while it compares, since the screen may be
// left open for hours. A patch whose data has been pruned since shows an error.
func loader(g *guard.Guard, span guard.Span) func(context.Context) (review.Diff, error) {
	return func(ctx context.Context) (review.Diff, error) {
		c, err := g.Compare(ctx, span)
		if err != nil {
			return review.Diff{}, guard.Explain(err)
		}
		defer c.Close()
		return review.Diff{Changes: session.Describe(ctx, g, c), From: c.Before, To: c.After}, nil
	}
}
