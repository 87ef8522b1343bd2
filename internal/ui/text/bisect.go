package text

import (
	"fmt"

	"github.com/snapguard/snapguard/internal/bisect"
	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/textfmt"
	"github.com/snapguard/snapguard/internal/ui/report"
)

// UpdatingTheCopy labels bisect's progress bar.
const UpdatingTheCopy = "Updating the scratch copy"

// BisectInterrupted is how bisect ends on a signal.
var BisectInterrupted = failure(Interrupted, "interrupted; nothing was changed")

func trialName(t bisect.Trial) string {
	if t.After == nil {
		return "at the session's start"
	}
	return fmt.Sprintf("after step %s (%d of %d)", t.After.From.ID, t.Number, t.Of)
}

// TrialBegins heads the output of one run of bisect's command.
func TrialBegins(t bisect.Trial) string { return "running it " + trialName(t) }

var verdictWords = map[bisect.Verdict]string{bisect.Good: "good", bisect.Bad: "bad", bisect.Skip: "skipped"}

// TrialEnded says what came of one run.
func (p Page) TrialEnded(t bisect.Trial) string {
	if t.Damage != nil {
		return Warning("it cannot be run " + trialName(t) + ": " + p.Explain(t.Damage).Message)
	}
	return fmt.Sprintf("%s (status %d)", verdictWords[t.Verdict], t.Status)
}

// Bisect is the page of the bisect command.
func (p Page) Bisect(r *bisect.Result) string {
	var out lines
	step, id := r.Step, r.Step.From.ID
	out.addf("The command first fails after step %s of session %s, %s:", p.Style.Bold(string(id)), r.Session.ID, textfmt.Clock(step.From.Time, p.Now))
	if step.Tool != "" && step.Prompt != "" {
		out.add(p.promptLine("  ", step.Prompt))
	}
	if r.Session.Hooked() && step.IsPause() {
		out.add("  No tool call of the session ran then, so the change may be yours or another program's.")
	} else {
		out.add(p.clip("  " + describeWork(history.Work{Session: r.Session, Step: &step})))
	}
	if len(r.Gaps) > 0 {
		out.addf("  It ran without %s that the snapshots do not cover.", count(len(r.Gaps), "path"))
	}
	out.add("")
	out.addf("  See what it changed: %s", p.command("diff", "-p", "--step").ID(id))
	out.addf("  Take it back: %s", p.command("undo").ID(id))
	return out.String()
}

func (p Page) bisectFailure(err error) *Failure {
	switch e := err.(type) { //nolint:errorlint // reword unwraps.
	case *bisect.NoStepsError:
		return failure(NotFound, "no step of session %s changed the workspace, so there is nothing to search.\n  Name another session; %s shows them", e.Session, p.command("list"))
	case *bisect.StartFailsError:
		if e.Status >= 126 {
			return failure(Failed, "the command cannot be run at the start of session %s (status %d), so it already fails there.\n"+
				"  Name a script that is newer than that by its absolute path, and give a line of shell to sh -c", e.Session, e.Status)
		}
		return failure(NotFound, "the command already fails at the start of session %s (status %d), so none of its steps is the first to break it.\n"+
			"  Try an earlier session; %s shows them", e.Session, e.Status, p.command("list"))
	case *bisect.EndPassesError:
		return failure(NotFound, "the command still passes at the end of session %s, so none of its steps left it broken.\n  Try another session; %s shows them",
			e.Session, p.command("list"))
	case *bisect.UndecidedError:
		return p.undecided(e)
	case *bisect.AbortedError:
		return failure(Failed, "the command ended with status %d, which aborts the search; so does a signal.\n"+
			"  To count that as bad, run it as: sh -c 'CMD || exit 1'", e.Status)
	case *bisect.ScratchError:
		why := "it is in the workspace or the store"
		if e.Err != nil {
			why = e.Err.Error()
		}
		return failure(Failed, "the scratch copy cannot be made in %s: %s.\n  Name another directory with TMPDIR", p.path(e.Dir), why)
	case *bisect.LeftBehindError:
		return failure(Failed, "the scratch copy %s could not be removed: %s", p.path(e.Path), e.Err)
	case *bisect.LacksError:
		return failure(Failed, "the command runs without %s (%s)", p.path(e.Path), e.Reason)
	case *bisect.BorrowedError:
		return failure(Failed, "%s is not in each step's snapshot, so every run gets a copy of it as it is now", p.path(e.Path))
	case *bisect.NamesWorkspaceError:
		return failure(Failed, "the command names %s, which is the workspace as it is now; a relative path leads to the copy", p.path(e.Workspace))
	}
	return nil
}

func (p Page) undecided(e *bisect.UndecidedError) *Failure {
	const most = 10
	if e.NonePassed && e.NoneFailed {
		return failure(Ambiguous, "every step of session %s was skipped, so there is no telling which broke it", e.Session)
	}
	var out lines
	switch {
	case e.NonePassed:
		out.add("steps were skipped, and it never passed: it may have failed from the start, or after any of these:")
	case e.NoneFailed:
		out.add("steps were skipped, and it never failed: if it does, that is after one of these:")
	default:
		out.add("steps were skipped, so the first that fails could be any of these:")
	}
	for _, step := range e.Steps[:min(len(e.Steps), most)] {
		what := "no tool call"
		if step.Tool != "" {
			what = report.Call(step.Step)
		}
		out.add(p.clip("  " + string(step.From.ID) + "  " + what))
	}
	if len(e.Steps) > most {
		out.addf("  and %s more", number(len(e.Steps)-most))
	}
	return failure(Ambiguous, "%s  See one with: %s", out.String(), p.command("diff", "-p", "--step").ID(e.Steps[0].From.ID))
}
