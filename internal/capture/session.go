package capture

import (
	"context"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/snapguard/snapguard/internal/env"
	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/mask"
	"github.com/snapguard/snapguard/internal/repo"
	"github.com/snapguard/snapguard/snap"
)

// A BeginRequest asks for a session.
type BeginRequest struct {
	// At is where the session begins.
	At      history.Location
	Command []string
	// NoHome leaves out home and the configured roots.
	NoHome bool
	// Hooked says that the command's tool calls will wait while the session IsBehind, so
	// that it may start ahead of home.
	Hooked bool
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
	// Ending is recorded with the end snapshot.
	Ending snap.Ending

	env *env.Env
	// own are the workspace and its repository, and around the other roots.
	own, around []env.Target
	release     func()
	// workspaceDir is open so that the workspace can be found if it is moved. It may be nil.
	workspaceDir *os.File
	watch        atomic.Pointer[watch]
	// held is nil until the start snapshot has been taken.
	held *heldFiles
	// noHome is set if nothing in home is to be captured but the workspace.
	noHome bool
	// stores are the directories that no capture shows.
	stores []string
	// calls, named and home are the Recorder's: when tool calls ran, the named roots so
	// far, each with whether it was captured whole, and how far steps have followed home.
	calls callTimes
	named map[string]bool
	home  homeSteps
	links links
	// early is nil unless the command has started ahead of home.
	early   *earlyStart
	backlog atomic.Pointer[backlog]
	// filling is held by Fill.
	filling sync.Mutex
	// mu guards around and unfilled.
	mu       sync.Mutex
	unfilled []unfilled
}

// Limits on what a session's records keep of its command.
const maxWords, maxWord = 32, 512

// Begin takes a session's start snapshot. It waits for home as long as the
// configuration says; Fill captures the rest.
func Begin(ctx context.Context, e *env.Env, req BeginRequest) (*Session, error) {
	own, err := Targets(e, req.At, nil)
	if err != nil {
		return nil, err
	}
	s := &Session{env: e, own: own, noHome: req.NoHome, named: map[string]bool{}, Session: snap.Session{Workspace: own[0].Path, Began: e.Now()}}
	s.stores = e.Rules(env.Target{}, nil).Hidden
	for _, word := range mask.Words(req.Command[:min(len(req.Command), maxWords)]) {
		s.Command = append(s.Command, word[:min(len(word), maxWord)])
	}
	if err := s.hold(ctx); err != nil {
		return nil, err
	}
	s.workspaceDir, _ = os.Open(s.Workspace) // Without it, the workspace is searched for.
	start := Request{Targets: own, Trigger: snap.SessionStart, Session: s.Session}
	if !req.NoHome {
		start.Optional = Surroundings(e)
	}
	start.Optional = append(start.Optional, s.findLinked(atStart, slices.Concat(own, start.Optional))...)
	waiting, stopWaiting := context.WithCancel(ctx)
	defer stopWaiting()
	wait := sync.OnceValue(func() <-chan struct{} { return waitForHome(waiting, e, req) })
	start.home = &homePace{announce: req.Announce, wait: wait, began: time.Now()}
	start.home.onlyTop = req.Hooked && s.startsEarly(start.Optional)
	s.Start, err = Snapshot(ctx, e, start)
	if err != nil {
		s.Close()
		return nil, err
	}
	for _, root := range s.Start.Snapshot.Roots {
		if target := targetOf(&root); !slices.Contains(own, target) {
			s.around = append(s.around, target)
		}
	}
	s.held = holdFiles(e, &s.Start.Snapshot)
	s.notePending(&s.Start.Snapshot)
	if home := history.RootAt(&s.Start.Snapshot, e.Home); start.home.onlyTop && home != nil && awaitsFill(*home) {
		s.leaveHomeForLater()
	}
	return s, nil
}

func (s *Session) hold(ctx context.Context) error {
	if err := s.env.Repo.Create(ctx); err != nil {
		return err
	}
	reader, err := s.env.Repo.ReadExcerpt(ctx, repo.Want{})
	if err != nil {
		return err
	}
	defer reader.Close()
	prepareToHold(s.env, reader.Snapshots)
	s.ID, s.release, err = reader.HoldSession(ctx)
	return err
}

func waitForHome(ctx context.Context, e *env.Env, req BeginRequest) <-chan struct{} {
	if req.Waiting != nil {
		req.Waiting()
	}
	ctx, stop := context.WithTimeout(ctx, e.Config.Home.Wait)
	go func() {
		defer stop()
		select {
		case <-req.Hurry:
		case <-ctx.Done():
		}
	}()
	return ctx.Done()
}

// checkpoint captures the workspace, and what reach adds if it is set. It records nothing if nothing has changed
// since the session's last snapshot.
func (s *Session) checkpoint(ctx context.Context, label Label, reach *reach) (*Taken, error) {
	return s.snapshot(ctx, Request{
		Targets: s.own, Trigger: snap.Checkpoint, Session: s.Session, Step: label.Step, Named: label.Named, IfChanged: !label.evenIfUnchanged,
		home:  s.paceWhileFilling(), // The workspace may be home itself.
		reach: reach,
	})
}

// SnapshotAround takes a timed snapshot of the roots other than the workspace,
// just as the daemon would. It belongs to no step, so no hook need wait for it.
func (s *Session) SnapshotAround(ctx context.Context) error {
	around := s.surroundings()
	if len(around) == 0 || s.Pending() {
		return nil
	}
	_, err := s.snapshot(ctx, Request{Targets: around, Trigger: snap.Schedule, IfChanged: true})
	return err
}

// end takes the end snapshot.
func (s *Session) end(ctx context.Context, step snap.Step, reached []env.Target) (*Taken, error) {
	s.AwaitBacklog(ctx)
	s.held.rescue(ctx, false)
	defer s.held.finish(ctx)
	taken, err := s.snapshot(ctx, Request{
		Targets: s.own, Optional: s.surroundings(), Trigger: snap.SessionEnd, Session: s.Session, Step: step, Ending: s.Ending,
		home: s.paceWhileFilling(), reach: s.lastReach(reached),
	})
	if err != nil {
		return nil, err
	}
	s.warnOfMoves(&taken.Snapshot)
	s.notePending(&taken.Snapshot)
	return taken, nil
}

// snapshot never makes a new store, which would be in the way of moving back one
// that has gone, and would hide that the session's start went with it.
func (s *Session) snapshot(ctx context.Context, req Request) (*Taken, error) {
	if err := s.env.Repo.CheckExists(); err != nil {
		return nil, err
	}
	s.followWorkspace()
	req.watch = s.watch.Load()
	return Snapshot(ctx, s.env, req)
}

// Close ends the session's claim to be live. Fill may still be called.
func (s *Session) Close() {
	if s.held != nil {
		s.held.close()
	}
	s.workspaceDir.Close()
	s.release()
	s.release = func() {}
}
