package restore

import (
	"cmp"
	"maps"
	"slices"

	"github.com/snapguard/snapguard/snap"
)

// byRank groups a directory's ops by rank, the lowest first. Within a group they
// keep their order.
func byRank(ops []*op) [][]*op {
	if len(ops) == 0 {
		return nil
	}
	if !slices.ContainsFunc(ops, func(o *op) bool { return o.rank != ops[0].rank }) {
		return [][]*op{ops}
	}
	groups := map[int][]*op{}
	for _, o := range ops {
		groups[o.rank] = append(groups[o.rank], o)
	}
	var ordered [][]*op
	for _, rank := range slices.Sorted(maps.Keys(groups)) {
		ordered = append(ordered, groups[rank])
	}
	return ordered
}

// firstSkip returns why some path at or below the ops was not restored, or zero.
func firstSkip(ops []*op) snap.Reason {
	for _, o := range ops {
		if why := cmp.Or(o.skip, firstSkip(o.children)); why != 0 {
			return why
		}
	}
	return 0
}

// skipAll gives up whatever the ops would have changed.
func skipAll(ops []*op, why snap.Reason) {
	for _, o := range ops {
		if o.changes() {
			o.skip, o.children = why, nil
		}
		skipAll(o.children, why)
	}
}
