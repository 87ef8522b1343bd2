package capture

// A session leaves work to the daemon only for as long as that is seen to do it.

import (
	"slices"
	"time"

	"github.com/snapguard/snapguard/internal/env"
	"github.com/snapguard/snapguard/internal/repo"
	"github.com/snapguard/snapguard/snap"
)

// daemonSlack is how late the daemon may be before a session steps in. It is short,
// since a snapshot too many costs little.
const daemonSlack = 3 * time.Second

// DaemonAnswers reports whether there is a daemon that is neither stopped nor late.
func (s *Session) DaemonAnswers() bool {
	health := s.env.Repo.DaemonHealth(s.env.Now())
	return health.State != repo.NoDaemon && !health.IsSilent()
}

// DaemonTakesCheckpoints reports whether the daemon takes the timed snapshots of the workspace.
func (s *Session) DaemonTakesCheckpoints() bool {
	return s.daemonKeeps([]env.Target{{Path: s.Start.Snapshot.Session.Workspace, Role: snap.Workspace}})
}

// DaemonTakesAround reports whether it takes those of all the other roots.
func (s *Session) DaemonTakesAround() bool {
	return s.DaemonAnswers() && s.daemonKeeps(s.surroundings())
}

func (s *Session) daemonKeeps(targets []env.Target) bool {
	now := s.env.Now()
	health := s.env.Repo.DaemonHealth(now)
	return !slices.ContainsFunc(targets, func(t env.Target) bool { return !health.Keeps(t.Path, now.Add(-daemonSlack)) })
}
