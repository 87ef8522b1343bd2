//go:build native

package native

import (
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/internal/testing/treecmp"
	"github.com/snapguard/snapguard/internal/testing/world"
)

func TestALargeFileCostsUnderOnePercent(t *testing.T) {
	on(t, "btrfs zfs reflink", func(l *lab) {
		size := int64(1e9)
		if testing.Short() {
			size = 120 << 20 // Still more than home.max_file_size.
		}
		l.snapshot(l.Home)
		l.Sh(`head -c "$1" /dev/urandom >~/large`, strconv.FormatInt(size, 10))
		before := l.free()
		s := l.snapshot(l.Home)
		cost := before - l.free()
		t.Logf("a file of %d bytes adds %d on %s", size, cost, backend)
		if cost > size/100 || len(s.Uncovered) > 0 {
			t.Fatalf("it took %d bytes, and left out %v", cost, s.Uncovered)
		}
		if backend == "zfs" { // Whether ZFS clones depends on its version.
			return
		}
		sum := l.Sh(`cksum ~/large; rm ~/large`)
		l.Restore(s.ID, l.Home+"/large")
		if cost := before - l.free(); cost > size/100 || l.Sh(`cksum ~/large`) != sum {
			t.Errorf("the restore took %d bytes, or brought back others", cost)
		}
	})
}

func TestAFileThatCannotBeClonedIsCopied(t *testing.T) {
	on(t, "btrfs", func(l *lab) {
		l.Sh(`touch nocow; chattr +C nocow; head -c 3M /dev/urandom | tee -a nocow >plain`)
		want := l.Tree()
		for _, name := range []string{"btrfs", "reflink"} {
			s := l.snapshot("--backend", name)
			l.Sh(`cp nocow ~/keep; rm nocow plain`)
			l.Restore(s.ID)
			l.Check(want)
			l.Sh(`rm nocow; touch nocow; chattr +C nocow; cat ~/keep >>nocow`)
			want = l.Tree()
		}
	})
}

func TestNestedVolumesAndMountsArePartsOfTheirOwn(t *testing.T) {
	on(t, "btrfs zfs", func(l *lab) {
		l.Configure(`exclude = ["skipped"]`)
		l.Sh(`mkdir -p a m; echo covered >m/covered`)
		l.volume("a/outer")
		l.volume("a/outer/inner")
		l.volume("skipped")
		l.root(`mount -t tmpfs -o "uid=${2%:*},mode=755" none "$1"`, l.Path("m"), owner())
		t.Cleanup(func() { l.root(`umount "$1"`, l.Path("m")) })
		l.Sh(`for d in . a/outer a/outer/inner m; do echo "$d" >$d/f; done`)
		want := l.Tree()
		s := l.snapshot()
		l.wantParts(s, strings.ReplaceAll(".=N ./a/outer=N ./m=copy ./a/outer/inner=N", "N", backend))
		if changes := l.Diff(s.ID).Changes; len(changes) > 0 || len(s.Uncovered) != 1 {
			t.Fatalf("changes: %v; uncovered: %v", changes, s.Uncovered)
		}
		l.Sh(`rm f m/f a/outer/f; echo x >a/outer/inner/f; rm -r a/outer/inner || true`)
		l.Restore(s.ID)
		l.Check(want)
	})
}

func TestAPlainDirectoryIsTakenWithItsVolume(t *testing.T) {
	on(t, "btrfs zfs", func(l *lab) {
		l.Sh(`mkdir -p ~/src/plain; echo 1 >~/src/plain/f; echo 1 >~/src/beside`)
		w := l.In("~/src/plain")
		want := treecmp.Read(t, w.Dir)
		s := w.Snapshot()
		l.wantParts(s, ".="+backend)
		w.Sh(`rm -r ../plain; echo 2 >../beside`)
		l.Restore(s.ID, w.Dir)
		treecmp.Check(t, want, w.Dir)
		if l.Read("~/src/beside") != "2\n" {
			t.Error("a file outside the workspace was touched")
		}
	})
}

func TestBackendsMixAndCoverTheSame(t *testing.T) {
	on(t, "btrfs zfs reflink", func(l *lab) {
		l.Configure(`exclude = ["*.log", "build/"]`)
		treecmp.Populate(t, l.Work, 4, 30)
		l.root(`cd "$1"; chown -hR "$2" .; echo x >foreign; mkdir closed; chmod 700 foreign closed`, l.Work, owner())
		l.Sh(`mkdir build; echo 1 | tee a.log build/o mine locked; touch empty; chmod 000 locked empty`)
		status := 3
		if testenv.Privileged() {
			status = 0 // Root can read them all.
		}
		best := world.Decode[world.Snapshot](l.Try("snapshot", "--json").Exits(status))
		copied := l.snapshot("--backend", "copy")
		l.wantParts(best, ".="+backend)
		l.wantParts(copied, ".=copy")
		same := func(a, b world.Path) bool { return a.String() == b.String() && a.Reason == b.Reason }
		if len(best.Uncovered) < 2 || !slices.EqualFunc(best.Uncovered, copied.Uncovered, same) {
			t.Errorf("uncovered by %s: %v\nby copy: %v", backend, best.Uncovered, copied.Uncovered)
		}
		l.Sh(`echo 2 >mine`)
		later := l.snapshot()
		for _, from := range []string{best.ID, copied.ID} {
			if d := l.Diff(from, later.ID); len(d.Changes) != 1 || d.Changes[0].String() != l.Path("mine") {
				t.Errorf("changes from %s: %v", from, d.Changes)
			}
		}
		// What a rule left out stays unknown when the rule is gone.
		l.Configure(``)
		l.Sh(`echo 2 >a.log`)
		l.Try("restore", "--yes", best.ID).Exits(status)
		if l.Read("mine") != "1\n" || l.Read("a.log") != "2\n" {
			t.Errorf("after the restore: mine %q, a.log %q", l.Read("mine"), l.Read("a.log"))
		}
	})
}

func TestANamedBackendThatCannotWorkIsAnError(t *testing.T) {
	on(t, "btrfs zfs reflink", func(l *lab) {
		wrong := map[string]string{"btrfs": "zfs", "zfs": "btrfs", "reflink": "btrfs"}[backend]
		l.Try("snapshot", "--backend", wrong).Exits(1).Says(wrong)
		l.Try("wrap", "--backend", wrong, "touch", "ran").Exits(125)
		if l.Exists("ran") || len(l.List().Snapshots) > 0 {
			t.Error("it went on regardless")
		}
	})
}

func TestTheStoreIsInNoSnapshot(t *testing.T) {
	on(t, "btrfs zfs", func(l *lab) {
		s := l.snapshot(l.Home)
		l.snapshot(l.Home)
		if d := l.Diff(s.ID, "--", l.Home); len(d.Changes)+len(d.Uncovered) > 0 {
			t.Errorf("home shows %v and %v", d.Changes, d.Uncovered)
		}
		for _, native := range l.natives() {
			if backend == "btrfs" && l.root(`find "$1" -name btrfs`, native) != "" {
				t.Errorf("%s holds the store", native)
			}
		}
	})
}

func TestAStoreOnAnotherFilesystem(t *testing.T) {
	on(t, "btrfs zfs reflink", func(l *lab) {
		elsewhere := l.root(`d=$(mktemp -d); chown "$1" "$d"; echo "$d"`, owner())
		t.Cleanup(func() { l.root(`rm -rf "$1"`, elsewhere) })
		l.World = l.With("SNAPGUARD_STORE=" + elsewhere + "/store")
		l.Sh(`head -c 2M /dev/urandom >f`)
		want := l.Tree()
		s := l.snapshot()
		l.wantParts(s, ".="+strings.Replace(backend, "reflink", "copy", 1))
		l.Sh(`rm -rf ~`)
		l.In(l.Top).Restore(s.ID, l.Work)
		l.Check(want)
		l.Run("purge", "--yes")
		if left := l.root(`find "$SNAPGUARD_TEST_DIR" -maxdepth 2 -name '.snapguard-*'`); left != "" {
			t.Errorf("purge left %s", left)
		}
	})
}

func TestWithoutCgoReflinksServeAndOldSnapshotsStillOpen(t *testing.T) {
	on(t, "btrfs", func(l *lab) {
		l.Sh(`echo 1 >f`)
		s := l.Snapshot()
		l.Sh(`ln -sf "$1-nocgo" ../../bin/snapguard; rm f; snapguard restore --yes "$2"; test -f f`, world.Binary(), s.ID)
		l.wantParts(world.Decode[world.Snapshot](l.TrySh(`snapguard snapshot --json`).Exits(0)), ".=reflink")
		l.TrySh(`snapguard doctor`).Exits(0).Says("without cgo", "CGO_ENABLED=1")
	})
}

func TestAVisibleControlDirectoryIsNoChange(t *testing.T) {
	on(t, "zfs", func(l *lab) {
		l.volume("data")
		l.root(`zfs set snapdir=visible "$1"`, l.dataset)
		for _, name := range []string{"zfs", "copy"} {
			s := l.snapshot("--backend", name)
			if d := l.Diff(s.ID); len(d.Changes)+len(d.Uncovered)+len(s.Uncovered) > 0 {
				t.Errorf("%s: %v, %v, %v", name, d.Changes, d.Uncovered, s.Uncovered)
			}
		}
	})
}

func TestWhereSnapshotsDoNotMountCopiesServe(t *testing.T) {
	on(t, "zfs", func(l *lab) {
		l.Sh(`echo 1 >f`)
		unshare, _ := exec.LookPath("unshare")
		for range 2 {
			cmd := l.Command(unshare, "--mount", "setpriv", "--clear-groups", "--reuid", strings.Split(owner(), ":")[0],
				world.Binary(), "snapshot", "--json")
			cmd.SysProcAttr.Credential = nil
			l.wantParts(world.Decode[world.Snapshot](l.Start(cmd).Wait().Exits(0)), ".=copy")
		}
		// ZFS has mounted the first outside the namespace, and lost track of that.
		if natives := l.natives(); len(natives) > 1 {
			t.Errorf("unreadable snapshots pile up: %v", natives)
		}
		l.wantParts(l.snapshot(), ".=zfs")
		for _, f := range l.Doctor() {
			if f.Check == "clean-up" {
				l.fix(f)
			}
		}
		l.Run("prune", "--yes")
		l.wantNatives(1)
	})
}
