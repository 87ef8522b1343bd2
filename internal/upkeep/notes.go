package upkeep

// Upkeep keeps a few notes in the store. Each may be lost or damaged at any time,
// at the cost that its constant states.

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"

	"github.com/snapguard/snapguard/internal/env"
	"github.com/snapguard/snapguard/internal/repo"
	"github.com/snapguard/snapguard/snap"
)

const (
	// Without daysNote, snapshots count as younger.
	daysNote repo.Note[daysByRoot] = "days"
	// Without verdictsNote, snapshots are compared again.
	verdictsNote repo.Note[map[string]bool] = "verdicts"
	// shortageNote is how much was missing when clones or native snapshots were last
	// thinned, until their disks have room again. Without it, those are thinned once more.
	shortageNote repo.Note[int64] = "shortage"
	// Without thinnedNote, the next summary does not say what was dropped for space.
	thinnedNote repo.Note[Thinned] = "thinned"
)

// keyOf names a path in a note. JSON cannot hold every path as it is.
func keyOf(path string) string {
	sum := sha256.Sum256([]byte(path))
	return hex.EncodeToString(sum[:12])
}

// daysByRoot holds the days on which each root had snapshots that are gone now.
// Without them, thinning out would look like time away.
type daysByRoot map[string][]int64

func (d daysByRoot) of(root string) []int64 { return d[keyOf(root)] }

// noteDaysInUse adds the days of the dropped snapshots, and forgets those from
// before each root's oldest one that is left.
func noteDaysInUse(e *env.Env, dropped, left []snap.Snapshot) {
	old := daysNote.Read(e.Repo)
	added := daysOf(dropped)
	now := daysByRoot{}
	changed := false
	for root, kept := range daysOf(left) {
		oldest := slices.Min(kept)
		days := slices.DeleteFunc(slices.Concat(old.of(root), added[root]), func(day int64) bool { return day <= oldest })
		slices.Sort(days)
		days = slices.Compact(days)
		now[keyOf(root)] = days
		changed = changed || !slices.Equal(days, old.of(root))
	}
	if changed {
		_ = daysNote.Write(e.Repo, now) // See daysNote.
	}
}

func daysOf(snapshots []snap.Snapshot) map[string][]int64 {
	days := map[string][]int64{}
	for i := range snapshots {
		for _, root := range snapshots[i].Roots {
			days[root.Path] = append(days[root.Path], snap.DayOf(snapshots[i].Time))
		}
	}
	return days
}

// noteShortage is called before a plan is carried out, and must succeed for that.
func noteShortage(e *env.Env, plan Thinning) error {
	if plan.missing > 0 && len(plan.ids) > 0 {
		e.Repo.SpendReserve()
		return shortageNote.Write(e.Repo, plan.missing)
	}
	if shortageNote.Read(e.Repo) == 0 {
		return nil
	}
	snapshots, err := e.Repo.Snapshots()
	if err != nil {
		return err
	}
	for _, bytes := range lackingDisks(e, snapshots) {
		if bytes > 0 {
			return nil
		}
	}
	return shortageNote.Remove(e.Repo)
}

func noteThinned(e *env.Env, thinned Thinned) {
	_ = thinnedNote.Write(e.Repo, thinnedNote.Read(e.Repo).plus(thinned)) // See thinnedNote.
}

// TakeThinned returns what any process has dropped for space, unasked, since
// the last call. It is for a session's summary.
func TakeThinned(e *env.Env) Thinned {
	thinned := thinnedNote.Read(e.Repo)
	if thinned.Count > 0 {
		_ = thinnedNote.Remove(e.Repo) // At worst it is said twice.
	}
	return thinned
}
