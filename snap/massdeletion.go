package snap

import (
	"cmp"
	"slices"
	"time"
)

const (
	// massFiles gone is a mass deletion, and so is half of a root of massRoot.
	massFiles = 1000
	massRoot  = 20
	// massWindow is how long losses add up. Without it, every root that is
	// tidied now and then would sooner or later show a mass deletion.
	massWindow = day
	// massPause is the longest time between two snapshots of one deletion.
	massPause = 15 * time.Minute
)

// A MassDeletion is 1,000 files of a root, or half of one that had 20 or more,
// gone at once or over several snapshots.
type MassDeletion struct {
	Root string
	// Before is the last good snapshot, and After the first that shows it.
	Before, After ID
	// Files is how many are gone, including those that followed After.
	Files int64
}

// MassDeletions finds the mass deletions in snapshots, which are in the order
// in which they were taken. So is the result. It goes by the counts of files alone.
func MassDeletions(snapshots []Snapshot) []MassDeletion { return Facts{}.MassDeletions(snapshots) }

// MassDeletions is the function of that name, less those that lost no work, and
// with those that are one only by the count of people's own files.
func (f Facts) MassDeletions(snapshots []Snapshot) []MassDeletion {
	var all []deletion
	for _, h := range histories(snapshots) {
		found, _ := h.deletions(f)
		all = append(all, found...)
	}
	slices.SortFunc(all, func(a, b deletion) int { return cmp.Or(a.after.index-b.after.index, cmp.Compare(a.Root, b.Root)) })
	result := make([]MassDeletion, len(all))
	for i := range all {
		result[i] = all[i].MassDeletion
	}
	return result
}

// A history is every capture of one root, in order.
type history struct {
	root string
	// whole are the captures of the whole root, and safety those of the paths
	// that a restore touched.
	whole, safety []capture
	latest        []Part
}

type capture struct {
	*Snapshot
	// index is the snapshot's position among those of all roots.
	index int
	// files is how many paths the root had, if counted is set. gone is how many
	// of the capture before it lacks, however many others it has gained.
	files, gone int64
	counted     bool
	pending     bool
	// age is set by setAges.
	age time.Duration
}

func histories(snapshots []Snapshot) map[string]*history {
	all := map[string]*history{}
	for i := range snapshots {
		s := &snapshots[i]
		for r := range s.Roots {
			root := &s.Roots[r]
			if root.Role == Named {
				continue // It is kept for as long as its session's snapshots are.
			}
			h := all[root.Path]
			if h == nil {
				h = &history{root: root.Path}
				all[root.Path] = h
			}
			t := root.Totals()
			c := capture{Snapshot: s, index: i, files: t.Files + t.Gaps, counted: t.Counted && t.Pending == 0, pending: t.Pending > 0}
			if s.Trigger == BeforeRestore {
				h.safety = append(h.safety, c)
			} else {
				h.add(c, root)
			}
		}
	}
	return all
}

func (h *history) add(c capture, root *Root) {
	for i := range root.Parts {
		// A part that was found unchanged is recorded again, with its old count.
		part := &root.Parts[i]
		if !slices.ContainsFunc(h.latest, func(p Part) bool { return p.Digest.Known() && p.Digest == part.Digest }) {
			c.gone += part.Gone
		}
	}
	h.whole, h.latest = append(h.whole, c), root.Parts
}

type deletion struct {
	MassDeletion
	after, last capture
	// evidence is what retention must keep: each snapshot that may be the last
	// good one, and those by which the deletion is found again.
	evidence []capture
}

// deletions returns the root's mass deletions. If the root is shrinking, it also
// returns the snapshots that would be the last good one should that go on.
func (h *history) deletions(facts Facts) (found []deletion, atRisk []capture) {
	c := counts(slices.DeleteFunc(slices.Clone(h.whole), func(c capture) bool { return !c.counted }))
	// peaks are the positions, within the window and since the last deletion,
	// that have more files than any later one. The first has the most.
	var peaks []int
	floor := 0
	for i := 1; i < len(c); i++ {
		for len(peaks) > 0 && c[peaks[len(peaks)-1]].files <= c[i-1].files {
			peaks = peaks[:len(peaks)-1]
		}
		peaks = append(peaks, i-1)
		// A snapshot stands for the root until the next one, however old it is.
		for c[i].Time.Sub(c[peaks[0]+1].Time) > massWindow {
			peaks = peaks[1:]
		}
		if !c.mass(peaks[0], i) && !c.mass(i-1, i) {
			if c.lostWorkAmongMore(i, h.root, facts) {
				found = h.record(found, c[i-1], c[i], c[i], c[peaks[0]])
				peaks, floor = nil, i
			}
			continue
		}
		enough := i - 1
		for !c.mass(enough, i) {
			enough--
		}
		before, after := c.runStart(enough, floor), i
		for i+1 < len(c) && c.sameRun(i+1, i) {
			i++
		}
		lostWork := func(from, to int) bool {
			if facts.LostWork == nil {
				// The counts are from before a directory that had left was found elsewhere.
				return c[from].Root(h.root).Parts[0].Renames == c[to].Root(h.root).Parts[0].Renames
			}
			return facts.LostWork(h.root, c[from].Snapshot, c[to].Snapshot)
		}
		if lostWork(before, i) || lostWork(peaks[0], i) || lostWork(enough, after) {
			found = h.record(found, c[before], c[after], c[i], c[peaks[0]])
			if enough == after-1 {
				found[len(found)-1].evidence = append(found[len(found)-1].evidence, c[enough])
			}
		}
		peaks, floor = nil, i
	}
	if newest := len(c) - 1; len(peaks) > 0 {
		for _, i := range []int{peaks[0], c.runStart(newest-1, floor)} {
			if c[i].files >= massRoot && c[i].files > c[newest].files {
				atRisk = append(atRisk, c[i])
			}
		}
	}
	return found, atRisk
}

// record adds a deletion, or extends the one before if this only resumes it.
func (h *history) record(found []deletion, before, after, last, peak capture) []deletion {
	resumes := false
	if len(found) > 0 {
		d := &found[len(found)-1]
		resumes = after.Time.Sub(d.last.Time) <= massPause && before.files-d.last.files <= d.Files/10
	}
	if !resumes {
		found = append(found, deletion{MassDeletion: MassDeletion{Root: h.root, Before: before.ID, After: after.ID}, after: after})
	}
	d := &found[len(found)-1]
	d.Files += max(before.files-last.files, after.gone)
	d.last, d.evidence = last, append(d.evidence, peak, before, after, last)
	return found
}

// counts are the captures of a root whose files were all counted.
type counts []capture

// lost returns how many fewer files position i has than the one before.
func (c counts) lost(i int) int64 { return c[i-1].files - c[i].files }

func (c counts) mass(from, to int) bool {
	had, gone := c[from].files, c[from].files-c[to].files
	if from == to-1 {
		gone = max(gone, c[to].gone)
	}
	return gone >= massFiles || had >= massRoot && 2*gone >= had
}

// lostWorkAmongMore reports whether the step to position i is a mass deletion that
// the counts hide, because installed packages or build output outnumber the work.
func (c counts) lostWorkAmongMore(i int, root string, facts Facts) bool {
	if facts.LostWork == nil || max(c.lost(i), c[i].gone) < massRoot/2 {
		return false
	}
	return facts.LostWork(root, c[i-1].Snapshot, c[i].Snapshot)
}

// sameRun reports whether the step to position i belongs to the same deletion
// as the step to its neighbour: it is close in time, and lost more than the odd
// file that ordinary work removes.
func (c counts) sameRun(i, neighbour int) bool {
	lost := c.lost(i)
	return lost > 0 && (lost >= 10 || 20*lost > max(c.lost(neighbour), c[neighbour].gone)) && c[i].Time.Sub(c[neighbour].Time).Abs() <= massPause
}

// runStart goes back from position i to where the losses that follow it began.
func (c counts) runStart(i, floor int) int {
	for i > floor && c.sameRun(i, i+1) {
		i--
	}
	return i
}
