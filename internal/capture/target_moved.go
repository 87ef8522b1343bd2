package capture

import (
	"os"
	"slices"

	"github.com/snapguard/snapguard/internal/env"
	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/repo"
	"github.com/snapguard/snapguard/internal/sys/inode"
	"github.com/snapguard/snapguard/snap"
)

// followMoves looks for the roots that a capture would otherwise record as deleted.
func followMoves(e *env.Env, targets []env.Target) {
	var dirs []string
	for _, target := range targets {
		dirs = append(dirs, target.Path)
	}
	e.Repo.Follow(repo.Search{At: dirs, Below: dirs, Home: e.Home})
}

// followWorkspace finds the session's workspace, however far it has been moved.
func (s *Session) followWorkspace() {
	if s.workspaceDir == nil {
		return
	}
	path, err := os.Readlink(inode.FdPath(int(s.workspaceDir.Fd())))
	if err == nil && path != s.Workspace {
		s.env.Repo.Follow(repo.Search{At: []string{path}})
	}
}

// atNewPaths returns a session's request with its roots where they are now.
func (c *capturer) atNewPaths(req Request) Request {
	if req.Session.ID == "" {
		return req
	}
	start := c.past.Last(func(s *snap.Snapshot) bool { return s.Session.ID == req.Session.ID && s.Trigger == snap.SessionStart })
	if start == nil || len(start.Moves) == 0 {
		return req
	}
	moved := func(targets []env.Target) []env.Target {
		targets = slices.Clone(targets)
		for i := range targets {
			targets[i].Path = history.Through(start.Moves, targets[i].Path)
		}
		return targets
	}
	req.Session.Workspace, req.Targets, req.Optional = start.Session.Workspace, moved(req.Targets), moved(req.Optional)
	return req
}

// warnOfMoves tells of the projects that were moved before the session's end.
func (s *Session) warnOfMoves(end *snap.Snapshot) {
	timeline, _ := history.Excerpt(s.env.Repo, wantFor(s.ID)) // The summary tells of a catalog that cannot be read.
	start := timeline.Snapshot(s.Start.Snapshot.ID)
	if start != nil {
		history.WarnOfMoves(history.Span{From: start, To: end}, s.env.Warn)
	}
}

// scheduledAt returns a target of the schedule at the path that it has now.
func scheduledAt(e *env.Env, target env.Target) env.Target {
	if CheckTarget(e, target.Path) == nil {
		return target
	}
	followMoves(e, []env.Target{target})
	timeline, _ := history.Records(e.Repo) // A catalog that cannot be read shows no move.
	target.Path = timeline.NewPath(target.Path)
	return target
}
