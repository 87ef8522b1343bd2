package session

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/snapguard/snapguard/internal/gitundo"
	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/paths"
	"github.com/snapguard/snapguard/internal/revert"
	"github.com/snapguard/snapguard/internal/ui/report"
	"github.com/snapguard/snapguard/snap"
)

// HiddenBy returns the last session that changed something, if a later one in its
// workspace changed nothing. Otherwise it returns nil.
func HiddenBy(ctx context.Context, h *history.History, last *history.Session) (*history.Session, error) {
	sessions := h.Sessions()
	for _, session := range slices.Backward(sessions[:slices.Index(sessions, last)+1]) {
		if session.Workspace != last.Workspace || !session.HasStart() || h.IsBystander(session) {
			continue
		}
		c, err := h.CompareAll(ctx, session.Span)
		if err != nil {
			return nil, err
		}
		changes, err := DescribeWork(ctx, h, session, c)
		switch {
		case err != nil:
			return nil, err
		case IsEmpty(session, c, changes):
		case session == last:
			return nil, nil
		default:
			return session, nil
		}
	}
	return nil, nil
}

// IsEmpty reports whether a session changed nothing but what programs keep for
// themselves: applications' state, git's housekeeping, and unflagged files in hidden
// directories outside the workspace.
func IsEmpty(session *history.Session, c *history.Comparison, own *report.Changes) bool {
	isNews := func(change snap.Change) bool { return !own.IsEveryday(change) }
	if slices.ContainsFunc(own.Known.Unsaved, isNews) || slices.ContainsFunc(own.Changes, own.State.IsLoss) || len(own.Flags.Lines) > 0 {
		return false
	}
	if len(session.Irreversibles()) > 0 {
		return false
	}
	repositories := map[string]bool{}
	for _, path := range own.Listed() {
		gitDir := revert.GitDirOf(session, path)
		switch {
		case !paths.WithinAny(path, session.OwnPaths()) || session.Workspace == own.Home:
			if !isHidden(path, c.From.Root(path).Path) || own.State.IsExcepted(path) {
				return false
			}
		case gitDir == "" || gitundo.Classify(path[len(gitDir)+1:]) == gitundo.Ordinary:
			return false
		default:
			repositories[gitDir] = true
		}
	}
	for gitDir := range repositories {
		// The session's own files there may be a mere look, beside another's commits.
		if changedValues(c, gitDir) && (len(own.Others) == 0 || slices.ContainsFunc(own.Changes, holdsRefs(gitDir))) {
			return false
		}
	}
	return true
}

func isHidden(path, root string) bool {
	return slices.ContainsFunc(snap.Steps(root, path), func(name string) bool { return strings.HasPrefix(name, ".") })
}

// changedValues reports whether a ref, a HEAD, a stash or an index entry changed, or may have.
func changedValues(c *history.Comparison, gitDir string) bool {
	changes, err := gitundo.Changes(gitundo.Span{Before: c.Before, After: c.After}, gitDir)
	return err != nil || len(changes) > 0
}

func holdsRefs(gitDir string) func(snap.Change) bool {
	return func(change snap.Change) bool {
		name, inRepository := strings.CutPrefix(change.Path, gitDir+"/")
		return inRepository && gitundo.Classify(name) == gitundo.ByValue && filepath.Base(name) != "index"
	}
}
