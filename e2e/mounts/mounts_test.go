// Package mounts holds the tests that need root to set up. snapguard itself
// still runs unprivileged.
package mounts

import (
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/internal/testing/treecmp"
	"github.com/snapguard/snapguard/internal/testing/world"
)

func TestMain(m *testing.M) { world.MainPrivileged(m) }

func begin(t *testing.T, setUp string) *world.World {
	testenv.Need(t, os.Geteuid() == 0, "root, to mount filesystems and give files away")
	t.Parallel()
	w := world.New(t)
	w.Sh(setUp)
	return w
}

func mount(w *world.World, source, target, kind string, flags uintptr) (unmount func()) {
	w.T.Helper()
	if err := unix.Mount(source, w.Path(target), kind, flags, ""); err != nil {
		w.T.Fatal(err)
	}
	unmount = func() { _ = unix.Unmount(w.Path(target), unix.MNT_DETACH) }
	w.T.Cleanup(unmount)
	return unmount
}

func TestNewMountIsUntouched(t *testing.T) {
	for name, setUp := range map[string]string{
		"on an old directory": `mkdir -p d/m; echo under >d/m/under`,
		"on a new directory":  ``,
		"where a file was":    `echo file >d`,
	} {
		for _, kind := range []string{"tmpfs", "bind"} {
			t.Run(kind+" "+name, func(t *testing.T) {
				w := begin(t, "echo a >a; mkdir ~/disk; "+setUp)
				id := w.Snapshot().ID
				w.Sh(`rm a; test -d d || rm -f d; mkdir -p d/m`)
				if kind == "bind" {
					mount(w, w.Path("~/disk"), "d/m", "", unix.MS_BIND)
				} else {
					mount(w, "tmpfs", "d/m", "tmpfs", 0)
				}
				w.Write("d/m/precious", "x")
				want := w.Tree().Only("d/m")
				w.Try("restore", "--yes", id).Exits(3).Says("d/m")
				treecmp.Equal(t, want, w.Tree().Only("d/m"))
				w.Sh(`test -f a`)
			})
		}
	}
}

func TestMountThatWasCapturedIsRestored(t *testing.T) {
	w := begin(t, `mkdir m ~/disk`)
	mount(w, w.Path("~/disk"), "m", "", unix.MS_BIND)
	w.Sh(`echo a >m/a; ln m/a m/b`)
	want, s := w.Tree(), w.Snapshot()
	w.Sh(`rm m/*; echo c >m/c`)
	w.Restore(s.ID)
	w.Check(want)
}

func TestMountThatIsGoneIsNotWrittenBeneath(t *testing.T) {
	w := begin(t, `mkdir m ~/disk; echo under >m/under; echo a >~/disk/a`)
	want := w.Tree()
	unmount := mount(w, w.Path("~/disk"), "m", "", unix.MS_BIND)
	id := w.Snapshot().ID
	unmount()
	w.Try("restore", "--yes", id).Exits(3)
	w.Check(want)
}

func TestFileMountIsUntouched(t *testing.T) {
	w := begin(t, `echo old | tee a f; echo theirs >~/f`)
	id := w.Snapshot().ID
	mount(w, w.Path("~/f"), "f", "", unix.MS_BIND)
	w.Sh(`rm a`)
	w.Try("restore", "--yes", id).Exits(3)
	w.Sh(`test -f a; grep theirs f; test "$(ls -A | xargs)" = "a f"`)
}

func TestPseudoFilesystemIsAGapByRule(t *testing.T) {
	w := begin(t, `mkdir proc`)
	mount(w, "proc", "proc", "proc", 0)
	if s := w.Snapshot(); s.Uncovered.Reason(w.Path("proc")) != "other-mount" {
		t.Errorf("got %+v", s)
	}
}

func TestWorkspaceMountedInsideItself(t *testing.T) {
	w := begin(t, `mkdir loop; echo a >a`)
	mount(w, w.Work, "loop", "", unix.MS_BIND)
	id := w.Snapshot().ID
	w.Sh(`rm a`)
	w.Try("restore", "--yes", id).Exits(3)
	w.Sh(`grep a a`)
}

// A container that runs as root leaves such files in a workspace.
func TestRootsFilesDoNotStopARestore(t *testing.T) {
	w := begin(t, `echo old | tee a b theirs`)
	giveToRoot := func(paths ...string) {
		for _, path := range paths {
			if err := os.Chown(w.Path(path), 0, 0); err != nil {
				t.Fatal(err)
			}
		}
	}
	giveToRoot("theirs")
	id := w.Snapshot().ID
	w.Sh(`rm -f a theirs; mkdir out; echo new | tee b out/f secret; chmod 600 secret`)
	giveToRoot("b", "out", "out/f", "secret")
	r := w.Try("restore", "--yes", "--json", id)
	w.Sh(`for f in a b theirs; do grep old $f; done`)
	if testenv.Privileged() {
		r.Exits(0)
		return
	}
	if skipped := world.Decode[world.Restore](r.Exits(3)).Skipped; !skipped.Has(w.Path("secret")) || !skipped.Has(w.Path("out/f")) {
		t.Errorf("what is left is not listed: %s", r)
	}
	w.Sh(`test -f secret`)
	// An owner that cannot be set is no reason to write the file again and again.
	if again := world.Decode[world.Restore](w.Try("restore", "--yes", "--json", id).Exits(3)); again.Written.Has(w.Path("theirs")) {
		t.Errorf("written again: %v", again.Written)
	}
}

// This is how a development container holds a project.
func TestWorkspaceIsAMountInRootsDirectory(t *testing.T) {
	w := begin(t, `mkdir d; echo a >d/a`)
	if err := os.MkdirAll(w.Top+"/workspaces/proj", 0o755); err != nil {
		t.Fatal(err)
	}
	mount(w, w.Work, w.Top+"/workspaces/proj", "", unix.MS_BIND)
	want, inside := w.Tree(), w.In(w.Top+"/workspaces/proj")
	inside.Run("wrap", "--no-home", "bash", "-c", `rm -r d; touch new; chmod 700 .`)
	inside.Restore("start")
	w.Check(want)
}

func TestRootBringsBackOwnersAndDevices(t *testing.T) {
	w := begin(t, ``)
	asRoot := func(script string) {
		t.Helper()
		cmd := w.With("SNAPGUARD_STORE=" + w.Top + "/roots-store").Shell(script)
		cmd.SysProcAttr.Credential = nil
		w.Start(cmd).Wait().Exits(0)
	}
	asRoot(`mkdir d; echo a | tee d/a b; ln -s b link; mknod null c 1 3; chown -hR 1234:5678 .; chmod 6755 d/a; chmod 000 b
		setfattr -n trusted.k -v v b; snapguard snapshot -m before`)
	want := w.Tree()
	asRoot(`rm -r d link null; chown 0:0 . b; setfattr -x trusted.k b; snapguard restore --yes @before`)
	w.Check(want)
}
