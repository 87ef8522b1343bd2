package upkeep

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/snapguard/snapguard/internal/storage/catalog"
	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/internal/testing/world"
)

const (
	day        = 24 * time.Hour
	configFile = "~/.config/snapguard/config.toml"
)

func inStore(w *world.World, name string) string { return filepath.Join(w.Store, "sealed/store", name) }

// passTime does to the snapshots what moving the clock forward would.
func passTime(w *world.World, d time.Duration) {
	w.T.Helper()
	_, err := catalog.In(inStore(w, "")).Update(w.T.Context(), func(c *catalog.Contents) (bool, error) {
		for i := range c.Snapshots {
			s := &c.Snapshots[i]
			s.Time, s.Session.Began = s.Time.Add(-d), s.Session.Began.Add(-d)
		}
		return true, nil
	})
	testenv.Must(w.T, err)
}

// settle waits for the pruning that goes on after wrap has returned.
func settle(w *world.World) {
	w.T.Helper()
	testenv.Eventually(w.T, "wrap's helper to end", func() bool {
		environments, err := filepath.Glob("/proc/[0-9]*/environ")
		testenv.Must(w.T, err)
		return !slices.ContainsFunc(environments, func(path string) bool {
			env, _ := os.ReadFile(path) // Other users' processes are not the helper.
			return bytes.Contains(env, []byte("HOME="+w.Home+"\x00"))
		})
	})
}

// session runs a script in a session of the workspace alone, and waits for its pruning.
func session(w *world.World, script string) world.Result {
	w.T.Helper()
	result := w.Run("wrap", "--no-home", "bash", "-ec", script)
	settle(w)
	return result
}

func stillThere(w *world.World, want ...string) {
	w.T.Helper()
	got := ids(w)
	for _, id := range want {
		if !slices.Contains(got, id) {
			w.T.Fatalf("%s was dropped, of %v; %v are left", id, want, got)
		}
	}
}

func packs(w *world.World) []string {
	paths, err := filepath.Glob(inStore(w, "packs/*"))
	testenv.Must(w.T, err)
	return paths
}

// packWith returns the pack that holds a name, which must be in one directory only.
func packWith(w *world.World, name string) string {
	w.T.Helper()
	holders := slices.DeleteFunc(packs(w), func(path string) bool { return !strings.Contains(w.Read(path), name) })
	if len(holders) != 1 {
		w.T.Fatalf("%q is in the packs %v", name, holders)
	}
	return holders[0]
}

// hiddenData leaves a pinned snapshot whose files are in another pack than their directory.
func hiddenData(w *world.World) (pinned, pack string) {
	w.Sh("mkdir data; head -c 1M /dev/urandom >data/file")
	first := w.Snapshot().ID
	w.Write("data/a-name-to-find", "")
	pinned = w.Snapshot().ID
	w.Run("pin", pinned)
	w.Sh("mv data ..")
	w.Snapshot()
	w.Run("delete", "--yes", first)
	return pinned, packWith(w, "a-name-to-find")
}

func TestNothingIsCollectedWhileADirectoryCannotBeRead(t *testing.T) {
	t.Parallel()
	w := byCopy(t)
	pinned, pack := hiddenData(w)
	w.Sh(`mv "$1" ../away`, pack)
	w.Try("prune", "--yes").Exits(3).Says("damaged", "snapguard delete "+pinned).Omits("Freed")
	w.Sh(`rm -f "$1"`, inStore(w, "swept"))
	session(w, "true")
	w.Sh(`mv ../away "$1"`, pack)
	w.Run("verify")
	w.Restore(pinned)
	w.Sh("diff -r data ../data")
}

func TestDeletingTheDamagedSnapshotLetsCollectionGoOn(t *testing.T) {
	t.Parallel()
	w := byCopy(t)
	pinned, pack := hiddenData(w)
	w.Sh(`rm "$1"`, pack)
	w.Try("prune", "--yes").Exits(3)
	w.Run("unpin", pinned)
	w.Run("delete", "--yes", pinned).Says("freed 1.0 MiB")
}

func TestNothingIsThinnedWhileCollectionCannotRun(t *testing.T) {
	t.Parallel()
	w := byCopy(t)
	_, pack := hiddenData(w)
	all := []string{snapshot(w), snapshot(w), snapshot(w), snapshot(w), snapshot(w)}
	w.Sh(`mv "$1" ../away; head -c 1M /dev/urandom >churn`, pack)
	w.Configure("store.max_size = '6.5MiB'")
	w.Try("snapshot").Exits(3).Says("damaged", "no-space")
	stillThere(w, all...)
}

func TestADamagedPackStaysWhileItsDataIsMissing(t *testing.T) {
	t.Parallel()
	w := byCopy(t)
	w.Sh("head -c 1M /dev/urandom >file")
	first := w.Snapshot().ID
	pack := packs(w)[0]
	w.Write("other", "")
	needy := w.Snapshot().ID
	aside := inStore(w, "damaged/pack")
	w.Sh(`mkdir "${2%/*}"; mv "$1" "$2"; touch -d '8 days ago' "$2"`, pack, aside)
	w.Run("delete", "--yes", first)
	if !w.Exists(aside) {
		t.Fatal("the only copy of a file was deleted")
	}
	w.Run("delete", "--yes", needy)
	if w.Exists(aside) {
		t.Error("a damaged pack that nothing needs is kept")
	}
}

func TestAMissingConfigurationDropsNothingThatItKept(t *testing.T) {
	t.Parallel()
	w := byCopy(t)
	w.Configure("keep.all = '365d'")
	var all []string
	for i := range 10 {
		w.Write("file", fmt.Sprint(i))
		all = append(all, w.Snapshot().ID)
	}
	passTime(w, 10*time.Hour)
	session(w, "rm -r ~/.config")
	session(w, "true")
	stillThere(w, all...)
	w.Run("prune", "--yes").Says("the store's copy", "Nothing is due")

	w.Configure("keep.al = '365d'")
	w.Try("prune", "--yes").Exits(1)
	w.Restore(all[9])
	w.Sh(`rm "$1"`, w.Path(configFile))
	w.Run("prune", "--yes").Says("Nothing is due")

	w.Configure("")
	w.Run("prune", "--yes").Says("Dropped")
}

func TestAMissingConfigurationWithADamagedCopyDropsNothing(t *testing.T) {
	t.Parallel()
	w := byCopy(t)
	w.Configure("keep.all = '365d'")
	all := []string{snapshot(w), snapshot(w), snapshot(w)}
	passTime(w, 10*time.Hour)
	all = append(all, snapshot(w))
	w.Sh(`rm -r ~/.config; echo "keep.all = '3" >"$1"`, inStore(w, "config.toml"))
	w.Try("prune", "--yes").Exits(1).Says("no good copy")
	session(w, "true")
	stillThere(w, all...)
}

func TestAnUnreadableHoldStopsWhateverDrops(t *testing.T) {
	t.Parallel()
	for name, harm := range map[string]string{
		"the sessions":         "chmod 300 sessions",
		"a session":            "touch sessions/abcd; chmod 0 sessions/abcd",
		"the restores":         "chmod 300 restores",
		"a restore":            "touch restores/abcd; chmod 0 restores/abcd",
		"a restore is damaged": "echo junk >restores/abcd",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := byCopy(t)
			all := []string{snapshot(w), snapshot(w)}
			w.Configure(keepNothing)
			w.In(inStore(w, "")).Sh(harm)
			w.Try("prune", "--yes").Exits(1).Says("cannot tell")
			w.Try("delete", "--yes", all[0]).Exits(1).Says("cannot tell")
			session(w, "true")
			stillThere(w, all...)
		})
	}
}

func TestPurgeStopsIfASessionMayBeRunning(t *testing.T) {
	t.Parallel()
	w := byCopy(t)
	id := snapshot(w)
	w.Sh(`chmod 300 "$1"`, inStore(w, "sessions"))
	w.Try("purge", "--yes").Exits(1).Says("cannot tell")
	left(w, id)
}

func TestTimeAwayAgesNothing(t *testing.T) {
	t.Parallel()
	w := byCopy(t)
	w.Sh("seq 41 | split -l 1")
	want := w.Tree()
	session(w, "rm x*")
	session(w, "true")
	all := ids(w)
	passTime(w, 31*day)
	session(w, "true")
	stillThere(w, all...)
	w.Restore(all[0])
	w.Check(want)
}
