package text

import (
	"fmt"
	"slices"
	"strings"

	"github.com/snapguard/snapguard/internal/revert"
	"github.com/snapguard/snapguard/internal/textfmt"
	"github.com/snapguard/snapguard/restore"
	"github.com/snapguard/snapguard/snap"
)

// Restored says what a restore or an undo did or, in a dry run, would do.
func Restored(r *revert.Plan, done restore.Report, dryRun bool) string {
	notes := r.Notes()
	if r.Empty() && len(done.Skipped) == 0 {
		return "Nothing to do: " + whyNothing(r) + ".\n"
	}
	files := withoutGitFiles(done, notes)
	written, removed := count(len(files.Written), "path"), number(len(files.Removed))
	inGit := ""
	if len(files.Written)+len(files.Removed) < len(done.Written)+len(done.Removed) {
		inGit = ", besides the changes in git"
	}
	if dryRun {
		return fmt.Sprintf("Dry run: %s would be written and %s removed%s.\n", written, removed, inGit)
	}
	line := fmt.Sprintf("Done: %s written, %s removed%s.\n", written, removed, inGit)
	if len(notes.Marked) > 0 {
		line += "NOT finished: choose between the lines in conflict markers, in " + count(len(notes.Marked), "file") + ".\n"
	}
	return line
}

// RestoreWarnings returns a warning for each restored file that may not be whole.
func (p Page) RestoreWarnings(done restore.Report) []string {
	var warnings []string
	for _, item := range done.Written {
		if item.Reason == snap.Changing {
			warnings = append(warnings, p.path(item.Path)+" was changing while it was captured, so it may be a mix of two versions")
		}
	}
	return warnings
}

// NotRestored lists the paths that a restore skipped, if there are any.
func (p Page) NotRestored(r *revert.Plan, skipped []restore.Item) string {
	if len(skipped) == 0 {
		return ""
	}
	notes := r.Notes()
	var conflicts, held []restore.Item
	var gaps []snap.Gap
	for _, item := range skipped {
		switch {
		case item.Reason == snap.Conflict:
			conflicts = append(conflicts, item)
		case item.Holder.PID != 0:
			held = append(held, item)
		default:
			gaps = append(gaps, snap.Gap{Path: item.Path, Reason: item.Reason})
		}
	}
	var out lines
	out.addf("NOT restored: %s.", count(len(skipped), "path"))
	p.listConflicts(&out, r, conflicts, notes)
	p.listHeld(&out, held, notes)
	p.listGaps(&out, gaps)
	return out.String()
}

// listHeld lists a few files in use, below the programs that have them open.
func (p Page) listHeld(out *lines, held []restore.Item, notes revert.Notes) {
	const listed = 8
	slices.SortStableFunc(held, func(a, b restore.Item) int { return a.Holder.PID - b.Holder.PID })
	for i, item := range held[:min(len(held), listed)] {
		if i == 0 || item.Holder != held[i-1].Holder {
			out.addf("  %s: %s", item.Reason, p.Skipped(item, notes))
		}
		out.add("    " + p.path(item.Path))
	}
	if len(held) > listed {
		out.addf("  and %s in use (--json lists them all)", count(len(held)-listed, "more file"))
	}
}

// DamageOutside tells of the damage outside the workspace.
func (p Page) DamageOutside(outside *revert.Outside) string {
	const named = 4
	var examples []string
	for _, item := range outside.Items[:min(len(outside.Items), named)] {
		examples = append(examples, item.Path)
	}
	return fmt.Sprintf("There is damage outside the workspace too: %s, such as %s.\n",
		count(len(outside.Items), "deleted or flagged path"), p.somePaths(examples))
}

// DamageLeft tells of the damage that a restore left alone, and how to repair it.
func (p Page) DamageLeft(r *revert.Plan) string {
	var out lines
	if r.Outside != nil {
		out.WriteString(p.DamageOutside(r.Outside))
		out.add("  Bring that back with: " + p.outsideCommand(r.Outside))
	}
	for _, deletion := range r.Elsewhere {
		out.addf("%s has lost %s too.", p.path(deletion.Root), textfmt.Count(deletion.Files, "file"))
		out.addf("  Bring them back with: %s", p.command("restore", "--missing").ID(deletion.Before).Paths(deletion.Root))
	}
	return out.String()
}

func (p Page) outsideCommand(outside *revert.Outside) string {
	if outside.ByUndo {
		return p.command("undo", "--all").ID(outside.ID).String()
	}
	return p.command("restore", "--all", "--missing").ID(outside.ID).String()
}

// AfterRestore ends a restore's page with what to type next. dirReplaced says
// that the current directory was deleted, and another has been made in its place.
func (p Page) AfterRestore(r *revert.Plan, done restore.Report, dirReplaced bool) string {
	var out lines
	var takeBack []string
	regret := "Changed your mind? " // Without it, the command below reads as the next step of a recovery.
	if r.Safety != "" {
		isNew := map[string]bool{} // A merged file has the current time.
		notes := r.Notes()
		for _, path := range slices.Concat(notes.Merged, notes.Marked) {
			isNew[path] = true
		}
		isRewritten := func(item restore.Item) bool { return item.Change == snap.Modified && !isNew[item.Path] }
		if r.KeepsOldTimes() && slices.ContainsFunc(done.Written, isRewritten) {
			out.add("The files have their old times, so make may not rebuild; --touch gives them the current time.")
		}
		if dirReplaced {
			out.add(`Your shell is still in the directory that was deleted. Leave it with: cd "$PWD"`)
		}
		if r.Undone != nil && r.Earlier == "" {
			out.add(regret + p.command("redo").String())
			regret = ""
		}
		takeBack = append(takeBack, p.command("restore").ID(r.Safety).String())
	}
	if r.Earlier != "" {
		takeBack = append(takeBack, p.command("restore").ID(r.Earlier).String())
	}
	if len(takeBack) > 0 {
		out.add(regret + "Take it back with: " + strings.Join(takeBack, " && "))
	}
	return out.String()
}

// RestoreUnfinished adds to the error of a restore that had begun to write.
func (p Page) RestoreUnfinished(err error, safety snap.ID) error {
	return fmt.Errorf("%w\n  The restore is unfinished. Run the same command to finish it, or take it back with: %s",
		err, p.command("restore").ID(safety))
}
