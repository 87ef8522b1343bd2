package watcher

import (
	"crypto/rand"
	"fmt"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/snapguard/snapguard/backends"
	"github.com/snapguard/snapguard/internal/exclude"
	"github.com/snapguard/snapguard/snap"
)

const cookiePrefix = "cookie-"

// A journal is one inotify instance and all that it has seen. The Watcher's
// lock guards it.
type journal struct {
	// id is part of every token, so that no other journal's token is believed.
	id    string
	now   epoch
	roots []root
	top   *node

	inotify    *os.File
	fd         int
	watches    map[int32]*node
	maxWatches int
	mounts     *mountTable
	// unscanned is a stack. Going depth first leaves few, large subtrees to be
	// walked when the watches run out.
	unscanned []*node

	// cookieWatch is the watch on Options.Dir. cookies are closed when the event
	// of the file of that name arrives; see Watcher.catchUp.
	cookieWatch int32
	cookies     map[string]chan struct{}

	// work wakes the scan, and hurry the reading of events.
	work, hurry, closed chan struct{}
}

type root struct {
	snap.Rules
	matcher *exclude.Matcher
}

func newJournal(opts Options, rules []snap.Rules) (*journal, error) {
	j := &journal{
		id: rand.Text(), now: 1, top: &node{unwatched: 1},
		watches: map[int32]*node{}, maxWatches: opts.MaxWatches, cookies: map[string]chan struct{}{},
		work: make(chan struct{}, 1), hurry: make(chan struct{}, 1), closed: make(chan struct{}),
	}
	for _, r := range slices.Backward(rules) {
		matcher, err := exclude.Compile(r)
		if err != nil {
			return nil, err
		}
		j.roots = append(j.roots, root{r, matcher})
		j.ensureRoot(r.Root)
	}
	var err error
	j.mounts, err = openMountTable()
	if err != nil {
		return nil, err
	}
	j.fd, err = unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		j.mounts.close()
		return nil, fmt.Errorf("cannot start inotify (is fs.inotify.max_user_instances reached?): %w", err)
	}
	j.inotify = os.NewFile(uintptr(j.fd), "inotify")
	watch, err := unix.InotifyAddWatch(j.fd, opts.Dir, unix.IN_CREATE)
	if err != nil {
		j.close()
		return nil, fmt.Errorf("cannot watch %q (is fs.inotify.max_user_watches reached?): %w", opts.Dir, err)
	}
	j.cookieWatch = int32(watch)
	return j, nil
}

func (j *journal) close() {
	close(j.closed)
	j.inotify.Close()
	j.mounts.close()
}

// rootOf returns the innermost root that dir is within, or nil.
func (j *journal) rootOf(dir string) *root {
	var best *root
	for i := range j.roots {
		r := &j.roots[i]
		if snap.Within(dir, r.Root) && (best == nil || len(r.Root) > len(best.Root)) {
			best = r
		}
	}
	return best
}

// ensureRoot sees to it that a root is watched, or about to be.
func (j *journal) ensureRoot(root string) {
	n := j.top
	for _, name := range snap.Steps("/", root) {
		n = n.child(name)
	}
	j.confirm(n)
}

// confirm starts n afresh unless its watch is on the directory that its path
// leads to now. Nothing tells a watch that a directory above it was moved.
func (j *journal) confirm(n *node) {
	var st unix.Stat_t
	if n.watch == 0 {
		j.queue(n)
	} else if unix.Lstat(n.path(), &st) != nil || idOf(&st) != n.inode {
		j.renew(n)
	}
}

// renew forgets all that is known at and below n, and has it scanned again.
func (j *journal) renew(n *node) {
	j.unwatch(n)
	j.queue(n)
}

func (j *journal) unwatch(n *node) {
	for _, c := range n.children {
		j.unwatch(c)
		c.remove()
	}
	if n.watch != 0 {
		_, _ = unix.InotifyRmWatch(j.fd, uint32(n.watch)) // It fails if the directory is gone.
		delete(j.watches, n.watch)
		n.watch = 0
		n.countUnwatched(1)
	}
}

func (j *journal) queue(n *node) {
	if !n.queued {
		n.queued = true
		j.unscanned = append(j.unscanned, n)
		nudge(j.work)
	}
}

// followMounts starts afresh wherever something was mounted or unmounted.
func (j *journal) followMounts() error {
	points, err := j.mounts.changes()
	for _, point := range points {
		if n := j.top.find(path.Dir(point)); n != nil {
			n.touch(j.now)
		}
		if n := j.top.find(point); n != nil {
			j.renew(n)
		}
	}
	return err
}

// since answers for dir, and begins a new epoch.
func (j *journal) since(dir, token string) backends.Changes {
	r := j.rootOf(dir)
	if r == nil || j.followMounts() != nil {
		return backends.Changes{All: true}
	}
	j.ensureRoot(r.Root)
	changes := backends.Changes{Token: fmt.Sprintf("%s.%d", j.id, j.now)}
	j.now++

	then, valid := j.parseToken(token)
	n := j.top.find(dir)
	if !valid || n == nil || !n.watchedSince(then) {
		changes.All = true
		return changes
	}
	j.collect(n, dir, then, &changes)
	// A file that is mounted over another has its events in its own directory.
	for point := range j.mounts.points {
		if snap.Within(path.Dir(point), dir) {
			changes.Dirs = append(changes.Dirs, path.Dir(point))
		}
	}
	return changes
}

// parseToken accepts only a token that this journal can have given out.
func (j *journal) parseToken(token string) (then epoch, valid bool) {
	id, number, _ := strings.Cut(token, ".")
	n, err := strconv.ParseUint(number, 10, 64)
	return epoch(n), id == j.id && err == nil && epoch(n) < j.now
}

// collect enters only the subtrees that have something to report.
func (j *journal) collect(n *node, dir string, then epoch, changes *backends.Changes) {
	if n.watch == 0 {
		j.queue(n) // Whatever stood in the way of a watch may be gone.
	}
	if !n.watchedSince(then) {
		changes.Trees = append(changes.Trees, dir)
		return
	}
	if n.changed > then {
		changes.Dirs = append(changes.Dirs, dir)
	}
	for name, c := range n.children {
		if c.unwatched > 0 || c.latest > then {
			j.collect(c, snap.Join(dir, name), then, changes)
		}
	}
}
