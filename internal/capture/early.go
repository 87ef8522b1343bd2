package capture

// A walk of a large home takes seconds, and so does an agent's start, so the two overlap.
// The start snapshot is recorded with most of home pending. The agent's first tool call
// then waits for home, as wrap would have. Whatever changes before it is reached is saved
// as it then is, and the record names it, since the agent may have done that with no hook.

import (
	"context"
	"path"
	"slices"
	"sync"
	"time"

	"github.com/snapguard/snapguard/backends"
	"github.com/snapguard/snapguard/internal/env"
	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/paths"
	"github.com/snapguard/snapguard/snap"
)

// largeHome is the number of files from which a walk is long enough to notice.
var largeHome int64 = 20_000

const (
	// maxEarlyWait is the longest home.wait that a first call can make up for. Agents give a hook a minute.
	maxEarlyWait = 30 * time.Second
	// maxSavedLate bounds the paths that a record names. Beyond it, it names home.
	maxSavedLate = 64
)

// startsEarly reports whether a command that is to have a hook can start ahead of home.
func (s *Session) startsEarly(around []env.Target) bool {
	e := s.env
	home := env.Target{Path: e.Home, Role: snap.Home}
	if !slices.Contains(around, home) || s.Workspace == e.Home || e.Config.Home.Wait <= 0 || e.Config.Home.Wait > maxEarlyWait {
		return false
	}
	past, err := history.Excerpt(e.Repo, wantFor(""))
	if err != nil || s.DaemonAnswers() { // With the journal there is no walk.
		return false
	}
	last := past.LastRoot(e.Home)
	return last != nil && last.Totals().Files >= largeHome && last.Totals().Pending == 0 && !s.workedUnhooked()
}

// workedUnhooked reports whether the session's program, when it last ran and changed
// something, did so without a word from its hook.
func (s *Session) workedUnhooked() bool {
	past, err := history.Records(s.env.Repo)
	if err != nil {
		return true
	}
	ranProgram := func(other *snap.Snapshot) bool {
		return len(other.Session.Command) > 0 && path.Base(other.Session.Command[0]) == path.Base(s.Command[0])
	}
	last := past.Last(func(other *snap.Snapshot) bool {
		// An end is marked as hooked if the hook reported. A start stays so if the workspace did not change.
		hookWorked := other.Trigger == snap.SessionEnd && other.Step.Hooked
		changedThings := other.Trigger == snap.SessionStart && (!other.Step.Hooked || len(other.SavedLate) > 0)
		return (hookWorked || changedThings) && ranProgram(other)
	})
	return last != nil && last.Trigger == snap.SessionStart
}

// captureTopOfHome captures what is essential, and the directories in which applications
// keep their state, since an agent writes there as it starts. It leaves the rest pending.
func (c *capturer) captureTopOfHome(ctx context.Context, req backends.Request) ([]snap.Part, error) {
	now := make(chan struct{})
	close(now)
	req.Pace = &backends.Pace{Stop: now, Urgent: func(path string, e *snap.Entry) bool {
		return c.isEssential(path, e) || e.Kind != snap.Dir && e.Size <= smallFile || c.env.AppState.LiesBelow(path)
	}}
	return c.reader.Capture(ctx, req)
}

// An earlyStart is the backlog of a session whose command has started ahead of home.
type earlyStart struct {
	backlog
	// beginning ends at stop, and reading at abort.
	beginning, reading context.Context

	// mu guards changed, which are the paths that changed before they were reached.
	mu      sync.Mutex
	changed []string
	// home is the start's capture of home, once done is closed. It is nil if that failed.
	home *Taken
}

// leaveHomeForLater makes the rest of home the backlog, for Fill to begin with.
func (s *Session) leaveHomeForLater() {
	early := &earlyStart{backlog: backlog{done: make(chan struct{})}}
	early.reading, early.abort = context.WithCancel(context.Background())
	early.beginning, early.stop = context.WithTimeout(early.reading, s.env.Config.Home.Wait)
	s.early, s.unfilled[0].early = early, early
	s.backlog.Store(&early.backlog)
}

// fill reads home as it is now, until the wait is over. since is when the command started.
func (early *earlyStart) fill(ctx context.Context, c *capturer, req backends.Request, parts []snap.Part, since time.Time) ([]snap.Part, error) {
	defer context.AfterFunc(ctx, early.abort)()
	req.Pace = &backends.Pace{
		MaxSize: min(smallFile, firstPassSize(req)), Stop: early.beginning.Done(),
		Since: since, Changed: func(path string) { early.noteChanged(c.env, path) },
	}
	hold := c.afterPass
	c.afterPass = func(passed []snap.Part) {
		parts = passed
		hold(passed)
	}
	first, err := c.reader.Resume(early.reading, req, parts)
	if err == nil {
		c.afterPass(first)
		_, err = c.fill(early.reading, req, first)
	}
	if early.reading.Err() != nil {
		return parts, ctx.Err() // What the earlier passes have stored stands.
	}
	return parts, err
}

func (early *earlyStart) noteChanged(e *env.Env, path string) {
	if _, isState := e.AppState.Owner(path); isState {
		return
	}
	early.mu.Lock()
	defer early.mu.Unlock()
	if !paths.WithinAny(path, early.changed) {
		early.changed = paths.Outermost(append(early.changed, path))
	}
	if len(early.changed) > maxSavedLate {
		early.changed = []string{e.Home}
	}
}

// record amends the start. The paths go first, so that a crash cannot leave them unnamed.
func (early *earlyStart) record(ctx context.Context, c *capturer, start snap.Snapshot, roots []snap.Root) error {
	if len(early.changed) > 0 {
		if err := c.env.Repo.SetSavedLate(ctx, start.ID, early.changed); err != nil {
			return err
		}
	}
	if err := c.reader.SetRoots(ctx, start.ID, roots); err != nil {
		return err
	}
	start.Roots, start.SavedLate = roots, early.changed
	gaps := c.newGaps(&start)
	lasting := c.lastingGaps(&start, gaps)
	elsewhere := func(gap snap.Gap) bool { return start.Root(gap.Path).Role != snap.Home }
	taken := &Taken{NewGaps: slices.DeleteFunc(gaps, elsewhere), LastingGaps: slices.DeleteFunc(lasting, elsewhere), Snapshot: start}
	taken.Snapshot.Roots = slices.DeleteFunc(slices.Clone(roots), func(root snap.Root) bool { return root.Role != snap.Home })
	early.home = taken
	return nil
}

// end lets the first call go.
func (early *earlyStart) end() {
	early.stop()
	early.abort()
	close(early.done)
}

// SavedBeforeCommand returns the start snapshot, without home if the command starts ahead of that.
func (s *Session) SavedBeforeCommand() *Taken {
	if s.early == nil {
		return s.Start
	}
	taken := *s.Start
	inHome := func(gap snap.Gap) bool { return s.Start.Snapshot.Root(gap.Path).Role == snap.Home }
	taken.NewGaps = slices.DeleteFunc(slices.Clone(taken.NewGaps), inHome)
	taken.LastingGaps = slices.DeleteFunc(slices.Clone(taken.LastingGaps), inHome)
	taken.Snapshot.Roots = slices.DeleteFunc(slices.Clone(taken.Snapshot.Roots), func(root snap.Root) bool { return root.Role == snap.Home })
	return &taken
}

// SavedBeforeFirstCall returns home as far as it was captured while the command started,
// or nil. It is for after the end snapshot.
func (s *Session) SavedBeforeFirstCall() *Taken {
	if s.early == nil || !isClosed(s.early.done) {
		return nil
	}
	return s.early.home
}
