package guard

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/snapguard/snapguard/restore"
	"github.com/snapguard/snapguard/snap"
)

// A Pick is some of what changed in a session or a step.
type Pick struct {
	Span
	// Paths are changed paths, each without what is below it. Nil stands for all
	// that changed in the workspace and its repository.
	Paths []string
}

// Pickable returns the session that an id names or, with none, this workspace's
// last one. The id may also be one of its steps'.
func (g *Guard) Pickable(ctx context.Context, id string) (whole Span, steps []Step, err error) {
	snapshots, release, err := g.read(ctx)
	if err != nil {
		return whole, nil, err
	}
	defer release()
	sc, err := g.scope(snapshots, nil)
	if err != nil {
		return whole, nil, err
	}
	named, _, err := g.spanOf(sc, id)
	if err != nil {
		return whole, nil, err
	}
	session := named.From.Session.ID
	others := func(s snap.Snapshot) bool { return s.Session.ID != session }
	return sc.sessionSpan(session), Steps(slices.DeleteFunc(slices.Clone(snapshots), others)), nil
}

// A picked is a Pick with its changes, and the positions of its ends among the snapshots.
type picked struct {
	*Comparison
	from, to int
}

// A revert is all that is picked of one path: it goes back to how first found
// it, if it is still as last left it.
type revert struct {
	first, last *picked
	found, left *snap.Entry
	// replaced is set if the path came, went or changed its type on the way.
	replaced bool
}

// PlanPicks works out one undo for picks from several steps, and changes
// nothing. A path that something else changed between two of its picks is a
// conflict. The caller closes the result.
func (g *Guard) PlanPicks(ctx context.Context, picks []Pick, force, touch bool) (*Restoration, error) {
	return g.plan(ctx, nil, func(r *Restoration) error {
		r.force, r.touch, r.Picked = force, touch, true
		all, contested := make([]*picked, len(picks)), map[string]bool{}
		for i, pick := range picks {
			var err error
			if all[i], err = r.compareAgain(ctx, pick); err != nil {
				return err
			}
			shared, err := r.contested(ctx, all[i].Span)
			if err != nil {
				return err
			}
			maps.Copy(contested, shared)
			r.needed = append(r.needed, all[i].From, cmp.Or(all[i].To, all[i].From))
		}
		slices.SortStableFunc(all, func(a, b *picked) int { return a.from - b.from })
		r.Undone, r.Source.Snapshot = all[0].Span, all[0].From
		r.intent.Command = "review " + string(r.Source.Snapshot.ID)
		byRoot := reverts(all, contested)
		r.Paths = slices.SortedFunc(maps.Keys(byRoot), snap.ComparePaths)
		for _, root := range r.Paths {
			if err := r.addSplicedJob(root, byRoot[root], contested); err != nil {
				return err
			}
		}
		return nil
	})
}

// compareAgain reads a pick's changes under the plan's own lock.
func (r *Restoration) compareAgain(ctx context.Context, pick Pick) (*picked, error) {
	snapshots := r.scope.snapshots
	find := func(s *snap.Snapshot) (int, *snap.Snapshot) {
		if s == nil {
			return len(snapshots), nil
		}
		return slices.IndexFunc(snapshots, func(o snap.Snapshot) bool { return o.ID == s.ID }), r.scope.byID(s.ID)
	}
	p := &picked{Comparison: new(Comparison)}
	p.from, p.From = find(pick.From)
	if p.to, p.To = find(pick.To); p.from < 0 || p.to < 0 {
		return nil, fail(NotFound, "a snapshot of step %s has been dropped meanwhile; run snapguard review again", pick.From.ID)
	}
	if err := r.g.compare(ctx, p.Comparison, outermost(rootPaths(p.From)), snapshots); err != nil {
		return nil, err
	}
	chosen := p.withSidecars(pick.Paths)
	p.Changes = slices.DeleteFunc(p.Changes, func(c snap.Change) bool {
		if pick.Paths == nil {
			return !snap.Within(c.Path, p.From.Session.Workspace) && p.From.Root(c.Path).Role != snap.GitCommon
		}
		return !chosen[c.Path]
	})
	return p, nil
}

// withSidecars returns paths, and the other files of each database among them.
func (p *picked) withSidecars(paths []string) map[string]bool {
	chosen := map[string]bool{}
	for _, path := range paths {
		chosen[path] = true
	}
	for _, view := range []snap.View{p.Before, p.After} {
		cursor := view.Cursor()
		for _, path := range paths {
			unit := snap.Unit(snap.Database(path))
			othersChanged := slices.ContainsFunc(unit, func(member string) bool {
				_, changed := snap.Search(p.Changes, member)
				return changed && !chosen[member]
			})
			if !othersChanged || !isDatabase(cursor, unit) {
				continue
			}
			for _, member := range unit {
				chosen[member] = true
			}
		}
		cursor.Close()
	}
	return chosen
}

func isDatabase(cursor *snap.Cursor, unit []string) bool {
	return slices.ContainsFunc(unit, func(member string) bool {
		n, err := cursor.Find(member)
		return err != nil || snap.MayBeDatabase(n)
	})
}

// reverts joins the picks of each path, by root. They are in the order in which they began.
func reverts(picks []*picked, contested map[string]bool) map[string]map[string]*revert {
	byRoot := map[string]map[string]*revert{}
	for _, p := range picks {
		for _, c := range p.Changes {
			root := p.From.Root(c.Path).Path
			if byRoot[root] == nil {
				byRoot[root] = map[string]*revert{}
			}
			v := byRoot[root][c.Path]
			if v == nil {
				v = &revert{first: p, found: c.Before}
				byRoot[root][c.Path] = v
			} else if p.from >= v.last.to && changedBetween(v.left, c.Before) {
				contested[c.Path] = true
			}
			if v.last == nil || p.to > v.last.to {
				v.last, v.left = p, c.After
			}
			v.replaced = v.replaced || c.Before.Kind != c.After.Kind
		}
	}
	return byRoot
}

func changedBetween(a, b *snap.Entry) bool {
	switch {
	case a.Kind != b.Kind || !a.SameMetadata(b) || a.Target != b.Target:
		return true
	case a.Kind != snap.File:
		return false
	case a.Digest.Known() && b.Digest.Known():
		return a.Digest != b.Digest
	}
	return !a.Untouched(b)
}

// addSplicedJob undoes a step that never was: one between two copies of a
// snapshot, with the picked paths' earlier states spliced into the first and their
// later ones into the second. So one plan sees them all, and nothing else differs.
func (r *Restoration) addSplicedJob(root string, paths map[string]*revert, contested map[string]bool) error {
	var newest *picked
	for _, v := range paths {
		if newest == nil || v.last.to > newest.to {
			newest = v.last
		}
	}
	var j *job
	err := r.addJobs(cmp.Or(newest.To, newest.From), []string{root}, func(added *job) error {
		if added.root.Path != root {
			added.request.Paths = nil
		} else {
			j = added
		}
		return nil
	})
	if err != nil || j == nil {
		return cmp.Or(err, fail(NotCovered, "the end of step %s does not cover %s", newest.From.ID, r.g.show(root)))
	}
	base := snap.View{root: j.request.Source}.Cursor()
	defer base.Close()
	layers, layerOf := []snap.Node{j.request.Source}, map[*picked]int{}
	var then, since splice
	for _, path := range slices.SortedFunc(maps.Keys(paths), snap.ComparePaths) {
		v := paths[path]
		if n, err := base.Find(path); err != nil {
			return err
		} else if n.Gap != 0 && v.left.Gap == 0 {
			r.unmounted = append(r.unmounted, restore.Item{Path: path, Reason: n.Gap})
			continue
		}
		for _, p := range []*picked{v.first, v.last} {
			if layerOf[p] == 0 {
				layerOf[p], layers = len(layers), append(layers, p.Before[root], p.After[root])
			}
		}
		v.splice(&then, &since, snap.Steps(root, path), layerOf[v.first], layerOf[v.last]+1)
	}
	later := since.over(layers)
	j.request.Source, j.request.Since = then.over(layers), &later
	j.request.Policy, j.request.Contested = nil, func(path string) bool { return contested[path] }
	return nil
}

// splice takes the path from layer before in then, and from after in since.
// Directories come before what is in them.
func (v *revert) splice(then, since *splice, names []string, before, after int) {
	then.reach(names, after)
	aboveThen, was := then.reach(names, before)
	aboveSince, is := since.reach(names, after)
	was.layer, was.bare, is.layer, is.bare = before, v.replaced, after, v.replaced
	for i, dir := range aboveThen {
		if v.found.Kind != snap.Absent {
			dir.ifNoDir = before
		}
		if v.left.Kind != snap.Absent {
			aboveSince[i].ifNoDir = after
			if dir.layer == 0 { // A directory that was not picked is not to go.
				dir.ifNoDir = cmp.Or(dir.ifNoDir, after)
			}
		}
	}
}
