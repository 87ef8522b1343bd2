package portable

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/snapguard/snapguard/backends"
	"github.com/snapguard/snapguard/backends/dirtree"
	"github.com/snapguard/snapguard/internal/storage/pack"
	"github.com/snapguard/snapguard/internal/sys/durable"
	"github.com/snapguard/snapguard/internal/sys/flock"
	"github.com/snapguard/snapguard/internal/sys/inode"
	"github.com/snapguard/snapguard/internal/sys/workpool"
	"github.com/snapguard/snapguard/snap"
)

// A capture is one walk of a part.
type capture struct {
	backends.Request
	ctx      context.Context
	store    *Store
	writer   *pack.Writer
	pool     *workpool.Pool
	readers  chan *reader
	mappings inode.Mappings
	cloned   atomic.Bool
	// copied counts the bytes of files, and halfCapacity is measured when it is first needed.
	copied       atomic.Int64
	halfCapacity func() int64
	// linked has the entry of each large file with several names, by snap.Stamp.
	linked sync.Map
	// trusted says that every blob of the known capture is still in the store.
	// Otherwise each is looked up before it is used again.
	trusted bool
	// lastCopy says that the files are about to be replaced, so data that is in
	// the store already must be seen to be sound.
	lastCopy bool
	// changed is the journal's answer, or nil if everything is walked.
	changed *changes
}

// A long walk of a known tree does little but stat.
const (
	longWalk = 10_000
	// walkers keep enough reads in flight when the inodes have to come from the disk.
	walkers = 32
	// ballast is memory that is never touched. The walk keeps so little else that Go would
	// collect its garbage after every thousand files.
	ballast = 16 << 20
)

// Capture implements backends.Backend.
func (s *Store) Capture(ctx context.Context, req backends.Request) (snap.Part, []string, error) {
	c, err := s.newCapture(ctx, req)
	if err != nil {
		return snap.Part{}, nil, err
	}
	defer c.writer.Close()
	if s.name == snap.Reflink {
		if err := s.probeClone(req.Path); err != nil {
			return snap.Part{}, nil, err
		}
	}
	last, next := s.readHead(hashOf(req.Path)), &head{rules: hashRules(req.Rules)}
	previous, hasPrevious := partAt(req.Previous, req.Path)
	c.trusted = last != nil && s.packs.Holds(last.packs)
	if last == nil && hasPrevious {
		last = &head{part: previous}
	}
	c.changed, next.token = c.askJournal(last, next.rules)
	if last != nil && c.changed == nil && last.part.Totals.Files >= longWalk {
		c.pool = workpool.NewOf(walkers)
		defer runtime.KeepAlive(make([]byte, ballast))
	}
	top, err := c.walk(last)
	if errors.Is(err, errNewLink) {
		c.changed = nil
		top, err = c.walk(last)
	}
	if err == nil {
		err = c.commit()
	}
	if err != nil {
		return snap.Part{}, nil, err
	}
	next.part = newPart(req.Path, s.name, top)
	if c.improves(last, next) {
		s.writeHead(next)
	}
	part := next.part
	if hasPrevious && previous.Digest != part.Digest {
		part.Gone = s.gone(previous, part)
	}
	nested, err := s.nested(part)
	s.tidy(ctx)
	return part, nested, err
}

func (s *Store) newCapture(ctx context.Context, req backends.Request) (*capture, error) {
	s.packs.Refresh()
	req.Progress = cmp.Or(req.Progress, new(backends.Progress))
	c := &capture{Request: req, ctx: ctx, store: s, writer: s.packs.NewWriter(), pool: workpool.New(), readers: newReaders()}
	c.halfCapacity = sync.OnceValue(c.measureHalfCapacity)
	return c, durable.MkdirAll(s.path(tmpDir))
}

func partAt(parts []snap.Part, path string) (snap.Part, bool) {
	i := slices.IndexFunc(parts, func(p snap.Part) bool { return p.Path == path && holds(p) })
	if i < 0 {
		return snap.Part{}, false
	}
	return parts[i], true
}

// walk captures the part, and returns its top entry.
func (c *capture) walk(last *head) (*snap.Entry, error) {
	opts := dirtree.Options{Path: c.Path, Rules: c.Rules}
	if last != nil {
		known, err := c.store.Open(last.part)
		if err == nil {
			opts.Known, opts.OtherRules = known, last.rules != hashRules(c.Rules)
		}
	}
	live, err := dirtree.Open(opts)
	if err != nil {
		return nil, err
	}
	at := walkPos{in: live.In.(*dirtree.Dir), path: c.Path}
	if c.Pace == nil || c.Pace.Resume == nil {
		return live.Entry, c.entry(at, live.Entry)
	}
	earlier, err := c.store.Open(*c.Pace.Resume)
	if err != nil {
		return nil, err
	}
	return earlier.Entry, c.resume(at, earlier)
}

func (c *capture) commit() error {
	err := c.writer.Commit()
	if err != nil || !c.cloned.Load() {
		return err
	}
	return durable.SyncDir(c.store.path(cloneDir))
}

// improves reports whether next is the better stat cache. A pass that was cut
// short must not replace one that knows more files.
func (c *capture) improves(last, next *head) bool {
	if last == nil {
		return true
	}
	if c.trusted && last.part.Ref == next.part.Ref && last.token == next.token && last.rules == next.rules {
		return false
	}
	isResumed := c.Pace != nil && c.Pace.Resume != nil
	partial := next.part.Totals.Pending > 0 || isResumed && next.part.Totals.Gaps > last.part.Totals.Gaps
	return !partial || next.part.Totals.Files >= last.part.Totals.Files
}

// nested returns the mount points and subvolumes at which the walk stopped.
func (s *Store) nested(part snap.Part) (paths []string, err error) {
	top, err := s.Open(part)
	if err != nil {
		return nil, err
	}
	err = snap.Walk(part.Path, top, func(t snap.Totals) bool { return t.Mounts > 0 }, func(path string, n snap.Node) error {
		if n.Gap == snap.OtherMount && path != part.Path {
			paths = append(paths, path)
		}
		return nil
	})
	return paths, err
}

// tidy merges small packs unless someone else is moving blobs. A failure costs
// only speed, and the next capture tries again.
func (s *Store) tidy(ctx context.Context) {
	if !s.packs.Untidy() {
		return
	}
	lock, err := flock.Try(s.path(moveLock), flock.Exclusive)
	if err == nil {
		defer lock.Release()
		_ = s.packs.Tidy(ctx)
	}
}
