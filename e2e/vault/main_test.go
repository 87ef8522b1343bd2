// Package vault tests the vault from outside: what comes back from it, what wrap and the
// daemon send to it, and what a client that lies can do to it.
package vault

import (
	"os"
	"os/exec"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/internal/testing/world"
)

func TestMain(m *testing.M) { world.Main(m) }

// A lab is a world with a vault in dir, which is outside home.
type lab struct {
	*world.World
	dir, socket string
	server      *exec.Cmd
}

// patient keeps a slow machine from passing for a slow vault.
const patient = "vault.wait = '5m'\nhome.wait = '5m'\n"

// newLab reaches the vault as a directory.
func newLab(t *testing.T) *lab {
	t.Parallel()
	w := world.New(t)
	w.Configure(patient)
	w.Sh(`echo secret-of-the-project >.env; mkdir src; echo one >src/a; echo notes >~/notes`)
	return &lab{World: w.With("SNAPGUARD_VAULT=" + w.Top + "/vault"), dir: w.Top + "/vault", socket: w.Top + "/vault.sock"}
}

// served reaches it by a socket.
func served(t *testing.T, flags ...string) *lab {
	l := newLab(t)
	l.World = l.With("SNAPGUARD_VAULT=unix:" + l.socket)
	l.serve(flags...)
	return l
}

func (l *lab) serve(flags ...string) {
	args := []string{"vault", "serve", "--dir", l.dir, "--socket", l.socket, "--user", strconv.Itoa(os.Getuid())}
	l.server = l.In(l.Top).Command("snapguard", append(args, flags...)...)
	l.Start(l.server)
	// The file is there a moment before anyone listens on it. The server opens it up once it does.
	testenv.Eventually(l.T, "the socket", func() bool {
		info, err := os.Lstat(l.socket)
		return err == nil && info.Mode().Perm() == 0o666
	})
}

func (l *lab) stop() {
	testenv.Must(l.T, l.server.Process.Signal(syscall.SIGTERM))
	testenv.Must(l.T, l.server.Wait())
}

// unaware returns the world with no vault.
func (l *lab) unaware() *world.World { return l.With("SNAPGUARD_VAULT=") }

type brief struct {
	ID, Trigger, Label, Session string
	Time, Received, Until       time.Time
	Pinned, Partial             bool
}

type status struct {
	Snapshots, Unsent, Lost []brief
	Used                    int64 `json:"used_bytes"`
}

func (l *lab) status() status {
	l.T.Helper()
	return world.Decode[status](l.In(l.Top).Run("vault", "status", "--json"))
}

func (s status) find(id string) *brief {
	if i := slices.IndexFunc(s.Snapshots, func(b brief) bool { return b.ID == id }); i >= 0 {
		return &s.Snapshots[i]
	}
	return nil
}

// settle waits until a session's helper has sent all, and has gone.
func (l *lab) settle() {
	l.T.Helper()
	testenv.NeedPrograms(l.T, "pgrep")
	testenv.Eventually(l.T, "the helper's end", func() bool {
		return l.In(l.Top).TrySh(`for p in $(pgrep -f 'wrap-[h]elper|keep-[s]ession'); do grep -qzx "HOME=$HOME" /proc/$p/environ && exit 1; done; true`).Code == 0
	})
}

// wipe unseals and deletes all of home, and returns the world with commands starting outside it.
func (l *lab) wipe() *world.World {
	l.T.Helper()
	l.settle()
	outside := l.In(l.Top)
	outside.Sh(`mkdir -p ~; chmod -R u+rwx ~; rm -rf ~ "$1"`, l.Store)
	return outside
}
