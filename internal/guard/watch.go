package guard

import (
	"os"

	"github.com/snapguard/snapguard/snap"
	"github.com/snapguard/snapguard/watcher"
)

// A watch is this process's own journal of one root.
type watch struct {
	root string
	*watcher.Watcher
}

// Watch follows the workspace as a daemon would, if none runs, so that a hook's
// checkpoint costs what changed and not a walk. It keeps its cookies in dir, which
// it makes and stop removes. Whatever fails, checkpoints walk.
func (s *Session) Watch(dir string) (stop func()) {
	g, root := s.g, &s.Start.Snapshot.Roots[0]
	totals := root.Totals()
	if _, daemon := g.Daemon(); daemon || root.Role == snap.Home || !totals.Counted || totals.Files < smallRoot || os.Mkdir(dir, 0o700) != nil {
		return func() {}
	}
	// Several sessions together take no more watches than a daemon.
	const sessions = 4
	w := watcher.New(watcher.Options{Dir: dir, MaxWatches: max(watcher.New(watcher.Options{}).Stats().MaxWatches/sessions, 1)})
	if w.Watch([]snap.Rules{g.Rules(s.own[0], []snap.Snapshot{s.Start.Snapshot})}) == nil {
		g.watch.Store(&watch{root.Path, w})
	}
	return func() {
		g.watch.Store(nil)
		w.Close()
		_ = os.RemoveAll(dir) // It is empty, and harmless.
	}
}
