package text

import (
	"cmp"
	"slices"
	"strings"

	"github.com/snapguard/snapguard/internal/gitundo"
	"github.com/snapguard/snapguard/internal/revert"
	"github.com/snapguard/snapguard/internal/risks"
	"github.com/snapguard/snapguard/internal/textfmt"
	"github.com/snapguard/snapguard/internal/ui/report"
	"github.com/snapguard/snapguard/restore"
	"github.com/snapguard/snapguard/snap"
)

// Plan shows what a restore or an undo is about to do.
func (p Page) Plan(r *revert.Plan, planned restore.Report) string {
	var out lines
	title, notes := p.planTitle(r), p.planNotes(r)
	files := withoutGitFiles(planned, r.Notes())
	written := len(files.Written)
	if onlyTime := func(item restore.Item) bool { return item.OnlyTime }; slices.ContainsFunc(files.Written, onlyTime) {
		files.Written = slices.DeleteFunc(slices.Clone(files.Written), onlyTime)
	}
	if retimed := written - len(files.Written); retimed > 0 {
		notes = append(notes, "Only the times of "+count(retimed, "file")+" go back; the contents are the same.")
	}
	var torn []string
	for _, item := range files.Written {
		if item.Reason == snap.Changing {
			torn = append(torn, item.Path)
		}
	}
	if len(torn) > 0 {
		notes = append(notes, p.Style.Yellow("Changing while it was captured, so the copy may be torn: "+p.somePaths(torn)+"."))
	}
	changes := p.planAsChanges(r, files)
	if len(changes.Changes) > 0 {
		// The notes, the branches that move and the question must fit below it.
		const linesBelow, fewestLines = 6, 12
		style := p.Style
		style.Height = max(style.Height-linesBelow-len(notes), fewestLines)
		out.WriteString(changes.Text(report.TextOptions{Style: style, Suggest: p.Suggest, Title: title + ":"}))
	} else {
		out.add(title + ".")
	}
	for _, note := range notes {
		out.add(note)
	}
	return out.String()
}

// withoutGitFiles drops from a report the files that are told of as branches and commits.
func withoutGitFiles(report restore.Report, notes revert.Notes) restore.Report {
	if len(notes.GitFiles) == 0 {
		return report
	}
	isGitFile := func(item restore.Item) bool { return notes.IsGitFile(item.Path) }
	report.Written = slices.DeleteFunc(slices.Clone(report.Written), isGitFile)
	report.Removed = slices.DeleteFunc(slices.Clone(report.Removed), isGitFile)
	return report
}

func (p Page) planTitle(r *revert.Plan) string {
	source := r.Source.Snapshot
	switch {
	case r.To != "":
		return "Write " + p.fewPaths(r.Paths) + " as of snapshot " + p.describe(source) + " into " + p.path(r.To)
	case r.Undone != nil:
		return p.undoTitle(r)
	case r.IsRedo:
		return "Redo: put back what the " + string(cmp.Or(source.Reversal.Kind, snap.ByRestore)) + " of " + textfmt.Moment(source.Time, p.Now) + " replaced"
	}
	return "Restore " + p.fewPaths(r.Paths) + " to snapshot " + p.describe(source)
}

// fewPaths names up to three paths, and counts more than that.
func (p Page) fewPaths(paths []string) string {
	if len(paths) > 3 {
		return count(len(paths), "path")
	}
	var shown []string
	for _, path := range paths {
		shown = append(shown, p.path(path))
	}
	return strings.Join(shown, ", ")
}

func (p Page) planNotes(r *revert.Plan) []string {
	notes := p.alternatives(r.Source, r.Paths)
	if r.Undone != nil {
		notes = append(notes, p.undoNotes(r, r.Notes())...)
	}
	if r.Resumed {
		notes = append(notes, "This finishes a restore that was cut off.")
	}
	for _, path := range r.Worktrees {
		notes = append(notes, "The linked worktree "+p.path(path)+" and its branch stay as they are.")
	}
	return notes
}

// planAsChanges turns a plan into the changes that it makes, to be laid out as a diff is.
func (p Page) planAsChanges(r *revert.Plan, planned restore.Report) *report.Changes {
	// The layout needs only the kind of each entry, so all of one kind share one.
	entryOf := map[snap.Kind]*snap.Entry{}
	for kind := range snap.BlockDevice + 1 {
		entryOf[kind] = &snap.Entry{Kind: kind}
	}
	c := &report.Changes{Roots: r.Places(), Home: p.Home, Flags: new(risks.Result), Plan: true}
	c.Changes = make([]snap.Change, 0, len(planned.Written)+len(planned.Removed))
	for _, items := range [][]restore.Item{planned.Written, planned.Removed} {
		for _, item := range items {
			c.Changes = append(c.Changes, snap.Change{Path: item.Path, Type: item.Change, Before: entryOf[item.Was], After: entryOf[item.Kind]})
		}
	}
	slices.SortFunc(c.Changes, func(a, b snap.Change) int { return snap.ComparePaths(a.Path, b.Path) })
	return c
}

// RefsWouldMove tells of the git refs that a plan would move.
func (p Page) RefsWouldMove(moves []revert.Move) string { return p.refMoves("would move", moves) }

// RefsMoved tells of the git refs that a restore has moved.
func (p Page) RefsMoved(moves []revert.Move) string { return p.refMoves("moved", moves) }

// refMoves names every branch that moves, and counts the other refs.
func (p Page) refMoves(verb string, moves []revert.Move) string {
	var out lines
	others := 0
	for _, m := range moves {
		branch, isBranch := strings.CutPrefix(m.Ref, "refs/heads/")
		if !isBranch {
			others++
			continue
		}
		out.addf("Branch %s %s from %s to %s in %s.", textfmt.Quote(branch), verb, refValue(m.From), refValue(m.To), p.path(m.GitDir))
	}
	if others > 0 {
		out.addf("%s %s too (tags, remote branches, the stash).", count(others, "other ref"), verb)
	}
	return out.String()
}

func refValue(v gitundo.Value) string {
	if v.ID == "" {
		return "nothing"
	}
	return gitValue(v)
}

func shortCommit(id string) string {
	return id[:min(len(id), 8)]
}
