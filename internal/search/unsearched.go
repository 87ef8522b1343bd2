package search

import (
	"cmp"
	"slices"
	"sync"

	"github.com/snapguard/snapguard/snap"
)

// Unsearched is what a walk could not look into. Whatever was not found may be there.
type Unsearched struct {
	// Damaged has each path once, with the newest snapshot in which it is damaged.
	Damaged []Damage
	// Gaps has each path that some snapshot does not cover, once. Both are sorted by path.
	Gaps []snap.Gap

	mu sync.Mutex
}

// A Damage is a file or a directory whose stored data cannot be read.
type Damage struct {
	Path     string
	Snapshot snap.ID
	Err      error
}

func (u *Unsearched) noteDamage(damage Damage) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.Damaged = append(u.Damaged, damage)
}

func (u *Unsearched) noteGap(gap snap.Gap) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.Gaps = append(u.Gaps, gap)
}

// noteGaps notes the newest gap among the versions of a path. A file that only waited
// its turn, and that a later snapshot holds, is not one.
func (u *Unsearched) noteGaps(path string, versions []Version) {
	isHeldLater := false
	for i := range versions {
		v := &versions[i]
		why := v.Gap
		if why == 0 && v.Rest != snap.Outside {
			why = v.Rest
		}
		if why != 0 && (why != snap.Pending || !isHeldLater) {
			u.noteGap(snap.Gap{Path: path, Reason: why, Size: v.Size})
			return
		}
		isHeldLater = isHeldLater || v.Present()
	}
}

func (u *Unsearched) sort() {
	slices.SortStableFunc(u.Damaged, func(a, b Damage) int { return snap.ComparePaths(a.Path, b.Path) })
	u.Damaged = slices.CompactFunc(u.Damaged, func(a, b Damage) bool { return a.Path == b.Path })
	slices.SortFunc(u.Gaps, func(a, b snap.Gap) int {
		return cmp.Or(snap.ComparePaths(a.Path, b.Path), cmp.Compare(a.Reason, b.Reason))
	})
	u.Gaps = slices.CompactFunc(u.Gaps, func(a, b snap.Gap) bool { return a.Path == b.Path })
}

// overlaps reports whether anything at, above or below a path was not searched.
func (u *Unsearched) overlaps(path string) bool {
	overlaps := func(other string) bool { return snap.Within(path, other) || snap.Within(other, path) }
	return slices.ContainsFunc(u.Gaps, func(gap snap.Gap) bool { return overlaps(gap.Path) }) ||
		slices.ContainsFunc(u.Damaged, func(damage Damage) bool { return overlaps(damage.Path) })
}
