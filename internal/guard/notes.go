package guard

// Upkeep keeps a few notes in the store. Each is a small file that may be lost
// or damaged at any time, at the cost that its constant states.

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"os"
	"slices"

	"github.com/snapguard/snapguard/internal/storage/wire"
	"github.com/snapguard/snapguard/internal/sys/durable"
	"github.com/snapguard/snapguard/snap"
)

// A note is the name of a file that holds a T, as JSON with a checksum.
type note[T any] string

const (
	// Without daysNote, snapshots count as younger.
	daysNote note[daysByRoot] = "days"
	// Without verdictsNote, snapshots are compared again.
	verdictsNote note[map[string]bool] = "verdicts"
	// Without shortageNote, clones and native snapshots are thinned once more.
	shortageNote note[int64] = "shortage"
	// Without thinnedNote, the next summary does not say what was dropped for space.
	thinnedNote note[Thinned] = "thinned"
)

// read returns the zero value for a note that is missing or damaged.
func (n note[T]) read(g *Guard) T {
	var value, zero T
	sealed, err := os.ReadFile(g.store.Path(string(n)))
	data, sound := wire.CheckCRC(sealed)
	if err != nil || !sound || json.Unmarshal(data, &value) != nil {
		return zero
	}
	return value
}

func (n note[T]) write(g *Guard, value T) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return g.store.Write(string(n), wire.AppendCRC(data, 0))
}

func (n note[T]) remove(g *Guard) error { return durable.Remove(g.store.Path(string(n))) }

// keyOf names a path in a note. JSON cannot hold every path as it is.
func keyOf(path string) string {
	sum := sha256.Sum256([]byte(path))
	return hex.EncodeToString(sum[:12])
}

// daysByRoot holds the days on which each root had snapshots that are gone now.
// Without them, thinning out would look like time away.
type daysByRoot map[string][]int64

func (d daysByRoot) of(root string) []int64 { return d[keyOf(root)] }

func (g *Guard) daysInUse() daysByRoot { return daysNote.read(g) }

// noteDaysInUse adds the days of the dropped snapshots, and forgets those from
// before each root's oldest one that is left.
func (g *Guard) noteDaysInUse(dropped, left []snap.Snapshot) {
	old := g.daysInUse()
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
		_ = daysNote.write(g, now) // See daysNote.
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

// lastShortage returns how much was missing when clones or native snapshots were
// last thinned, or zero if their disks have had room since.
func (g *Guard) lastShortage() int64 { return shortageNote.read(g) }

// noteShortage is called before a plan is carried out, and must succeed for that.
func (g *Guard) noteShortage(plan thinning) error {
	if plan.missing > 0 && len(plan.ids) > 0 {
		g.store.SpendReserve()
		return shortageNote.write(g, plan.missing)
	}
	if g.lastShortage() == 0 {
		return nil
	}
	snapshots, err := g.Snapshots()
	if err != nil {
		return err
	}
	for _, bytes := range g.lackingDisks(snapshots) {
		if bytes > 0 {
			return nil
		}
	}
	return shortageNote.remove(g)
}

func (g *Guard) noteThinned(thinned Thinned) {
	_ = thinnedNote.write(g, thinnedNote.read(g).plus(thinned)) // See thinnedNote.
}

// TakeThinned returns what any process has dropped for space, unasked, since
// the last call. It is for a session's summary.
func (g *Guard) TakeThinned() Thinned {
	thinned := thinnedNote.read(g)
	if thinned.Count > 0 {
		_ = thinnedNote.remove(g) // At worst it is said twice.
	}
	return thinned
}

// keepConfig makes a sound configuration the store's last good copy.
func (g *Guard) keepConfig() {
	err := g.store.KeepConfig(g.Config.Source)
	if isFull(err) {
		g.store.SpendReserve()
		err = g.store.KeepConfig(g.Config.Source)
	}
	if err != nil {
		g.Warn("the store has no copy of the configuration: " + err.Error())
	}
}
