package guard

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/snapguard/snapguard/backends"
	"github.com/snapguard/snapguard/internal/storage/catalog"
	"github.com/snapguard/snapguard/internal/storage/store"
	"github.com/snapguard/snapguard/internal/sys/inode"
	"github.com/snapguard/snapguard/snap"
)

// A BeginRequest asks for a session in the current workspace.
type BeginRequest struct {
	Command []string
	// NoHome leaves out home and the configured roots.
	NoHome bool
	// Hurry ends the wait for home early when it is closed.
	Hurry <-chan struct{}
	// Waiting, if set, is called when the wait for home begins.
	Waiting func()
	// Announce, if set, is told what a first capture of home is about to store.
	Announce func(Survey)
}

// A Session is live from Begin until Close, or until its process dies. Fill may
// run while its other methods are called.
type Session struct {
	snap.Session
	// Start is the start snapshot, as it was when the session began.
	Start *Taken
	g     *Guard
	// own are the workspace and its repository, and around the other roots.
	own, around []Target
	release     func()
	mu          sync.Mutex
	unfilled    []unfilled
}

// An unfilled snapshot has part of home pending, and stands for the moment asOf.
type unfilled struct {
	id   snap.ID
	asOf time.Time
}

// Limits on what a session's records keep of its command.
const maxWords, maxWord = 32, 512

// Begin takes a session's start snapshot. It waits for home as long as the
// configuration says; Fill captures the rest.
func (g *Guard) Begin(ctx context.Context, req BeginRequest) (*Session, error) {
	own, err := g.Targets(nil)
	if err != nil {
		return nil, err
	}
	s := &Session{g: g, own: own, Session: snap.Session{Workspace: own[0].Path, Began: g.Now()}}
	for _, word := range req.Command[:min(len(req.Command), maxWords)] {
		s.Command = append(s.Command, word[:min(len(word), maxWord)])
	}
	if err := s.hold(ctx); err != nil {
		return nil, err
	}
	start := SnapshotRequest{Targets: own, Trigger: snap.SessionStart, Session: s.Session}
	if !req.NoHome {
		start.Optional = g.Surroundings()
	}
	waiting, stopWaiting := context.WithCancel(ctx)
	defer stopWaiting()
	start.home = &homePace{announce: req.Announce, wait: sync.OnceValue(func() <-chan struct{} { return g.waitForHome(waiting, req) })}
	if s.Start, err = g.Snapshot(ctx, start); err != nil {
		s.Close()
		return nil, err
	}
	for _, root := range s.Start.Snapshot.Roots {
		if target := (Target{root.Path, root.Role}); !slices.Contains(own, target) {
			s.around = append(s.around, target)
		}
	}
	s.notePending(&s.Start.Snapshot)
	return s, nil
}

func (s *Session) hold(ctx context.Context) error {
	if err := s.g.Create(ctx); err != nil {
		return err
	}
	snapshots, release, err := s.g.share(ctx)
	if err != nil {
		return err
	}
	defer release()
	s.ID = catalog.NewID(snapshots)
	s.release, err = s.g.store.HoldSession(ctx, s.ID)
	return s.g.storeError(err)
}

func (g *Guard) waitForHome(ctx context.Context, req BeginRequest) <-chan struct{} {
	if req.Waiting != nil {
		req.Waiting()
	}
	ctx, stop := context.WithTimeout(ctx, g.Config.Home.Wait)
	go func() {
		defer stop()
		select {
		case <-req.Hurry:
		case <-ctx.Done():
		}
	}()
	return ctx.Done()
}

// notePending fixes the moment that a snapshot's pending paths will be read as
// of, and lets the file clock pass it, so that any later change shows.
func (s *Session) notePending(taken *snap.Snapshot) {
	if pending(partsIn(taken.Roots)).Pending == 0 {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unfilled = append(s.unfilled, unfilled{taken.ID, time.Now()})
	time.Sleep(inode.Tick)
}

// next returns the oldest snapshot that is still to be filled.
func (s *Session) next() (unfilled, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.unfilled) == 0 {
		return unfilled{}, false
	}
	return s.unfilled[0], true
}

// Pending reports whether Fill has anything to do.
func (s *Session) Pending() bool {
	_, ok := s.next()
	return ok
}

// Fill captures what the start and end snapshots have left pending, and amends
// their records as it goes. Only one goroutine may call it at a time.
func (s *Session) Fill(ctx context.Context) error {
	for {
		next, ok := s.next()
		if !ok {
			return nil
		}
		done, err := s.g.fillSlice(ctx, next)
		if done || errors.Is(err, catalog.ErrNotFound) {
			s.mu.Lock()
			s.unfilled = s.unfilled[1:]
			s.mu.Unlock()
		} else if err != nil {
			return err
		}
	}
}

// fillTime is how long a background capture goes on before it records its
// progress, and lets a collector in.
const fillTime = 8 * time.Second

func (g *Guard) fillSlice(ctx context.Context, next unfilled) (done bool, err error) {
	snapshots, release, err := g.share(ctx)
	if err != nil {
		return false, err
	}
	defer release()
	at := slices.IndexFunc(snapshots, func(s snap.Snapshot) bool { return s.ID == next.id })
	if at < 0 {
		return false, catalog.ErrNotFound
	}
	space, err := g.Space()
	if err != nil {
		return false, err
	}
	slice, cancel := context.WithTimeout(ctx, fillTime)
	defer cancel()
	roots := slices.Clone(snapshots[at].Roots)
	home := slices.IndexFunc(roots, func(r snap.Root) bool { return r.Role == snap.Home })
	base := backends.Request{Progress: g.Progress, Pace: &backends.Pace{Stop: slice.Done(), AsOf: next.asOf}}
	space.limit(&base)
	others := slices.Delete(slices.Clone(roots), home, home+1)
	req := g.request(base, Target{roots[home].Path, snap.Home}, others, snapshots[:at])
	if roots[home].Parts, err = g.fill(ctx, req, roots[home].Parts); err != nil {
		return false, err
	}
	err = g.catalog.Amend(ctx, next.id, func(s *snap.Snapshot) { s.Roots = roots })
	return err == nil && pending(roots[home].Parts).Pending == 0, err
}

// Checkpoint captures the workspace. It records nothing if nothing has changed
// since the session's last snapshot.
func (s *Session) Checkpoint(ctx context.Context, step snap.Step) (*Taken, error) {
	req := SnapshotRequest{Targets: s.own, Trigger: snap.Checkpoint, Session: s.Session, Step: step, IfChanged: true}
	if start, filling := s.next(); filling {
		req.home = changedOnly(start) // The workspace may be home itself.
	}
	return s.snapshot(ctx, req)
}

// snapshot never makes a new store, which would be in the way of moving back one
// that has gone, and would hide that the session's start went with it.
func (s *Session) snapshot(ctx context.Context, req SnapshotRequest) (*Taken, error) {
	if state, err := s.g.store.Check(); err != nil {
		return nil, &Error{BadStore, err}
	} else if state == store.Missing {
		return nil, fail(BadStore, "the store %s has been moved or removed.\n  If it was moved, move it back, or name its new place with --store", s.g.show(s.g.Store))
	}
	return s.g.Snapshot(ctx, req)
}

// changedOnly reads just what has changed since a snapshot that is still being
// filled, since the rest is being read for that one.
func changedOnly(start unfilled) *homePace {
	return &homePace{only: func(e *snap.Entry) bool { return inode.ChangedSince(e, start.asOf) }}
}

// End takes the end snapshot. If Pending reports true afterwards, Fill completes it.
func (s *Session) End(ctx context.Context, step snap.Step) (*Taken, error) {
	req := SnapshotRequest{Targets: s.own, Optional: s.around, Trigger: snap.SessionEnd, Session: s.Session, Step: step}
	if start, filling := s.next(); filling {
		req.home = changedOnly(start)
	}
	taken, err := s.snapshot(ctx, req)
	if err == nil {
		s.notePending(&taken.Snapshot)
	}
	return taken, err
}

// Close ends the session's claim to be live. Fill may still be called.
func (s *Session) Close() {
	s.release()
	s.release = func() {}
}
