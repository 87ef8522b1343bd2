package gitundo

import (
	"maps"
	"slices"

	"github.com/snapguard/snapguard/internal/gitdir"
	"github.com/snapguard/snapguard/snap"
)

// A Change is one item that differs between the ends of a span. Before and After
// are zero for an index entry.
type Change struct {
	Item
	Before, After Value
}

// Changes says what a span changed in the repository at dir, by value, so
// housekeeping is no change. A HEAD changes when it names another branch, not
// when its branch moves. It reads an index only if that was written, and no
// objects but the commits that it names. It tells nothing of reflogs or objects.
func Changes(span Span, dir string) ([]Change, error) {
	var s *step
	err := withEnds(span, dir, func(before, after *repo) error {
		s = compareRepos(before, after)
		return nil
	})
	if s == nil || err != nil {
		return nil, err
	}
	if len(s.unreadable) > 0 {
		return nil, s.unreadable[slices.Min(slices.Collect(maps.Keys(s.unreadable)))]
	}
	graph := gitdir.NewGraph()
	if len(s.refs)+len(s.worktrees) > 0 {
		before, after := openObjects(span.Before, dir), openObjects(span.After, dir)
		defer before.Close()
		defer after.Close()
		graph = gitdir.NewGraph(after, before)
	}
	var changes []Change
	for _, c := range s.changes() {
		before, after := stepChange{c, s}.ends()
		changes = append(changes, Change{c.Item, withSubject(graph, before), withSubject(graph, after)})
	}
	if s.migrated {
		changes = append(changes, Change{Item: Item{Kind: RefFormat}})
	}
	return changes, nil
}

func openObjects(view snap.View, dir string) *gitdir.Objects {
	return gitdir.OpenObjects(view, dir, formatOf(view, dir))
}
