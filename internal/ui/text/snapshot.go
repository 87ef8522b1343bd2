package text

import (
	"fmt"
	"slices"
	"strings"

	"github.com/snapguard/snapguard/internal/capture"
	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/textfmt"
	"github.com/snapguard/snapguard/snap"
)

// describe names a snapshot with its time, its age and what it was taken for.
func (p Page) describe(s *snap.Snapshot) string {
	details := textfmt.Moment(s.Time, p.Now)
	switch {
	case s.Label != "":
		details += "; @" + textfmt.Quote(s.Label)
	case s.Trigger == snap.SessionStart:
		details += "; start of session " + string(s.Session.ID)
	case s.Trigger == snap.SessionEnd:
		details += "; end of session " + string(s.Session.ID)
	case s.Trigger == snap.Checkpoint:
		details += "; during session " + string(s.Session.ID)
	case history.IsSafety(s):
		details += "; " + savedBefore(s)
	}
	return string(s.ID) + " (" + details + ")"
}

// savedBefore says which command made a safety snapshot.
func savedBefore(safety *snap.Snapshot) string {
	const mostWords = 4
	words := history.ReversalCommand(safety)
	switch {
	case len(words) == 0:
		return "saved before a restore"
	case len(words) > mostWords:
		words = []string{words[0], words[1], "and", number(len(words) - 2), "more"}
	}
	return "saved before " + strings.Join(words, " ")
}

// alternatives returns lines about the snapshots that the user may have meant
// instead of the one chosen. paths are those that the user asked about.
func (p Page) alternatives(m history.Moment, paths []string) []string {
	var notes []string
	if m.Older != nil {
		notes = append(notes, "The last snapshot before that time is "+p.describe(m.Older)+".")
	}
	if m.NoneSoOld {
		notes = append(notes, "No snapshot is as old as that time; this is the first one after it.")
	}
	if m.LastGood != nil {
		notes = append(notes,
			"It was taken after a mass deletion. The last snapshot before that is "+p.describe(m.LastGood)+":",
			"  "+p.command("restore").ID(m.LastGood.ID).Paths(paths...).String())
	}
	for _, s := range m.Better {
		root := history.MainRoot(s).Path
		notes = append(notes,
			p.path(root)+" has a snapshot nearer to that time, "+p.describe(s)+":",
			"  "+p.command("restore").ID(s.ID).Paths(root).String())
	}
	return notes
}

// listSnapshots lists snapshots, or the first and the last few of many.
func (p Page) listSnapshots(out *lines, snapshots []snap.Snapshot) {
	const atEachEnd = 6
	list := func(some []snap.Snapshot) {
		for i := range some {
			out.addf("  %s  %s", p.describe(&some[i]), p.path(history.MainRoot(&some[i]).Path))
		}
	}
	between := len(snapshots) - 2*atEachEnd
	if between < 2 {
		list(snapshots)
		return
	}
	list(snapshots[:atEachEnd])
	out.addf("  … %s more (--json lists them all)", number(between))
	list(snapshots[atEachEnd+between:])
}

// backendsOf names the backends that hold a root: "btrfs and copy".
func backendsOf(root *snap.Root) string {
	var names []string
	for _, part := range root.Parts {
		if !slices.Contains(names, string(part.Backend)) {
			names = append(names, string(part.Backend))
		}
	}
	return strings.Join(names, " and ")
}

// Taken is the page of the snapshot command. If the user named the directories,
// the command that goes back names them too.
func (p Page) Taken(taken *capture.Taken, dirsNamed bool) string {
	var out lines
	var uncovered int64
	s := &taken.Snapshot
	goBack := p.command("restore").ID(s.ID)
	for _, root := range s.Roots {
		if dirsNamed && root.Role != snap.GitCommon {
			goBack = goBack.Paths(root.Path)
		}
		totals := root.Totals()
		if totals.Counted {
			out.addf("Snapshot %s of %s: %s, %s, by %s.",
				s.ID, p.path(root.Path), textfmt.Count(totals.Files, "file"), textfmt.Size(totals.Bytes), backendsOf(&root))
		} else {
			out.addf("Snapshot %s of %s: by %s.", s.ID, p.path(root.Path), backendsOf(&root))
			out.addf("It was taken whole, with no look at its files. For any that it does not cover, see: %s", p.command("status"))
		}
		// Each part after the first is a gap in the part around it, and yet is covered.
		uncovered += totals.Gaps - int64(len(root.Parts)-1)
	}
	if len(taken.NewGaps) > 0 {
		out.add("NOT covered:")
		p.listGaps(&out, taken.NewGaps)
	}
	lasting := slices.DeleteFunc(slices.Clone(taken.LastingGaps), func(gap snap.Gap) bool { return gap.Reason.ByRule() })
	if len(lasting) > 0 {
		out.add(p.gapsInBrief("Still NOT covered", lasting))
	}
	others := uncovered - int64(len(taken.NewGaps)+len(lasting))
	if others > 0 {
		out.addf("Left out by rule, or unreadable as before: %s. See: %s", textfmt.Count(others, "path"), p.command("status"))
	}
	out.addf("Go back to it with: %s", goBack)
	return out.String()
}

// Pinned lists the snapshots that have just been pinned, or unpinned.
func (p Page) Pinned(snapshots []snap.Snapshot, pinned bool) string {
	verb := "Unpinned"
	if pinned {
		verb = "Pinned"
	}
	var out lines
	out.addf("%s %s:", verb, count(len(snapshots), "snapshot"))
	p.listSnapshots(&out, snapshots)
	return out.String()
}

// SayWhichSnapshot is the message for a command that was given no snapshot.
func (p Page) SayWhichSnapshot(verb string) string {
	return fmt.Sprintf("say which snapshot to %s; %s shows their ids", verb, p.command("list"))
}
