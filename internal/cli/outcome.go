package cli

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/snapguard/snapguard/internal/guard"
	"github.com/snapguard/snapguard/internal/ui/report"
	"github.com/snapguard/snapguard/internal/ui/term"
	"github.com/snapguard/snapguard/restore"
	"github.com/snapguard/snapguard/snap"
)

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
		printNext(g, r, done)
	}
	if len(done.Skipped) > 0 {
		return exitPartial
	}
	return nil
}

func printNext(g *guard.Guard, r *guard.Restoration, done restore.Report) {
	if r.Safety != "" && r.KeepsOldTimes() && slices.ContainsFunc(done.Written, func(item restore.Item) bool { return item.Change == snap.Modified }) {
		fmt.Println("The files have their old times, so make may not rebuild; --touch gives them the current time.")
	}
	if r.Safety != "" && leftBehind() {
		fmt.Println(`Your shell is still in the directory that was deleted. Leave it with: cd "$PWD"`)
	}
	var commands []string
	for _, id := range []snap.ID{r.Safety, r.Earlier} {
		if id != "" {
			commands = append(commands, "snapguard restore "+string(id)+g.Flags)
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
