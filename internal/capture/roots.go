package capture

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/snapguard/snapguard/backends"
	"github.com/snapguard/snapguard/internal/env"
	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/repo"
	"github.com/snapguard/snapguard/internal/upkeep"
	"github.com/snapguard/snapguard/snap"
)

// A capturer captures the roots of one snapshot.
type capturer struct {
	env    *env.Env
	reader *repo.Reader
	// past are the snapshots before that one, as far as wantFor asks for them.
	past *history.Timeline
	// afterPass, if set, is given the parts as each pass of fill leaves them.
	afterPass func([]snap.Part)
}

// wantFor asks for the last snapshot of every root, and for all of a session, whose id may be empty.
func wantFor(session snap.ID) repo.Want { return repo.Want{Named: true, Sessions: []snap.ID{session}} }

// openCapturer takes the shared lock. The caller closes the result's reader.
func openCapturer(ctx context.Context, e *env.Env, session snap.ID) (*capturer, error) {
	reader, err := e.Repo.ReadExcerpt(ctx, wantFor(session))
	if err != nil {
		return nil, err
	}
	return &capturer{env: e, reader: reader, past: history.NewTimeline(reader.Snapshots, nil)}, nil
}

// captureAll returns the roots in the order of the request's targets.
func (c *capturer) captureAll(ctx context.Context, req Request, space repo.Space) ([]snap.Root, error) {
	base := backends.Request{Progress: c.env.Progress}
	upkeep.Limit(&base, space)
	targets := slices.Concat(req.Targets, req.Optional)
	var roots []snap.Root
	for _, target := range inCaptureOrder(targets) {
		identity := repo.IdentityOf(target.Path)
		parts, err := c.captureRoot(ctx, req, target, c.rootRequest(base, target, roots))
		if err == nil {
			roots = append(roots, snap.Root{Path: target.Path, Role: target.Role, Parts: parts, Identity: identity})
			continue
		}
		if slices.Contains(req.Targets, target) || ctx.Err() != nil {
			return nil, err
		}
		c.env.Warn(&UnprotectedError{Path: target.Path, Err: err})
	}
	slices.SortFunc(roots, func(a, b snap.Root) int {
		return cmp.Compare(indexOfPath(targets, a.Path), indexOfPath(targets, b.Path))
	})
	return append(roots, req.reach.capture(ctx, c, base, roots)...), ctx.Err()
}

// rootRequest completes base for one target, given the other roots of its snapshot.
func (c *capturer) rootRequest(base backends.Request, target env.Target, others []snap.Root) backends.Request {
	base.Path = target.Path
	base.Done = repo.PartsIn(others)
	base.Deferred = c.deferred(target, base)
	base.Rules = c.env.Rules(target, func() []string {
		workspaces := slices.Clone(c.past.Workspaces())
		for _, root := range others {
			if root.Role == snap.Workspace {
				workspaces = append(workspaces, root.Path)
			}
		}
		slices.Sort(workspaces)
		return slices.Compact(workspaces)
	})
	if last := c.past.LastRoot(target.Path); last != nil {
		base.Previous = last.Parts
	}
	return base
}

func (c *capturer) captureRoot(ctx context.Context, req Request, target env.Target, root backends.Request) ([]snap.Part, error) {
	if req.Trigger == snap.SessionEnd {
		root.Quick = slices.Contains(req.Optional, target)
	} else {
		root.Quick = !req.IfChanged
	}
	// A session begins and ends with a full look at its workspace.
	boundsSession := req.Trigger == snap.SessionStart || req.Trigger == snap.SessionEnd
	walk := req.Walk || boundsSession && target.Role != snap.Home
	root.Journal = journalFor(c.env, root, req.watch, walk)
	if target.Role == snap.Home && req.home != nil {
		return c.captureHome(ctx, root, req.home)
	}
	if target.Role == snap.Linked && req.home != nil {
		return c.captureHome(ctx, root, req.home.forLinked(ctx))
	}
	if req.reach.mayLeaveLarge() {
		return c.captureAllButLarge(ctx, root, req.reach)
	}
	return c.captureWhole(ctx, root)
}

// firstSize is the size of the largest file in the first pass that reads any.
const firstSize = 16 << 10

// firstPassSize is the size up to which a file takes too little of the room to matter.
func firstPassSize(req backends.Request) int64 { return max(req.Room.Load()/256, firstSize) }

// captureWhole leaves the files that take much of the room for last, so that if
// some do not fit, it is the largest.
func (c *capturer) captureWhole(ctx context.Context, req backends.Request) ([]snap.Part, error) {
	req.Pace = &backends.Pace{MaxSize: firstPassSize(req)}
	parts, err := c.reader.Capture(ctx, req)
	if err != nil {
		return nil, err
	}
	return c.fill(ctx, req, parts)
}

func totalsOf(parts []snap.Part) snap.Totals { return (&snap.Root{Parts: parts}).Totals() }

// fill reads what is pending, smallest files first, until req.Pace says stop.
func (c *capturer) fill(ctx context.Context, req backends.Request, parts []snap.Part) ([]snap.Part, error) {
	pace := *req.Pace
	req.Pace = &pace
	for totalsOf(parts).Pending > 0 && pace.MaxSize < math.MaxInt64 && !isClosed(pace.Stop) {
		pace.MaxSize = nextPassSize(pace.MaxSize, totalsOf(parts).PendingBytes, req.Room.Load(), pace.Stop != nil)
		var err error
		parts, err = c.reader.Resume(ctx, req, parts)
		if err != nil {
			return nil, err
		}
		if c.afterPass != nil {
			c.afterPass(parts)
		}
	}
	return parts, nil
}

// nextPassSize returns the size of the largest file for the next pass to read.
// The order of files matters only if the room or the time may run out.
func nextPassSize(last, pendingBytes, room int64, timed bool) int64 {
	const quick = 64 << 20 // So little is read at once, in any order.
	fits := pendingBytes < room
	switch {
	case last >= pendingBytes, fits && !timed, fits && pendingBytes < quick:
		return math.MaxInt64
	case fits:
		return max(last*16, 4*firstSize)
	default:
		return max(last*2, firstSize)
	}
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
