package revert

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/snap"
)

// A Pick is some of what changed in a session or a step.
type Pick struct {
	history.Work
	// Paths are changed paths, each without what is below it. Nil stands for all
	// that changed in the workspace and its repository.
	Paths []string
}

// A pickedPath is all that is picked of one path. It goes back to found, if it is
// still as left.
type pickedPath struct {
	found, left state
	// ends is the position of the snapshot that left is from.
	ends int
}

// PlanPicks works out one undo for picks from several steps of a session, and
// changes nothing. A path that something else changed between two of its picks is
// a conflict. The caller closes the result.
func PlanPicks(ctx context.Context, h *history.History, scope history.Scope, picks []Pick, opts Options) (*Plan, error) {
	picks = slices.Clone(picks)
	slices.SortStableFunc(picks, func(a, b Pick) int { return h.Position(a.From) - h.Position(b.From) })
	return build(ctx, h, scope, opts, func(p *Plan) error {
		p.Picked, p.Undone, p.Source.Snapshot = true, &picks[0].Work, picks[0].From
		p.intent.Command = "review " + string(p.Source.Snapshot.ID)
		picked, contested := map[string]*pickedPath{}, map[string]bool{}
		for _, pick := range picks {
			if err := p.gather(ctx, pick, picked, contested); err != nil {
				return err
			}
		}
		return p.addPickedJobs(picks[0].Session, picked, contested)
	})
}

// gather adds a pick's changes to those of the picks before it.
func (p *Plan) gather(ctx context.Context, pick Pick, picked map[string]*pickedPath, contested map[string]bool) error {
	h := p.history
	shared, err := p.contested(ctx, pick.Span)
	if err != nil {
		return err
	}
	maps.Copy(contested, shared)
	p.needed = append(p.needed, pick.From, cmp.Or(pick.To, pick.From))
	c, err := h.CompareAll(ctx, pick.Span)
	if err != nil {
		return err
	}
	chosen := withSidecars(c, pick.Paths)
	for _, change := range c.Changes {
		isOwn := snap.Within(change.Path, pick.Session.Workspace) || pick.From.Root(change.Path).Role == snap.GitCommon
		if !chosen[change.Path] && (pick.Paths != nil || !isOwn) {
			continue
		}
		one := picked[change.Path]
		if one == nil {
			one = &pickedPath{found: stateIn(c.Before, change.Path, change.Before)}
			picked[change.Path] = one
		} else if h.Position(pick.From) >= one.ends && changedBetween(one.left.Entry, change.Before) {
			contested[change.Path] = true
		}
		if ends := h.Position(pick.To); ends > one.ends {
			one.left, one.ends = stateIn(c.After, change.Path, change.After), ends
		}
	}
	return nil
}

// withSidecars returns the picked paths, and the other files of each database among them.
func withSidecars(c *history.Comparison, picked []string) map[string]bool {
	chosen := map[string]bool{}
	for _, path := range picked {
		chosen[path] = true
	}
	for _, path := range picked {
		unit := snap.Unit(snap.Database(path))
		othersChanged := slices.ContainsFunc(unit, func(member string) bool {
			_, changed := snap.Search(c.Changes, member)
			return changed && !chosen[member]
		})
		if othersChanged && (isDatabase(c.Before, unit) || isDatabase(c.After, unit)) {
			for _, member := range unit {
				chosen[member] = true
			}
		}
	}
	return chosen
}

func isDatabase(view snap.View, unit []string) bool {
	cursor := view.Cursor()
	defer cursor.Close()
	return slices.ContainsFunc(unit, func(member string) bool {
		node, err := cursor.Find(member)
		return err != nil || snap.MayBeDatabase(node)
	})
}

func changedBetween(a, b *snap.Entry) bool {
	switch {
	case a.Kind != b.Kind || !a.SameMetadata(b) || a.Target != b.Target:
		return true
	case a.Kind != snap.File:
		return false
	case a.Digest.Known() && b.Digest.Known():
		return a.Digest != b.Digest
	default:
		return !a.Untouched(b)
	}
}

// addPickedJobs adds a job for each root with a picked path. Both of its trees are
// the root as it is on disk, with just those paths replaced, so nothing else differs.
func (p *Plan) addPickedJobs(session *history.Session, picked map[string]*pickedPath, contested map[string]bool) error {
	jobs := map[string]*job{}
	for _, path := range slices.SortedFunc(maps.Keys(picked), snap.ComparePaths) {
		root := session.From.Root(path)
		j := jobs[root.Path]
		if j == nil {
			j = p.newJob(session.From, root, []string{root.Path})
			if err := p.openUndo(j, history.Span{From: session.From}); err != nil {
				return err
			}
			j.source.base, j.policy = j.left.base, nil
			j.request.Contested = func(path string) bool { return contested[path] }
			jobs[root.Path] = j
			p.Paths = append(p.Paths, root.Path)
			p.add([]*job{j})
		}
		j.source.set(path, picked[path].found)
		j.left.set(path, picked[path].left)
	}
	return nil
}
