//go:build native

package native

import (
	"strings"
	"testing"
)

const secret = "Zq7-correct-horse-9Xw"

func TestForgetNamesNativeSnapshotsAndDropsThemOnlyIfAsked(t *testing.T) {
	for _, forget := range []string{`snapguard forget key "$@"`, `echo ` + secret + ` | snapguard forget --text "$@"`} {
		on(t, "btrfs zfs", func(l *lab) {
			l.Sh(`mkdir other; echo file >other/file`)
			clean := l.snapshot().ID
			l.Write("key", secret)
			// The snapshot of another directory in the same subvolume keeps the file without showing it.
			holder, beside := l.snapshot().ID, l.snapshot("other").ID
			l.Run("pin", holder)

			l.TrySh(forget, "--yes").Exits(3).Says(holder, beside, "pinned", "--drop-native").Omits(clean)
			l.wantNatives(3)
			l.TrySh(forget, "--yes", "--drop-native").Exits(0).Says("Dropped 2 snapshots")
			left := l.wantNatives(1)
			if backend == "btrfs" && l.Exists(left[0]+"/key") {
				t.Fatal("the native snapshot that is left has the file")
			}
			l.Run("show", clean, "other/file").Says("file")
			if strings.Contains(forget, "key") {
				l.Restore(clean)
				l.Sh(`test -e key`)
			}
		})
	}
}

func TestForgetRemovesClonesAndFindsTheirCopies(t *testing.T) {
	on(t, "reflink", func(l *lab) {
		l.Sh(`{ head -c 2M /dev/urandom; echo "$1"; } >large; cp large copy`, secret)
		l.snapshot()
		l.Run("forget", "--yes", "large").Says("The same bytes stay", "~/proj/copy")
		if clones := l.StoreFilesWith(secret); len(clones) != 1 {
			t.Fatalf("the text is in %q", clones)
		}
		l.Sh(`echo "$1" | snapguard forget --text --yes`, secret)
		l.StoreLacks(secret)
		l.Run("verify")
	})
}
