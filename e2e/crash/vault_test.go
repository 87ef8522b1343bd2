//go:build !race

package crash

import (
	"fmt"
	"maps"
	"strings"
	"syscall"
	"testing"

	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/internal/testing/world"
)

// pushed brings a world to where its vault holds one snapshot, and lacks a second.
func pushed(w *world.World, address string) (sent, all ledger) {
	furnish(w)
	sent = ledger{}
	sent.take(w, "-m", "first")
	w.Run("vault", "push", "--vault", address)
	all = maps.Clone(sent)
	w.Write("src/new", noise(2, 600<<10))
	w.Sh("echo more >>a; rm .env")
	all.take(w, "-m", "second")
	return sent, all
}

// checkVault requires that a new store gets these snapshots from the vault, exactly.
func checkVault(w *world.World, address string, want ledger) {
	w.T.Helper()
	store := w.Top + "/pulled"
	fresh := w.With("SNAPGUARD_STORE=" + store)
	fresh.Run("vault", "pull", "--vault", address)
	want.restore(fresh)
	testenv.Must(w.T, testenv.RemoveAll(store))
}

// pushToVault has the server in the client's process, so that the faults strike its calls.
func pushToVault(w *world.World) trial {
	address := w.Top + "/vault"
	sent, all := pushed(w, address)
	return trial{
		args:   []string{"vault", "push", "--json", "--vault", address},
		kept:   ledger{},
		always: func(w *world.World) { checkVault(w, address, sent) },
		done:   func(w *world.World) { checkVault(w, address, all) },
	}
}

func pullFromVault(w *world.World) trial {
	address := w.Top + "/vault"
	_, all := pushed(w, address)
	w.Run("vault", "push", "--vault", address)
	w.Run("purge", "--yes")
	return trial{args: []string{"vault", "pull", "--json", "--vault", address}, kept: ledger{}, done: all.restore}
}

// TestClientKilledAtAnyRequest has a server of its own, which outlives the client.
func TestClientKilledAtAnyRequest(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	dir, address := w.Top+"/vault", "unix:"+w.Top+"/run/vault"
	serve := func() (stop func()) {
		server := w.Start(w.Command("snapguard", "vault", "serve", "--dir", dir, "--socket", w.Top+"/run/vault", "--user", w.Sh("id -u")))
		testenv.Eventually(t, "the server", func() bool { return w.Try("vault", "status", "--vault", address).Code == 0 })
		return func() {
			testenv.Must(t, server.Cmd.Process.Signal(syscall.SIGTERM))
			server.Wait().Exits(0)
		}
	}
	stop := serve()
	sent, all := pushed(w, address)
	stop()
	w.Sh(`cp -a "$1" "$1.saved"`, dir)
	for n, killed := 0, true; killed; n++ {
		w.Sh(`rm -rf "$1"; cp -a "$1.saved" "$1"`, dir)
		stop := serve()
		requests := 0
		killed = supervise(w, []string{"vault", "push", "--vault", address}, func(c call) syscall.Errno {
			if strings.HasPrefix(c.path, "socket:") {
				if requests++; requests > n {
					c.kill()
					return syscall.EIO
				}
			}
			return 0
		}).WasKilled()
		if !killed && n < 3 {
			t.Fatal("the client's requests were not seen")
		}
		t.Run(fmt.Sprint("at write ", n), func(t *testing.T) {
			w := in(t, w)
			checkVault(w, address, sent)
			w.Run("vault", "push", "--vault", address)
			checkVault(w, address, all)
		})
		stop()
	}
}
