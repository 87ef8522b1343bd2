package portable

import (
	"slices"
	"strings"
	"time"

	"github.com/snapguard/snapguard/backends/dirtree"
	"github.com/snapguard/snapguard/snap"
)

// attempts is how often a file that changes while it is read is read again. An
// attempt ends at the first sign of a change, so one that fails stores little.
const attempts = 6

// firstRead is entry for a path in a directory. A restless one must be settled
// afterwards: it changed while it was read, or it may be part of a database, and
// is then not read here at all.
func (c *capture) firstRead(at walkPos, e *snap.Entry) (restless bool, err error) {
	mayBeRead := c.store.name != snap.Copy || !c.isTooLarge(at, e)
	if !c.isLate() && e.Gap == 0 && (isSidecar(e) || mayBeRead && hasDatabaseHeader(at.in, e)) {
		e.Gap = snap.Changing
		return true, nil
	}
	listed := *e
	err = c.entry(at, e)
	moved := e.Kind == snap.File && e.Gap == 0 && (e.Torn || !listed.Untouched(e))
	return moved || isSidecar(&listed) || e.Gap == snap.Changing, err
}

// settle makes the unit of each restless entry show a single moment.
func (c *capture) settle(at walkPos, d *dirtree.Dir, entries []snap.Entry, restless []bool) ([]snap.Entry, error) {
	units := map[string]*unit{}
	group := c.pool.Group()
	for i := range entries {
		if name := snap.Database(entries[i].Name); restless[i] && units[name] == nil {
			units[name] = c.newUnit(at, d, name, entries)
			group.Go(units[name].settle)
		}
	}
	if err := group.Wait(); err != nil || len(units) == 0 {
		return entries, err
	}
	var added []snap.Entry
	for _, u := range units {
		for _, e := range u.files {
			if i, found := search(entries, e.Name); found {
				entries[i] = e
			} else if e.Kind != snap.Absent {
				added = append(added, e)
			}
		}
	}
	if len(added) > 0 {
		entries = append(entries, added...)
		slices.SortFunc(entries, func(a, b snap.Entry) int { return strings.Compare(a.Name, b.Name) })
	}
	if at.only != nil {
		return entries, nil
	}
	return dropAbsent(entries), nil
}

func dropAbsent(entries []snap.Entry) []snap.Entry {
	return slices.DeleteFunc(entries, func(e snap.Entry) bool { return e.Kind == snap.Absent && e.Gap == 0 })
}

// A unit is a name and those that its SQLite sidecar files would have.
type unit struct {
	*capture
	at   walkPos
	dir  *dirtree.Dir
	name string
	// files are as they were captured, the absent ones too.
	files []snap.Entry
}

func (c *capture) newUnit(at walkPos, d *dirtree.Dir, name string, entries []snap.Entry) *unit {
	const maxName = 255
	u := &unit{capture: c, at: at, dir: d, name: name}
	names := snap.Unit(name)
	if snap.Database(name) != name { // A sidecar has none of its own, and is in another unit.
		names = names[1:]
	}
	for _, member := range names {
		if i, found := search(entries, member); found {
			u.files = append(u.files, entries[i])
		} else if len(member) <= maxName && at.only.has(member) {
			u.files = append(u.files, snap.Entry{Name: member})
		}
	}
	return u
}

func (u *unit) settle() error {
	// A late capture holds only what has been still since its moment.
	if !u.isLate() {
		if err := u.readStale(); err != nil {
			return err
		}
	}
	u.shareGap()
	return nil
}

func (u *unit) readStale() error {
	var stale []*snap.Entry
	for i := range u.files {
		now, err := u.dir.Stat(u.files[i].Name)
		if err != nil {
			return err
		}
		if isStale(&u.files[i], &now) {
			stale = append(stale, &u.files[i])
		}
	}
	if len(stale) > 0 && u.isDatabase() {
		return u.settleDatabase()
	}
	for _, e := range stale {
		if err := u.settleFile(e); err != nil {
			return err
		}
	}
	return nil
}

// settleFile reads a file until it has a state that the file really had. Failing
// that, it keeps what it read first, as torn.
func (u *unit) settleFile(e *snap.Entry) error {
	for attempt := range attempts {
		time.Sleep(time.Duration(attempt) * time.Millisecond)
		var earlier *snap.Entry
		if e.Present() && e.Kind == snap.File {
			earlier = e
		}
		next, err := u.read(e.Name, earlier)
		if err != nil {
			return err
		}
		if next.Gap == snap.Changing && earlier != nil {
			continue
		}
		isPrefix := earlier != nil && next.Present() && hasGrown(earlier, &next)
		u.replace(e, next)
		now, err := u.dir.Stat(e.Name)
		if err != nil || isPrefix || !isStale(e, &now) {
			return err
		}
	}
	e.Torn = e.Present() && e.Kind == snap.File
	return nil
}

// read captures a name afresh. With earlier, a file that changes other than by
// growing from that is a Changing gap, and not a torn copy.
func (u *unit) read(name string, earlier *snap.Entry) (snap.Entry, error) {
	e, err := u.dir.Stat(name)
	if err != nil {
		return e, err
	}
	at := u.at.child(u.dir, name)
	at.earlier = earlier
	err = u.entry(at, &e)
	return e, err
}

// replace also removes the clone of e, if this capture made it for e alone.
func (u *unit) replace(e *snap.Entry, next snap.Entry) {
	if e.Kind == snap.File && e.Stamp.Links == 1 && e.Ref != next.Ref && e.Ref != u.dir.Known(e.Name).Ref {
		if l, err := layoutOf(e); err == nil {
			u.store.discard(l)
		}
	}
	*e = next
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

func search(entries []snap.Entry, name string) (int, bool) {
	return slices.BinarySearchFunc(entries, name, func(e snap.Entry, name string) int { return strings.Compare(e.Name, name) })
}
