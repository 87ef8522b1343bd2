// Package recovery tests that files come back when other things have gone wrong
// too: a stopped process, a stalled pipe, a read-only store, a lost catalog.
package recovery

import (
	"bufio"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"testing"

	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/internal/testing/world"
)

func TestMain(m *testing.M) { world.Main(m) }

// afterAccident returns a world whose last session deleted .env.
func afterAccident(t *testing.T) *world.World {
	t.Parallel()
	w := world.New(t)
	w.Sh(`echo secret >.env; mkdir src; echo code >src/main`)
	w.Wrap(`rm .env`)
	return w
}

func inStore(w *world.World, name string) string { return w.Store + "/sealed/store/" + name }

// checkReading requires that each command which only reads the store shows what was lost.
func checkReading(w *world.World, alsoSays ...string) {
	w.T.Helper()
	w.Run("show", "start", ".env").Says("secret").Says(alsoSays...)
	w.Run("diff").Says(".env").Says(alsoSays...)
	w.Run("diff", "-p", "--secrets").Says("-secret").Says(alsoSays...)
	w.Run("log", ".env").Says("deleted").Says(alsoSays...)
	w.Run("list").Says("rm .env").Says(alsoSays...)
	w.Run("status").Says("~/proj").Says(alsoSays...)
	w.Run("undo", "--dry-run").Says(".env").Says(alsoSays...)
	w.Run("restore", "--yes", "--to", w.Top+"/copy", "start").Says(alsoSays...)
	if got := w.Read(w.Top + "/copy/.env"); got != "secret\n" {
		w.T.Errorf("the copy holds %q", got)
	}
}

// startPiped starts cmd with one of its streams, which the test then reads, on a pipe.
func startPiped(w *world.World, cmd *exec.Cmd, stream *io.Writer) (*world.Process, *bufio.Reader) {
	w.T.Helper()
	out, in, err := os.Pipe()
	testenv.Must(w.T, err)
	defer in.Close()
	w.T.Cleanup(func() { out.Close() })
	*stream = in
	return w.Start(cmd), bufio.NewReader(out)
}

// noise returns bytes that do not compress.
func noise(size int) string {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return string(data)
}
