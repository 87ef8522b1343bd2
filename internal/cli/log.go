package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/snapguard/snapguard/internal/guard"
	"github.com/snapguard/snapguard/internal/risks"
	"github.com/snapguard/snapguard/internal/ui/report"
	"github.com/snapguard/snapguard/internal/ui/term"
	"github.com/snapguard/snapguard/snap"
)

// recentVersions is how many versions log shows unless asked for all.
const recentVersions = 20

func newLog(a *app) *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use:     "log PATH",
		Short:   "List the versions of a path",
		GroupID: groupLook,
		Long: `List the recent versions of PATH, deleted or not, oldest first. Each has the id of
the first snapshot that holds it, and the session and step that it came about in.
The JSON holds every version.

Exit status: 0 done, 1 failed, 2 wrong usage.`,
		Example: `  snapguard log .env
  snapguard log --all ~/.bashrc`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("name one path, as in: snapguard log src/main.go")
			}
			return nil
		},
		RunE: a.run(func(ctx context.Context, args []string) error { return a.log(ctx, args[0], all) }),
	}
	cmd.Flags().BoolVarP(&all, "all", "a", false, "list every version")
	return cmd
}

func (a *app) log(ctx context.Context, typed string, all bool) error {
	g, history, err := a.history(ctx)
	if err != nil {
		return err
	}
	most := recentVersions
	if all || a.json {
		most = 0
	}
	stop := a.bar("Reading the snapshots")
	log, err := history.Log(ctx, typed, most)
	history.Close() // Before printing, since a pager may keep us waiting.
	stop()
	if log != nil {
		for _, warning := range log.Warnings {
			a.warn(warning)
		}
	}
	if err != nil {
		return err
	}
	path, versions := log.Path, log.Versions
	if a.json {
		return printJSON(newLogObject(path, versions))
	}
	style, out := term.StyleFor(os.Stdout), bufio.NewWriter(os.Stdout)
	fmt.Fprintf(out, "Versions of %s, oldest first:\n", term.Path(path, g.Home))
	if log.Cut {
		fmt.Fprintln(out, "  Older ones: snapguard log --all "+term.ShellPath(path, g.Home)+g.Flags)
	}
	var previous *guard.Version // The newest before the present one, of those that can be restored.
	for i, v := range versions {
		id, at := "now", ""
		if v.Snapshot != nil {
			id, at = string(v.Snapshot.ID), term.Clock(v.Snapshot.Time, g.Now())
		}
		if v.Snapshot != nil && v.Entry.Present() && (previous == nil || i < len(versions)-1) {
			previous = &versions[i]
		}
		fmt.Fprintf(out, "  %s  %-16s  %s\n", style.Bold(term.Pad(id, len(history.Snapshots[0].ID))), at, versionWords(path, v))
		switch {
		case v.Step != nil && v.Step.Tool != "":
			fmt.Fprintln(out, clip(style, "        during step "+string(v.Step.From.ID)+"  "+report.Call(v.Step.Step)))
		case v.Session != nil:
			fmt.Fprintln(out, clip(style, "        during session "+string(v.Session.ID)+"  "+term.Command(v.Session.Command)))
		}
	}
	if previous != nil {
		args := string(previous.Snapshot.ID) + " " + term.ShellPath(path, g.Home) + g.Flags
		fmt.Fprintln(out)
		if previous.Entry.Kind == snap.File {
			fmt.Fprintln(out, "  See it: snapguard show "+args)
		}
		fmt.Fprintln(out, "  Bring it back: snapguard restore "+args)
	}
	return out.Flush()
}

func versionWords(path string, v guard.Version) string {
	if v.Entry.Gap != 0 {
		return "not covered (" + v.Entry.Gap.String() + ")"
	}
	words := []string{"first seen"}
	if len(v.Changes) > 1 || len(v.Changes) == 1 && v.Changes[0].Path != path {
		words[0] = (&report.Changes{Diff: snap.Diff{Changes: v.Changes}, Roots: []string{path}, Flags: new(risks.Result)}).Brief()
	} else if len(v.Changes) == 1 {
		words[0] = string(v.Changes[0].Type)
		if detail := report.Detail(&v.Changes[0]); detail != "" {
			words = append(words, detail)
		}
	}
	if v.Entry.Kind == snap.File {
		words = append(words, term.Size(v.Entry.Size))
	}
	if v.Snapshot != nil && v.Snapshot.Trigger == snap.BeforeRestore {
		words = append(words, "saved before a restore")
	}
	return strings.Join(words, ", ")
}

type logObject struct {
	report.Path
	Versions []versionObject `json:"versions"`
}

type versionObject struct {
	ID      snap.ID         `json:"id"`
	Time    time.Time       `json:"time,omitzero"`
	Change  snap.ChangeType `json:"change,omitempty"`
	Kind    string          `json:"kind,omitempty"`
	Size    *int64          `json:"size,omitempty"`
	Reason  snap.Reason     `json:"reason,omitempty"`
	Session snap.ID         `json:"session,omitempty"`
	Step    *stepObject     `json:"step,omitempty"`
}

func newLogObject(path string, versions []guard.Version) logObject {
	log := logObject{report.NewPath(path), make([]versionObject, len(versions))}
	for i, v := range versions {
		o := versionObject{ID: "now", Reason: v.Entry.Gap}
		if v.Snapshot != nil {
			o.ID, o.Time = v.Snapshot.ID, v.Snapshot.Time.UTC()
		}
		if len(v.Changes) > 0 {
			if o.Change = snap.Modified; v.Changes[0].Path == path {
				o.Change = v.Changes[0].Type
			}
		}
		if v.Entry.Kind != snap.Absent {
			o.Kind = v.Entry.Kind.String()
		}
		if v.Entry.Kind == snap.File {
			o.Size = &v.Entry.Size
		}
		if v.Session != nil {
			o.Session = v.Session.ID
		}
		if v.Step != nil {
			o.Step = newStepObject(*v.Step)
		}
		log.Versions[i] = o
	}
	return log
}
