//go:build native

package native

import (
	"strings"
	"testing"

	"github.com/snapguard/snapguard/internal/testing/world"
)

// fix runs a finding's command, as root if it asks for that.
func (l *lab) fix(f world.Finding) {
	l.t.Helper()
	if strings.Contains(f.Fix, "sudo ") {
		l.root(`HOME=$1; `+strings.ReplaceAll(f.Fix, "sudo ", ""), l.Home)
	} else {
		l.In(l.Top).Sh(f.Fix)
	}
}

func TestDoctorTriesTheBestBackendAndLeavesNoSnapshot(t *testing.T) {
	on(t, "btrfs zfs reflink", func(l *lab) {
		findings := l.Doctor()
		if got, tried := findings.Want(l.World, "backend", "ok"), findings.Want(l.World, "self-test", "ok"); got.Backend != backend || tried.Backend != backend {
			t.Errorf("chosen: %+v\ntried: %+v", got, tried)
		}
		if backend != "reflink" {
			l.wantNatives(0)
		}
	})
}

func TestWithoutRightsTheNextBackendServesUntilTheFix(t *testing.T) {
	unprivileged(t, "btrfs zfs", func(l *lab) {
		why := "belongs to another user"
		if backend == "zfs" {
			why = "no right to snapshot"
			l.root(`zfs unallow -e "$1"`, l.dataset)
		} else {
			l.Sh(`mkdir ../../plain`)
			l.Work = l.Top + "/plain"
			l.Dir = l.Work
		}
		l.Sh(`echo 1 >f`)
		want := l.Tree()
		before := l.snapshot()
		l.wantParts(before, ".="+next())
		l.Run("status").Says(why)
		l.Try("snapshot", "--backend", backend).Exits(1).Says(why)
		l.wantNatives(0)

		advice := l.Doctor().Want(l.World, "backend", "advice")
		if !strings.Contains(advice.Message, why) || backend == "zfs" && !strings.Contains(advice.Cost, "child datasets") {
			t.Errorf("the advice: %+v", advice)
		}
		l.fix(advice)
		l.wantParts(l.snapshot(), ".="+backend)
		l.Sh(`rm f`)
		l.Restore(before.ID)
		l.Check(want)
	})
}

func TestWithoutTheDestroyRightSnapshotsWaitForIt(t *testing.T) {
	unprivileged(t, "zfs", func(l *lab) {
		l.Configure(keepNothing)
		l.root(`zfs unallow -e destroy,mount "$1"`, l.dataset)
		l.history(2)
		l.Try("prune", "--yes").Says("no right to destroy")
		l.Try("purge", "--yes").Exits(1)
		l.wantNatives(2)
		l.fix(l.Doctor().Want(l.World, "clean-up", "problem"))
		l.Run("purge", "--yes")
		l.wantNatives(0)
	})
}

func TestWhatRootOwnsInAnOldSnapshotIsNamed(t *testing.T) {
	unprivileged(t, "btrfs", func(l *lab) {
		l.root(`mkdir "$1/docker"; touch "$1/docker/f"`, l.Work)
		first := l.history(2)[0]
		l.Try("delete", "--yes", first).Says("cannot remove all of")
		for _, f := range l.Doctor() {
			if strings.HasPrefix(f.Fix, "sudo btrfs subvolume delete") {
				l.fix(f)
			}
		}
		l.Run("prune", "--yes").Omits("cannot")
	})
}

func TestWithTheMountOptionSnapshotsGoInOneStep(t *testing.T) {
	unprivileged(t, "btrfs", func(l *lab) {
		// The option cannot be taken off again, so it gets a filesystem of its own.
		l.root(`cd "$1"; mkdir own; i=$(mktemp); truncate -s 300M "$i"; mkfs.btrfs -q "$i"; mount -o loop "$i" own; rm "$i"; chown "$2" own`, l.Top, owner())
		top := l.Top + "/own"
		t.Cleanup(func() { l.root(`umount "$1"`, top) })
		l.World = world.NewAt(t, top)
		l.fix(l.Doctor().Want(l.World, "clean-up", "advice"))
		l.root(`mkdir "$1/docker"; touch "$1/docker/f"`, l.Work)
		l.Run("delete", "--yes", l.history(2)[0])
		if left := l.root(`btrfs subvolume list -s "$1" | wc -l`, top); left != "1" {
			t.Errorf("%s snapshots are left", left)
		}
	})
}
