package cli

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/snapguard/snapguard/internal/guard"
	"github.com/snapguard/snapguard/internal/ui/term"
	"github.com/snapguard/snapguard/snap"
)

// printGaps lists a few paths for each reason, with what to do about them.
func printGaps(out io.Writer, g *guard.Guard, gaps []snap.Gap) {
	const listed = 5
	gaps = slices.Clone(gaps)
	slices.SortStableFunc(gaps, func(a, b snap.Gap) int { return int(a.Reason) - int(b.Reason) })
	for len(gaps) > 0 {
		why := gaps[0].Reason
		n := slices.IndexFunc(gaps, func(gap snap.Gap) bool { return gap.Reason != why })
		if n < 0 {
			n = len(gaps)
		}
		fmt.Fprintf(out, "  %s: %s\n", why, reasonWords[why])
		for _, gap := range gaps[:min(n, listed)] {
			fmt.Fprintf(out, "    %s\n", term.Path(gap.Path, g.Home))
		}
		if n > listed {
			fmt.Fprintf(out, "    and %s more (--json lists them all)\n", term.Number(int64(n-listed)))
		}
		gaps = gaps[n:]
	}
}

var reasonWords = map[snap.Reason]string{
	snap.Excluded:   "left out by a rule",
	snap.Unreadable: "you have no permission to read it",
	snap.OtherMount: "another filesystem is, or was, mounted there",
	snap.TooLarge:   "over home.max_file_size, so it was never saved",
	snap.NoSpace:    "there was no room for it; see snapguard status",
	snap.Pending:    "the capture of home had not reached it",
	snap.Changing:   "it was changing while it was captured",
	snap.Conflict:   "changed again since, or during another session too; --force overrides",
	snap.InUse:      "a program has it open for writing; end that, or use --force",
	snap.Unsaved:    "it could not be saved first, so it is not replaced",
	snap.Damaged:    "its stored data is damaged; see snapguard verify",
	snap.Moved:      "it was moved here, and cannot be put back; move it yourself, or use --force",
	snap.Unwritable: "you have no permission to write it, or to set all its attributes",
}

// A gapGroup is the gaps of one reason, the largest first.
type gapGroup struct {
	reason snap.Reason
	gaps   []snap.Gap
	bytes  int64
}

// groupGaps keeps the order within each group, and puts the largest group first.
func groupGaps(gaps []snap.Gap) (groups []gapGroup) {
	for _, gap := range gaps {
		i := slices.IndexFunc(groups, func(g gapGroup) bool { return g.reason == gap.Reason })
		if i < 0 {
			i, groups = len(groups), append(groups, gapGroup{reason: gap.Reason})
		}
		groups[i].gaps, groups[i].bytes = append(groups[i].gaps, gap), groups[i].bytes+gap.Size
	}
	slices.SortStableFunc(groups, func(a, b gapGroup) int { return cmp.Compare(b.bytes, a.bytes) })
	return groups
}
