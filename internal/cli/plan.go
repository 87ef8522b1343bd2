package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/snapguard/snapguard/internal/guard"
	"github.com/snapguard/snapguard/internal/risks"
	"github.com/snapguard/snapguard/internal/ui/report"
	"github.com/snapguard/snapguard/internal/ui/term"
	"github.com/snapguard/snapguard/restore"
	"github.com/snapguard/snapguard/snap"
)

func (a *app) printPlan(g *guard.Guard, r *guard.Restoration, planned restore.Report) {
	out, source := a.text(), r.Source.Snapshot
	var shown []string
	for _, path := range r.Paths {
		shown = append(shown, term.Path(path, g.Home))
	}
	if len(shown) > 3 {
		shown = []string{term.Count(int64(len(shown)), "path")}
	}
	title := "Restore " + strings.Join(shown, ", ") + " to snapshot " + describe(g, source)
	switch {
	case r.To != "":
		title = "Write " + strings.Join(shown, ", ") + " as of snapshot " + describe(g, source) + " into " + term.Path(r.To, g.Home)
	case r.Picked:
		title = "Undo what you marked in session " + string(source.Session.ID)
	case r.IsSession:
		title = "Undo " + report.SessionName(source.Session, 0) + ", back to snapshot " + describe(g, source)
	case r.Undone.From != nil:
		title = strings.TrimSpace("Undo step " + describe(g, source) + " " + report.Call(source.Step))
	}
	notes := alternatives(g, r.Source, pathArgs(g, r.Paths))
	if r.Undone.From != nil && r.Undone.To == nil && !r.Picked {
		notes = append(notes, "It is still running, or was killed, so all that has changed up to now counts as part of it.")
	}
	if r.Resumed {
		notes = append(notes, "This finishes a restore that was cut off.")
	}
	for _, path := range r.Worktrees {
		notes = append(notes, "The linked worktree "+term.Path(path, g.Home)+" and its branch stay as they are.")
	}
	style := term.StyleFor(out)
	style.Height = max(style.Height-6-len(notes), 12)
	if changes := asChanges(g, r, planned); len(changes.Changes) > 0 {
		fmt.Fprint(out, changes.Text(report.TextOptions{Style: style, Title: title + ":"}))
	} else {
		fmt.Fprintln(out, title+".")
	}
	for _, note := range notes {
		fmt.Fprintln(out, note)
	}
}

// asChanges shows a plan as the changes that it makes.
func asChanges(g *guard.Guard, r *guard.Restoration, planned restore.Report) *report.Changes {
	c := &report.Changes{Roots: r.Roots(), Home: g.Home, Flags: new(risks.Result), Plan: true}
	kinds := map[snap.Kind]*snap.Entry{}
	for kind := range snap.BlockDevice + 1 {
		kinds[kind] = &snap.Entry{Kind: kind}
	}
	for _, item := range slices.Concat(planned.Written, planned.Removed) {
		c.Changes = append(c.Changes, snap.Change{Path: item.Path, Type: item.Change, Before: kinds[item.Was], After: kinds[item.Kind]})
	}
	slices.SortFunc(c.Changes, func(a, b snap.Change) int { return snap.ComparePaths(a.Path, b.Path) })
	return c
}

// printMoves names every branch that moves, and counts the other refs.
func (a *app) printMoves(g *guard.Guard, verb string, moves []guard.Move) {
	short := func(id string) string { return cmp.Or(id[:min(len(id), 8)], "nothing") }
	var others int64
	for _, m := range moves {
		branch, ok := strings.CutPrefix(m.Ref, "refs/heads/")
		if !ok {
			others++
		} else {
			fmt.Fprintf(a.text(), "Branch %s %s from %s to %s in %s.\n", term.Quote(branch), verb, short(m.From), short(m.To), term.Path(m.GitDir, g.Home))
		}
	}
	if others > 0 {
		fmt.Fprintf(a.text(), "%s %s too (tags, remote branches, the stash).\n", term.Count(others, "other ref"), verb)
	}
}
