package daemon

import (
	"testing"

	"github.com/snapguard/snapguard/internal/testing/world"
)

func TestTheDaemonDoesNotBringAForgottenPathBack(t *testing.T) {
	t.Parallel()
	const secret = "Zq7-correct-horse-9Xw"
	w := world.New(t)
	w.Configure(everySecond)
	w.Write("dir/key", secret)
	w.Write("dir/file", "kept")
	w.Snapshot()
	d := start(w)
	d.awaitCapture(w.Home)
	w.Sh("rm dir/key")
	w.Run("forget", "--yes", "dir/key")
	d.awaitCapture(w.Home)
	when := d.awaitCapture(w.Work)
	w.StoreLacks(secret)
	w.Run("show", when, "dir/file").Says("kept")
	w.Run("verify")
}
