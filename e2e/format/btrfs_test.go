//go:build native

package format

import (
	"os"
	"testing"

	"github.com/snapguard/snapguard/internal/testing/testenv"
)

func TestFullFormat1IsWholeOnBtrfs(t *testing.T) {
	t.Parallel()
	testenv.Need(t, os.Getenv("SNAPGUARD_TEST_BACKEND") == "btrfs", "btrfs, as make test-filesystems gives it")
	w := unpackFull(t)
	// The archive holds the snapshot as a plain directory. This makes it one again.
	w.In("snapguard/sealed/store/btrfs/snapshots").Sh(`name=$(ls); mv "$name" plain
		btrfs subvolume create "$name"; cp -a plain/. "$name"; rm -r plain
		btrfs property set "$name" ro true`)

	w.Run("verify", "--json").Says(`"mended":[]`, `"unchecked_clones":1`, `"unchecked_native":1`)
	checkPortableSnapshots(w)
	// The snapshot also holds left-out.iso, which the rules in its reference hide.
	checkRestore(w, "@native", "third")
}
