package guard

import (
	"slices"
	"time"

	"github.com/snapguard/snapguard/internal/storage/store"
	"github.com/snapguard/snapguard/snap"
)

// maxResume is how long a restore that was cut off is taken to be still wanted.
const maxResume = 24 * time.Hour

// resume returns the source of the same command, if that was cut off and no
// session has begun since.
func (r *Restoration) resume() *snap.Snapshot {
	for _, intent := range r.g.store.Intents() {
		source := r.scope.byID(intent.Source)
		if intent.Command != r.intent.Command || source == nil || r.g.Now().Sub(intent.Began) > maxResume ||
			r.scope.firstSince(intent, snap.SessionStart) != "" {
			continue
		}
		r.Earlier = r.scope.firstSince(intent, snap.BeforeRestore)
		r.Resumed, r.intent = true, intent
		return source
	}
	return nil
}

// firstSince returns the first snapshot with this trigger that was taken where a
// restore works, after it began.
func (sc *scope) firstSince(intent store.Intent, trigger snap.Trigger) snap.ID {
	for i := range sc.snapshots {
		s := &sc.snapshots[i]
		if s.Trigger == trigger && !s.Time.Before(intent.Began) && overlap(rootPaths(s)[:1], intent.Paths) {
			return s.ID
		}
	}
	return ""
}

// forgetSettled removes this restore's intent, and those that it leaves nothing to finish of.
func (r *Restoration) forgetSettled() error {
	for _, intent := range r.g.store.Intents() {
		if !r.settles(intent) {
			continue
		}
		if err := r.g.store.Forget(intent); err != nil {
			return err
		}
	}
	return nil
}

// settles reports whether this restore, once finished, ends another: by taking it
// back, or by restoring all of its roots.
func (r *Restoration) settles(other store.Intent) bool {
	source := r.Source.Snapshot
	switch {
	case other.Command == r.intent.Command:
		return true
	case !other.Began.Before(r.intent.Began):
		return false
	case r.g.Now().Sub(other.Began) > maxResume:
		return overlap(other.Paths, r.intent.Paths)
	case r.To != "" || r.OnlyMissing || r.Undone.From != nil:
		return false
	case source.Trigger == snap.BeforeRestore:
		return !r.scope.named && source.ID == r.scope.firstSince(other, snap.BeforeRestore)
	}
	var restored []string
	for _, j := range r.jobs {
		restored = append(restored, j.request.Paths...)
	}
	return !slices.ContainsFunc(other.Paths, func(root string) bool { return innermost(restored, root) == "" })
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
