package restore

import (
	"errors"
	"slices"

	"github.com/snapguard/snapguard/internal/sys/inode"
	"github.com/snapguard/snapguard/snap"
)

// A planPath is one path in the source, on disk and, for an undo, in Since.
type planPath struct {
	path string
	// name is the last part of the path, as the source spells it.
	name              string
	want, have, since snap.Node
	policy            Policy
	// inScope is false for the directories on the way to what was named.
	inScope bool
	undo    bool
	// begun is set at and below the paths of Request.Begun.
	begun bool
	git   gitZone
}

// arrive works out what applies to a path that has its parent's settings.
func (p *planner) arrive(at planPath) planPath {
	at.inScope = at.inScope || p.named[at.path]
	at.begun = at.begun || p.Begun[at.path]
	if p.Policy != nil {
		if policy := p.Policy(at.path); policy != Inherit {
			at.policy = policy
		}
	}
	return at
}

// limit returns the policy in force.
func (p *planner) limit(at planPath) Policy {
	if at.git == inObjects {
		return max(at.policy, p.Floor, Gain)
	}
	return max(at.policy, p.Floor)
}

// unfinished reports whether a restore that was cut off made this directory. The
// user did not make it, so it is no conflict, and it still counts as missing.
func (at planPath) unfinished() bool {
	return at.begun && at.want.Kind == snap.Dir && at.have.Kind == snap.Dir
}

func (at planPath) op(action action) *op {
	return &op{name: at.name, action: action, want: at.want.Kind, have: at.have.Kind, torn: at.want.Torn, size: at.have.Size, mtime: at.have.Mtime}
}

func (at planPath) skipped(why snap.Reason) *op {
	o := at.op(keep)
	o.skip = why
	return o
}

// visit plans a path and all below it. Nil means that there is nothing to do
// and nothing to say.
func (p *planner) visit(at planPath) (*op, error) {
	o, err := p.decide(at)
	if errors.Is(err, snap.ErrDamaged) {
		return at.skipped(snap.Damaged), nil
	}
	if why := snap.GapOf(err); why != 0 {
		return p.unknownOnDisk(at, why), nil
	}
	if o != nil && o.skip == snap.InUse {
		o.holder = new(p.writers.holder(at.have.Entry))
	}
	return o, err
}

func (p *planner) decide(at planPath) (o *op, err error) {
	policy := p.limit(at)
	gone := at.have.Kind == snap.Absent && at.have.Gap == 0 || at.unfinished()
	if !p.onWay[at.path] && (policy == Leave || policy == IfGone && !gone) {
		return nil, nil
	}
	if at.undo {
		o, settled := p.undoScope(&at)
		if settled {
			return o, nil
		}
	}
	if at.want.Gap != 0 {
		return p.unknownInSource(at), nil
	}
	// A rule must not hide a path that the source lists. A safety snapshot lists
	// absent paths too, and only a listed node has a name.
	if at.have.Gap == snap.Excluded && at.want.Name != "" && p.Include != nil {
		at.have, err = p.Include(at.have)
		if err != nil {
			return nil, err
		}
	}
	switch {
	case at.have.Gap == snap.Excluded && !p.named[at.path] && !p.onWay[at.path]:
		return nil, nil
	case at.have.Gap != 0:
		return p.unknownOnDisk(at, at.have.Gap), nil
	case at.want.Kind == snap.Dir || at.have.Kind == snap.Dir:
		return p.dir(at)
	case !at.inScope:
		return nil, nil
	}
	return p.leaf(at)
}

// unknownInSource leaves alone a path that the source does not cover. It lists the
// path as skipped, unless a rule left it out or it is not seen to have changed.
func (p *planner) unknownInSource(at planPath) *op {
	why := at.want.Gap
	differs := showsChange(at.want, at.have)
	switch {
	case why == snap.Outside:
		return nil
	case p.named[at.path] || p.onWay[at.path]:
	case why == snap.Excluded || why == snap.OtherMount:
		return nil
	case why == snap.Pending && at.want.Kind == snap.Dir: // There is no telling what is missing in it.
	case !differs && (why == snap.TooLarge || p.limit(at) >= IfMissing):
		return nil
	}
	return at.skipped(why)
}

// showsChange reports whether stat tells a later state of a path from one that is not held.
func showsChange(unheld, later snap.Node) bool {
	rewritten := unheld.Kind == snap.File && snap.StatChange(unheld.Entry, later.Entry) == snap.Modified
	return later.Kind != unheld.Kind || later.Size != unheld.Size || rewritten && unheld.Gap != snap.Excluded
}

func (p *planner) unknownOnDisk(at planPath, why snap.Reason) *op {
	if why == snap.Unreadable && at.have.Kind != snap.Absent && inode.Mine(at.have.UID) && !p.Unlocked {
		p.locked.Store(true)
		return at.op(adjust)
	}
	if p.limit(at) >= IfMissing && at.want.Kind != snap.Dir {
		return nil
	}
	return at.skipped(why)
}

// permitted reports whether the policy lets the path itself change.
func (p *planner) permitted(at planPath) bool {
	switch policy := p.limit(at); {
	case !at.inScope || policy == Leave:
		return false
	case policy >= IfMissing:
		return at.have.Kind == snap.Absent || at.unfinished()
	default:
		return policy == Exact || at.want.Kind != snap.Absent
	}
}

// leaf plans a path that is a directory on neither side.
func (p *planner) leaf(at planPath) (*op, error) {
	if !p.permitted(at) || at.want.Kind == snap.Absent && at.have.Kind == snap.Absent {
		return nil, nil
	}
	action, err := p.difference(at)
	if err != nil {
		return nil, err
	}
	if at.undo && action != keep {
		o, allowed, err := p.undoVerdict(at)
		if !allowed {
			return o, err
		}
	}
	o := at.op(action)
	o.onlyTime = action == adjust && metadataMatches(at.want.Entry, at.have.Entry)
	if action == write || action == remove {
		o.identity = identityOf(at.want.Entry)
		if action == remove {
			o.identity = identityOf(at.have.Entry)
		}
		o.skip, err = p.obstacle(at)
		if err != nil {
			return nil, err
		}
	}
	if o.skip == 0 && (at.want.Stamp.Links > 1 || at.have.Stamp.Links > 1) && (action != keep || !at.undo) {
		p.noteLinked(at, o)
	} else if action == keep {
		return nil, nil
	}
	return o, nil
}

// difference returns what it takes to make the path as the source has it.
func (p *planner) difference(at planPath) (action, error) {
	if at.want.Kind == snap.Absent {
		return remove, nil
	}
	same, err := snap.SameContent(at.want, at.have)
	if snap.GapOf(err) == snap.Unreadable && inode.Mine(at.have.UID) {
		return write, nil // The safety snapshot can unlock it.
	}
	if err != nil || !same {
		return write, err
	}
	// A native snapshot, which has no digests, does not say which files have holes.
	if at.want.Size > 0 && (at.want.Sparse || !at.want.Digest.Known()) && !at.want.Untouched(at.have.Entry) {
		had, wantErr := dataOf(at.want)
		has, haveErr := dataOf(at.have)
		err := errors.Join(wantErr, haveErr)
		if err != nil || lostHoles(had, has, at.want.Size) {
			return write, err
		}
	}
	if !metadataMatches(at.want.Entry, at.have.Entry) || at.want.Mtime != at.have.Mtime && !p.Touch {
		if !inode.Mine(at.have.UID) {
			return write, nil // Another user's file can be replaced, but not changed.
		}
		return adjust, nil
	}
	return keep, nil
}

func dataOf(n snap.Node) ([]snap.Extent, error) {
	content, err := n.Open()
	if err != nil {
		return nil, err
	}
	defer content.Close()
	return content.Data(), nil
}

// lostHoles reports whether a file has data where it had a hole. Filesystems keep
// holes in units of their own, so unless all are gone, only whole large units count.
func lostHoles(had, has []snap.Extent, size int64) bool {
	const unit = 128 << 10
	dense := []snap.Extent{{Length: size}}
	if slices.Equal(has, dense) {
		return !slices.Equal(had, dense)
	}
	for _, extent := range has {
		for at := extent.Offset / unit * unit; at < extent.Offset+extent.Length; at += unit {
			for len(had) > 0 && had[0].Offset+had[0].Length <= at {
				had = had[1:]
			}
			if len(had) == 0 || had[0].Offset >= at+unit {
				return true
			}
		}
	}
	return false
}

// obstacle returns the reason, if any, not to replace or remove a path.
func (p *planner) obstacle(at planPath) (snap.Reason, error) {
	if p.Moved[at.path] {
		return snap.Moved, nil
	}
	if !p.Force && at.have.Kind == snap.File {
		inUse, err := p.writers.hold(at.have.Entry)
		if err != nil {
			return 0, err
		}
		if inUse {
			return snap.InUse, nil
		}
	}
	if !p.Force && at.want.Torn && at.have.Kind != snap.Absent {
		return snap.Changing, nil
	}
	if at.want.Kind != snap.File {
		return 0, nil
	}
	content, err := at.want.Open()
	if why := snap.GapOf(err); why != 0 {
		return why, nil
	} else if err != nil {
		return 0, snap.At(at.path, err)
	}
	defer content.Close()
	return 0, snap.At(at.path, content.Check())
}
