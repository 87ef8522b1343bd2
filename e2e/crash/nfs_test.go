package crash

import (
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/snapguard/snapguard/internal/testing/world"
)

// TestWhatNFSRefuses runs the main job with the calls failing that fail on NFS.
func TestWhatNFSRefuses(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	furnish(w)
	want := w.Tree()
	asNFS := func(c call) syscall.Errno {
		switch {
		case c.effect == locksReadOnly:
			return unix.EBADF
		case c.effect == renames && c.flagged:
			return unix.EINVAL
		case c.name == "fallocate":
			return unix.EOPNOTSUPP
		}
		return 0
	}
	for _, args := range [][]string{
		{"wrap", "sh", "-c", "rm -r .env src; echo new >added"}, {"diff"}, {"undo", "--yes"}, {"restore", "--yes", "start"},
		{"snapshot"}, {"prune", "--yes"}, {"verify"}, {"status"},
	} {
		supervise(w, args, asNFS).Exits(0).Omits("bad file descriptor")
	}
	w.Check(want)
}
