package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/snapguard/snapguard/internal/guard"
	"github.com/snapguard/snapguard/internal/session"
	"github.com/snapguard/snapguard/internal/ui/report"
	"github.com/snapguard/snapguard/internal/ui/term"
	"github.com/snapguard/snapguard/snap"
)

type diffOptions struct {
	guard.DiffRequest
	full, stat, patch, secrets bool
}

func newDiff(a *app) *cobra.Command {
	var o diffOptions
	cmd := &cobra.Command{
		Use:     "diff [FROM [TO]] [-- PATH...]",
		Short:   "Show what changed",
		GroupID: groupMain,
		Long: `Show what changed during this workspace's last session, in all its roots; with no
session, since its newest snapshot. Given a session's id, show that session. Given
one WHEN, compare it with now; given two, with each other.

WHEN is 5m-ago, "5 minutes ago", yesterday, 14:30, "2026-12-25 14:30", an id from
snapguard list, @LABEL, the start or end of the last session, or now.

Exit status: 0 done, whether or not anything changed, 1 failed, 2 wrong usage,
3 the patch lacks files that it names.`,
		Example: `  snapguard diff
  snapguard diff 1h-ago -- src/
  snapguard diff --step wvpl -p       what one tool call changed
  snapguard diff -p | git apply -R    take back the edits with git`,
		Args: o.read,
		RunE: a.run(func(ctx context.Context, _ []string) error { return a.diff(ctx, o) }),
	}
	flags := cmd.Flags()
	flags.StringVar(&o.Step, "step", "", "show only the step with this `ID`")
	flags.BoolVar(&o.full, "full", false, "list every path, and fold nothing")
	flags.BoolVar(&o.stat, "stat", false, "count the lines added and removed")
	flags.BoolVarP(&o.patch, "patch", "p", false, "print a patch for git apply, relative to the workspace")
	flags.BoolVar(&o.secrets, "secrets", false, "put the contents of secrets in the patch too")
	cmd.MarkFlagsMutuallyExclusive("patch", "stat")
	return cmd
}

func (o *diffOptions) read(cmd *cobra.Command, args []string) error {
	whens := args
	if dash := cmd.ArgsLenAtDash(); dash >= 0 {
		whens, o.Paths = args[:dash], args[dash:]
	}
	switch {
	case len(whens) > 2:
		return errors.New("diff takes at most two moments; put -- before the paths")
	case slices.Contains(whens, "") || cmd.Flags().Changed("step") && o.Step == "":
		return errors.New("a moment or an id cannot be empty")
	case o.Step != "" && len(whens) > 0:
		return errors.New("--step says what to compare, so it takes no FROM or TO; put -- before the paths")
	case o.patch && cmd.Flags().Changed("json"):
		return errors.New("a patch is not JSON; use -p or --json")
	case len(whens) == 2:
		o.From, o.To = whens[0], whens[1]
	case len(whens) == 1:
		o.From = whens[0]
	}
	return nil
}

func (a *app) diff(ctx context.Context, o diffOptions) error {
	g, err := a.open(lenient)
	if err != nil {
		return err
	}
	defer a.bar("Comparing")()
	c, err := g.Diff(ctx, o.DiffRequest)
	if err != nil {
		return withPathHint(g, err, o.From, o.To)
	}
	changes := session.Describe(ctx, g, c)
	if o.stat {
		changes.Lines, err = report.CountLines(ctx, c.Before, c.After, c.Changes)
	}
	c.Close() // Before printing, since a pager may keep us waiting.
	a.clearBar()
	switch err = errors.Join(err, ctx.Err()); {
	case err != nil:
		return err
	case o.patch:
		return g.CutShort(a.printPatch(ctx, g, c, changes, o.secrets), c.From, c.To)
	case a.json && c.To == nil:
		return changes.WriteJSON(report.EscapeJSON(os.Stdout), string(c.From.ID), "now")
	case a.json:
		return changes.WriteJSON(report.EscapeJSON(os.Stdout), string(c.From.ID), string(c.To.ID))
	}
	_, err = fmt.Print(changes.Text(report.TextOptions{
		Style: term.StyleFor(os.Stdout), Title: diffTitle(g, c, o.Step != ""), Hints: diffHints(g, c, changes, o), Full: o.full,
	}))
	return err
}

// withPathHint is for the habit, from git, of leaving out the --.
func withPathHint(g *guard.Guard, err error, whens ...string) error {
	failure := guard.Explain(err).Failure
	for _, when := range whens {
		_, missing := os.Lstat(absolute(when, g.Dir, g.Home))
		if when != "" && missing == nil && (failure == guard.Usage || failure == guard.NotFound) {
			return fmt.Errorf("%w\n  If you mean the path: snapguard diff -- %s", err, term.Shell(when))
		}
	}
	return err
}

func diffTitle(g *guard.Guard, c *guard.Comparison, isStep bool) string {
	from, to, until := c.From, "now", g.Now()
	if c.To != nil {
		to, until = "snapshot "+describe(g, c.To), c.To.Time
	}
	var lines []string
	switch {
	case c.IsSession:
		state := "During session %s, begun %s:"
		if c.To == nil && g.LiveSessions()[from.Session.ID] {
			state = "So far in session %s, begun %s:"
		} else if c.To == nil {
			state = "Session %s, begun %s, has no end snapshot. From its start to now:"
		}
		lines = append(lines, fmt.Sprintf(state, report.SessionName(from.Session, until.Sub(from.Session.Began)), term.Clock(from.Time, g.Now())))
	case isStep:
		lines = append(lines, "During step "+describe(g, from)+":")
		if from.Step.Tool != "" {
			lines = append(lines, "  "+term.Clip(report.Call(from.Step), 300))
		}
	default:
		lines = append(lines, "From snapshot "+describe(g, from)+" to "+to+":")
	}
	for _, m := range c.Moments {
		lines = append(lines, alternatives(g, m, pathArgs(g, c.Named))...)
	}
	return strings.Join(lines, "\n")
}

func diffHints(g *guard.Guard, c *guard.Comparison, changes *report.Changes, o diffOptions) (hints []report.Hint) {
	undo := "snapguard undo " + string(c.From.ID) + g.Flags
	if c.IsSession {
		undo = "snapguard undo " + string(c.From.Session.ID) + g.Flags
	}
	paths := pathArgs(g, c.Named)
	switch {
	case len(c.Changes) == 0:
	case !c.IsSession && o.Step == "":
		hints = append(hints, report.Hint{Label: "Go back", Command: "snapguard restore " + string(c.From.ID) + g.Flags + paths})
	case paths != "":
		hints = append(hints, report.Hint{Label: "Take it back", Command: undo + " --" + paths})
	default:
		hints = changes.UndoHints(undo)
	}
	return hints
}

func (a *app) printPatch(ctx context.Context, g *guard.Guard, c *guard.Comparison, changes *report.Changes, secrets bool) error {
	options := report.PatchOptions{Base: c.Workspace, Style: term.StyleFor(os.Stdout)}
	inBase := func(path string) bool { return snap.Within(path, options.Base) }
	if len(c.Named) > 0 && !slices.ContainsFunc(c.Named, inBase) && c.From.Root(c.Named[0]) != nil {
		options.Base = c.From.Root(c.Named[0]).Path
	}
	if !secrets {
		options.Hide = changes.Flags.Secret
	}
	p := report.NewPatcher(c.Before, c.After, options)
	defer p.Close()
	if len(c.Moments) > 0 {
		a.say(diffTitle(g, c, false))
	}
	out := bufio.NewWriter(os.Stdout)
	if err := errors.Join(p.WriteAll(ctx, out, c.Changes), out.Flush()); err != nil {
		return err
	}
	leftOut := func(paths []string, why string) {
		if len(paths) == 1 {
			a.say("the patch leaves out " + term.Path(paths[0], g.Home) + ": " + why)
		} else if len(paths) > 1 {
			a.say("the patch leaves out " + term.Path(paths[0], g.Home) + " and " + term.Number(int64(len(paths)-1)) + " more: " + why)
		}
	}
	leftOut(slices.DeleteFunc(changes.Listed(), inBase), "not in "+term.Path(options.Base, g.Home)+"; name such a path after --")
	leftOut(p.Hidden, "secrets are shown only with --secrets")
	if leftOut(p.Omitted, "a comment in the patch says why"); len(p.Omitted) > 0 {
		return exitPartial
	}
	return nil
}
