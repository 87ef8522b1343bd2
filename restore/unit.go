package restore

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/snapguard/snapguard/snap"
)

// findUnits returns the members of each SQLite database in a directory that has
// a sidecar file, by the database's name. In an undo, a log that the undone work left
// counts even if it is gone: closing the database has moved its rows to the file.
func findUnits(l *listings, names []string) map[string][]string {
	isFile := func(name string) bool {
		want, have := l.want.Get(name).Kind, l.have.Get(l.liveName(name)).Kind
		return want == snap.File || have == snap.File && want == snap.Absent
	}
	var units map[string][]string
	for _, name := range names {
		db := snap.Database(name)
		var files []snap.Node
		if db == name {
			leftLog := l.since.Get(l.liveName(db) + logSuffix)
			if !leftLog.Present() || leftLog.Kind != snap.File {
				continue
			}
			files = append(files, leftLog)
		}
		if snap.Database(db) != db || !isFile(name) || !isFile(db) {
			continue
		}
		members := slices.DeleteFunc(snap.Unit(db), func(name string) bool { return !isFile(name) })
		for _, member := range members {
			// What a rule excludes can still be read on disk.
			files = append(files, l.want.Get(member), l.have.Get(l.liveName(member)).WithGap(0))
		}
		if !snap.MayBeDatabase(files...) {
			continue
		}
		if units == nil {
			units = map[string][]string{}
		}
		units[db] = members
	}
	return units
}

// unit plans a database and its sidecars, which change together or not at all.
// The database is members[0].
func (p *planner) unit(dir planPath, l *listings, members []string) ([]*op, error) {
	paths := make([]planPath, len(members))
	inScope := false
	for i, name := range members {
		paths[i] = p.child(dir, l, name)
		inScope = inScope || paths[i].inScope
	}
	db := paths[0]
	if !inScope || p.limit(db) >= IfMissing && db.have.Kind != snap.Absent {
		return nil, nil
	}
	for i := range paths {
		paths[i].inScope, paths[i].policy = true, db.policy
	}
	switch p.judgeDatabase(paths[0], p.child(dir, l, db.name+logSuffix)) {
	case byFiles:
	case nothingToUndo:
		return nil, nil
	case writtenAgain:
		return p.replaceUnit(paths, []*op{db.skipped(snap.Conflict)})
	case takeBackWhole:
		for i := range paths {
			if !strings.HasSuffix(paths[i].name, "-journal") {
				paths[i].since = paths[i].have
			}
		}
	}
	var ops []*op
	for i := range paths {
		if i > 0 && db.want.Present() && (logDiffers(paths[i]) || p.isStrayLog(paths[i])) {
			ops = append(ops, paths[i].op(remove))
			continue
		}
		o, err := p.visit(paths[i])
		if err != nil {
			return nil, err
		}
		if o != nil {
			ops = append(ops, o)
		}
	}
	if !slices.ContainsFunc(ops, func(o *op) bool { return o.action > adjust || o.skip != 0 }) {
		return ops, nil
	}
	return p.replaceUnit(paths, ops)
}

// isStrayLog reports whether a sidecar holds rows that the source's database never
// had. It must go even where nothing else is removed, or the copy would not be one.
func (p *planner) isStrayLog(at planPath) bool {
	isNew := at.want.Gap == 0 && at.want.Kind == snap.Absent && at.have.Size > 0
	return isNew && !at.undo && !isIndex(at) && p.limit(at) == Gain
}

// logDiffers reports whether a sidecar that a rule excludes is seen to hold other
// rows than it did. The database has then changed, even if its own file has not.
func logDiffers(at planPath) bool {
	excluded := at.want.Gap == snap.Excluded || at.want.Gap == 0 && at.want.Kind == snap.Absent && at.have.Gap == snap.Excluded
	later := at.have
	if at.undo {
		later = at.since
	}
	return excluded && !isIndex(at) && at.want.Size != later.Size
}

// isIndex reports whether a member is the -shm file. It holds no data, and
// readers write to it too.
func isIndex(at planPath) bool { return strings.HasSuffix(at.name, "-shm") }

// replaceUnit rewrites every member, so that no process that has one of the old
// files open can mix it with the new ones.
func (p *planner) replaceUnit(paths []planPath, planned []*op) (ops []*op, err error) {
	db := paths[0]
	orphaned := db.have.Kind != snap.File && db.want.Kind == snap.File
	var why snap.Reason
	var lacking []*op
	for _, at := range slices.Backward(paths) {
		o := at.op(write)
		i := slices.IndexFunc(planned, func(other *op) bool { return other.name == o.name })
		if i >= 0 {
			o = planned[i] // It knows how to empty a directory that is in the way.
		}
		if o.skip != snap.InUse || !orphaned {
			why = cmp.Or(why, o.skip)
		}
		if at.want.Gap == snap.Outside {
			o.action = keep
			continue
		}
		if at.want.Gap == snap.Excluded && at.path != db.path {
			// The source lacks the rows in this log, and the one on disk would
			// corrupt the older database. So it goes, or the whole unit stays.
			lacksRows := at.want.Size > 0 && !isIndex(at)
			if lacksRows && !orphaned && !p.Force {
				why = cmp.Or(why, snap.Excluded)
			}
			o.skip, o.want, at.want = 0, snap.Absent, snap.Unknown(0)
			if at.have.Kind == snap.Absent {
				o.action = keep
				if lacksRows {
					lacking = append(lacking, at.skipped(snap.Excluded))
				}
				continue
			}
		}
		if at.path == db.path && at.have.Gap == snap.Excluded && at.want.Kind == snap.Absent {
			why = cmp.Or(why, snap.Excluded) // A new log is no reason to remove a database that is left out.
		}
		o.action = write
		if at.want.Kind == snap.Absent {
			o.action = remove
		}
		objection, err := p.memberObstacle(at, orphaned)
		if err != nil {
			return nil, err
		}
		why = cmp.Or(why, objection)
		o.inUnit, o.orphaned = true, orphaned
		ops = append(ops, o)
	}
	var holder Program
	for _, at := range paths {
		if why == snap.InUse && at.have.Kind == snap.File {
			holder = cmp.Or(holder, p.writers.holder(at.have.Entry))
		}
	}
	for _, o := range ops {
		o.skip, o.holder = why, &holder
		if why != 0 {
			o.children = nil
		}
	}
	return append(ops, lacking...), nil
}

func (p *planner) memberObstacle(at planPath, orphaned bool) (snap.Reason, error) {
	if at.want.Gap != 0 {
		return at.want.Gap, nil
	}
	if at.undo && !p.Force && !orphaned && !isIndex(at) {
		untouched, err := sameState(at.since, at.have)
		if !untouched {
			return snap.Conflict, err
		}
	}
	if orphaned {
		at.have = snap.Unknown(0)
	}
	why, err := p.obstacle(at)
	if errors.Is(err, snap.ErrDamaged) {
		return snap.Damaged, nil
	}
	return why, err
}
