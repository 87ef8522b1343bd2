package allclear

import (
	"context"
	"slices"
	"strings"

	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/paths"
	"github.com/snapguard/snapguard/snap"
)

// An Aftermath is what has happened since a session ended, and may be its doing.
type Aftermath struct {
	// Running are the processes that it started and that have outlived it.
	Running []Process
	// Gone are the files that have been deleted since, and Changed those that have
	// been overwritten. Source is a snapshot that holds them.
	Gone, Changed []string
	Source        snap.ID
}

// IsQuiet reports whether nothing has happened, and nothing still runs.
func (a Aftermath) IsQuiet() bool { return len(a.Running)+len(a.Gone)+len(a.Changed) == 0 }

// LookAfter sets f.After, by comparing a session's end with what is on disk.
//
// People go on working after a session, and a walk of home is slow. So it looks only
// for deletions, only in the workspace, and only after the last session there, unless
// the session is known to have left a process running.
func (f *Facts) LookAfter(ctx context.Context, h *history.History, session *history.Session) error {
	if session.To == nil {
		return nil
	}
	f.After = Aftermath{Source: session.To.ID, Running: Outliving(session.ID, 0)}
	outlived := session.To.Ending.Outlived || len(f.After.Running) > 0
	wanted := []string{session.Workspace}
	if outlived {
		wanted = paths.Outermost(history.RootPaths(session.To))
	} else if h.LastSession(history.Location{Dir: session.Workspace, Workspace: session.Workspace}.Scope()) != session {
		return nil
	}
	c, err := h.Compare(ctx, history.Span{From: session.To}, wanted)
	if err != nil {
		f.Failed = true
		return err
	}
	renamed := map[string]bool{}
	for _, change := range c.Changes {
		renamed[change.OldPath] = true
	}
	lost := slices.DeleteFunc(c.WithUnsaved(), func(change snap.Change) bool {
		wasFile := change.Before.Present() && change.Before.Kind != snap.Dir
		counts := change.Type == snap.Deleted || outlived && change.Type != snap.Metadata
		_, isState := h.Env.AppState.Owner(change.Path)
		isUpkeep := inRepository(change.Path) && !repositoryIsGone(c.Changes, change.Path)
		return !wasFile || !counts || renamed[change.Path] || isUpkeep || isState && !h.Env.AppState.IsLoss(change)
	})
	for _, change := range h.NotReplacedSince(session.To, lost) {
		if change.Type == snap.Deleted {
			f.After.Gone = append(f.After.Gone, change.Path)
		} else {
			f.After.Changed = append(f.After.Changed, change.Path)
		}
	}
	return nil
}

// repositoryIsGone reports whether the .git that a path lies in was deleted.
func repositoryIsGone(changes []snap.Change, path string) bool {
	workTree, _, _ := strings.Cut(path, "/.git/")
	at, changed := snap.Search(changes, workTree+"/.git")
	return changed && changes[at].Type == snap.Deleted
}
