package restore

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/snapguard/snapguard/internal/sys/inode"
	"github.com/snapguard/snapguard/internal/sys/workpool"
	"github.com/snapguard/snapguard/snap"
)

// A phase is one walk over the plan. Hard links need their targets. A renamed
// file goes only once it is back under its old name. A directory gets its mode
// and mtime only when nothing more happens in it.
type phase uint8

const (
	contents phase = iota
	hardLinks
	lateRemovals
	metadata
)

type applier struct {
	*Plan
	ctx     context.Context
	pool    *workpool.Pool
	done    *atomic.Int64
	writers writers
	// parent is the directory that Root is in.
	parent int
	// unwritten holds the paths that hard links must not be made to.
	unwritten map[string]bool
	mu        sync.Mutex
	// devices has a descriptor on each filesystem that was written to.
	devices map[uint64]int
}

// An applyPath is an op with its path on disk, in the source and in the safety snapshot.
type applyPath struct {
	op          *op
	phase       phase
	path        string
	at          inode.At
	want, saved snap.Node
}

// Apply carries the plan out, and adds to done as it finishes paths. safety
// holds the paths of Touched. A path that cannot be restored is skipped; Report
// says which. When Apply returns nil, its work survives a power cut.
func (p *Plan) Apply(ctx context.Context, safety snap.Node, done *atomic.Int64) error {
	if !p.top.active() {
		return nil
	}
	parent, err := openParent(p.req.Root)
	if err != nil {
		return err
	}
	defer unix.Close(parent)
	a := &applier{Plan: p, ctx: ctx, pool: workpool.New(), done: done, parent: parent, devices: map[uint64]int{}}
	top := applyPath{p.top, contents, p.req.Root, inode.At{Dir: parent, Name: path.Base(p.req.Root)}, p.req.Source, safety}
	err = a.applyPhases(top)
	fd, failure := (inode.At{Dir: parent, Name: "."}).Open(unix.O_RDONLY)
	if failure == nil {
		a.noteDevice(fd)
		unix.Close(fd)
	}
	for _, fd := range a.devices {
		failure := unix.Syncfs(fd)
		if failure != nil && err == nil {
			err = &fs.PathError{Op: "sync", Path: p.req.Root, Err: failure}
		}
		unix.Close(fd)
	}
	return err
}

func (a *applier) applyPhases(top applyPath) error {
	a.top.markActive()
	if err := a.apply(top); err != nil {
		return err
	}
	a.unwritten = map[string]bool{}
	hasLinks := false
	a.top.each(top.path, func(path string, o *op) bool {
		hasLinks = hasLinks || o.action == link
		if o.skip != 0 {
			a.unwritten[path] = true
		}
		return true
	})
	for _, next := range []phase{hardLinks, lateRemovals, metadata} {
		if next == hardLinks && !hasLinks || next == lateRemovals && !a.top.holdsLate {
			continue
		}
		top.phase = next
		a.top.markActive()
		if err := a.apply(top); err != nil {
			return err
		}
	}
	return nil
}

func openParent(root string) (int, error) {
	slash, err := inode.At{Dir: unix.AT_FDCWD, Name: "/"}.Open(unix.O_PATH)
	if err != nil {
		return -1, err
	}
	defer unix.Close(slash)
	parent, err := openPath(slash, snap.Steps("/", path.Dir(root)), true)
	if err != nil {
		return -1, fmt.Errorf("cannot reach %s: %w", path.Dir(root), err)
	}
	return parent, nil
}

func (a *applier) noteDevice(fd int) {
	var st unix.Stat_t
	a.mu.Lock()
	defer a.mu.Unlock()
	if unix.Fstat(fd, &st) == nil && a.devices[st.Dev] == 0 {
		own, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 3)
		if err == nil {
			a.devices[st.Dev] = own
		}
	}
}

// apply does this phase's work on a path, and skips the path if that fails.
func (a *applier) apply(s applyPath) error {
	if err := a.ctx.Err(); err != nil {
		return err
	}
	err := a.step(s)
	if s.phase == contents && s.op.action != keep {
		a.done.Add(1)
	}
	if err == nil && s.phase == metadata && s.op.respell && s.op.skip == 0 {
		err = respell(s)
	}
	return s.skipOn(err)
}

// skipOn marks the path as skipped if err concerns it alone. It returns any other error.
func (s applyPath) skipOn(err error) error {
	if err == nil || errors.Is(err, errBelow) {
		return err
	}
	s.op.skip = reasonFor(err)
	if inUse, ok := errors.AsType[*inUseError](err); ok {
		s.op.holder = &inUse.holder
	}
	if s.op.skip == 0 {
		return fmt.Errorf("%w%s: %w", errBelow, s.path, err)
	}
	return nil
}

// errBelow marks an error that ends the whole restore. It names its path already,
// so the directories above pass it on unchanged.
var errBelow = errors.New("cannot restore ")

func (a *applier) step(s applyPath) error {
	o := s.op
	switch {
	case o.skip != 0 && o.action != keep:
		return nil
	case o.action == sweep:
		if s.phase == contents {
			_ = unix.Unlinkat(s.at.Dir, s.at.Name, 0) // A temporary file that stays does no harm.
		}
		return nil
	case o.endsAsDir():
		return a.dir(s)
	case o.have == snap.Dir && s.phase == contents:
		err := a.removeDir(s)
		if err != nil || o.action == remove {
			return err
		}
	}
	switch {
	case o.action == remove && s.phase == contents:
		if o.original != nil && !o.original.placed {
			return errOnlyCopy
		}
		if err := a.look(s); err != nil {
			return err
		}
		return unix.Unlinkat(s.at.Dir, s.at.Name, 0)
	case o.action == write && s.phase == contents, o.action == link && s.phase == hardLinks:
		return a.replace(s)
	case o.action == adjust && s.phase == metadata:
		if err := a.look(s); err != nil {
			return err
		}
		err := adjustPath(s.at, s.want.Entry)
		if err != nil || a.req.Touch {
			return err
		}
		return setMtime(s.at, s.want.Mtime)
	}
	return nil
}

// replace writes a path under a temporary name, looks at what it is about to
// replace, and renames.
func (a *applier) replace(s applyPath) error {
	temp := inode.At{Dir: s.at.Dir, Name: tempName()}
	var incomplete, err error
	needsCopy := s.op.action != link
	if !needsCopy {
		err = a.link(*s.op.linkTo, temp)
		// Where no link can be made a copy will do, but not where the disk has failed.
		why := reasonFor(err)
		needsCopy = errors.Is(err, unix.EMLINK) || why != 0 && why != snap.NoSpace
	}
	if needsCopy {
		err = a.create(temp, s.want, syncAtEnd)
		if errors.Is(err, errMetadata) {
			incomplete, err = err, nil
		}
	}
	if err == nil && s.op.occupied() && !s.op.placed {
		err = a.look(s)
	}
	if err == nil {
		err = rename(temp, s.at, s.op.occupied() || s.op.placed)
		s.op.placed = s.op.placed || err == nil
	}
	// Renaming one hard link over another of the same file leaves both.
	if err != nil || s.op.action == link {
		discard(temp)
	}
	return errors.Join(err, incomplete)
}

// endsAsDir reports whether the path is a directory when the restore is done.
func (o *op) endsAsDir() bool {
	if o.have == snap.Dir {
		return o.want == snap.Dir || o.action == keep
	}
	return o.want == snap.Dir && o.action == write
}

// occupied reports whether something other than a directory is at the path.
func (o *op) occupied() bool { return o.have != snap.Absent && o.have != snap.Dir }

// discard removes a temporary file. If that fails, the next restore sweeps it up.
func discard(temp inode.At) { _ = unix.Unlinkat(temp.Dir, temp.Name, 0) }

func (a *applier) link(target string, temp inode.At) error {
	if a.unwritten[target] {
		return errChanged
	}
	dir, err := openPath(a.parent, snap.Steps(path.Dir(a.req.Root), path.Dir(target)), false)
	if err != nil {
		return err
	}
	defer unix.Close(dir)
	return unix.Linkat(dir, path.Base(target), temp.Dir, temp.Name, 0)
}

// children applies the ops in an open directory.
func (a *applier) children(s applyPath, dir int) error {
	want, err := s.want.Search()
	if err != nil {
		return err
	}
	defer want.Close()
	saved, err := s.saved.Search()
	if err != nil {
		return errUnsaved
	}
	defer saved.Close()
	pathOf := func(o *op) applyPath {
		phase := s.phase
		if o.late {
			phase = contents // Its removal is now like any other.
		}
		return applyPath{o, phase, snap.Join(s.path, o.name), inode.At{Dir: dir, Name: o.nameOnDisk()}, want.Get(o.name), saved.Get(o.nameOnDisk())}
	}
	var earlierSkip snap.Reason
	for _, ops := range byRank(s.op.children) {
		if ops[0].rank > 0 && earlierSkip != 0 {
			skipAll(ops, earlierSkip)
			continue
		}
		if err := a.siblings(s, ops, pathOf); err != nil {
			return err
		}
		if ops[0].rank != 0 {
			earlierSkip = firstSkip(ops)
		}
	}
	return nil
}

// siblings applies, side by side, some ops of the directory s.
func (a *applier) siblings(s applyPath, rest []*op, pathOf func(*op) applyPath) error {
	group := a.pool.Group()
	for len(rest) > 0 {
		size := 1
		for size < len(rest) && rest[0].sharesUnit(rest[size]) {
			size++
		}
		ops := rest[:size]
		rest = rest[size:]
		if !slices.ContainsFunc(ops, s.hasWork) {
			continue
		}
		// Files of one directory would only wait for each other's lock on it.
		if first := pathOf(ops[0]); size == 1 && len(first.op.children) == 0 && first.want.Size < 1<<20 {
			group.Fail(a.apply(first))
			continue
		}
		group.Go(func() error { return a.together(ops, pathOf) })
	}
	return group.Wait()
}

// hasWork reports whether a directory's phase concerns one of its children.
func (s applyPath) hasWork(o *op) bool {
	switch {
	case !o.wasActive || o.blocked():
		return false
	case o.late:
		return s.phase == lateRemovals
	case s.phase == contents:
		return true
	case s.phase == lateRemovals:
		return o.holdsLate
	}
	return o.want == snap.Dir || o.action == keep || o.action == link || o.action == adjust || o.respell
}

// together applies one op, or those of a unit.
func (a *applier) together(ops []*op, pathOf func(*op) applyPath) error {
	if len(ops) > 1 && pathOf(ops[0]).phase == contents {
		return a.applyUnit(ops, pathOf)
	}
	for _, o := range ops {
		if err := a.apply(pathOf(o)); err != nil {
			return err
		}
	}
	return nil
}
