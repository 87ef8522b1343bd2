// Package doctor tests from outside what doctor finds on any filesystem, and
// that the commands that it prints do fix it.
package doctor

import (
	"os"
	"strings"
	"testing"

	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/internal/testing/treecmp"
	"github.com/snapguard/snapguard/internal/testing/world"
)

func TestMain(m *testing.M) { world.Main(m) }

func TestEachRootIsTriedAndNothingIsLeft(t *testing.T) {
	w := world.New(t)
	w.Sh(`echo 1 >f; mkdir ../../extra`)
	w.Configure(`roots = ["` + w.Top + `/extra"]`)
	id, want := w.Snapshot().ID, w.Tree()
	var tested []string
	findings := w.Doctor()
	for _, f := range findings {
		if f.Check == "self-test" && f.Level == "ok" && f.Backend != "" {
			tested = append(tested, strings.TrimPrefix(f.Path, w.Top))
		}
	}
	if got := strings.Join(tested, " "); got != "/home/proj /extra /home" {
		t.Errorf("tested: %s", got)
	}
	for _, check := range []string{"backend", "seal", "space", "inotify", "hooks"} {
		findings.Want(w, check, "ok")
	}
	w.Run("doctor").Says("~/proj", "snapguard service install", "without systemd", "Snapshots and restores work")
	treecmp.Check(t, want, w.Work)
	if left := w.Sh(`ls -A ~ ../../extra | grep doctor || true`); left != "" || len(w.List().Snapshots) != 1 {
		t.Errorf("left %q, and the snapshots %v", left, w.List().Snapshots)
	}
	w.Sh(`rm f`)
	w.Restore(id)
	w.Check(want)
}

func TestAnOpenStoreIsSealedByTheFix(t *testing.T) {
	w := world.New(t)
	w.Configure("[store]\nseal = false\n")
	w.Sh(w.Doctor().Want(w, "seal", "problem").Fix)
	w.Doctor().Want(w, "seal", "ok")
}

func TestNoRoomIsAProblem(t *testing.T) {
	w := world.New(t)
	w.Configure("[store]\nmin_free = \"100%\"\n")
	w.Doctor().Want(w, "space", "problem")
}

func TestAStoreThatCannotBeMade(t *testing.T) {
	w := world.New(t)
	w.Sh(`mkdir -m 500 ~/.local`)
	w.Sh(w.Doctor().Want(w, "store", "problem").Fix + "; snapguard doctor")
}

func TestARestoreThatFailsIsAProblem(t *testing.T) {
	w := world.New(t)
	// With a limit of zero on the size of files, nothing can be written.
	w.Snapshot()
	r := w.TrySh(`ulimit -f 0; snapguard doctor`).Exits(1)
	r.Says("a restore tried in ~ failed").Omits("Snapshots and restores work")
}

func TestABackendThatCannotWork(t *testing.T) {
	w := world.New(t)
	wrong := "zfs"
	if os.Getenv("SNAPGUARD_TEST_BACKEND") == wrong {
		wrong = "btrfs"
	}
	w = w.With("SNAPGUARD_BACKEND=" + wrong)
	w.Sh(w.Doctor().Want(w, "backend", "problem").Fix + "; snapguard doctor")
}

func TestHooks(t *testing.T) {
	w := world.New(t)
	w.Sh(`mkdir ~/.claude`)
	w.Sh(w.Doctor().Want(w, "hooks", "advice").Fix + " --yes")
	w.Doctor().Want(w, "hooks", "ok")
	w.Sh(`echo '{' | snapguard hook claude`)
	if f := w.Doctor().Want(w, "hooks", "advice"); !strings.Contains(f.Message, "a hook failed") {
		t.Errorf("after a payload that is no JSON: %+v", f)
	}
	w.Doctor("--store", w.Top+"/other").Want(w, "hooks", "problem")
}

func TestTooFewWatches(t *testing.T) {
	w := world.New(t)
	w.Sh(`mkdir {1..9}`)
	w.Snapshot()
	testenv.Need(t, w.TrySh(`unshare -Ur true`).Code == 0, "user namespaces, which have inotify limits of their own")
	w.TrySh(`unshare -Ur sh -ec 'echo 8 >/proc/sys/user/max_inotify_watches; snapguard doctor --store "$0"' "$1"`, w.Store).
		Says("may watch 4 directories, and the last snapshots have 10", "fs.inotify.max_user_watches=40")
}

func TestDaemon(t *testing.T) {
	w := world.New(t)
	w.Configure("[metrics]\nlisten = \"\"\n")
	w.Doctor().Want(w, "daemon", "advice")
	w.Start(w.Command("snapguard", "daemon"))
	testenv.Eventually(t, "the daemon to be found working", func() bool {
		return strings.Contains(w.Run("doctor").Stdout, "the daemon is running; home was last captured")
	})
}
