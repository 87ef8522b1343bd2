package allclear

import (
	"slices"
	"strings"
	"time"

	"github.com/snapguard/snapguard/internal/env"
	"github.com/snapguard/snapguard/internal/exclude"
	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/paths"
	"github.com/snapguard/snapguard/snap"
)

// Beyond returns what a comparison knows besides its list of changes.
func Beyond(e *env.Env, c *history.Comparison) Facts {
	f := Facts{OnlyWorkspace: c.Workspace != "" && len(c.Named) == 0 && HoldsOnlyWorkspace(c.From)}
	for _, path := range c.Retimed {
		if _, isState := e.AppState.Owner(path); !isState && !inRepository(path) {
			f.Retimed++
		}
	}
	isCache := cacheTest(e, c)
	for _, gap := range c.Gaps {
		at, changed := snap.Search(c.Unsaved, gap.Path)
		wasHeld := changed && c.Unsaved[at].Before.Present()
		switch {
		case !gap.Gone && !wasHeld && isCache(gap):
			f.Caches = true
		case changed && !isOldNews(c.Unsaved[at], c.From):
			f.Unsaved = append(f.Unsaved, c.Unsaved[at])
			if c.Unsaved[at].Before.IsDir() { // To take back some of what is in it does not settle the rest.
				f.Unchecked = append(f.Unchecked, gap)
			}
		case !changed && !gap.Alike || changed && c.Unsaved[at].Kind() == snap.Dir:
			f.Unchecked = append(f.Unchecked, gap)
		}
	}
	for _, path := range c.From.SavedLate {
		overlaps := func(named string) bool { return snap.Within(path, named) || snap.Within(named, path) }
		if paths.WithinAny(path, c.Roots) && (len(c.Named) == 0 || slices.ContainsFunc(c.Named, overlaps)) {
			f.SavedLate = append(f.SavedLate, snap.Gap{Path: path, Reason: snap.Changing})
		}
	}
	f.Unchecked = append(f.Unchecked, f.SavedLate...)
	return f
}

// HoldsOnlyWorkspace reports whether a snapshot can say nothing of what lies outside a workspace.
func HoldsOnlyWorkspace(s *snap.Snapshot) bool {
	return !slices.ContainsFunc(s.Roots, func(root snap.Root) bool { return root.Role != snap.Workspace && root.Role != snap.GitCommon })
}

func inRepository(path string) bool { return strings.Contains(path+"/", "/.git/") }

// isOldNews reports whether an excluded path was changed before a snapshot, which
// did not notice. The journal does not follow such paths, so a snapshot may have
// taken their sizes and times from an earlier one.
func isOldNews(change snap.Change, from *snap.Snapshot) bool {
	const coarsestClock = 2 * time.Second
	return change.Type == snap.Modified && change.Before.Gap == snap.Excluded &&
		change.After.Mtime != change.Before.Mtime && change.After.Mtime.Time().Before(from.Began.Add(-coarsestClock))
}

// cacheTest returns a test for the gaps that snapguard makes of its own accord,
// since what is in them can be downloaded or built again.
func cacheTest(e *env.Env, c *history.Comparison) func(snap.Gap) bool {
	matchers := map[*snap.Root]*exclude.Matcher{}
	return func(gap snap.Gap) bool {
		root := c.From.Root(gap.Path)
		if gap.Reason != snap.Excluded || root == nil {
			return false
		}
		if matchers[root] == nil {
			workspaces := func() []string { return []string{c.Workspace} }
			matchers[root], _ = exclude.Compile(e.Rules(env.Target{Path: root.Path, Role: root.Role}, workspaces))
		}
		return matchers[root] != nil && matchers[root].InHome(gap.Path) && !matchers[root].ByUser(gap.Path)
	}
}
