package recovery

import (
	"slices"
	"strings"
	"testing"

	"github.com/snapguard/snapguard/internal/testing/treecmp"
	"github.com/snapguard/snapguard/internal/testing/world"
)

type verdict struct {
	Sound    bool
	Salvaged []world.Snapshot
}

func TestVerifySalvagesALostCatalog(t *testing.T) {
	for name, harm := range map[string]string{
		"removed":                 `rm catalog.?`,
		"emptied":                 `truncate -s 0 catalog.?`,
		"overwritten":             `for f in catalog.?; do head -c 999 /dev/urandom >$f; done`,
		"cut in the first record": `truncate -s 40 catalog.?`,
		"removed with the index":  `rm -rf catalog.? index format`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := world.New(t).With("SNAPGUARD_BACKEND=copy")
			w.Sh(`echo secret >.env; mkdir -p src/deep; echo code >src/deep/main; ln src/deep/main twin`)
			w.Run("snapshot")
			w.Sh(`rm .env; echo edited >>twin`)
			w.Run("snapshot")
			last := w.Tree()
			w.Sh(`rm -r src twin; cd "$1"; `+harm, inStore(w, ""))

			w.Try("restore", "--yes", "1s-ago").Exits(1).Says("snapguard verify").Omits("purge")
			v := world.Decode[verdict](w.Try("verify", "--json").Exits(1))
			if v.Sound || len(v.Salvaged) != 2 || v.Salvaged[0].Roots[0].Path != w.Work || len(v.Salvaged[1].Roots) != 1 {
				t.Fatalf("want the last capture and one earlier state, got %+v", v)
			}
			// What was salvaged outlasts collection, and the store works again.
			w.Run("verify")
			w.Configure("[keep]\nall = '0s'\nhourly = 0\ndaily = 0\nweekly = 0\n")
			w.Run("snapshot")
			w.Run("prune", "--yes")
			w.Run("status")
			w.Restore(v.Salvaged[0].ID)
			treecmp.Equal(t, last, w.Tree())
			w.Restore(v.Salvaged[1].ID, "--all", "--to", w.Top+"/out")
			if got := w.Sh(`cat $(find "$1" -name .env) $(find "$1" -name main)`, w.Top+"/out"); got != "secret\ncode" {
				t.Errorf("the earlier state holds %q", got)
			}
		})
	}
}

func TestSalvageNeedsNoHeads(t *testing.T) {
	t.Parallel()
	w := world.New(t).With("SNAPGUARD_BACKEND=copy")
	for _, text := range []string{"one", "two", "three"} {
		w.Write("dir/f", text)
		w.Run("snapshot")
	}
	w.Sh(`cd "$1"; rm -r catalog.? heads`, inStore(w, ""))
	said := w.Try("verify").Exits(1).Says("LOST: both copies", "3 earlier states").Stdout
	_, command, _ := strings.Cut(said, "Write them out with: ")
	command, _, _ = strings.Cut(command, "\n")
	w.Sh(strings.Replace(command, "DIR", "~/out --yes", 1))
	got := strings.Fields(w.Sh(`find ~/out -name f -exec cat {} \; -exec echo \;`))
	if slices.Sort(got); !slices.Equal(got, []string{"one", "three", "two"}) {
		t.Errorf("got %q", got)
	}
}

func TestAnUnreadableCatalogIsNotLost(t *testing.T) {
	w := afterAccident(t)
	w.Sh(`cd "$1"; rm catalog.a; mv catalog.b kept; mkdir catalog.b`, inStore(w, ""))
	w.Try("verify").Exits(1).Says("catalog.b").Omits("LOST")
	w.Sh(`cd "$1"; rmdir catalog.b; mv kept catalog.b`, inStore(w, ""))
	checkReading(w)
}
