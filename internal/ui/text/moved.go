package text

import (
	"slices"

	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/repo"
	"github.com/snapguard/snapguard/internal/textfmt"
	"github.com/snapguard/snapguard/internal/ui/suggest"
)

// AskToMove is the question of moved.
const AskToMove = "Move the history? [y/N]"

// MovePlan is what moved is about to do.
func (p Page) MovePlan(plan repo.MovePlan) string {
	if len(plan.Roots) == 0 {
		return ""
	}
	var out lines
	out.addf("Move the history in %s and %s. No file is touched.", count(plan.Snapshots, "snapshot"), count(plan.Sessions, "session"))
	for _, root := range plan.Roots {
		out.addf("  %s → %s", p.path(root.Old), p.path(root.New))
	}
	return out.String()
}

// Moved is the outcome of moved.
func (p Page) Moved(plan repo.MovePlan, dryRun bool) string {
	switch {
	case len(plan.Roots) == 0:
		return "Nothing to do: the history of " + p.path(plan.Old) + " has been moved to " + p.path(plan.New) + " already.\n"
	case dryRun:
		return "Dry run: nothing was changed.\n"
	default:
		return "Done. Take it back with: " + p.command("moved").Paths(plan.New, plan.Old).String() + "\n"
	}
}

// PathCompletions returns those of some paths that a shell can be offered as they are.
func PathCompletions(paths []string) []string {
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return textfmt.Quote(path) != path })
}

func (p Page) moveFailure(err error) *Failure {
	switch e := err.(type) { //nolint:errorlint // reword unwraps.
	case *repo.MoveRefusedError:
		return p.moveRefusal(e)
	case *history.MovedError:
		told := p.path(e.Old) + " was moved to " + p.path(e.New) + " during the session. Its history went with it, and undo leaves it there."
		if e.OldIsTaken {
			return failure(Failed, "%s\n  Something else is at %s now", told, p.path(e.Old))
		}
		mv := suggest.Builder{Program: "mv", Home: p.Suggest.Home}.Command("-T").Paths(e.New, e.Old)
		return failure(Failed, "%s\n  Move it back with: %s", told, mv)
	}
	return nil
}

func (p Page) moveRefusal(e *repo.MoveRefusedError) *Failure {
	from, to := p.path(e.Old), p.path(e.New)
	switch e.Why {
	case repo.NestedMove:
		return failure(Usage, "%s and %s are the same directory, or one lies in the other; name a project's old path and its new one", from, to)
	case repo.NoHistoryToMove:
		return failure(NotFound, "there is no snapshot of %s, or of a project below it.\n  See what there are snapshots of with: %s", from, p.command("status"))
	case repo.NoNewDirectory:
		return failure(BadWorkspace, "there is no directory %s. This moves only the history, so move or copy the files there first", to)
	case repo.MoveInSession:
		return failure(Busy, "session %s is still running, and its snapshots are of %s; try again when it has ended", e.InTheWay[0], from)
	default:
		deletion := p.command("delete")
		for _, id := range e.InTheWay {
			deletion = deletion.ID(id)
		}
		return failure(Failed, "%s has %s of its own from before the last one of %s, and the two histories would be mixed. Nothing was changed.\n"+
			"  If you can do without them: %s", to, count(len(e.InTheWay), "snapshot"), from, deletion)
	}
}
