package capture

// What a tool call is about to remove or overwrite is captured first, as further roots
// of the checkpoint before it and of the one after it. Where the session's start lacks
// those paths it is given them too, so that they last as long as it does.

import (
	"context"
	"math"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/snapguard/snapguard/backends"
	"github.com/snapguard/snapguard/internal/env"
	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/paths"
	"github.com/snapguard/snapguard/internal/repo"
	"github.com/snapguard/snapguard/internal/writes"
	"github.com/snapguard/snapguard/snap"
)

// A reach is what one snapshot of a session holds for tool calls. A nil one adds nothing.
type reach struct {
	session *Session
	// targets are those of the step that begins, and closing the roots of the one that ends.
	targets []writes.Target
	closing []env.Target
	// Paths are searched for until expandBy. After stopAt no further file is begun, and
	// at abortAt one that is being read is given up. The rest of the time is for the records.
	expandBy, stopAt, abortAt time.Time

	// leavesLarge lets the session's own roots leave large files for later.
	leavesLarge bool
	// head begins the step that ends, and journal, if set, tells what has changed in home.
	head    snap.ID
	journal func() backends.Changes

	// The rest is set by capture. opened are the roots of the step that begins, forStart
	// those that the session's start is to gain, and unsaved the targets that did not fit.
	opened   []env.Target
	forStart []snap.Root
	unsaved  []snap.Gap
	// homeToken is set if home has been followed up to now, and homeBefore is for head to gain.
	homeToken  string
	homeBefore []snap.Root
}

func (s *Session) newReach(targets []writes.Target, closing []env.Target, deadline time.Time) *reach {
	now := time.Now()
	tenth := deadline.Sub(now) / 10
	return &reach{
		session: s, targets: targets, closing: closing,
		expandBy: now.Add(2 * tenth), stopAt: now.Add(6 * tenth), abortAt: now.Add(7 * tenth),
	}
}

// endWait is the deadline for the named roots of an end snapshot. Little in them is new by then.
const endWait = time.Minute

// lastReach returns the reach of the end snapshot: all that the start and the last step have.
func (s *Session) lastReach(reached []env.Target) *reach {
	timeline, _ := history.Excerpt(s.env.Repo, wantFor(s.ID)) // The snapshot meets the same error.
	if start := timeline.Snapshot(s.Start.Snapshot.ID); start != nil {
		for i := range start.Roots {
			if start.Roots[i].Role == snap.Named {
				reached = append(slices.Clip(reached), targetOf(&start.Roots[i]))
			}
		}
	}
	return s.newReach(nil, reached, time.Now().Add(endWait))
}

// capture returns the roots that a snapshot has for tool calls, given its others.
func (r *reach) capture(ctx context.Context, c *capturer, base backends.Request, others []snap.Root) []snap.Root {
	if r == nil {
		return nil
	}
	named := r.captureNamed(ctx, c, base, others)
	return append(named, r.captureHome(ctx, c, base, slices.Concat(others, named))...)
}

func (r *reach) captureNamed(ctx context.Context, c *capturer, base backends.Request, others []snap.Root) []snap.Root {
	if len(r.targets)+len(r.closing) == 0 {
		return nil
	}
	start := c.past.Snapshot(r.session.Start.Snapshot.ID)
	if start == nil {
		return nil
	}
	r.opened, r.forStart, r.unsaved = nil, nil, nil
	wanted, tooMany := r.session.choose(c, start, r.targets, r.expandBy)
	for _, path := range tooMany {
		r.unsaved = append(r.unsaved, snap.Gap{Path: path, Reason: snap.Pending})
	}
	var roots []snap.Root
	for _, target := range inReachOrder(slices.Concat(wanted, r.closing)) {
		if slices.ContainsFunc(others, func(root snap.Root) bool { return root.Path == target.Path }) {
			continue
		}
		opens := slices.Contains(wanted, target)
		// What a call has made in home is held to home's limit on size.
		anySize := target.Role == snap.Named && (opens || history.RootAt(start, target.Path) != nil)
		root, captured := r.captureRoot(ctx, c, c.rootRequest(base, target, others), target, anySize)
		if captured {
			roots = append(roots, root)
		}
		if opens && captured {
			r.opened = append(r.opened, target)
			r.widenStart(ctx, c, base, start, root)
		} else if opens && target.Role == snap.Named {
			r.unsaved = append(r.unsaved, snap.Gap{Path: target.Path, Reason: snap.Pending})
		} else if opens {
			r.fillGaps(ctx, c, base, c.gapsToFill(start, target.Path))
		}
	}
	return roots
}

// inReachOrder puts small files first, then directories, and large files last, so that
// the time is spent on as many files as it can be.
func inReachOrder(targets []env.Target) []env.Target {
	targets = inCaptureOrder(targets)
	weights := map[string]int64{}
	for _, target := range targets {
		if info, err := os.Lstat(target.Path); err == nil && info.IsDir() {
			weights[target.Path] = 1 << 20
		} else if err == nil {
			weights[target.Path] = info.Size()
		}
	}
	slices.SortStableFunc(targets, func(a, b env.Target) int { return int(weights[a.Path]>>10 - weights[b.Path]>>10) })
	return targets
}

// captureRoot captures as much of a target as the time allows, smallest files first. Only
// a named root is of use with paths pending, since no other record of it may exist.
func (r *reach) captureRoot(ctx context.Context, c *capturer, req backends.Request, target env.Target, anySize bool) (snap.Root, bool) {
	if parent := filepath.Dir(target.Path); paths.Resolve(parent) != parent {
		return snap.Root{}, false // A symlink has taken the place of a directory above it.
	}
	if anySize {
		req.Rules.MaxFileSize = 0
	}
	if target.Role != snap.Named {
		req.Journal = journalFor(c.env, req, nil, false)
	}
	reading, abort := context.WithDeadline(ctx, r.abortAt)
	defer abort()
	beginning, stop := context.WithDeadline(ctx, r.stopAt)
	defer stop()
	req.Pace = &backends.Pace{MaxSize: 1 << 20, Stop: beginning.Done()}
	parts, err := c.reader.Capture(reading, req)
	if err != nil {
		// A record with gaps in it says later what is not known.
		req.Rules.MaxFileSize, req.Pace.MaxSize = 1, 0
		if parts, err = c.reader.Capture(ctx, req); err != nil {
			c.env.Warn(&UnprotectedError{Path: target.Path, Err: err})
			return snap.Root{}, false
		}
	}
	for totalsOf(parts).Pending > 0 && !isClosed(req.Pace.Stop) && req.Pace.MaxSize < math.MaxInt64 {
		req.Pace.MaxSize = nextPassSize(max(req.Pace.MaxSize, 1), totalsOf(parts).PendingBytes, req.Room.Load(), true)
		more, err := c.reader.Resume(reading, req, parts)
		if err != nil {
			break // What the earlier passes have stored stands.
		}
		parts = more
	}
	root := snap.Root{Path: target.Path, Role: target.Role, Parts: parts}
	return root, !awaitsFill(root)
}

// lacking returns what a named root should hold and does not.
func (c *capturer) lacking(root snap.Root) []snap.Gap {
	top, err := c.reader.Open(root.Parts)
	if err != nil {
		return []snap.Gap{{Path: root.Path, Reason: snap.Damaged}}
	}
	if top.Gap == 0 && root.Totals().Gaps == 0 {
		return nil
	}
	var gaps []snap.Gap
	// It has only just been written.
	_ = snap.Gaps(root.Path, top, func(gap snap.Gap) {
		if gap.Reason == snap.TooLarge || gap.Reason == snap.NoSpace || gap.Reason == snap.Pending {
			gaps = append(gaps, gap)
		}
	})
	return gaps
}

// widenStart works out what the session's start gains from a root that has been captured for a call.
func (r *reach) widenStart(ctx context.Context, c *capturer, base backends.Request, start *snap.Snapshot, root snap.Root) {
	var lacking []snap.Gap
	if root.Role == snap.Named {
		lacking = c.lacking(root)
		r.session.named[root.Path] = len(lacking) == 0
	}
	around := start.Root(root.Path)
	if around == nil {
		r.forStart, r.unsaved = append(r.forStart, root), append(r.unsaved, lacking...)
		return
	}
	gaps := c.gapsToFill(start, root.Path)
	switch {
	case len(gaps) == 0 || !paths.MayExist(root.Path):
	case len(lacking) == 0 && around.Path != root.Path && !c.hasChangedSince(ctx, start, root):
		r.forStart = append(r.forStart, root)
	default:
		r.fillGaps(ctx, c, base, gaps)
	}
}

// hasChangedSince reports whether a root would hide earlier states that the start holds.
func (c *capturer) hasChangedSince(ctx context.Context, start *snap.Snapshot, root snap.Root) bool {
	diff, err := c.compareWith(ctx, start, root)
	return err != nil || len(diff.Changes) > 0
}

// compareWith compares a snapshot with a root that has just been captured.
func (c *capturer) compareWith(ctx context.Context, s *snap.Snapshot, root snap.Root) (snap.Diff, error) {
	before, err := c.reader.View(s, root.Path)
	if err != nil {
		return snap.Diff{}, err
	}
	top, err := c.reader.Open(root.Parts)
	if err != nil {
		return snap.Diff{}, err
	}
	return snap.Compare(ctx, before, snap.View{root.Path: top}, []string{root.Path})
}

// fillGaps gives the start a root for each of some gaps that can be captured whole.
func (r *reach) fillGaps(ctx context.Context, c *capturer, base backends.Request, gaps []snap.Gap) {
	slices.SortStableFunc(gaps, func(a, b snap.Gap) int { return int(a.Size>>10 - b.Size>>10) })
	for i, gap := range gaps {
		if !paths.MayExist(gap.Path) {
			continue
		}
		if i >= maxRoots || time.Now().After(r.stopAt) {
			r.unsaved = append(r.unsaved, gap)
			continue
		}
		target := env.Target{Path: gap.Path, Role: snap.Named}
		root, captured := r.captureRoot(ctx, c, c.rootRequest(base, target, nil), target, true)
		if captured && len(c.lacking(root)) == 0 {
			r.forStart = append(r.forStart, root)
		} else {
			r.unsaved = append(r.unsaved, gap)
		}
	}
}

// settle gives the session's start its new roots, and tells of what was not saved. It
// comes when the snapshot will not be tried again.
func (r *reach) settle(ctx context.Context, c *capturer) error {
	if r == nil {
		return nil
	}
	if len(r.unsaved) > 0 {
		c.env.Warn(&NotSavedError{Gaps: r.unsaved})
	}
	err := r.settleHome(ctx, c)
	if len(r.forStart) > 0 {
		r.session.held.holdNamed(repo.PartsIn(r.forStart))
		err = c.reader.AddRoots(ctx, r.session.Start.Snapshot.ID, r.forStart)
	}
	if repo.IsDropped(err) {
		return nil
	}
	return err
}

// isHeld reports whether the session's last snapshot can stand for s as the bound of
// a step: it must be a checkpoint with all the same roots.
func (r *reach) isHeld(c *capturer, s *snap.Snapshot) bool {
	if r == nil || len(r.opened)+len(r.closing) == 0 {
		return true
	}
	last := c.past.Last(func(other *snap.Snapshot) bool { return other.Session.ID == s.Session.ID })
	return last != nil && last.Trigger == snap.Checkpoint &&
		!slices.ContainsFunc(s.Roots, func(root snap.Root) bool { return history.RootAt(last, root.Path) == nil })
}

// lastingRoots returns the paths of a snapshot's roots, but for those of one tool call.
func lastingRoots(s *snap.Snapshot) []string {
	var roots []string
	for i := range s.Roots {
		if s.Roots[i].Role != snap.Named {
			roots = append(roots, s.Roots[i].Path)
		}
	}
	return roots
}
