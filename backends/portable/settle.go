package portable

import (
	"slices"
	"strings"
	"time"

	"github.com/snapguard/snapguard/backends/dirtree"
	"github.com/snapguard/snapguard/snap"
)

// attempts is how often a file that changes while it is read is read again.
const attempts = 3

// settle makes each unit, a name and its SQLite sidecar files, show a single
// moment. To a file that has no sidecars that means reading it again if it
// changed meanwhile.
func (c *capture) settle(at walkPos, d *dirtree.Dir, entries []snap.Entry, units []string) ([]snap.Entry, error) {
	slices.Sort(units)
	for _, unit := range slices.Compact(units) {
		names := slices.DeleteFunc(snap.Unit(unit), func(name string) bool { return len(name) > maxName || !at.only.has(name) })
		// A late capture holds only what has been still since its moment.
		for attempt := 0; !c.isLate(); attempt++ {
			stale, err := staleEntries(d, entries, names)
			if err != nil {
				return nil, err
			}
			if len(stale) == 0 {
				break
			}
			if attempt == attempts {
				forFiles(entries, names, func(e *snap.Entry) { e.Torn = e.Gap == 0 })
				break
			}
			time.Sleep(time.Duration(attempt) * time.Millisecond)
			for _, e := range stale {
				if err := c.entry(at.child(d, e.Name), &e); err != nil {
					return nil, err
				}
				i, found := search(entries, e.Name)
				if found {
					entries[i] = e
				} else {
					entries = slices.Insert(entries, i, e)
				}
			}
		}
		shareGap(d, entries, names)
	}
	if at.only != nil || len(units) == 0 {
		return entries, nil
	}
	return dropAbsent(entries), nil
}

const maxName = 255

func dropAbsent(entries []snap.Entry) []snap.Entry {
	return slices.DeleteFunc(entries, func(e snap.Entry) bool { return e.Kind == snap.Absent && e.Gap == 0 })
}

// staleEntries returns a fresh entry for each name that is not on disk as it
// was captured. If there is none, all were in their captured state at once.
func staleEntries(d *dirtree.Dir, entries []snap.Entry, names []string) (stale []snap.Entry, err error) {
	for _, name := range names {
		now, err := d.Stat(name)
		if err != nil {
			return nil, err
		}
		was := &snap.Entry{}
		i, found := search(entries, name)
		if found {
			was = &entries[i]
		}
		if isStale(was, &now) {
			stale = append(stale, now)
		}
	}
	return stale, nil
}

// isStale reports whether a path that was captured as was must be read again.
func isStale(was, now *snap.Entry) bool {
	switch {
	case was.Gap == snap.Changing || was.Torn:
		return true
	case was.Gap != 0, was.Kind == snap.Absent && now.Gap != 0:
		return false // It would be left out again.
	case was.Kind != now.Kind:
		return true
	default:
		return was.Kind == snap.File && !isStill(was, now)
	}
}

// isStill is Untouched for a file whose ctime was too recent to keep.
func isStill(was, now *snap.Entry) bool {
	if was.Stamp.Ctime != (snap.Time{}) {
		return was.Untouched(now)
	}
	return was.Stamp.Inode == now.Stamp.Inode && was.Size == now.Size && was.Mtime == now.Mtime
}

// shareGap leaves out all of a database if any of it is left out, since a part
// is worse than nothing. The -shm file does not count: SQLite rebuilds it.
func shareGap(d *dirtree.Dir, entries []snap.Entry, names []string) {
	var why snap.Reason
	forFiles(entries, names, func(e *snap.Entry) {
		if e.Gap != 0 && e.Gap != snap.Excluded && !strings.HasSuffix(e.Name, "-shm") && (why == 0 || why == snap.Pending) {
			why = e.Gap
		}
	})
	if why != 0 && isDatabase(d, entries, names) {
		forFiles(entries, names, func(e *snap.Entry) {
			if e.Gap == 0 || e.Gap == snap.Pending {
				markGap(e, why)
			}
		})
	}
}

// isDatabase reads the files on disk, including those that the capture leaves out.
func isDatabase(d *dirtree.Dir, entries []snap.Entry, names []string) bool {
	var files []snap.Node
	forFiles(entries, names, func(e *snap.Entry) {
		files = append(files, snap.Node{Entry: e, In: d}.WithGap(0))
	})
	return len(files) > 1 && snap.MayBeDatabase(files...)
}

func forFiles(entries []snap.Entry, names []string, visit func(*snap.Entry)) {
	for _, name := range names {
		i, found := search(entries, name)
		if found && entries[i].Kind == snap.File {
			visit(&entries[i])
		}
	}
}

func search(entries []snap.Entry, name string) (int, bool) {
	return slices.BinarySearchFunc(entries, name, func(e snap.Entry, name string) int { return strings.Compare(e.Name, name) })
}
