// Package long tests stores whose catalog is long enough to have an index.
package long

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/snapguard/snapguard/internal/storage/catalog"
	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/internal/testing/world"
	"github.com/snapguard/snapguard/snap"
)

func TestMain(m *testing.M) { world.Main(m) }

func storeDir(w *world.World) string { return filepath.Join(w.Store, "sealed/store") }

// lengthen puts timed snapshots of another directory between the store's own.
func lengthen(w *world.World) {
	w.T.Helper()
	w.Write("~/elsewhere/file", "text")
	w.In("~/elsewhere").Snapshot()
	_, err := catalog.In(storeDir(w)).Update(w.T.Context(), func(c *catalog.Contents) (bool, error) {
		own := c.Snapshots
		filler := own[len(own)-1]
		filler.Trigger, filler.Step.Prompt = snap.Schedule, strings.Repeat("-", 1000)
		c.Snapshots = nil
		for _, s := range own {
			c.Snapshots = append(c.Snapshots, s)
			for range 1 + 400/len(own) {
				filler.ID, filler.Time = catalog.NewID(slices.Concat(own, c.Snapshots)), s.Time
				c.Snapshots = append(c.Snapshots, filler)
			}
		}
		return true, nil
	})
	testenv.Must(w.T, err)
	w.Run("list")
	if !w.Exists(filepath.Join(storeDir(w), catalog.IndexFile)) {
		w.T.Fatal("the catalog has no index")
	}
}

func newWorld(t *testing.T) *world.World {
	w := world.New(t)
	w.Configure("[keep]\nall = \"3650d\"\n")
	w.Write("file", "first\n")
	return w
}

// listing is what list prints, but for the word that changes at midnight.
func listing(w *world.World) string {
	return strings.Join(strings.Fields(strings.ReplaceAll(w.Run("list").Stdout, "yesterday", "today")), " ")
}

func TestListSaysTheSameWithoutTheIndex(t *testing.T) {
	w, random := newWorld(t), rand.New(rand.NewPCG(1, 0))
	w.Write("~/other/file", "text")
	places := []*world.World{w, w, w.In("~/other")}
	work := func(rounds int) {
		for range rounds {
			at, name := places[random.IntN(len(places))], fmt.Sprint("f", random.Uint32())
			// A second session runs in the course of the first.
			session := at.RunAgent("echo a >"+name, "! snapguard wrap -- sh -c 'echo b >inner-"+name+"'", "echo c >>file")
			switch random.IntN(3) {
			case 0:
				at.Run("undo", "--yes", session.Steps[0].ID)
			case 1:
				at.RunAgent("echo d >later", "snapguard restore --yes "+session.Start)
			}
		}
	}
	work(4)
	lengthen(w)
	work(2)
	places = append(places[1:], w.In("~/elsewhere"), w.In("~"))
	var quick []string
	for _, at := range places {
		quick = append(quick, listing(at))
	}
	if all := strings.Join(quick, "\n"); !strings.Contains(all, "undone") || !strings.Contains(all, "more, older") {
		t.Errorf("the listings show too little to compare:\n%s", all)
	}
	// Copies that differ are read whole.
	w.Sh(`echo torn >>"$1"/catalog.b`, storeDir(w))
	for i, at := range places {
		if whole := listing(at); whole != quick[i] {
			t.Errorf("by the index:\n%s\nby the whole catalog:\n%s", quick[i], whole)
		}
	}
}

func TestAProjectThatIsMovedKeepsItsLongHistory(t *testing.T) {
	w := newWorld(t)
	first := w.Snapshot()
	lengthen(w)
	w.Sh(`mv "$PWD" ~/renamed`)
	moved := w.In("~/renamed")
	moved.Run("list").Says(first.ID, "renamed")
	moved.Write("file", "second\n")
	moved.Snapshot()
	moved.Run("show", first.ID, "file").Says("first")
}

func TestAReadOnlyStoreIsListed(t *testing.T) {
	w := newWorld(t)
	first := w.Snapshot()
	lengthen(w)
	defer w.Sh(`chmod -R u+w "$1"`, storeDir(w))
	w.Sh(`chmod -R a-w "$1"`, storeDir(w))
	if result := w.Run("list").Says(first.ID); result.Stderr != "" {
		t.Error(result)
	}
}

// The steps are compared as the reader takes them, so a snapshot can go meanwhile.
func TestListOfASessionHoldsUpNoDeletion(t *testing.T) {
	w := newWorld(t)
	session := w.RunAgent("echo a >a", "echo b >b", "echo c >c")
	// The header alone is more than a pipe takes.
	_, err := catalog.In(storeDir(w)).Update(t.Context(), func(c *catalog.Contents) (bool, error) {
		c.Snapshots[0].Step.Irreversible = strings.Repeat("x", 1<<20)
		return true, nil
	})
	testenv.Must(t, err)
	w.TrySh(`set -o pipefail; snapguard list "$1" | { read -r line; snapguard delete --yes "$2" >&2; cat >/dev/null; }`, session.ID, session.Steps[2].ID).
		Exits(1).Says("the output is incomplete", "was dropped")
}
