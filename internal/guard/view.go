package guard

import (
	"slices"

	"github.com/snapguard/snapguard/backends/dirtree"
	"github.com/snapguard/snapguard/snap"
)

// view opens the roots of a snapshot that overlap any of paths or, with none,
// all of them. The caller holds the shared lock.
func (g *Guard) view(s *snap.Snapshot, paths ...string) (snap.View, error) {
	view := snap.View{}
	for i := range s.Roots {
		root := &s.Roots[i]
		needed := slices.ContainsFunc(paths, func(path string) bool { return s.Root(path) == root || snap.Within(root.Path, path) })
		if needed || len(paths) == 0 {
			top, err := g.backends.Open(root.Parts)
			if err != nil {
				return nil, err
			}
			view[root.Path] = top
		}
	}
	return view, nil
}

// entryAt returns the state of a path in a snapshot.
func (g *Guard) entryAt(s *snap.Snapshot, path string) (*snap.Entry, error) {
	view, err := g.view(s, path)
	if err != nil {
		return nil, err
	}
	return entryIn(view, path)
}

func entryIn(view snap.View, path string) (*snap.Entry, error) {
	cursor := view.Cursor()
	defer cursor.Close()
	n, err := cursor.Find(path)
	return n.Entry, err
}

// liveOptions describe what is on disk where a root was captured. They enter
// just the nested filesystems that the root has parts for.
func (g *Guard) liveOptions(root *snap.Root, snapshots []snap.Snapshot) dirtree.Options {
	opts := dirtree.Options{Path: root.Path, Rules: g.Rules(Target{root.Path, root.Role}, snapshots), Known: g.portable.Known(root.Path)}
	for _, part := range root.Parts[1:] {
		opts.Parts = append(opts.Parts, part.Path)
	}
	return opts
}

// liveView opens on disk the roots that a view of s has.
func (g *Guard) liveView(s *snap.Snapshot, like snap.View, snapshots []snap.Snapshot) (snap.View, error) {
	view := snap.View{}
	for path := range like {
		top, err := dirtree.Open(g.liveOptions(s.Root(path), snapshots))
		if err != nil {
			return nil, err
		}
		view[path] = top
	}
	return view, nil
}

// tops returns where to start walking in order to meet all that view holds at
// and below paths: the paths, and the inner roots that an outer one leaves out.
func tops(view snap.View, paths []string) []string {
	found := slices.Clone(paths)
	for root := range view {
		outer := innermost(paths, root)
		if outer == "" || outer == root {
			continue
		}
		around := snap.View{}
		for path, top := range view {
			if path != root {
				around[path] = top
			}
		}
		if e, err := entryIn(around, root); err != nil || e.Gap != 0 {
			found = append(found, root)
		}
	}
	slices.SortFunc(found, snap.ComparePaths)
	return found
}

func rootPaths(s *snap.Snapshot) []string {
	paths := make([]string, len(s.Roots))
	for i := range s.Roots {
		paths[i] = s.Roots[i].Path
	}
	return paths
}

// lastRoot returns the newest capture of a root among the snapshots that accept
// takes, or nil. Safety snapshots are partial, and do not count.
func lastRoot(snapshots []snap.Snapshot, path string, accept func(*snap.Snapshot) bool) *snap.Root {
	for i := len(snapshots) - 1; i >= 0; i-- {
		s := &snapshots[i]
		if root := s.Root(path); root != nil && root.Path == path && s.Trigger != snap.BeforeRestore && (accept == nil || accept(s)) {
			return root
		}
	}
	return nil
}

// Gaps returns the paths that a snapshot does not cover.
func (g *Guard) Gaps(s *snap.Snapshot) (gaps []snap.Gap, err error) {
	for i := range s.Roots {
		root := &s.Roots[i]
		if totals := root.Totals(); totals.Counted && totals.Gaps == 0 {
			continue
		}
		top, err := g.backends.Open(root.Parts)
		if err != nil {
			return nil, err
		}
		err = snap.Gaps(root.Path, top, func(gap snap.Gap) {
			if s.Root(gap.Path) == root {
				gaps = append(gaps, gap)
			}
		})
		if err != nil {
			return nil, err
		}
	}
	slices.SortFunc(gaps, func(a, b snap.Gap) int { return snap.ComparePaths(a.Path, b.Path) })
	return gaps, nil
}
