package e2e

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/snapguard/snapguard/internal/testing/treecmp"
	"github.com/snapguard/snapguard/internal/testing/world"
)

var seeds = flag.Uint64("seeds", 6, "how many random trees each property is tried on")

// forSeeds runs a property on random trees. Name a seed with -run to repeat it.
func forSeeds(t *testing.T, property func(w *world.World, seed uint64)) {
	for seed := range *seeds {
		if testing.Short() && seed > 0 {
			break
		}
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			w := begin(t, ``)
			treecmp.Populate(t, w.Work, seed, 50)
			property(w, seed)
		})
	}
}

func damage(w *world.World, seed uint64) {
	w.T.Log(strings.Join(treecmp.Damage(w.T, w.Work, seed, 25), "; "))
}

func TestRandomRoundTrip(t *testing.T) {
	forSeeds(t, func(w *world.World, seed uint64) { roundTrip(w, func() { damage(w, seed) }) })
}

func TestRandomHistoryInAnyOrder(t *testing.T) {
	forSeeds(t, func(w *world.World, seed uint64) {
		var trees [3]treecmp.Tree
		var ids [3]string
		for i := range ids {
			trees[i], ids[i] = mark(w)
			damage(w, 1000+3*seed+uint64(i))
		}
		checkChanges(w, w.Diff(ids[2], ids[0]), treecmp.Changes(trees[2], trees[0]))
		for _, i := range []int{1, 0, 2} {
			w.Restore(ids[i])
			w.Check(trees[i])
		}
		w.Restore(ids[0], "--to", w.Top+"/copy")
		treecmp.Check(w.T, trees[0], w.Top+"/copy")
		w.Check(trees[2])
	})
}

func TestRandomUndo(t *testing.T) {
	forSeeds(t, func(w *world.World, seed uint64) {
		before := w.Tree()
		finish := session(w, pause)
		damage(w, 2000+seed)
		finish().Exits(0)
		checkChanges(w, w.Diff("--", "."), treecmp.Changes(before, w.Tree()))
		w.Undo()
		if left := treecmp.Changes(before, w.Tree()); len(left) > 0 {
			w.T.Errorf("undo left %q", left)
		}
	})
}

func TestRandomUndoKeepsLaterWork(t *testing.T) {
	forSeeds(t, func(w *world.World, seed uint64) {
		before := w.Tree()
		finish := session(w, pause)
		damage(w, 5000+seed)
		finish().Exits(0)
		end := w.Tree()
		damage(w, 6000+seed)
		later := w.Tree()
		done := asListed(w.Try("undo", "--json", "--yes"))
		got := w.Tree()
		ours, theirs, undone := treecmp.Changes(before, end), treecmp.Changes(end, later), treecmp.Changes(later, got)
		for path, change := range undone {
			// A directory comes back for the sake of what was in it.
			isDirBack := change == "added" && got[path].Type == unix.S_IFDIR
			if (ours[path] == "" || theirs[path] != "") && !isDirBack && !done.Merged.Has(w.Path(path)) {
				w.T.Errorf("%q: %s by undo, though the session's change was %q and the later one %q", path, change, ours[path], theirs[path])
			}
		}
		for path, change := range treecmp.Changes(before, got) {
			listed := slices.ContainsFunc(done.Skipped, func(p world.Path) bool {
				a, b := w.Path(path)+"/", p.String()+"/"
				return strings.HasPrefix(a, b) || strings.HasPrefix(b, a)
			})
			if ours[path] != "" && theirs[path] == "" && !listed {
				w.T.Errorf("%q is still %s, and is not listed", path, change)
			}
		}
		if done.Safety != "" {
			w.Restore(done.Safety)
		}
		treecmp.Equal(w.T, later.WithoutDirTimes(), w.Tree().WithoutDirTimes())
	})
}

func TestRandomPartialRestoreMovesNothingElse(t *testing.T) {
	forSeeds(t, func(w *world.World, seed uint64) {
		want, id := mark(w)
		damage(w, 3000+seed)
		damaged := w.Tree()
		for _, path := range slices.Sorted(maps.Keys(treecmp.Changes(want, damaged))) {
			top, _, _ := strings.Cut(path, "/")
			if top == "." {
				continue
			}
			done := w.Restore(id, "--", top)
			got := w.Tree()
			if left := treecmp.Changes(want.Only(top), got.Only(top)); len(left) > 0 {
				w.T.Errorf("restoring %q left %q", top, left)
			}
			moved := append(namesOfInodes(got, got.Only(top)), ".")
			treecmp.Equal(w.T, damaged.Without(moved...).Without(top), got.Without(moved...))
			w.Restore(done.Safety)
			treecmp.Equal(w.T, damaged.Without("."), w.Tree().Without("."))
			return
		}
	})
}

// namesOfInodes returns the paths in tree that are, or are hard links to, those of part.
func namesOfInodes(tree, part treecmp.Tree) (names []string) {
	for path, e := range tree {
		for _, other := range part {
			if e.Inode == other.Inode {
				names = append(names, path)
			}
		}
	}
	return names
}

func TestRandomMissingOnlyAdds(t *testing.T) {
	forSeeds(t, func(w *world.World, seed uint64) {
		want, id := mark(w)
		damage(w, 4000+seed)
		damaged := w.Tree()
		asListed(w.Try("restore", "--json", "--yes", id, "--missing"))
		got := w.Tree()
		for path, change := range treecmp.Changes(damaged, got) {
			if change != "added" || got[path].Content != want[path].Content {
				w.T.Errorf("%q: %s, as %q and not %q", path, change, got[path].Content, want[path].Content)
			}
		}
		left := treecmp.Changes(want, got)
		retyped := slices.DeleteFunc(slices.Collect(maps.Keys(left)), func(p string) bool { return left[p] != "type" })
		for path := range want.Without(retyped...) {
			if left[path] == "deleted" {
				w.T.Errorf("%q is still missing", path)
			}
		}
	})
}
