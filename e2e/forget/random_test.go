package forget

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/internal/testing/treecmp"
)

func TestOfRandomTreesOnlyThePathGoes(t *testing.T) {
	for seed := range testenv.Seeds(uint64(3)) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			w := newWorld(t)
			w.Sh("mkdir tree")
			treecmp.Populate(t, w.Path("tree"), seed, 25)
			first := w.Tree()
			trees := map[string]treecmp.Tree{w.Snapshot().ID: first}
			w.Write("later", "later")
			trees[w.Snapshot().ID] = w.Tree()
			names := slices.Sorted(maps.Keys(first))
			names = slices.DeleteFunc(names, func(name string) bool { return name == "." })
			path := names[rand.New(rand.NewPCG(seed, 0)).IntN(len(names))]

			onDisk := w.Tree()
			forget(w, w.Path(path))
			w.Check(onDisk)
			for id, want := range trees {
				out := w.Top + "/" + id
				w.Run("restore", "--yes", "--to", out, id)
				treecmp.Check(t, want.Without(path), out)
			}
			w.Run("verify")
		})
	}
}
