package text

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/snapguard/snapguard/internal/ui/report"
	"github.com/snapguard/snapguard/snap"
)

// Reason says why a path was not captured or not restored, and what to do about it.
func (p Page) Reason(reason snap.Reason) string {
	switch reason {
	case snap.Excluded:
		return "left out by a rule"
	case snap.Unreadable:
		return "you have no permission to read it"
	case snap.OtherMount:
		return "another filesystem is, or was, mounted there"
	case snap.TooLarge:
		return "over home.max_file_size, so it was never saved"
	case snap.NoSpace:
		return "there was no room for it; see " + p.command("status").String()
	case snap.Pending:
		return "the capture had not reached it"
	case snap.Changing:
		return "it was changing while it was captured"
	case snap.Conflict:
		return "changed again since"
	case snap.InUse:
		return "a program has it open for writing; end that, or use --force"
	case snap.Unsaved:
		return "it could not be saved first, so it is not replaced"
	case snap.Damaged:
		return "its stored data is damaged; see " + p.command("verify").String()
	case snap.Moved:
		return "it was moved here, and cannot be put back; move it yourself, or use --force"
	case snap.Unwritable:
		return "you have no permission to write it, or to set all its attributes"
	}
	return ""
}

// listGaps lists a few paths for each reason, with what to do about them.
func (p Page) listGaps(out *lines, gaps []snap.Gap) {
	const listed = 5
	groups := report.GroupGaps(gaps)
	slices.SortFunc(groups, func(a, b report.GapGroup) int { return cmp.Compare(a.Reason, b.Reason) })
	for _, group := range groups {
		out.addf("  %s: %s", group.Reason, p.Reason(group.Reason))
		for _, gap := range group.Gaps[:min(len(group.Gaps), listed)] {
			out.add("    " + p.path(gap.Path))
		}
		if len(group.Gaps) > listed {
			out.addf("    and %s more (--json lists them all)", number(len(group.Gaps)-listed))
		}
	}
}

// gapsInBrief names the first of some gaps and counts the rest, on one line.
func (p Page) gapsInBrief(heading string, gaps []snap.Gap) string {
	line := fmt.Sprintf("%s: %s (%s)", heading, p.path(gaps[0].Path), gaps[0].Reason)
	if len(gaps) > 1 {
		line += " and " + count(len(gaps)-1, "more path")
	}
	return line + ". See: " + p.command("status").String()
}

// notSaved tells of the targets of a tool call that were not captured before it ran.
func (p Page) notSaved(gaps []snap.Gap) string {
	why := p.Reason(gaps[0].Reason)
	if gaps[0].Reason == snap.Pending || gaps[0].Reason == snap.TooLarge {
		why = "it was more than can be saved while a call waits"
	}
	what := p.path(gaps[0].Path)
	if len(gaps) > 1 {
		what += " and " + count(len(gaps)-1, "more path")
	}
	return "NOT saved before a tool call that may have changed it: " + what + ": " + why
}
