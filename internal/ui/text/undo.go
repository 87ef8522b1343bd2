package text

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/paths"
	"github.com/snapguard/snapguard/internal/revert"
	"github.com/snapguard/snapguard/internal/textfmt"
	"github.com/snapguard/snapguard/internal/ui/report"
	"github.com/snapguard/snapguard/restore"
	"github.com/snapguard/snapguard/snap"
)

// undoTitle names the session or the steps that a plan takes back.
func (p Page) undoTitle(plan *revert.Plan) string {
	first := plan.Undone[0]
	switch {
	case plan.Picked:
		return "Undo what you marked in session " + string(first.Session.ID)
	case first.Step == nil:
		return "Undo " + report.SessionName(first.Session.Session, 0) + ", back to snapshot " + p.describe(first.From)
	case len(plan.Undone) == 1:
		return p.clip(strings.TrimSpace("Undo step " + p.describe(first.From) + " " + report.Call(first.Step.Step)))
	}
	last := plan.Undone[len(plan.Undone)-1]
	return fmt.Sprintf("Undo %s of session %s, from %s to %s", count(len(plan.Undone), "step"), first.Session.ID, first.ID(), last.ID())
}

// undoNotes says what the list of changes does not: what is merged, whose work is
// taken or kept, and what becomes of branches.
func (p Page) undoNotes(plan *revert.Plan, notes revert.Notes) []string {
	out := irreversibleNotes(history.Irreversibles(plan.Undone...))
	if last := plan.Undone[len(plan.Undone)-1]; last.To == nil && !plan.Picked {
		out = append(out, "It is still running, or was killed, so all that has changed up to now counts as part of it.")
	}
	if len(notes.Merged) > 0 {
		out = append(out, "Merged, so that later changes stay: "+p.somePaths(notes.Merged)+".")
	}
	const mostFollowed = 3
	followed := 0
	for _, path := range slices.Sorted(maps.Keys(notes.Followed)) {
		if followed < mostFollowed && slices.Contains(notes.Merged, path) {
			out = append(out, p.path(notes.Followed[path])+" has since been renamed to "+p.path(path)+".")
			followed++
		}
	}
	if len(notes.Marked) > 0 {
		out = append(out, "Written with conflict markers: "+p.somePaths(notes.Marked)+".")
	}
	out = append(out, p.overridden(notes.Overridden)...)
	if files := withoutDirs(notes.Unowned); len(files) > 0 {
		out = append(out, p.Style.Yellow("Changed while no tool call ran, so perhaps by you: "+p.somePaths(files)+"."),
			"  --agent-only keeps such changes.")
	}
	out = append(out, p.kept(notes)...)
	return append(out, p.gitNotes(notes.Git)...)
}

// withoutDirs drops from sorted paths those that hold the next.
func withoutDirs(sorted []string) []string {
	var kept []string
	for i, path := range sorted {
		if i+1 == len(sorted) || !snap.Within(sorted[i+1], path) {
			kept = append(kept, path)
		}
	}
	return kept
}

// somePaths names the first few paths, and counts the rest.
func (p Page) somePaths(paths []string) string {
	const named = 4
	var shown []string
	for _, path := range paths[:min(len(paths), named)] {
		shown = append(shown, p.path(path))
	}
	if len(paths) > named {
		return strings.Join(shown, ", ") + " and " + number(len(paths)-named) + " more"
	}
	return strings.Join(shown, ", ")
}

// kept has a line for each session whose work stays, and one for what is nobody's.
func (p Page) kept(notes revert.Notes) []string {
	bySession := map[snap.ID][]string{}
	for _, kept := range notes.Kept {
		if !notes.IsGitFile(kept.Path) {
			bySession[kept.Session] = append(bySession[kept.Session], kept.Path)
		}
	}
	var out []string
	for _, session := range slices.Sorted(maps.Keys(bySession)) {
		whose := "the work of session " + string(session)
		if session == "" {
			whose = "not the agent's work"
		}
		out = append(out, "Kept, as "+whose+": "+p.somePaths(bySession[session])+".")
	}
	return out
}

// overridden names whose work --force takes.
func (p Page) overridden(conflicts map[string]*revert.Conflict) []string {
	byWhom := map[string][]string{}
	for _, path := range slices.SortedFunc(maps.Keys(conflicts), snap.ComparePaths) {
		whom := cmp.Or(changers(conflicts[path]), "someone else")
		byWhom[whom] = append(byWhom[whom], path)
	}
	var out []string
	for _, whom := range slices.Sorted(maps.Keys(byWhom)) {
		out = append(out, p.Style.Yellow("--force also takes what was changed by "+whom+" in "+p.somePaths(byWhom[whom])+"."))
	}
	return out
}

// changers names who else changed a conflicting path, or returns "".
func changers(conflict *revert.Conflict) string {
	const named = 3
	var names []string
	for _, work := range conflict.By[:min(len(conflict.By), named)] {
		names = append(names, workName(work))
	}
	if len(conflict.By) > named {
		names = append(names, number(len(conflict.By)-named)+" more")
	}
	if conflict.ByNoCall {
		names = append(names, "you or a program of yours")
	}
	return strings.Join(names, " and ")
}

func workName(work history.Work) string {
	if work.Step == nil {
		return "session " + string(work.Session.ID)
	}
	return "step " + string(work.ID()) + " of session " + string(work.Session.ID)
}

// Skipped says why one path was not restored, with whatever the notes know of it.
func (p Page) Skipped(item restore.Item, notes revert.Notes) string {
	if item.Holder.PID != 0 {
		return fmt.Sprintf("%s (pid %d) has it open for writing; end that, or use --force", textfmt.Quote(item.Holder.Name), item.Holder.PID)
	}
	conflict := notes.Conflicts[item.Path]
	if item.Reason != snap.Conflict || conflict == nil {
		return p.Reason(item.Reason)
	}
	by := changers(conflict)
	if by != "" {
		by = " by " + by
	}
	switch conflict.Cause {
	case revert.NotEmpty:
		return "the directory stays, since it holds something that is not taken back"
	case revert.Renamed:
		return "it was made as " + p.path(notes.Followed[item.Path]) + ", and stays, since it has been renamed"
	case revert.SameLines:
		if len(conflict.By) > 1 || len(conflict.By) == 1 && conflict.ByNoCall { // Some may have changed only other lines.
			return "the same lines were changed again; the file has been changed since" + by
		}
		return "the same lines were changed again" + by
	case revert.NotMergeable:
		return "changed again" + by + "; binary files, databases and files over 16 MiB are not merged"
	case revert.Shared:
		return "changed while " + changers(conflict) + " were at work, and there is no telling by which"
	case revert.UsedSince:
		return "others have worked in it too, so it stays whole"
	case revert.Pruned:
		return "git has pruned commits that its refs would name, so it stays as it is"
	case revert.Unreadable:
		return "it cannot be read: " + textfmt.Clean(conflict.Err.Error())
	case revert.InGit:
		return p.gitConflict(item.Path, notes.Git)
	default:
		return "changed again since" + by
	}
}

// listConflicts lists a few conflicts, each with its cause, and how to overcome them.
func (p Page) listConflicts(out *lines, plan *revert.Plan, conflicts []restore.Item, notes revert.Notes) {
	const listed = 8
	canMark, canForce := false, false
	for i, item := range conflicts {
		conflict := notes.Conflicts[item.Path]
		inGit := conflict != nil && conflict.Cause == revert.InGit
		canMark = canMark || conflict != nil && conflict.Cause == revert.SameLines
		isBeyondForce := inGit || conflict != nil && (conflict.Cause == revert.NotEmpty || conflict.Cause == revert.Renamed || conflict.Cause == revert.Pruned)
		canForce = canForce || !isBeyondForce && !plan.IsForced()
		switch {
		case i >= listed:
		case inGit:
			out.add("  conflict: " + p.Skipped(item, notes))
		default:
			out.add("  conflict: " + p.path(item.Path) + ": " + p.Skipped(item, notes))
		}
	}
	if len(conflicts) > listed {
		out.addf("  and %s (--json lists them all)", count(len(conflicts)-listed, "more conflict"))
	}
	if canMark && plan.Undone != nil {
		out.add("  --markers writes both versions of those lines, for you to choose between.")
	}
	if canForce {
		out.add("  --force replaces a file whole, with whatever others changed in it.")
	}
}

// fewDirs returns sorted paths or, if they are too many for one line, a few
// directories that hold them.
func fewDirs(sorted []string) []string {
	const most = 12
	for len(sorted) > most {
		deepest := 0
		for _, path := range sorted {
			deepest = max(deepest, strings.Count(path, "/"))
		}
		higher := slices.Clone(sorted)
		for i, path := range higher {
			if strings.Count(path, "/") == deepest {
				higher[i] = filepath.Dir(path)
			}
		}
		sorted = paths.Outermost(higher)
	}
	return sorted
}
