package capture

// The journal tells a capture where things have changed, so that it need not walk.

import (
	"context"
	"os"
	"path"
	"slices"

	"github.com/snapguard/snapguard/backends"
	"github.com/snapguard/snapguard/internal/env"
	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/paths"
	"github.com/snapguard/snapguard/snap"
	"github.com/snapguard/snapguard/watcher"
)

// smallRoot is the number of files below which a root is always walked. That
// takes about as long as the daemon's look through /proc, and cannot miss anything.
const smallRoot = 2000

func isSmall(parts []snap.Part) bool {
	totals := totalsOf(parts)
	return len(parts) > 0 && totals.Counted && totals.Files < smallRoot
}

// journalFor returns the journal for a capture, or nil. With walk it spares
// nothing, but still gives the next capture a token.
func journalFor(e *env.Env, req backends.Request, own *watch, walk bool) backends.Journal {
	if isSmall(req.Previous) {
		return nil
	}
	var journal backends.Journal
	switch {
	case own != nil && own.root == req.Path:
		journal = own
	case e.Repo.DaemonHealth(e.Now()).IsSilent():
		return nil // To ask it would only add the wait.
	default:
		journal = watcher.Client{Dir: e.Repo.DaemonDir(), Rules: req.Rules}
	}
	if walk {
		return tokenOnly{journal}
	}
	return journal
}

type tokenOnly struct{ backends.Journal }

func (t tokenOnly) Since(ctx context.Context, path, _ string) backends.Changes {
	return t.Journal.Since(ctx, path, "")
}

// A watch is this process's own journal of one root.
type watch struct {
	root string
	*watcher.Watcher
}

// Watch follows the workspace as a daemon would, so that a hook's
// checkpoint costs what changed and not a walk. It keeps its cookies in dir, which
// it makes and stop removes. Whatever fails, checkpoints walk.
func (s *Session) Watch(dir string) (stop func()) {
	root := history.MainRoot(&s.Start.Snapshot)
	totals := root.Totals()
	if root.Role == snap.Home || !totals.Counted || totals.Files < smallRoot {
		return func() {}
	}
	if err := os.Mkdir(dir, 0o700); err != nil {
		return func() {}
	}
	// Several sessions together take no more watches than a daemon.
	const sessions = 4
	forDaemon := watcher.New(watcher.Options{}).Stats().MaxWatches
	w := watcher.New(watcher.Options{Dir: dir, MaxWatches: max(forDaemon/sessions, 1)})
	rules := s.env.Rules(targetOf(root), nil) // Only home's rules ask for the workspaces.
	if err := w.Watch([]snap.Rules{rules}); err == nil {
		s.watch.Store(&watch{root.Path, w})
	}
	return func() {
		s.watch.Store(nil)
		w.Close()
		_ = os.RemoveAll(dir) // It is empty, and harmless.
	}
}

// audit takes a snapshot through the journal and another by a full walk. It
// returns the later one that was recorded, and the paths that only the walk found changed.
func audit(ctx context.Context, e *env.Env, req Request) (taken *Taken, missed []string, err error) {
	client, root := watcher.Client{Dir: e.Repo.DaemonDir()}, req.Targets[0].Path
	token := client.Since(ctx, root, "").Token
	guided, err := Snapshot(ctx, e, req)
	if err != nil || token == "" || isSmall(history.MainRoot(&guided.Snapshot).Parts) {
		return guided, nil, err
	}
	req.Walk = true
	walked, err := Snapshot(ctx, e, req)
	if err != nil || !walked.Recorded() {
		return guided, nil, err
	}
	meanwhile := client.Since(ctx, root, token)
	h, err := history.OpenReadOnly(ctx, e)
	if err != nil {
		return nil, nil, err
	}
	defer h.Close()
	c, err := h.CompareAll(ctx, history.Span{From: &guided.Snapshot, To: &walked.Snapshot})
	if err != nil {
		return nil, nil, err
	}
	return walked, missedChanges(root, c.Changes, meanwhile), nil
}

// missedChanges returns the paths of the changes in a root that the journal should
// have told of earlier. What it says has changed meanwhile is no miss.
func missedChanges(root string, changes []snap.Change, meanwhile backends.Changes) []string {
	if meanwhile.All {
		return nil
	}
	slices.Sort(meanwhile.Dirs)
	var missed []string
	for _, change := range changes {
		_, inToldDir := slices.BinarySearch(meanwhile.Dirs, path.Dir(change.Path))
		told := inToldDir || paths.WithinAny(change.Path, meanwhile.Trees)
		// The root itself and known hard links are looked at whatever the journal says.
		lookedAt := change.Path == root || change.Before.Kind != snap.Dir && change.Before.Stamp.Links > 1
		if !told && !lookedAt && snap.Within(change.Path, root) {
			missed = append(missed, change.Path)
		}
	}
	return missed
}
