package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/paths"
	"github.com/snapguard/snapguard/internal/session"
	"github.com/snapguard/snapguard/internal/ui/jsonout"
	"github.com/snapguard/snapguard/internal/ui/report"
	"github.com/snapguard/snapguard/internal/ui/term"
	"github.com/snapguard/snapguard/internal/ui/text"
	"github.com/snapguard/snapguard/internal/upkeep"
	"github.com/snapguard/snapguard/snap"
)

// diffArgs say what to compare, as the user typed it.
type diffArgs struct {
	From, To, Step string
	Paths          []string
}

type diffOptions struct {
	diffArgs
	full, stat, patch, secrets bool
	// typedFlags are those of the above that are set.
	typedFlags []string
}

func newDiff(a *app) *cobra.Command {
	var o diffOptions
	cmd := &cobra.Command{
		Use:     "diff [FROM [TO]] [-- PATH...]",
		Short:   "Show what changed",
		GroupID: groupMain,
		Long: `Show what changed during this workspace's last session, home included; with no
session, since its newest snapshot. Given a session's id, show that session. Given
one WHEN, compare it with now; given two, with each other.

` + whenHelp + `
TO may also be now. Two sessions' ids stand for their starts.

Exit status: 0 done, whether or not anything changed, 1 failed, 2 wrong usage,
3 the patch lacks files that it names.`,
		Example: `  snapguard diff
  snapguard diff 1h-ago -- src/
  snapguard diff --step wvpl -p       what one tool call changed
  snapguard diff -p | git apply -R    take back the edits with git`,
		Args: o.read,
		RunE: a.runLooking(func(ctx context.Context, _ []string) error { return a.diff(ctx, o) }),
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
	o.typedFlags = flagsSet(cmd, "full", "stat", "patch", "secrets")
	whens := args
	dash := cmd.ArgsLenAtDash()
	if dash >= 0 {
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
	h, err := a.history(ctx, lenient)
	if err != nil {
		return err
	}
	defer h.Close()
	e := h.Env
	stop := a.bar(text.Comparing)
	defer stop()
	c, err := a.compare(ctx, h, o.diffArgs)
	if err != nil {
		return a.withPathHint(ctx, err, text.DiffCommand, append([]string{o.From, o.To}, o.Paths...), 2)
	}
	d := a.describeDiff(ctx, h, c)
	d.IsStep = o.Step != ""
	var hidden *text.Hidden
	isBare := o.From == "" && o.Step == ""
	if isBare && len(o.Paths) == 0 && c.Work.IsSession() && session.IsEmpty(c.Work.Session, c, d.Changes) {
		hidden = a.findHidden(ctx, h, c.Work.Session, d.Changes.Facts())
	}
	if o.stat {
		d.Changes.Lines, err = report.CountLines(ctx, c.Before, c.After, c.Changes)
	}
	h.Close() // Before printing, since a pager may keep us waiting.
	stop()
	err = errors.Join(err, ctx.Err())
	switch {
	case err != nil:
		return err
	case o.patch:
		err = a.printPatch(ctx, a.page(e), d, o.secrets)
		err = h.CutShort(err, c.From, c.To)
	case a.json:
		if note := a.page(e).SessionStarts(c); note != "" {
			a.say(note)
		}
		err = jsonout.Diff(a.stdout, d, hidden)
	default:
		err = a.answer(a.page(e).Diff(d, o.full))
	}
	if err != nil || hidden == nil {
		return err
	}
	return a.offerDiff(ctx, a.page(e), *hidden, o)
}

// describeDiff gathers the facts about a comparison. For a session or a step, they
// say whose each change is, and what has been taken back.
func (a *app) describeDiff(ctx context.Context, h *history.History, c *history.Comparison) text.Diff {
	d := text.Diff{Comparison: c}
	if c.Work == nil {
		d.Changes = session.Describe(ctx, h.Env, c)
		return d
	}
	var err error
	d.Changes, err = session.DescribeWork(ctx, h, c.Work.Session, c)
	if err != nil {
		a.warn(a.page(h.Env).OwnersUnknown(err))
		d.Changes = session.Describe(ctx, h.Env, c)
	}
	d.Changes.Known.Irreversible = len(history.Irreversibles(*c.Work))
	marks := h.Marks(c.Work.Session)
	d.Running = c.Work.IsSession() && c.Work.Session.Live
	d.Undone, d.Left = marks.Of(ctx, *c.Work), marks.Left(*c.Work, d.Changes.Undoable())
	if c.Work.IsSession() && len(c.Named) == 0 {
		if err := d.Changes.Known.LookAfter(ctx, h, c.Work.Session); err != nil && ctx.Err() == nil {
			a.warn(a.page(h.Env).LookFailed(err))
		}
	}
	if d.Undone == history.WhollyUndone {
		own := c.Work.Session.OwnPaths()
		d.Left = slices.DeleteFunc(d.Left, func(change snap.Change) bool { return paths.WithinAny(change.Path, own) })
	}
	return d
}

// offerDiff names the session that an empty one hides and, at a terminal, offers to show it.
func (a *app) offerDiff(ctx context.Context, page text.Page, hidden text.Hidden, o diffOptions) error {
	out := a.forPeople()
	if o.patch {
		out = a.stderr
	}
	fmt.Fprint(out, "\n"+page.Hidden(hidden)+page.SeeHidden(hidden, o.typedFlags))
	if a.json || !term.IsTerminal(a.stdin) || !isTerminal(a.stdout) {
		return nil
	}
	err := a.confirm(ctx, &consent{}, text.AskToShowHidden)
	if errors.Is(err, errDeclined) {
		return nil
	}
	if err != nil {
		return err
	}
	o.From = string(hidden.Session.ID)
	return a.diff(ctx, o)
}

func (a *app) compare(ctx context.Context, h *history.History, args diffArgs) (*history.Comparison, error) {
	scope, err := a.scope(h, args.Paths...)
	if err != nil {
		return nil, err
	}
	step, stepErr := a.parseID(h.Env, args.Step)
	from, fromErr := parseOptionalWhen(h.Env, args.From)
	to, toErr := parseOptionalWhen(h.Env, args.To)
	if err := cmp.Or(stepErr, fromErr, toErr); err != nil {
		return nil, err
	}
	comparison, err := h.Diff(ctx, scope, history.DiffRequest{From: from, To: to, Step: step})
	if err != nil {
		return nil, err
	}
	for i := range comparison.Moments {
		upkeep.CheckLastGood(ctx, h, &comparison.Moments[i])
	}
	return comparison, nil
}

func (a *app) printPatch(ctx context.Context, page text.Page, d text.Diff, withSecrets bool) error {
	c := d.Comparison
	options := report.PatchOptions{Base: patchBase(c), Style: page.Style}
	if !withSecrets {
		options.Hide = d.Changes.Flags.Secret
	}
	patcher := report.NewPatcher(c.Before, c.After, options)
	defer patcher.Close()
	if len(c.Moments) > 0 {
		a.say(page.DiffTitle(d))
	}
	out := bufio.NewWriter(a.stdout)
	err := patcher.WriteAll(ctx, out, d.OwnNetChanges())
	err = errors.Join(err, out.Flush())
	if err != nil {
		return err
	}
	inBase := func(path string) bool { return snap.Within(path, options.Base) }
	left := text.LeftOut{
		Base: options.Base, Outside: slices.DeleteFunc(d.Changes.Listed(), inBase), Secrets: patcher.Hidden, Omitted: patcher.Omitted,
		Unsaved: d.Changes.Known.Unsaved,
	}
	for _, others := range d.Changes.Others {
		for _, change := range others.Changes {
			left.Others = append(left.Others, change.Path)
		}
	}
	for _, message := range page.PatchLeavesOut(left) {
		a.say(message)
	}
	if len(patcher.Omitted) > 0 {
		return exitPartial
	}
	return nil
}

// patchBase returns the directory that a patch is relative to: the workspace or,
// if the user named only paths outside that, the root of the first of them.
func patchBase(c *history.Comparison) string {
	inWorkspace := func(path string) bool { return snap.Within(path, c.Workspace) }
	if len(c.Named) == 0 || slices.ContainsFunc(c.Named, inWorkspace) {
		return c.Workspace
	}
	root := c.From.Root(c.Named[0])
	if root == nil {
		return c.Workspace
	}
	return root.Path
}
