package guard

import (
	"slices"
	"time"

	"github.com/snapguard/snapguard/snap"
)

// maxResume is how long a restore that was cut off is taken to be still wanted.
const maxResume = 24 * time.Hour

// resume returns the source of the same command, if that was cut off and no
// session has begun since.
func (r *Restoration) resume() *snap.Snapshot {
	for _, intent := range r.g.store.Intents() {
		since := func(s *snap.Snapshot, trigger snap.Trigger) bool {
			return s.Trigger == trigger && !s.Time.Before(intent.Began) && overlap(rootPaths(s)[:1], intent.Paths)
		}
		source := r.scope.byID(intent.Source)
		if intent.Command != r.intent.Command || source == nil || r.g.Now().Sub(intent.Began) > maxResume ||
			r.scope.last(func(s *snap.Snapshot) bool { return since(s, snap.SessionStart) }) != nil {
			continue
		}
		if i := slices.IndexFunc(r.scope.snapshots, func(s snap.Snapshot) bool { return since(&s, snap.BeforeRestore) }); i >= 0 {
			r.Earlier = r.scope.snapshots[i].ID
		}
		r.Resumed, r.intent = true, intent
		return source
	}
	return nil
}

// begun returns the paths in a root where the restore that this one finishes
// found no directory.
func (r *Restoration) begun(root string) map[string]bool {
	safety := r.scope.byID(r.Earlier)
	if safety == nil {
		return nil
	}
	view, err := r.g.view(safety, root)
	top, held := view[root]
	if err != nil || !held {
		return nil
	}
	paths := map[string]bool{}
	// What damage hides from this list is only treated with more caution.
	_ = snap.Walk(root, top, nil, func(path string, n snap.Node) error {
		if n.Gap == 0 && n.Kind != snap.Dir {
			paths[path] = true
		}
		return nil
	})
	return paths
}

func overlap(a, b []string) bool {
	return slices.ContainsFunc(a, func(x string) bool {
		return slices.ContainsFunc(b, func(y string) bool { return snap.Within(x, y) || snap.Within(y, x) })
	})
}

// unfinishedSources returns the snapshots that restores in flight, or cut off, need.
func (g *Guard) unfinishedSources() (ids []snap.ID) {
	for _, intent := range g.store.Intents() {
		if g.Now().Sub(intent.Began) <= maxResume {
			ids = append(ids, intent.Source)
		}
	}
	return ids
}
