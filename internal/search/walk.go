// Package search looks through all of history at once: for names, for lines, and for
// what takes room. It returns facts, and changes nothing in the store or outside it.
package search

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"

	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/paths"
	"github.com/snapguard/snapguard/internal/sys/workpool"
	"github.com/snapguard/snapguard/snap"
)

// A Visit is given a path and its distinct versions, the one that was seen last first.
// They can be opened until it returns. It is called from several goroutines, and for a
// directory before what is in it. It may return fs.SkipDir to leave out all below the
// path, or an error from reading a version, passed through Version.Failed.
type Visit func(path string, versions []Version) error

// Walk visits, once, each path that any snapshot has at or below within, or in any
// root if within is empty. It goes down through all snapshots together, and lists each
// distinct directory once, so that its time goes by how much changed. Directories on
// btrfs and ZFS have no digests, and are listed in every snapshot.
//
// What is damaged or uncovered goes into the result, and the walk goes on. Any other
// error ends it.
func Walk(ctx context.Context, h *history.History, within []string, visit Visit) (*Unsearched, error) {
	w := &walk{history: h, within: within, visit: visit, pool: workpool.New(), tops: map[string][]Version{}, unsearched: new(Unsearched)}
	if err := w.openRoots(ctx); err != nil {
		return nil, err
	}
	if err := w.descend(ctx, "/", &versionSet{}, slices.Collect(maps.Keys(w.tops))); err != nil {
		return nil, err
	}
	w.unsearched.sort()
	return w.unsearched, nil
}

type walk struct {
	history *history.History
	within  []string
	visit   Visit
	pool    *workpool.Pool
	// tops holds the captures of each root, newest first.
	tops       map[string][]Version
	unsearched *Unsearched
}

// openRoots opens each run of equal captures of a root once.
func (w *walk) openRoots(ctx context.Context) error {
	newer := map[string][]snap.Part{}
	for position := range slices.Backward(w.history.Snapshots) {
		s := &w.history.Snapshots[position]
		for i := range s.Roots {
			root := &s.Roots[i]
			answers := func(path string) bool { return s.Root(path) == root || snap.Within(root.Path, path) }
			if len(w.within) > 0 && !slices.ContainsFunc(w.within, answers) {
				continue
			}
			top := Version{First: s, Last: s, first: position, last: position, unsearched: w.unsearched}
			tops := w.tops[root.Path]
			if slices.Equal(newer[root.Path], root.Parts) {
				tops[len(tops)-1].alsoIn(&top)
				continue
			}
			delete(newer, root.Path)
			var err error
			if top.Node, err = w.history.Reader.Open(root.Parts); err == nil {
				w.tops[root.Path], newer[root.Path] = append(tops, top), root.Parts
			} else if err := top.Failed(root.Path, err); err != nil {
				return err
			}
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	return nil
}

// descend visits a path and all below it. found holds the versions that the directories
// above it have, and roots are those that lie at or below it.
func (w *walk) descend(ctx context.Context, path string, found *versionSet, roots []string) error {
	if len(roots) > 0 {
		found.addTops(w.tops[path])
	}
	// An inner root answers for what an outer one leaves out at its path.
	isAnswered := func(v Version) bool {
		return v.Gap != 0 && history.RootAt(v.Last, path) != nil && slices.ContainsFunc(found.versions, isHeld)
	}
	versions := found.versions
	if slices.ContainsFunc(versions, isAnswered) {
		versions = slices.DeleteFunc(slices.Clone(versions), isAnswered)
	}
	isWanted := len(w.within) == 0 || paths.WithinAny(path, w.within)
	if isWanted && len(versions) > 0 {
		if err := w.visit(path, versions); errors.Is(err, fs.SkipDir) {
			return nil
		} else if err != nil {
			return err
		}
	}
	if isWanted || len(roots) == 0 {
		w.unsearched.noteGaps(path, versions)
	}
	if len(roots) == 0 && !slices.ContainsFunc(versions, isDir) {
		return nil
	}
	return w.enter(ctx, path, versions, roots, isWanted)
}

// filesInTask is how many files are visited by one goroutine at a stretch.
const filesInTask = 32

// enter lists each version of a directory, and descends to every name in any of them.
func (w *walk) enter(ctx context.Context, path string, versions []Version, roots []string, isWanted bool) error {
	var dir mergedDir
	defer dir.close()
	if !isWanted {
		dir.only = namesToward(path, w.within)
	}
	for _, name := range namesToward(path, roots) {
		if isWanted || slices.Contains(dir.only, name) {
			dir.children = append(dir.children, &child{name: name})
		}
	}
	for i := range versions {
		if err := ctx.Err(); err != nil {
			return err
		}
		if v := &versions[i]; v.IsDir() {
			if err := v.Failed(path, dir.add(v)); err != nil {
				return err
			}
		}
	}
	w.history.Env.Progress.Files.Add(int64(len(dir.children)))

	group := w.pool.Group()
	for rest := dir.children; len(rest) > 0; {
		count := 1
		for count < min(len(rest), filesInTask) && !slices.ContainsFunc(rest[count-1].versions, isDir) {
			count++
		}
		task := rest[:count]
		rest = rest[count:]
		group.Go(func() error {
			for _, c := range task {
				inner := snap.Join(path, c.name)
				if err := w.descend(ctx, inner, &c.versionSet, atOrBelow(inner, roots)); err != nil {
					return err
				}
				*c = child{} // Its memory is not needed while its siblings are walked.
			}
			return ctx.Err()
		})
	}
	return group.Wait()
}

// namesToward returns, sorted, the names in dir that lead to any of targets.
func namesToward(dir string, targets []string) []string {
	names := []string{}
	for _, target := range targets {
		if target != dir && snap.Within(target, dir) {
			names = append(names, snap.Steps(dir, target)[0])
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func atOrBelow(dir string, candidates []string) []string {
	var below []string
	for _, path := range candidates {
		if snap.Within(path, dir) {
			below = append(below, path)
		}
	}
	return below
}
