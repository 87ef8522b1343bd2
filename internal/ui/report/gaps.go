package report

import (
	"cmp"
	"slices"

	"github.com/snapguard/snapguard/snap"
)

// A GapGroup is the gaps that have one reason, and the sum of their sizes.
type GapGroup struct {
	Reason snap.Reason
	Gaps   []snap.Gap
	Bytes  int64
}

// GroupGaps sorts gaps by reason, with the largest group first. Within a group
// they keep their order.
func GroupGaps(gaps []snap.Gap) []GapGroup {
	var groups []GapGroup
	for _, gap := range gaps {
		i := slices.IndexFunc(groups, func(g GapGroup) bool { return g.Reason == gap.Reason })
		if i < 0 {
			i = len(groups)
			groups = append(groups, GapGroup{Reason: gap.Reason})
		}
		groups[i].Gaps = append(groups[i].Gaps, gap)
		groups[i].Bytes += gap.Size
	}
	slices.SortStableFunc(groups, func(a, b GapGroup) int { return cmp.Compare(b.Bytes, a.Bytes) })
	return groups
}
