// Package restore makes live files what a snapshot says they were. Make decides
// what to do and changes nothing; Apply does it, path by path, and only where a
// safety snapshot holds what it replaces. It imports snap and leaf packages.
package restore

import (
	"context"
	"path"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/snapguard/snapguard/internal/sys/workpool"
	"github.com/snapguard/snapguard/snap"
)

// A Policy says how far a path, and what is below it, may be changed. Each is
// stricter than the one before.
type Policy uint8

// The policies.
const (
	// Inherit stands for the policy of the path's directory.
	Inherit Policy = iota
	// Exact makes the path what it was.
	Exact
	// Gain does so too, but removes nothing.
	Gain
	// IfMissing only brings back what is gone, at any depth.
	IfMissing
	// IfGone brings a path back if all of it is gone, and else does not enter it.
	IfGone
	// Leave does nothing.
	Leave
)

// A Request describes the restore of one directory.
type Request struct {
	// Root is the path of Live. It is absolute, and no ancestor is a symlink.
	Root         string
	Source, Live snap.Node
	// Paths are what to restore: Root, or paths below it.
	Paths []string
	// Since, if set, makes this an undo: only what differs between Source and
	// Since is taken back, and only where Live is still as in Since.
	Since *snap.Node
	// SinceTime is when Since was captured. A file that Since had no room for
	// counts as unchanged if it has not been touched after that.
	SinceTime time.Time
	// Moved holds the files that were moved to where they are from a place that
	// the restore cannot put them back in. They are neither replaced nor removed.
	Moved map[string]bool
	// Contested, if set, names more paths that an undo treats as conflicts.
	Contested func(path string) bool
	// Policy, if set, is asked for each path. No path gets a looser one than Floor.
	Policy func(path string) Policy
	Floor  Policy
	// Order, if set, gives some paths a rank above zero. In a directory, paths are
	// restored in the order of their ranks, and one with a rank is skipped if one of a
	// lower rank was. That is for files that name each other.
	Order func(path string) int
	// Include, if set, returns an excluded live node as if no rule excluded it.
	Include func(snap.Node) (snap.Node, error)
	// Begun holds the paths that were no directories when a restore that was cut
	// off began. The directories at and below them now are its unfinished work.
	Begun map[string]bool
	// Unlocked says that Live reads even what the user has made unreadable.
	Unlocked bool
	// Force overrides conflicts and files in use, but never the need to save.
	Force bool
	// Touch gives rewritten files the current time.
	Touch bool
}

// A Plan is what a restore will do.
type Plan struct {
	req Request
	top *op
	// Locked says that the user has made some paths unreadable, so what is in
	// them could not be planned. A plan from a tree that unlocks them is whole.
	Locked bool
	// GitDirs are the git directories in which something changes.
	GitDirs []string
}

type action uint8

const (
	keep   action = iota // the path itself stays
	adjust               // set its metadata
	write                // make it anew, in place of whatever is there
	link                 // make it a hard link
	remove
	sweep // remove the temporary file of a restore that was killed
)

// An op is the plan for one path.
// There is one for each path that changes, so the small fields come last and together, and rare ones are pointers.
type op struct {
	name string
	// liveName is set where the filesystem ignores case, and lists the path under
	// another spelling of its name.
	liveName *string
	// size and mtime are those on disk.
	size  int64
	mtime snap.Time
	// holder has the file open, if skip is InUse.
	holder *Program
	// sameFileAs is the op of another name of a kept file, which may adjust both.
	sameFileAs *op
	// identity is that of the file that is written or removed. The removal of a
	// renamed file waits for original, the op that writes it under its old name.
	identity identity
	original *op
	// rank orders siblings: those of one rank are finished before the next begin.
	rank     int
	linkTo   *string
	children []*op

	// closedMode is the mode that a kept directory had. It has more permissions
	// while opened is set.
	closedMode uint32
	opened     bool
	action     action
	// onlyTime marks an adjust that only resets the mtime.
	onlyTime bool
	// skip says why the path is not restored. Apply sets it too.
	skip snap.Reason
	// want and have are the kinds in the source and on disk.
	want, have snap.Kind
	// torn says that the source was changing while it was captured.
	torn bool
	// fixTime sets a kept directory's mtime, which is not worth listing.
	fixTime bool
	// saved puts a kept path into the safety snapshot, for its hard links.
	saved bool
	// respell gives a path that has a liveName the source's spelling.
	respell bool
	// placed is set once the path has been written. A unit writes a hard link as a
	// copy first.
	placed bool
	// late puts off the removal of a tree that has a renamed file in it, and holdsLate
	// marks the directories on the way there.
	late, holdsLate bool
	// inUnit marks the files of a database, which are applied together or not at all.
	inUnit bool
	// orphaned says that the unit has lost its database, so its files may be in use.
	orphaned bool
	// wasActive is what active said when Apply began its present phase.
	wasActive bool
}

// changes reports whether the op alters its own path.
func (o *op) changes() bool { return o != nil && o.action != keep && o.skip == 0 }

// nameOnDisk returns the name that the path has until the restore is done with it.
func (o *op) nameOnDisk() string {
	if o.liveName != nil {
		return *o.liveName
	}
	return o.name
}

// sharesUnit reports whether two siblings are files of one database.
func (o *op) sharesUnit(other *op) bool {
	return o.inUnit && other.inUnit && snap.Database(o.name) == snap.Database(other.name)
}

// active reports whether Apply has anything to do at or below the op.
func (o *op) active() bool {
	return o != nil && !o.blocked() && (o.hasOwnWork() || slices.ContainsFunc(o.children, (*op).active))
}

// markActive sets wasActive at and below the op, in one walk.
func (o *op) markActive() {
	o.wasActive = o.hasOwnWork()
	for _, child := range o.children {
		child.markActive()
		o.wasActive = o.wasActive || child.wasActive
	}
	o.wasActive = o.wasActive && !o.blocked()
}

func (o *op) blocked() bool { return o.skip != 0 && (o.action != keep || o.have != snap.Dir) }

func (o *op) hasOwnWork() bool {
	return o.action != keep || o.fixTime || o.saved || o.opened || o.respell
}

type planner struct {
	Request
	ctx  context.Context
	pool *workpool.Pool
	// named holds Request.Paths, and onWay their ancestors.
	named, onWay map[string]bool
	writers      writers
	locked       atomic.Bool
	mu           sync.Mutex
	linked       []linked
	gitDirs      []string
}

// Make plans a restore. It checks that the data to be written is in the store;
// what is not is skipped as Damaged.
func Make(ctx context.Context, req Request) (*Plan, error) {
	p := &planner{Request: req, ctx: ctx, pool: workpool.New(), named: map[string]bool{}, onWay: map[string]bool{}}
	for _, named := range req.Paths {
		p.named[named] = true
		for dir := named; dir != req.Root && dir != "/" && !p.onWay[snap.Parent(dir)]; {
			dir = snap.Parent(dir)
			p.onWay[dir] = true
		}
	}
	top := planPath{path: req.Root, name: path.Base(req.Root), want: req.Source, have: req.Live, policy: Exact, undo: req.Since != nil, since: snap.Unknown(0)}
	if top.undo {
		top.since = *req.Since
	}
	o, err := p.visit(p.arrive(top))
	if err == nil {
		err = p.relink()
	}
	if o != nil && !req.Force {
		putOffRemovals(o)
	}
	return &Plan{req: req, top: o, Locked: p.locked.Load(), GitDirs: p.gitDirs}, err
}

// Empty reports whether the plan changes nothing.
func (p *Plan) Empty() bool { return !p.Locked && !p.top.active() }

// Touched returns the paths that the safety snapshot must hold. Below a path
// that does not exist there is nothing to hold.
func (p *Plan) Touched() []string {
	if p.top == nil {
		return nil
	}
	return p.top.appendTouched(nil, p.req.Root)
}

func (o *op) appendTouched(paths []string, path string) []string {
	if o.action == sweep || o.skip != 0 && o.action != keep {
		return paths
	}
	if o.action != keep || o.fixTime || o.saved || o.respell || countChildren(o, sweep) > 0 {
		paths = append(paths, path)
	}
	if o.have == snap.Dir {
		for _, child := range o.children {
			paths = child.appendTouched(paths, snap.Join(path, child.nameOnDisk()))
		}
	}
	return paths
}

// each visits ops in order, and goes below those for which visit says so.
func (o *op) each(path string, visit func(path string, o *op) bool) {
	if o == nil || !visit(path, o) {
		return
	}
	for _, child := range o.children {
		child.each(snap.Join(path, child.name), visit)
	}
}
