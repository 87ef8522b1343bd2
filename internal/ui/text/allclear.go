package text

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/snapguard/snapguard/internal/allclear"
	"github.com/snapguard/snapguard/internal/paths"
	"github.com/snapguard/snapguard/internal/revert"
	"github.com/snapguard/snapguard/internal/ui/report"
	"github.com/snapguard/snapguard/snap"
)

// whyNothing says why a plan is empty, and claims no more than has been checked.
func whyNothing(r *revert.Plan) string {
	claim := report.AsItWas
	switch {
	case r.OnlyMissing:
		claim = report.NothingMissing
	case r.Notes().AlreadyUndone:
		claim = report.UndoneSoFar
	case r.Undone != nil:
		claim = report.NothingLeft
	}
	return claim.Say(r.Facts())
}

// Remaining tells what a restore or an undo knows of and leaves, with the commands for it.
func (p Page) Remaining(r *revert.Plan) string {
	var out lines
	facts := r.Facts()
	if left := r.Unasked(); len(left) > 0 {
		why := "other programs may have written them"
		if r.IsPart() {
			why = "they were not asked for"
		}
		out.add("Left as they are, since " + why + ": " + p.somePaths(visibleFirst(left)) + ".")
		out.add("  Take those back too with: " + p.takeBack(r, left))
	}
	// Every session leaves some, so it is worth a line only where nothing else is said.
	if state := paths.Outermost(facts.State); len(state) > 0 && r.Empty() {
		out.add("Left as applications' own state: " + p.somePaths(state) + ".")
		out.add("  Take that back too with: " + p.takeBack(r, state))
	}
	if len(facts.Unsaved) > 0 {
		out.add("NOT taken back, since no snapshot covers them: " + p.somePaths(pathsOf(facts.Unsaved)) + ".")
		out.add("  See what is left out, and why, with: " + p.command("status").String())
	}
	if len(facts.Unchecked) > 0 && r.Empty() {
		out.add(p.gapsInBrief("Not compared", facts.Unchecked))
	}
	if r.Undone != nil && len(facts.SavedLate) > 0 {
		var late []string
		for _, gap := range facts.SavedLate {
			late = append(late, gap.Path)
		}
		out.add(p.savedLate(paths.Outermost(late)))
	}
	if len(facts.Late) > 0 {
		out.add("NOT taken back, since the session's start came from the vault without them. Go back to before the call with:")
		for _, late := range facts.Late {
			out.add("  " + p.command("restore").ID(late.First).Paths(late.Path).String())
		}
	}
	out.WriteString(p.DamageLeft(r))
	for _, line := range p.aftermath(facts.After) {
		out.add(line)
	}
	if facts.Fuller != nil {
		out.add(p.Style.Yellow("Many files were gone by the time of that snapshot.") + " The last good one is " + p.describe(facts.Fuller) + ".")
		out.add("  Go back to it with: " + p.command("restore").Words(p.Restraints...).ID(facts.Fuller.ID).Paths(r.Paths...).String())
	}
	return out.String()
}

// takeBack returns the command for some of the paths that a plan leaves.
func (p Page) takeBack(r *revert.Plan, left []string) string {
	if r.Session == "" {
		return p.command("restore").ID(r.Source.Snapshot.ID).Paths(fewDirs(left)...).String()
	}
	return p.command("undo").ID(r.Session).PathsAfterDashes(fewDirs(left)...).String()
}

// aftermath returns the lines about what has happened since a session ended.
func (p Page) aftermath(after allclear.Aftermath) []string {
	var out []string
	restore := p.command("restore").ID(after.Source)
	if len(after.Gone) > 0 {
		out = append(out, p.Style.Yellow("Gone since the session ended: ")+count(len(after.Gone), "file")+" ("+p.somePaths(visibleFirst(after.Gone))+").",
			"  Bring that back with: "+restore.Words("--missing").Paths(fewDirs(after.Gone)...).String())
	}
	if len(after.Changed) > 0 {
		out = append(out, "Changed since it ended, by you or by a process that it left running: "+p.somePaths(visibleFirst(after.Changed))+".")
		// To restore a directory in place of some of its files would take later work too.
		if few := fewDirs(after.Changed); slices.Equal(few, after.Changed) {
			out = append(out, "  Go back with: "+restore.Paths(few...).String())
		} else {
			out = append(out, "  See them with: "+p.command("diff").ID(after.Source).PathsAfterDashes(few...).String())
		}
	}
	if len(after.Running) > 0 {
		out = append(out, report.StillRunning(after.Running))
	}
	return out
}

// visibleFirst puts last the paths in hidden directories, where programs keep their own files.
func visibleFirst(all []string) []string {
	var visible, hidden []string
	for _, path := range all {
		if strings.Contains(filepath.Dir(path), "/.") {
			hidden = append(hidden, path)
		} else {
			visible = append(visible, path)
		}
	}
	return append(visible, hidden...)
}

// LookFailed warns that what has happened since a session could not be found out.
func (p Page) LookFailed(why error) string {
	return "what has gone since the session ended is not known: " + p.Cause(why)
}

func pathsOf(changes []snap.Change) []string {
	all := make([]string, len(changes))
	for i, change := range changes {
		all[i] = change.Path
	}
	return all
}
