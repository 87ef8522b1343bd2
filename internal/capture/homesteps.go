package capture

// Where the daemon's journal makes it cheap, a step covers all of home. A checkpoint
// holds home only if more than applications' state has changed there. The one before
// it is then given home as it was last captured, which is how it still was.

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/snapguard/snapguard/backends"
	"github.com/snapguard/snapguard/internal/env"
	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/snap"
	"github.com/snapguard/snapguard/watcher"
)

// slowHome is how long a capture of home may keep a call waiting. After one that takes
// longer, the session's steps cover only what their calls name.
const slowHome = 2 * time.Second

// homeSteps is what a session's Recorder knows of home.
type homeSteps struct {
	// token is the journal's for the last look.
	token string
	// behind is set if a step has ended with no look, and tooSlow ends all looks.
	behind, tooSlow bool
}

// askAboutHome returns a function that waits for the journal's answer, so that the
// workspace is captured meanwhile. The answer has no token if there is no journal.
func (s *Session) askAboutHome(ctx context.Context) func() backends.Changes {
	home := env.Target{Path: s.env.Home, Role: snap.Home}
	if s.home.tooSlow || s.Pending() || !slices.Contains(s.surroundings(), home) {
		return func() backends.Changes { return backends.Changes{} }
	}
	answer, token := make(chan backends.Changes, 1), s.home.token
	journal := watcher.Client{Dir: s.env.Repo.DaemonDir(), Rules: s.env.Rules(home, func() []string { return nil })}
	go func() { answer <- journal.Since(ctx, home.Path, token) }()
	return sync.OnceValue(func() backends.Changes { return <-answer })
}

// needsHome reports whether the journal tells of a change in home that a step should hold.
func (r *reach) needsHome() bool {
	if r.journal == nil || r.journal().Token == "" {
		return false
	}
	changes := r.journal()
	return changes.All || r.session.home.behind || slices.ContainsFunc(slices.Concat(changes.Dirs, changes.Trees), r.session.mattersInHome)
}

func (s *Session) mattersInHome(path string) bool {
	_, isState := s.env.AppState.Owner(path)
	return !isState && !slices.ContainsFunc(s.own, func(own env.Target) bool { return snap.Within(path, own.Path) })
}

// captureHome returns home, if the step that ends has changed it.
func (r *reach) captureHome(ctx context.Context, c *capturer, base backends.Request, others []snap.Root) []snap.Root {
	s, home := r.session, env.Target{Path: c.env.Home, Role: snap.Home}
	r.homeToken, r.homeBefore = "", nil
	if r.journal == nil || r.journal().Token == "" {
		return nil
	}
	changes := r.journal()
	if !r.needsHome() || slices.ContainsFunc(others, func(root snap.Root) bool { return root.Path == home.Path }) {
		r.homeToken = changes.Token
		return nil
	}
	last := c.past.Last(func(other *snap.Snapshot) bool {
		return other.Session.ID == s.ID && history.RootAt(other, home.Path) != nil
	})
	began := time.Now()
	quick := &reach{stopAt: earlier(r.stopAt, began.Add(slowHome)), abortAt: earlier(r.abortAt, began.Add(slowHome))}
	own := slices.DeleteFunc(slices.Clone(others), func(root snap.Root) bool { return root.Role == snap.Named })
	root, captured := quick.captureRoot(ctx, c, c.rootRequest(base, home, own), home, false)
	s.home.tooSlow = time.Since(began) >= slowHome
	if !captured || last == nil {
		return nil
	}
	r.homeToken = changes.Token
	diff, err := c.compareWith(ctx, last, root)
	if err == nil && !slices.ContainsFunc(diff.WithUnsaved(), func(change snap.Change) bool { return s.mattersInHome(change.Path) }) {
		return nil
	}
	if head := c.past.Snapshot(r.head); head != nil && !s.home.behind && c.past.Position(last) < c.past.Position(head) {
		before := *history.RootAt(last, home.Path)
		before.Parts = slices.Clone(before.Parts)
		for i := range before.Parts {
			before.Parts[i].Gone = 0 // Those have been counted.
		}
		r.homeBefore = []snap.Root{before}
	}
	return []snap.Root{root}
}

func earlier(a, b time.Time) time.Time { return slices.MinFunc([]time.Time{a, b}, time.Time.Compare) }

// settleHome completes the step that ends, and notes how far home has been followed.
func (r *reach) settleHome(ctx context.Context, c *capturer) error {
	home := &r.session.home
	home.token, home.behind = r.homeToken, r.homeToken == ""
	if r.homeBefore == nil {
		return nil
	}
	return c.reader.AddRoots(ctx, r.head, r.homeBefore)
}
