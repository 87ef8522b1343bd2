package crash

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/snapguard/snapguard/internal/testing/world"
)

// writeLarge makes a file whose end is written with the fast codec.
const writeLarge = `{ yes | head -c 8M; seq -f 'this is line %g of a text' 20000; } >large`

func isLoose(path string) bool { return strings.HasSuffix(path, ".loose") }

func pruneThatRepacks(w *world.World) trial {
	w.Sh(writeLarge)
	kept := ledger{}
	kept.take(w)
	if !slices.ContainsFunc(filesOf(w, "packs"), isLoose) {
		w.T.Fatal("there is nothing to repack")
	}
	return trial{args: []string{"prune", "--json", "--yes"}, kept: kept, done: func(w *world.World) {
		if packs := filesOf(w, "packs"); slices.ContainsFunc(packs, isLoose) {
			w.T.Fatalf("prune left the packs %q", packs)
		}
	}, housekeeping: true}
}

func TestSyncOrderOfRepacking(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	calls := trace(w, pruneThatRepacks(w).args)
	if breach := firstBreach(w, calls); breach != "" {
		t.Fatalf("%s:\n%s", breach, lines(calls))
	}
	without := slices.DeleteFunc(calls, func(c call) bool { return c.effect == syncs && filepath.Base(c.path) == "packs" })
	if firstBreach(w, without) == "" {
		t.Errorf("it goes unnoticed if the new pack's name is not synced:\n%s", lines(without))
	}
}

func TestTheFormatIsSafeBeforeALoosePackHasItsName(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	w.Snapshot()
	w.Sh(writeLarge)
	calls := trace(w, []string{"snapshot"})
	m := model{w, map[string]bool{}, map[string]bool{}, map[string]bool{}}
	format := w.Store + "/sealed/store/format"
	for _, c := range calls {
		if isLoose(c.path) {
			if !m.relied[format] || m.unsafe(func(path string) bool { return path == format }) != "" {
				t.Fatalf("%s comes too early:\n%s", c, lines(calls))
			}
			return
		}
		m.apply(c)
	}
	t.Fatalf("no loose pack was written:\n%s", lines(calls))
}
