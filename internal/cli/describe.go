package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/snapguard/snapguard/internal/guard"
	"github.com/snapguard/snapguard/internal/ui/term"
	"github.com/snapguard/snapguard/snap"
)

// describe names a snapshot with its time and age.
func describe(g *guard.Guard, s *snap.Snapshot) string {
	what := map[snap.Trigger]string{
		snap.SessionStart: "start of session ", snap.SessionEnd: "end of session ", snap.Checkpoint: "during session ",
		snap.BeforeRestore: "saved before a restore",
	}[s.Trigger] + string(s.Session.ID)
	if s.Label != "" {
		what = "@" + term.Quote(s.Label)
	}
	if what != "" {
		what = "; " + what
	}
	return string(s.ID) + " (" + term.Moment(s.Time, g.Now()) + what + ")"
}

// pathArgs returns paths as the end of a printed command.
func pathArgs(g *guard.Guard, paths []string) string {
	var text strings.Builder
	for _, path := range paths {
		text.WriteString(" " + term.ShellPath(path, g.Home))
	}
	return text.String()
}

// alternatives returns a line for each snapshot that the user may have meant
// instead. paths ends the commands in them.
func alternatives(g *guard.Guard, m guard.Moment, paths string) (lines []string) {
	if m.Older != nil {
		lines = append(lines, "The last snapshot before that time is "+describe(g, m.Older)+".")
	}
	if m.LastGood != nil {
		lines = append(lines, "It was taken after a mass deletion. The last snapshot before that is "+describe(g, m.LastGood)+":",
			"  snapguard restore "+string(m.LastGood.ID)+g.Flags+paths)
	}
	for _, s := range m.Better {
		lines = append(lines, term.Path(s.Roots[0].Path, g.Home)+" has a snapshot nearer to that time, "+describe(g, s)+":",
			"  snapguard restore "+string(s.ID)+g.Flags+" "+term.ShellPath(s.Roots[0].Path, g.Home))
	}
	return lines
}

// A snapshotBrief is the JSON object for a snapshot whose data is not read.
type snapshotBrief struct {
	ID      snap.ID      `json:"id"`
	Time    time.Time    `json:"time"`
	Trigger snap.Trigger `json:"trigger"`
	Label   string       `json:"label,omitempty"`
	Session snap.ID      `json:"session,omitempty"`
	Pinned  bool         `json:"pinned"`
}

func briefOf(s *snap.Snapshot) snapshotBrief {
	return snapshotBrief{s.ID, s.Time.UTC(), s.Trigger, s.Label, s.Session.ID, s.Pinned}
}

func briefsOf(snapshots []snap.Snapshot) []snapshotBrief {
	briefs := make([]snapshotBrief, len(snapshots))
	for i := range snapshots {
		briefs[i] = briefOf(&snapshots[i])
	}
	return briefs
}

// printSnapshots lists snapshots, or the first and the last few of many.
func printSnapshots(out io.Writer, g *guard.Guard, snapshots []snap.Snapshot) {
	const atEachEnd = 6
	between := len(snapshots) - 2*atEachEnd
	for i := range snapshots {
		switch s := &snapshots[i]; {
		case between < 2 || i < atEachEnd || i >= atEachEnd+between:
			fmt.Fprintf(out, "  %s  %s\n", describe(g, s), term.Path(s.Roots[0].Path, g.Home))
		case i == atEachEnd:
			fmt.Fprintf(out, "  … %s more (--json lists them all)\n", term.Number(int64(between)))
		}
	}
}

func backendsOf(root *snap.Root) (names []string) {
	for _, part := range root.Parts {
		if !slices.Contains(names, string(part.Backend)) {
			names = append(names, string(part.Backend))
		}
	}
	return names
}
