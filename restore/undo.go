package restore

import "github.com/snapguard/snapguard/snap"

// undoScope settles the paths that the undone session did not change, or is
// not known to have changed.
func (p *planner) undoScope(at *planPath) (o *op, settled bool) {
	want, since := at.want, at.since
	switch {
	case want.Gap != 0:
		// The source does not cover the path. It is listed only if the user named it,
		// or if its kind, size or mtime shows that the session changed it.
		changed := showsChange(want, since)
		return nil, !changed && !p.named[at.path]
	case since.Gap == snap.Outside || since.Gap == snap.Excluded && want.Kind == snap.Absent:
		return nil, true
	case since.Gap == snap.Unreadable && at.have.Mode == since.Mode, since.Gap == snap.Excluded, since.Gap != 0 && p.Force:
		at.undo, at.since = false, snap.Unknown(0)
		return nil, false
	case since.Kind == snap.File && (since.Gap == snap.TooLarge || since.Gap == snap.NoSpace):
		if p.leftAsItIs(*at) {
			at.undo, at.since = false, snap.Unknown(0)
			return nil, false
		}
		return p.conflictUnlessUndone(*at), true
	case since.Gap == snap.Pending && !p.named[at.path] && !p.onWay[at.path]:
		return nil, true
	case since.Gap != 0:
		return at.skipped(since.Gap), true
	}
	unchanged := want.Kind == since.Kind && want.SameMetadata(since.Entry) && want.Mtime == since.Mtime
	return nil, unchanged && (want.Kind == snap.Absent || want.Digest.Known() && want.Digest == since.Digest)
}

// leftAsItIs reports whether a file that Since had no room for is still as the
// session left it. Since knows its size and mode, and the clock tells the rest.
func (p *planner) leftAsItIs(at planPath) bool {
	have, since := at.have, at.since
	if have.Kind != snap.File || have.Size != since.Size || have.Mode != since.Mode {
		return false
	}
	if p.Contested != nil && p.Contested(at.path) {
		return false
	}
	changed := have.Stamp.Ctime
	if changed == (snap.Time{}) { // It was too recent to be recorded.
		changed = have.Mtime
	}
	return !changed.Time().After(p.SinceTime)
}

// conflictUnlessUndone lists a path as a conflict, if there is anything to take back.
func (p *planner) conflictUnlessUndone(at planPath) *op {
	undone, err := sameState(at.want, at.have)
	if undone && err == nil || !p.permitted(at) && !p.onWay[at.path] {
		return nil
	}
	return at.skipped(snap.Conflict)
}

// undoVerdict decides on a path that differs between the source and the disk.
// It returns an op only for a conflict.
func (p *planner) undoVerdict(at planPath) (conflict *op, allowed bool, err error) {
	unchanged, err := at.sameWork(at.want, at.since)
	if err != nil {
		return nil, false, err
	}
	untouched, err := at.sameWork(at.since, at.have)
	if err != nil {
		return nil, false, err
	}
	if unchanged {
		// At most the mtime changed, which is no reason for a conflict.
		return nil, untouched && at.have.Mtime == at.since.Mtime && at.want.Mtime != at.since.Mtime, nil
	}
	if p.Force || untouched && (p.Contested == nil || !p.Contested(at.path)) {
		return nil, true, nil
	}
	undone, err := at.sameWork(at.want, at.have)
	if undone || err != nil {
		return nil, false, err
	}
	return at.skipped(snap.Conflict), false, nil
}

// sameState compares all but the mtime and, of a directory, what is in it.
func sameState(a, b snap.Node) (bool, error) {
	if a.Gap != 0 || b.Gap != 0 || !a.SameMetadata(b.Entry) {
		return false, nil
	}
	return snap.SameContent(a, b)
}
