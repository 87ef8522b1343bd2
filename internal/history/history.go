// Package history reads the past: the timeline of sessions and steps, the snapshot
// that a WHEN stands for, what changed between two moments, and the versions of a
// path. It changes nothing, in the store or outside it.
package history

import (
	"context"
	"maps"
	"slices"

	"github.com/snapguard/snapguard/backends/dirtree"
	"github.com/snapguard/snapguard/internal/env"
	"github.com/snapguard/snapguard/internal/paths"
	"github.com/snapguard/snapguard/internal/repo"
	"github.com/snapguard/snapguard/snap"
)

// A History is a timeline whose snapshots can all be read, until Close.
type History struct {
	*Timeline
	Env    *env.Env
	Reader *repo.Reader
}

// Open takes the store's shared lock, for a caller that goes on to change
// something. The caller closes the result.
func Open(ctx context.Context, e *env.Env) (*History, error) { return open(ctx, e, e.Repo.Read) }

// OpenReadOnly is Open for a caller that only looks, and so need not wait long for the lock.
func OpenReadOnly(ctx context.Context, e *env.Env) (*History, error) {
	return open(ctx, e, e.Repo.ReadOnly)
}

// OpenAround is OpenReadOnly for a caller that tells of one session. The History may lack
// all that has no bearing on it.
func OpenAround(ctx context.Context, e *env.Env, session snap.ID) (*History, error) {
	return open(ctx, e, func(ctx context.Context) (*repo.Reader, error) {
		// A running session may have changed things at any time since it began.
		live, _ := e.Repo.LiveSessions() // The user has been warned.
		return e.Repo.ReadOnlyExcerpt(ctx, repo.Want{Sessions: append(slices.Collect(maps.Keys(live)), session)})
	})
}

func open(ctx context.Context, e *env.Env, read func(context.Context) (*repo.Reader, error)) (*History, error) {
	// Sessions are looked at first, so that one that ends meanwhile is not taken for dead.
	live, err := e.Repo.LiveSessions()
	if err != nil {
		e.Warn(&UnknownSessionsError{Err: err})
	}
	reader, err := read(ctx)
	if err != nil {
		return nil, err
	}
	return &History{Timeline: NewTimeline(reader.Snapshots, live), Env: e, Reader: reader}, nil
}

// Records returns the timeline of the records alone. It takes no lock, and does
// not look which sessions are running.
func Records(r *repo.Repo) (*Timeline, error) {
	snapshots, err := r.Snapshots()
	return NewTimeline(snapshots, nil), err
}

// Excerpt is Records with only the snapshots that are wanted. Its Workspaces are all there are.
func Excerpt(r *repo.Repo, want repo.Want) (*Timeline, error) {
	reader, err := r.PeekExcerpt(want)
	if err != nil {
		return NewTimeline(nil, nil), err
	}
	return NewTimeline(reader.Snapshots, nil), nil
}

// Close lets collection go on. It may be called again. The timeline can still be used.
func (h *History) Close() { h.Reader.Close() }

// LiveOptions describe what is on disk where a root was captured. They enter just
// the nested filesystems that the root has parts for.
func (h *History) LiveOptions(root *snap.Root) dirtree.Options {
	opts := dirtree.Options{
		Path:  root.Path,
		Rules: h.Env.Rules(env.Target{Path: root.Path, Role: root.Role}, h.Workspaces),
		Known: h.Reader.LastCapture(root.Path),
	}
	opts.Parts = root.NestedPaths()
	return opts
}

// LiveView opens on disk some of the roots of s.
func (h *History) LiveView(s *snap.Snapshot, roots []string) (snap.View, error) {
	view := snap.View{}
	for _, path := range roots {
		top, err := dirtree.Open(h.LiveOptions(s.Root(path)))
		if err != nil {
			return nil, err
		}
		view[path] = top
	}
	return view, nil
}

// WalkStarts returns where to start walking in order to meet all that view holds
// at and below wanted: those paths, and each inner root that an outer one leaves out.
func WalkStarts(view snap.View, wanted []string) []string {
	starts := slices.Clone(wanted)
	for root := range view {
		outer := paths.Innermost(wanted, root)
		if outer == "" || outer == root {
			continue
		}
		otherRoots := maps.Clone(view)
		delete(otherRoots, root)
		entry, err := repo.EntryIn(otherRoots, root)
		if err != nil || entry.Gap != 0 {
			starts = append(starts, root)
		}
	}
	slices.SortFunc(starts, snap.ComparePaths)
	return starts
}
