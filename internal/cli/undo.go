package cli

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/revert"
	"github.com/snapguard/snapguard/internal/ui/text"
	"github.com/snapguard/snapguard/restore"
	"github.com/snapguard/snapguard/snap"
)

// undoArgs say what to undo, as the user typed it.
type undoArgs struct {
	// UndoRequest has its flags set, and gets its scope and picks from the rest.
	revert.UndoRequest
	// ids are those of a session, or of steps, or ranges of steps as A..B.
	ids        []string
	paths      []string
	lastPrompt bool
	// typedFlags are the flags to repeat in a command for another session.
	typedFlags []string
}

func newUndo(a *app) *cobra.Command {
	var args undoArgs
	var agree consent
	var pick bool
	cmd := &cobra.Command{
		Use:     "undo [ID...] [-- PATH...]",
		Short:   "Take back what a session did, and keep later work",
		GroupID: groupMain,
		Long: `Take back what the last session did, or the session or the steps that the IDs name.
A..B is the steps from A to B. What others did stays: a text file that has changed
again is merged, other sessions' changes are kept, and git goes back by branch and
commit. What cannot be told apart is a conflict, which is listed and left.

undo shows its plan and asks, and saves whatever it replaces first. snapguard redo
takes it back.

Exit status: 0 done, 1 failed, 2 wrong usage, 3 done except for the paths listed.`,
		Example: `  snapguard undo
  snapguard undo --last-prompt     all that the last prompt did
  snapguard undo kqzt wvpl..nbfe   one step, and a range of them
  snapguard undo --agent-only      keep what you edited meanwhile
  snapguard undo -- .env src/      only these
  snapguard undo --all             what it did in home too`,
		Args: args.read,
		RunE: a.run(func(ctx context.Context, _ []string) error {
			if !pick {
				return a.withPathHint(ctx, a.undo(ctx, &agree, args), text.UndoCommand, slices.Concat(args.ids, args.paths), len(args.ids))
			}
			if len(args.ids) > 1 || len(args.paths) > 0 {
				return usage(errors.New("-p takes at most one id and no paths; you pick them on its screen"))
			}
			return a.review(ctx, strings.Join(args.ids, ""), &reviewOptions{consent: agree, UndoRequest: args.UndoRequest})
		}),
	}
	flags := cmd.Flags()
	flags.BoolVar(&args.lastPrompt, "last-prompt", false, "take back the tool calls of the last prompt that changed something")
	flags.BoolVar(&args.AgentOnly, "agent-only", false, "keep what changed while no tool call ran")
	flags.BoolVar(&args.Markers, "markers", false, "write lines that conflict between git's conflict markers")
	flags.BoolVarP(&pick, "patch", "p", false, "pick steps, files and hunks on a screen, as review does")
	flags.BoolVar(&args.All, "all", false, "outside the workspace too: deletions, moves, flagged files and what a call named")
	flags.BoolVar(&args.Touch, "touch", false, "give rewritten files the current time, as make needs")
	flags.BoolVar(&args.Force, "force", false, "merge nothing; replace conflicts and files in use, and go on past damaged data")
	agree.addFlags(cmd)
	cmd.MarkFlagsMutuallyExclusive("markers", "force")
	cmd.MarkFlagsMutuallyExclusive("patch", "last-prompt")
	return cmd
}

func (u *undoArgs) read(cmd *cobra.Command, args []string) error {
	u.ids = args
	u.typedFlags = flagsSet(cmd, "last-prompt", "agent-only", "markers", "all", "touch", "force")
	if dash := cmd.ArgsLenAtDash(); dash >= 0 {
		u.ids, u.paths = args[:dash], args[dash:]
	}
	for _, id := range u.ids {
		first, last, isRange := strings.Cut(id, "..")
		switch {
		case id == "":
			return errors.New("an id cannot be empty")
		case isRange && (first == "" || last == ""):
			return errors.New("a range needs the id of a step at each end, as in kqzt..wvpl; put -- before the paths")
		case u.lastPrompt && (isRange || len(u.ids) > 1):
			return errors.New("--last-prompt takes at most the id of a session")
		}
	}
	return nil
}

// undo takes back what the arguments name. If they name no session and the last one
// changed nothing, it names the last that did. Only a person who is shown that one's
// plan, and agrees, gets it taken back.
func (a *app) undo(ctx context.Context, agree *consent, args undoArgs) error {
	var hidden *text.Hidden
	var scope history.Scope
	err := a.undoPlanned(ctx, agree, func(h *history.History, agentOnly bool) (*revert.Plan, error) {
		req, err := a.undoRequest(h, args)
		if err != nil {
			return nil, err
		}
		// All that changed beside a bystander is the person's, or the other agent's.
		bystander := len(args.ids) == 0 && h.IsBystander(req.Picks[0].Session)
		req.AgentOnly, scope = req.AgentOnly || agentOnly || bystander, req.Scope
		plan, err := revert.PlanUndo(ctx, h, req)
		if err != nil || len(args.ids) > 0 || !onlyResetsMetadata(plan) {
			return plan, err
		}
		hidden = a.findHidden(ctx, h, req.Picks[0].Session, plan.Facts())
		hasNews := plan.Outside != nil || hidden != nil && !hidden.Facts.After.IsQuiet()
		if hidden != nil && !hasNews && a.willAsk(agree) && !agree.dryRun && !a.json {
			plan.Close()
			return nil, errOfferHidden
		}
		return plan, nil
	})
	if hidden == nil {
		return err
	}
	offer := errors.Is(err, errOfferHidden)
	page := a.page(a.env)
	if offer {
		err = nil
	} else {
		a.print("\n")
	}
	a.print(page.Hidden(*hidden))
	if hidden.Undone == history.WhollyUndone && !args.All {
		return err
	}
	var named []string
	if scope.Named {
		named = scope.Paths
	}
	a.print(page.UndoHidden(*hidden, args.typedFlags, named))
	if !offer {
		return err
	}
	a.print("\n")
	args.ids = []string{string(hidden.Session.ID)}
	return a.undo(ctx, agree, args)
}

// errOfferHidden ends the undo of an empty session, for that of an earlier one to be offered.
var errOfferHidden = errors.New("an earlier session is to be offered")

// onlyResetsMetadata reports whether a plan changes no content. Even that of an empty
// session may reset some mtimes.
func onlyResetsMetadata(plan *revert.Plan) bool {
	planned := plan.Report()
	changesContent := func(item restore.Item) bool { return item.Change != snap.Metadata }
	return len(planned.Removed) == 0 && !slices.ContainsFunc(planned.Written, changesContent)
}

func (a *app) undoRequest(h *history.History, args undoArgs) (revert.UndoRequest, error) {
	req := args.UndoRequest
	var err error
	req.Scope, err = a.scope(h, args.paths...)
	if err != nil {
		return req, err
	}
	works, err := a.worksToUndo(h, req.Scope, args)
	for _, work := range works {
		req.Picks = append(req.Picks, revert.Pick{Work: work})
	}
	return req, err
}

// undoPicks carries out the undo that request asks for.
func (a *app) undoPicks(ctx context.Context, agree *consent, request func(*history.History) (revert.UndoRequest, error)) error {
	return a.undoPlanned(ctx, agree, func(h *history.History, agentOnly bool) (*revert.Plan, error) {
		req, err := request(h)
		if err != nil {
			return nil, err
		}
		req.AgentOnly = req.AgentOnly || agentOnly
		return revert.PlanUndo(ctx, h, req)
	})
}

// undoPlanned carries out an undo. If the user answers that only the agent's work is
// to go, that is planned, shown and asked about in turn.
func (a *app) undoPlanned(ctx context.Context, agree *consent, plan func(h *history.History, agentOnly bool) (*revert.Plan, error)) error {
	err := a.takeBack(ctx, agree, func(h *history.History) (*revert.Plan, error) { return plan(h, false) })
	if errors.Is(err, errAgentOnly) {
		return a.takeBack(ctx, agree, func(h *history.History) (*revert.Plan, error) { return plan(h, true) })
	}
	return err
}

func (a *app) worksToUndo(h *history.History, scope history.Scope, args undoArgs) ([]history.Work, error) {
	ids := args.ids
	if len(ids) == 0 {
		ids = []string{""} // The last session.
	}
	var works []history.Work
	for _, id := range ids {
		named, err := a.worksOfID(h, scope, id)
		if err != nil {
			return nil, err
		}
		works = append(works, named...)
	}
	if args.lastPrompt {
		return works[0].Session.LastPrompt()
	}
	return works, nil
}

// worksOfID returns the session or step that an id names, or the steps of a range.
func (a *app) worksOfID(h *history.History, scope history.Scope, id string) ([]history.Work, error) {
	firstID, lastID, isRange := strings.Cut(id, "..")
	first, err := a.findWork(h, scope, firstID)
	if err != nil || !isRange {
		return []history.Work{first}, err
	}
	last, err := a.findWork(h, scope, lastID)
	if err != nil {
		return nil, err
	}
	return h.StepsBetween(first, last)
}
