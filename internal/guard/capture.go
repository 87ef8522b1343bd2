package guard

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"

	"github.com/snapguard/snapguard/backends"
	"github.com/snapguard/snapguard/snap"
)

// captureAll captures the roots of a request. The caller holds the shared lock.
func (g *Guard) captureAll(ctx context.Context, req SnapshotRequest, snapshots []snap.Snapshot, space Space) (roots []snap.Root, err error) {
	base := backends.Request{Progress: g.Progress, Quick: !req.IfChanged && req.Trigger != snap.SessionEnd}
	space.limit(&base)
	for _, target := range inCaptureOrder(slices.Concat(req.Targets, req.Optional)) {
		one := g.request(base, target, roots, snapshots)
		one.Quick = one.Quick || req.Trigger == snap.SessionEnd && slices.Contains(req.Optional, target)
		// A session begins and ends with a full look at its workspace.
		bounds := req.Trigger == snap.SessionStart || req.Trigger == snap.SessionEnd
		one.Journal = g.journal(one, req.Walk || bounds && target.Role != snap.Home)
		var parts []snap.Part
		if target.Role == snap.Home && req.home != nil {
			parts, err = g.captureHome(ctx, one, req.home)
		} else {
			parts, err = g.captureWhole(ctx, one)
		}
		if err != nil && (slices.Contains(req.Targets, target) || ctx.Err() != nil) {
			return nil, err
		} else if err != nil {
			g.Warn(g.show(target.Path) + " is NOT protected: " + Explain(err).Error())
			continue
		}
		roots = append(roots, snap.Root{Path: target.Path, Role: target.Role, Parts: parts})
	}
	first := func(r snap.Root) int {
		return slices.IndexFunc(slices.Concat(req.Targets, req.Optional), func(t Target) bool { return t.Path == r.Path })
	}
	slices.SortFunc(roots, func(a, b snap.Root) int { return cmp.Compare(first(a), first(b)) })
	return roots, nil
}

// request completes base for one target, given the other roots of its snapshot.
func (g *Guard) request(base backends.Request, target Target, others []snap.Root, snapshots []snap.Snapshot) backends.Request {
	base.Path, base.Done = target.Path, partsIn(others)
	base.Rules = g.Rules(target, append(slices.Clip(snapshots), snap.Snapshot{Roots: others}))
	if last := lastRoot(snapshots, target.Path, nil); last != nil {
		base.Previous = last.Parts
	}
	return base
}

// captureWhole leaves the files that take much of the room for last, so that if
// some do not fit, it is the largest.
func (g *Guard) captureWhole(ctx context.Context, req backends.Request) ([]snap.Part, error) {
	req.Pace = &backends.Pace{MaxSize: max(req.Room.Load()/256, firstSize)}
	parts, err := g.backends.Capture(ctx, req)
	if err != nil {
		return nil, err
	}
	return g.fill(ctx, req, parts)
}

// firstSize is the size of the largest file in the first pass that reads any.
const firstSize = 16 << 10

func pending(parts []snap.Part) snap.Totals { return (&snap.Root{Parts: parts}).Totals() }

// fill reads what is pending, smallest files first, until req.Pace says stop.
func (g *Guard) fill(ctx context.Context, req backends.Request, parts []snap.Part) (_ []snap.Part, err error) {
	const quick = 64 << 20 // So little is read at once, in any order.
	pace := *req.Pace
	req.Pace = &pace
	for err == nil && pending(parts).Pending > 0 && pace.MaxSize < math.MaxInt64 && !closed(pace.Stop) {
		left := pending(parts).PendingBytes
		if roomy := left < req.Room.Load(); pace.MaxSize >= left || roomy && (pace.Stop == nil || left < quick) {
			pace.MaxSize = math.MaxInt64
		} else if roomy {
			pace.MaxSize = max(pace.MaxSize*16, 4*firstSize)
		} else {
			pace.MaxSize = max(pace.MaxSize*2, firstSize)
		}
		parts, err = g.backends.Resume(ctx, req, parts)
	}
	return parts, err
}

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// A homePace says how much of home to capture before a snapshot is recorded.
type homePace struct {
	// wait starts the wait, and returns what is closed when it is over.
	wait func() <-chan struct{}
	// announce is told what a first capture is about to store.
	announce func(Survey)
	// only, if set, names the only files to read.
	only func(e *snap.Entry) bool
}

// A Survey is what a first capture of home has found and not yet stored.
type Survey struct {
	Files, Bytes int64
	// Complete is false if the wait ended before all of home had been seen.
	Complete bool
	// Largest are the directories in home that hold the most of it.
	Largest []Share
}

// A Share is the bytes at and below a path.
type Share struct {
	Path  string
	Bytes int64
}

func (g *Guard) captureHome(ctx context.Context, req backends.Request, pace *homePace) ([]snap.Part, error) {
	if pace.only != nil {
		req.Pace = &backends.Pace{Urgent: func(_ string, e *snap.Entry) bool { return pace.only(e) }}
		return g.backends.Capture(ctx, req)
	}
	req.Pace = &backends.Pace{Stop: pace.wait(), Urgent: g.isEssential}
	first := req.Previous == nil
	if !first {
		req.Pace.MaxSize = min(1<<20, max(req.Room.Load()/256, firstSize))
	}
	parts, err := g.backends.Capture(ctx, req)
	if err != nil {
		return nil, err
	}
	if left := pending(parts); left.Pending > 0 {
		g.Progress.TotalBytes.Store(g.Progress.Bytes.Load() + left.PendingBytes)
		if first && pace.announce != nil {
			pace.announce(g.survey(parts, !closed(req.Pace.Stop)))
		}
	}
	return g.fill(ctx, req, parts)
}

// isEssential names what is captured however short the wait: the files at the
// top of home, and the keys.
func (g *Guard) isEssential(path string, e *snap.Entry) bool {
	top, _, deeper := strings.Cut(path[len(g.Home)+1:], "/")
	return top == ".ssh" || top == ".gnupg" || !deeper && e.Kind != snap.Dir
}

func (g *Guard) survey(parts []snap.Part, complete bool) Survey {
	const listed = 3
	left := pending(parts)
	s := Survey{Files: left.Pending, Bytes: left.PendingBytes, Complete: complete}
	top, err := g.backends.Open(parts[:1])
	if err != nil {
		return s
	}
	list, _ := top.List() // The totals are worth telling without the list.
	defer list.Close()
	for i := range list.Entries {
		if e := &list.Entries[i]; e.Totals.PendingBytes > 0 {
			s.Largest = append(s.Largest, Share{snap.Join(g.Home, e.Name), e.Totals.PendingBytes})
		}
	}
	slices.SortFunc(s.Largest, func(a, b Share) int { return cmp.Compare(b.Bytes, a.Bytes) })
	s.Largest = s.Largest[:min(listed, len(s.Largest))]
	return s
}
