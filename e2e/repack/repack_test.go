// Package repack tests data that is written fast and packed tight later, and the
// store's format, which changes with the first such data.
package repack

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/internal/testing/treecmp"
	"github.com/snapguard/snapguard/internal/testing/world"
)

func TestMain(m *testing.M) { world.Main(m) }

// writeLarge makes a file whose end is written fast, and is over 1 MB smaller once repacked.
const writeLarge = `{ yes | head -c 8M; seq -f 'this is line %g' 350000; } >large`

func newWorld(t *testing.T) *world.World {
	t.Parallel()
	return world.New(t).With("SNAPGUARD_BACKEND=copy")
}

// withLooseData returns a world whose one snapshot has not been repacked.
func withLooseData(t *testing.T) (w *world.World, id string) {
	w = newWorld(t)
	w.Sh(writeLarge)
	id = w.Snapshot().ID
	wantStore(w, w.Store, 2, true)
	return w, id
}

func packs(w *world.World, store, pattern string) (paths []string, size int64) {
	dir := store + "/sealed/store/packs"
	entries, err := os.ReadDir(dir)
	testenv.Must(w.T, err)
	for _, entry := range entries {
		matches, _ := filepath.Match(pattern, entry.Name())
		if info, err := entry.Info(); matches && err == nil {
			paths, size = append(paths, filepath.Join(dir, entry.Name())), size+info.Size()
		}
	}
	return paths, size
}

func wantStore(w *world.World, store string, format int, isLoose bool) {
	w.T.Helper()
	loose, _ := packs(w, store, "*.loose")
	if got := w.Read(store + "/sealed/store/format"); got != fmt.Sprintf("snapguard store format %d\n", format) || isLoose != (len(loose) > 0) {
		w.T.Fatalf("want format %d and loose packs %t, but it says %q and has %q", format, isLoose, got, loose)
	}
}

func wantWhole(w *world.World, id string, want treecmp.Tree) {
	w.T.Helper()
	to := w.Top + "/out"
	w.Run("restore", "--yes", "--to", to, id)
	treecmp.Check(w.T, want, to)
	testenv.Must(w.T, testenv.RemoveAll(to))
}

func TestPruneRepacksOnce(t *testing.T) {
	w, id := withLooseData(t)
	wantWhole(w, id, w.Tree())
	_, loose := packs(w, w.Store, "*")
	w.Run("prune", "--dry-run")
	wantStore(w, w.Store, 2, true)

	w.Run("prune", "--yes").Says("Packed the store tighter")
	wantStore(w, w.Store, 2, false)
	first, tight := packs(w, w.Store, "*")
	w.Run("prune", "--yes").Omits("Packed")
	if second, _ := packs(w, w.Store, "*"); tight > loose-1e6 || fmt.Sprint(first) != fmt.Sprint(second) {
		t.Errorf("%d bytes became %d; the packs were %q, and after another prune %q", loose, tight, first, second)
	}
	wantWhole(w, id, w.Tree())
	w.Run("verify")
}

func TestSmallSnapshotsKeepTheFirstFormat(t *testing.T) {
	w := newWorld(t)
	w.Sh(`seq 100000 >small`)
	w.Snapshot()
	w.Run("prune", "--yes")
	wantStore(w, w.Store, 1, false)
}

func TestALostFormatFileDoesNotLetAnEarlierReleaseIn(t *testing.T) {
	w, _ := withLooseData(t)
	w.Sh(`rm "$1/sealed/store/format"`, w.Store)
	w.Run("verify")
	wantStore(w, w.Store, 2, true)
}

func TestTheFormatStaysWhileAnotherBuildNeedsTheStore(t *testing.T) {
	testenv.NeedPrograms(t, "flock")
	for name, script := range map[string]string{
		"as its copy":   `mkdir bin; cp /bin/true bin/snapguard; touch "$2"; exec sleep 1000`,
		"as its daemon": `mkdir daemon; exec 3>daemon/lock; flock 3; touch "$2"; exec sleep 1000`,
		"in a session":  `exec 3>sessions/kqztwv; flock 3; touch "$2"; exec sleep 1000`,
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.Snapshot()
			ready := w.Top + "/ready"
			w.Start(w.Shell(`cd "$1/sealed/store"; `+script, w.Store, ready))
			testenv.Eventually(t, "the other build", func() bool { return w.Exists(ready) })
			w.Sh(writeLarge)
			id := w.Snapshot().ID
			wantStore(w, w.Store, 1, false)
			wantWhole(w, id, w.Tree())
		})
	}
}

func TestASessionWritesFast(t *testing.T) {
	w := newWorld(t)
	w.Wrap(writeLarge).Exits(0)
	wantStore(w, w.Store, 2, true)
}

func TestRepackingComesBeforeDropping(t *testing.T) {
	for name, c := range map[string]struct {
		room int64
		run  func(*world.World)
	}{
		"in a prune": {-300e3, func(w *world.World) { w.Run("prune", "--yes") }},
		"in a snapshot": {100e3, func(w *world.World) {
			w.Sh(`head -c 500000 /dev/urandom >noise`)
			wantWhole(w, w.Snapshot().ID, w.Tree())
		}},
	} {
		t.Run(name, func(t *testing.T) {
			w, id := withLooseData(t)
			want := w.Tree()
			w.Sh(`echo later >small; head -c 600000 /dev/urandom >spare`)
			spare := w.Snapshot().ID
			w.Sh(`rm spare`)
			w.Snapshot()
			_, size := packs(w, w.Store, "*")
			w.Configure(fmt.Sprintf("store.max_size = '%dB'\n", size+c.room))
			c.run(w)
			wantStore(w, w.Store, 2, false)
			w.Run("show", spare, "spare")
			wantWhole(w, id, want)
		})
	}
}

func TestAStoreThatIsHalfFullWritesTight(t *testing.T) {
	w := newWorld(t)
	w.Configure("store.max_size = '30MB'\n")
	w.Sh(`head -c 16000000 /dev/urandom >noise`)
	w.Snapshot()
	w.Sh(writeLarge)
	w.Snapshot()
	wantStore(w, w.Store, 1, false)
}

func TestDamageIsReportedAndCapturedAfresh(t *testing.T) {
	w, id := withLooseData(t)
	loose, size := packs(w, w.Store, "*.loose")
	w.Sh(`printf damage | dd of="$1" bs=1 seek="$2" conv=notrunc`, loose[0], strconv.FormatInt(size/2, 10))
	w.Try("prune", "--yes").Exits(3).Says("damaged", "snapguard verify")
	w.Sh(`test -f "$1/sealed/store/damaged/$2"`, w.Store, filepath.Base(loose[0]))
	w.Try("verify").Says("large", id)
	w.Snapshot()
	wantWhole(w, id, w.Tree())
}

func TestForgetFindsATextThatWasWrittenFast(t *testing.T) {
	const secret = "Zq7-correct-horse-9Xw"
	w := newWorld(t)
	w.Sh(writeLarge+`; echo "$1" >>large; echo stays >small`, secret)
	id := w.Snapshot().ID
	w.StoreHas(secret)
	w.Run("forget", "--yes", "large")
	w.StoreLacks(secret)
	w.Run("prune", "--yes")
	w.StoreLacks(secret)
	w.Run("show", id, "small").Says("stays")
}

func TestAVaultInADirectoryIsSentTightData(t *testing.T) {
	w, _ := withLooseData(t)
	w.Run("vault", "push", "--vault", w.Top+"/vault")
	wantStore(w, w.Top+"/vault", 1, false)
}

func TestAServedVaultRepacksWhenIdle(t *testing.T) {
	w, id := withLooseData(t)
	dir, socket := w.Top+"/vault", w.Top+"/vault.sock"
	serve := func(hold string) (stop func()) {
		server := w.Command("snapguard", "vault", "serve", "--dir", dir, "--socket", socket, "--user", strconv.Itoa(os.Getuid()), "--hold", hold)
		running := w.Start(server)
		testenv.Eventually(t, "the vault", func() bool { return w.Try("vault", "status", "--vault", "unix:"+socket).Code == 0 })
		return func() {
			testenv.Must(t, server.Process.Signal(syscall.SIGTERM))
			running.Wait()
		}
	}
	pull := func(store string) {
		other := w.With("SNAPGUARD_STORE=" + store)
		other.Run("vault", "pull", "--vault", "unix:"+socket)
		wantWhole(other, id, w.Tree())
	}
	stop := serve("14d")
	w.Run("vault", "push", "--vault", "unix:"+socket)
	wantStore(w, dir, 2, true)
	pull(w.Top + "/early")
	wantStore(w, w.Top+"/early", 2, true)
	stop()

	defer serve("10s")() // A server with a short hold looks often. The snapshot keeps its own.
	testenv.Eventually(t, "the repacking", func() bool {
		all, _ := packs(w, dir, "*")
		return !strings.Contains(fmt.Sprint(all), ".loose")
	})
	pull(w.Top + "/late")
	wantStore(w, w.Top+"/late", 1, false)
}
