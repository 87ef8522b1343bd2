package capture

import (
	"context"
	"slices"
	"time"

	"github.com/snapguard/snapguard/backends"
	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/repo"
	"github.com/snapguard/snapguard/internal/sys/inode"
	"github.com/snapguard/snapguard/internal/upkeep"
	"github.com/snapguard/snapguard/snap"
)

// An unfilled snapshot has part of a root pending, and stands for the moment asOf.
type unfilled struct {
	id   snap.ID
	asOf time.Time
	// early is set until a start's first slice, which tool calls wait for, is over.
	early *earlyStart
}

// notePending fixes the moment that a snapshot's pending paths will be read as
// of, and lets the file clock pass it, so that any later change shows.
func (s *Session) notePending(taken *snap.Snapshot) {
	if !slices.ContainsFunc(taken.Roots, awaitsFill) {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unfilled = append(s.unfilled, unfilled{id: taken.ID, asOf: time.Now()})
	time.Sleep(inode.Tick)
}

// awaitsFill reports whether a root has paths that are still to be read. What a named
// root has pending stays so, since its call has run.
func awaitsFill(root snap.Root) bool { return root.Role != snap.Named && root.Totals().Pending > 0 }

// oldestUnfilled returns the next snapshot to fill, if there is one.
func (s *Session) oldestUnfilled() (unfilled, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.unfilled) == 0 {
		return unfilled{}, false
	}
	return s.unfilled[0], true
}

// Pending reports whether Fill has anything to do.
func (s *Session) Pending() bool {
	_, found := s.oldestUnfilled()
	return found
}

// paceWhileFilling returns nil unless a snapshot is still being filled. The pace
// then reads just what has changed since, because the rest is being read for that one.
func (s *Session) paceWhileFilling() *homePace {
	filling, found := s.oldestUnfilled()
	if !found {
		return nil
	}
	return &homePace{only: func(e *snap.Entry) bool { return inode.ChangedSince(e, filling.asOf) }}
}

// Fill captures what the start and end snapshots have left pending, and amends
// their records as it goes. It leaves the work to a Fill that is running already.
func (s *Session) Fill(ctx context.Context) error {
	if !s.filling.TryLock() {
		return nil
	}
	defer s.filling.Unlock()
	if err := s.fillAll(ctx); err != nil {
		return &FillError{Err: err}
	}
	return nil
}

func (s *Session) fillAll(ctx context.Context) error {
	for {
		next, found := s.oldestUnfilled()
		if !found {
			return nil
		}
		if !s.IsBehind() { // Or a tool call would wait for it.
			upkeep.RepackAhead(ctx, s.env)
		}
		done, err := s.fillSlice(ctx, next)
		s.mu.Lock()
		s.unfilled[0].early = nil
		if done || repo.IsDropped(err) {
			s.unfilled = s.unfilled[1:]
		}
		s.mu.Unlock()
		if next.early != nil {
			next.early.end()
		}
		if err != nil && !repo.IsDropped(err) {
			return err
		}
	}
}

// fillTime is how long a background capture goes on before it records its
// progress, and lets a collector in.
const fillTime = 8 * time.Second

func (s *Session) fillSlice(ctx context.Context, next unfilled) (done bool, err error) {
	// A rescue must wait, or SetRoots would bring back the gaps that it had filled.
	s.held.amending <- struct{}{}
	defer func() { <-s.held.amending }()
	e := s.env
	c, err := openCapturer(ctx, e, s.ID)
	if err != nil {
		return false, err
	}
	defer c.reader.Close()
	c.afterPass = s.held.hold
	// The last capture before the record need not be the last of all.
	if err := c.reader.Complete(); err != nil {
		return false, err
	}
	c.past = history.NewTimeline(c.reader.Snapshots, nil)
	record := c.past.Snapshot(next.id)
	if record == nil {
		return false, &repo.DroppedError{Snapshot: next.id}
	}
	c.past = history.NewTimeline(c.past.Snapshots[:c.past.Position(record)], nil)
	space, err := upkeep.Space(e)
	if err != nil {
		return false, err
	}
	slice, cancel := context.WithTimeout(ctx, fillTime)
	defer cancel()
	base := backends.Request{Progress: e.Progress, Pace: &backends.Pace{Stop: slice.Done(), AsOf: next.asOf}}
	upkeep.Limit(&base, space)

	roots := slices.Clone(record.Roots)
	at := slices.IndexFunc(roots, awaitsFill)
	if next.early != nil {
		at = slices.IndexFunc(roots, func(root snap.Root) bool { return root.Role == snap.Home })
	}
	if at < 0 {
		return true, nil
	}
	root, others := &roots[at], slices.Concat(roots[:at], roots[at+1:])
	others = slices.DeleteFunc(others, func(other snap.Root) bool { return other.Role == snap.Named }) // They are of a later moment.
	req := c.rootRequest(base, targetOf(root), others)
	if next.early != nil {
		root.Parts, err = next.early.fill(ctx, c, req, root.Parts, next.asOf)
	} else {
		root.Parts, err = c.fill(ctx, req, root.Parts)
	}
	if err != nil {
		return false, err
	}
	if next.early != nil {
		err = next.early.record(ctx, c, *record, roots)
	} else {
		err = c.reader.SetRoots(ctx, next.id, roots)
	}
	return err == nil && !slices.ContainsFunc(roots, awaitsFill), err
}
