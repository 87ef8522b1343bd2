package e2e

import (
	"testing"

	"github.com/snapguard/snapguard/internal/testing/testenv"
)

func TestStoreLostDuringASessionIsTold(t *testing.T) {
	for name, script := range map[string]string{
		"moved":   `mv "$1" "$1.bak"`,
		"removed": `chmod -R u+rwx "$1" || true; rm -rf "$1" || true`, // Read-only btrfs snapshots stay.
	} {
		t.Run(name, func(t *testing.T) {
			w := begin(t, `echo a >a`)
			w.Run("wrap", "bash", "-ec", "rm a; "+script, "bash", w.Store).Omits("Nothing changed", "snapguard undo").Says("store")
		})
	}
}

// The variable was set by a start-up file, which went with the home.
func TestWipedHomeWithItsOwnDataDirectory(t *testing.T) {
	for _, variable := range []string{"XDG_DATA_HOME", "SNAPGUARD_STORE"} {
		if variable == "SNAPGUARD_STORE" && testenv.Privileged() {
			continue // No seal stops root, whose store must lie outside home.
		}
		t.Run(variable, func(t *testing.T) {
			w := begin(t, home+`mkdir ~/bin; cp "$(command -v snapguard)" ~/bin/`)
			r := w.TrySh(variable + `=~/data ~/bin/snapguard wrap bash -c 'rm -rf ~; true'`).Exits(0)
			w.In("/").Sh(printed(r, "--all") + " --yes")
			holds(w, "~/Documents/thesis", "old")
		})
	}
}

func TestStoreIsPrivateAgainAfterAChmod(t *testing.T) {
	w := begin(t, home)
	w.Wrap(`chmod -R 777 ~ || true`)
	if open := w.Sh(`find "$1" -maxdepth 0 -perm /022`, w.Store); open != "" {
		t.Errorf("others can write to %s", open)
	}
	w.TrySh(`rm -rf ~`)
	w.In("/").Restore("start", w.Home)
	holds(w, "~/.ssh/id", "key")
}

func TestHomeThatCannotBeEntered(t *testing.T) {
	w := begin(t, home)
	r := w.Try("wrap", "bash", "-c", "chmod -R 644 ~; true").Exits(0)
	if !testenv.Privileged() {
		r.Omits("no session")
		w.In("/").Sh(printed(w.In("/").Try("restore", "--yes", "5m-ago", w.Home).Exits(1), "chmod"))
	}
	w.In("/").Restore("5m-ago", w.Home)
	holds(w, "~/Documents/thesis", "old")
}
