package catalog

import (
	"os"

	"github.com/snapguard/snapguard/snap"
)

// A Want says what an excerpt must hold. Each one holds the last snapshot of every
// directory that has been a root, and the oldest of each session that it holds any of.
type Want struct {
	// Named adds the last snapshot of each path that a tool call has named.
	Named bool
	// Entries adds the last RecentEntries entries of every workspace, and as many timed ones.
	Entries bool
	// Sessions adds these sessions, and all that was recorded from their beginning to their
	// end, or to now if they have none. The sessions that ran meanwhile come whole. So do
	// the safety snapshots since, with their sources.
	Sessions []snap.ID
}

// An Excerpt is some of a catalog's snapshots, in order.
type Excerpt struct {
	Contents
	// Whole is set if it is known to be all of them.
	Whole bool
	// OtherEntries counts the entries that it leaves out.
	OtherEntries int
}

// Excerpt is Read for a caller that needs only some snapshots. A snapshot that is not
// among them may well exist, so nothing may be dropped or collected on their word.
func (c Catalog) Excerpt(want Want) (Excerpt, error) {
	var e Excerpt
	if c.through(func(v *view, first *os.File) (read bool) { e, read = v.excerpt(first, want); return read }) {
		return e, nil
	}
	contents, err := c.Read()
	return Excerpt{Contents: contents, Whole: true}, err
}

func (v *view) excerpt(first *os.File, want Want) (Excerpt, bool) {
	chosen, safeties := v.rows.choose(want)
	sources := map[snap.ID]bool{}
	for _, i := range safeties {
		s := v.record(first, i)
		if s == nil {
			return Excerpt{}, false
		}
		sources[s.Reversal.Source] = true
	}
	e, count := Excerpt{Contents: Contents{Lost: v.lost}}, 0
	for i := len(chosen) - 1; i >= 0; i-- {
		r := v.rows.at(i)
		if chosen[i] || len(sources) > 0 && sources[snap.ID(r[:sessionAt])] {
			chosen[i], chosen[r.first()] = true, true
			count++
		} else if r.first() == i {
			e.OtherEntries++
		}
	}
	e.Snapshots = make([]snap.Snapshot, 0, count)
	for i, isChosen := range chosen {
		if !isChosen {
			continue
		}
		s := v.record(first, i)
		if s == nil {
			return Excerpt{}, false
		}
		e.Snapshots = append(e.Snapshots, *s)
	}
	return e, true
}

// choose returns, by position, which snapshots are wanted as far as the rows tell, and
// the safety snapshots whose sources are wanted too.
func (t rows) choose(want Want) (chosen []bool, safeties []int) {
	wanted := lastOfRoot | inTail
	if want.Named {
		wanted |= lastOfNamed
	}
	if want.Entries {
		wanted |= recentEntry
	}
	// ends has the last position of each wanted session, by its first.
	earliest, ends := t.len(), map[int]int{}
	for _, id := range want.Sessions {
		last := t.lastOf(id)
		if last < 0 {
			continue
		}
		first := t.at(last).first()
		if !t.at(last).has(sessionEnd) {
			last = t.len()
		}
		earliest, ends[first] = min(earliest, first), last
	}
	// An entry ran meanwhile if it has a snapshot after a wanted session's first, and began before that one's end.
	chosen = make([]bool, t.len())
	for i, reach := earliest, 0; i < t.len(); i++ {
		r := t.at(i)
		if r.first() == i {
			reach = max(reach, ends[i])
		}
		if r.has(safety) {
			safeties = append(safeties, i)
		}
		if r.first() <= reach || r.has(safety) {
			chosen[r.first()] = true
		}
	}
	// Backwards, so that what is chosen for its marks does not bring its session along.
	for i := t.len() - 1; i >= 0; i-- {
		r := t.at(i)
		chosen[i] = chosen[r.first()] || r.has(wanted)
	}
	return chosen, safeties
}
