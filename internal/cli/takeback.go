package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/snapguard/snapguard/internal/flags"
	"github.com/snapguard/snapguard/internal/guard"
	"github.com/snapguard/snapguard/internal/report"
	"github.com/snapguard/snapguard/internal/term"
	"github.com/snapguard/snapguard/restore"
	"github.com/snapguard/snapguard/snap"
)

// takeBack plans a restore or an undo, and carries it out.
func (a *app) takeBack(ctx context.Context, agree *consent, plan func(*guard.Guard) (*guard.Restoration, error)) error {
	g, err := a.open(lenient)
	if err != nil {
		return err
	}
	stop := a.bar("Comparing")
	r, err := plan(g)
	stop()
	if err != nil {
		return err
	}
	defer r.Close()
	return a.carryOut(ctx, g, r, agree)
}

// carryOut shows a plan, asks, applies it, and tells the result.
func (a *app) carryOut(ctx context.Context, g *guard.Guard, r *guard.Restoration, agree *consent) error {
	refs := r.Refs()
	planned := r.Report()
	if !a.json || !agree.yes && !agree.dryRun {
		a.printPlan(g, r, planned)
		if !agree.yes || agree.dryRun {
			a.printMoves(g, "would move", refs.MovesTo(r.PlannedRefs(refs)))
		}
	}
	if agree.dryRun {
		return a.finish(g, r, planned, true)
	}
	if !r.Empty() || r.Outside != nil && !agree.yes && term.IsTerminal(os.Stdin) {
		if err := a.askToRestore(ctx, g, r, agree); err != nil {
			return err
		}
		refs = r.Refs()
	}
	stop := a.bar("Restoring")
	err := r.Apply(ctx)
	stop()
	if err != nil && r.Safety != "" {
		return fmt.Errorf("%w\n  The restore is unfinished. Run the same command to finish it, or take it back with: snapguard restore %s", guard.Explain(err), r.Safety)
	} else if err != nil {
		return err
	}
	a.printMoves(g, "moved", refs.MovesTo(r.Refs()))
	return a.finish(g, r, r.Report(), false)
}

func (a *app) askToRestore(ctx context.Context, g *guard.Guard, r *guard.Restoration, agree *consent) error {
	if r.Outside == nil || agree.yes || !term.IsTerminal(os.Stdin) {
		return agree.confirm(ctx, "Go ahead? What is replaced is saved first.")
	}
	a.printOutside(g, r.Outside)
	answer, err := agree.ask(ctx, "Go ahead? y: in the workspace only, a: outside it too [y/a/N] ")
	switch {
	case answer == "a" || answer == "all":
		r.IncludeOutside()
	case err == nil && answer != "y" && answer != "yes":
		return errDeclined
	}
	return err
}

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
	c := &report.Changes{Roots: r.Roots(), Home: g.Home, Flags: new(flags.Result), Plan: true}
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

func (a *app) printOutside(g *guard.Guard, outside *guard.Outside) {
	fmt.Fprintf(a.text(), "There is damage outside the workspace too: %s, such as %s.\n",
		term.Count(int64(len(outside.Items)), "deleted or flagged path"), term.Path(outside.Items[0].Path, g.Home))
}

// finish prints the result, and ends with the command to type next.
func (a *app) finish(g *guard.Guard, r *guard.Restoration, done restore.Report, dryRun bool) error {
	out := a.text()
	switch {
	case a.json:
		if err := printJSON(newRestoreObject(r, done, dryRun)); err != nil {
			return err
		}
	case r.Empty() && len(done.Skipped) == 0 && r.OnlyMissing:
		fmt.Fprintln(out, "Nothing to do: nothing is missing. What has changed is left as it is.")
	case r.Empty() && len(done.Skipped) == 0:
		fmt.Fprintln(out, "Nothing to do: it is all as it was.")
	case dryRun:
		fmt.Fprintf(out, "Dry run: %s would be written and %s removed.\n", term.Count(int64(len(done.Written)), "path"), term.Number(int64(len(done.Removed))))
	default:
		fmt.Fprintf(out, "Done: %s written, %s removed.\n", term.Count(int64(len(done.Written)), "path"), term.Number(int64(len(done.Removed))))
	}
	for _, item := range done.Written {
		if item.Reason == snap.Changing {
			a.warn(term.Path(item.Path, g.Home) + " was changing while it was captured, so it may be a mix of two versions")
		}
	}
	if len(done.Skipped) > 0 && !a.json {
		fmt.Fprintf(out, "NOT restored: %s.\n", term.Count(int64(len(done.Skipped)), "path"))
		gaps := make([]snap.Gap, len(done.Skipped))
		for i, item := range done.Skipped {
			gaps[i] = snap.Gap{Path: item.Path, Reason: item.Reason}
		}
		printGaps(out, g, gaps)
	}
	if r.Outside != nil {
		a.printOutside(g, r.Outside)
		fmt.Fprintln(out, "  Bring that back with: "+r.Outside.Command)
	}
	for _, deletion := range r.Elsewhere {
		fmt.Fprintf(out, "%s has lost %s too.\n  Bring them back with: snapguard restore --missing %s%s %s\n",
			term.Path(deletion.Root, g.Home), term.Count(deletion.Files, "file"), deletion.Before, g.Flags, term.ShellPath(deletion.Root, g.Home))
	}
	if !a.json {
		a.printNext(r, done)
	}
	if len(done.Skipped) > 0 {
		return exitPartial
	}
	return nil
}

func (a *app) printNext(r *guard.Restoration, done restore.Report) {
	if r.Safety != "" && r.KeepsOldTimes() && slices.ContainsFunc(done.Written, func(item restore.Item) bool { return item.Change == snap.Modified }) {
		fmt.Println("The files have their old times, so make may not rebuild; --touch gives them the current time.")
	}
	if r.Safety != "" && leftBehind() {
		fmt.Println(`Your shell is still in the directory that was deleted. Leave it with: cd "$PWD"`)
	}
	var commands []string
	for _, id := range []snap.ID{r.Safety, r.Earlier} {
		if id != "" {
			commands = append(commands, "snapguard restore "+string(id)+a.storeFlag())
		}
	}
	if len(commands) > 0 {
		fmt.Println("Take it back with: " + strings.Join(commands, " && "))
	}
}

// leftBehind reports whether the current directory has been deleted, and another
// made in its place.
func leftBehind() bool {
	_, deleted := syscall.Getwd()
	_, missing := os.Stat(os.Getenv("PWD"))
	return deleted != nil && missing == nil
}

// storeFlag repeats --store, without which a printed command would not find its
// id, and -C, which says where a relative store and the workspace are.
func (a *app) storeFlag() (flags string) {
	if a.dir != "" {
		flags = " -C " + term.Shell(a.dir)
	}
	if a.store != "" {
		flags += " --store " + term.Shell(a.store)
	}
	return flags
}

type restoreObject struct {
	Source  snap.ID       `json:"source"`
	Safety  snap.ID       `json:"safety,omitempty"`
	DryRun  bool          `json:"dry_run"`
	Written []restoreItem `json:"written"`
	Removed []restoreItem `json:"removed"`
	Skipped []restoreItem `json:"skipped"`
}

type restoreItem struct {
	report.Path
	Reason  snap.Reason `json:"reason,omitempty"`
	Message string      `json:"message,omitempty"`
}

func newRestoreObject(r *guard.Restoration, done restore.Report, dryRun bool) restoreObject {
	list := func(items []restore.Item) []restoreItem {
		converted := make([]restoreItem, len(items))
		for i, item := range items {
			converted[i] = restoreItem{report.NewPath(item.Path), item.Reason, reasonWords[item.Reason]}
		}
		return converted
	}
	return restoreObject{r.Source.Snapshot.ID, r.Safety, dryRun, list(done.Written), list(done.Removed), list(done.Skipped)}
}
