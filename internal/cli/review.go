package cli

import (
	"context"
	"errors"
	"os"
	"slices"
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
  up, down, j, k   move               space   mark a prompt, step, path or hunk
  left, right      close, open        u       take back what is marked
  tab              next pane          /       search; n and N go on
  [ and ]          other steps        ?       all the keys
  { and }          other hunks        q       quit
  f, F             find a name, or a line, in all history; r brings it back
  b                browse the files as they were before a step

Exit status: 0 done, 1 failed, 2 wrong usage, 3 done except for the paths listed.`,
		Example: `  snapguard review
  snapguard review kqzt`,
		Args: cobra.MaximumNArgs(1),
		RunE: a.runLooking(func(ctx context.Context, args []string) error { return a.review(ctx, strings.Join(args, ""), &o) }),
	}
	flags := cmd.Flags()
	flags.BoolVar(&o.secrets, "secrets", false, "show the contents of secrets from the start")
	flags.BoolVar(&o.Touch, "touch", false, "give rewritten files the current time, as make needs")
	flags.BoolVar(&o.Force, "force", false, "also replace conflicts and files in use, and go on past damaged data")
	flags.BoolVar(&o.AgentOnly, "agent-only", false, "keep what changed while no tool call ran")
	flags.BoolVar(&o.Markers, "markers", false, "write lines that conflict between git's conflict markers")
	cmd.MarkFlagsMutuallyExclusive("markers", "force")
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
	if err != nil {
		h.Close()
		return err
	}
	rows := reviewRows(named.Session)
	screen := review.Options{
		Title: a.page(h.Env).ReviewTitle(named.Session.Span), Secrets: o.secrets,
		Steps: reviewSteps(ctx, h, rows), Load: a.loader(h.Env, rows), Past: a.pastReader(h.Env, named.Session.Workspace),
	}
	h.Close() // The screen may be left open for hours.
	if named.Step != nil {
		screen.First = max(0, slices.IndexFunc(rows, func(row history.Work) bool { return row.ID() == named.ID() }))
	}
	choice, err := review.Run(ctx, a.stdin, asFile(a.stdout), screen)
	if err == nil && choice.BringBack != nil {
		return a.bringBack(ctx, *choice.BringBack, o)
	}
	if err != nil || len(choice.Picks) == 0 {
		return err
	}
	return a.undoPicks(ctx, &o.consent, func(h *history.History) (revert.UndoRequest, error) {
		req := o.UndoRequest
		req.Scope = a.locate(h).Scope()
		for _, mark := range choice.Picks {
			work, err := h.Refresh(joinRows(rows, mark.First, mark.Last))
			if err != nil {
				return req, err
			}
			req.Picks = append(req.Picks, revert.Pick{Work: work, Paths: mark.Paths, Hunks: pickedHunks(mark)})
		}
		return req, nil
	})
}

// joinRows returns one row, made to last until the end of another.
func joinRows(rows []history.Work, first, last int) history.Work {
	work := rows[first]
	work.To = rows[last].To
	return work
}

// pickedHunks returns nil if there are none, as a revert.Pick of a whole step needs.
func pickedHunks(mark review.Pick) map[string]revert.Hunks {
	if len(mark.Hunks) == 0 {
		return nil
	}
	picked := map[string]revert.Hunks{}
	for path, hunks := range mark.Hunks {
		picked[path] = revert.Hunks(hunks)
	}
	return picked
}

var reviewMarks = map[history.Undone]review.Undone{history.PartlyUndone: review.PartlyUndone, history.WhollyUndone: review.WhollyUndone}

func reviewSteps(ctx context.Context, h *history.History, rows []history.Work) []review.Step {
	marks := h.Marks(rows[0].Session)
	var steps []review.Step
	for _, row := range rows {
		step := review.Step{ID: row.ID(), Call: text.WholeSession, Before: review.Place{Snapshot: row.From.ID, Path: row.Session.Workspace}}
		if row.Step != nil {
			step.Call = text.ReviewStep(*row.Step)
		}
		// As for undo --last-prompt, what changed between calls is no prompt's work.
		if row.Step != nil && row.Step.Tool != "" {
			step.Prompt, step.PromptNumber = row.Step.Prompt, row.Step.PromptNumber
		}
		step.Irreversible = len(history.Irreversibles(row)) > 0
		step.Undone = reviewMarks[marks.Of(ctx, row)]
		steps = append(steps, step)
	}
	return steps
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
func (a *app) loader(e *env.Env, rows []history.Work) func(context.Context, int, int) (review.Diff, error) {
	return func(ctx context.Context, first, last int) (review.Diff, error) {
		h, err := history.OpenReadOnly(ctx, e)
		if err != nil {
			return review.Diff{}, a.explain(err)
		}
		defer h.Close()
		diff, err := reviewDiff(ctx, h, joinRows(rows, first, last))
		if err != nil {
			return diff, a.explain(err)
		}
		return diff, nil
	}
}

// reviewDiff returns what changed during some of a session, without other sessions' work.
func reviewDiff(ctx context.Context, h *history.History, shown history.Work) (review.Diff, error) {
	work, err := h.Refresh(shown)
	if err != nil {
		return review.Diff{}, err
	}
	c, err := h.CompareAll(ctx, work.Span)
	if err != nil {
		return review.Diff{}, err
	}
	changes, err := session.DescribeWork(ctx, h, work.Session, c)
	return review.Diff{Changes: changes, From: c.Before, To: c.After}, err
}
