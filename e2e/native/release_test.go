//go:build native

package native

import (
	"slices"
	"strings"
	"testing"

	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/internal/testing/world"
)

const keepNothing = "[keep]\nall = \"0s\"\nhourly = 0\ndaily = 0\nweekly = 0\n"

// history takes a snapshot after each of n edits.
func (l *lab) history(n int) (ids []string) {
	l.t.Helper()
	for range n {
		l.Sh(`echo more >>f`)
		ids = append(ids, l.snapshot().ID)
	}
	return ids
}

func (l *lab) wantNatives(n int) []string {
	l.t.Helper()
	natives := l.natives()
	if len(natives) != n {
		l.t.Fatalf("want %d native snapshots, got %q", n, natives)
	}
	return natives
}

func TestOnlyThisStoresSnapshotsAreEverDestroyed(t *testing.T) {
	on(t, "btrfs zfs", func(l *lab) {
		l.Configure(keepNothing)
		other := l.With("SNAPGUARD_STORE=" + l.Top + "/other")
		others := other.Snapshot()
		if backend == "zfs" {
			l.Sh(`for name in autosnap_hourly snapguard snapguard-mine; do zfs snapshot "$1@$name"; done`, l.dataset)
		} else {
			l.Sh(`mkdir -p ~/.snapshots/1; btrfs subvolume snapshot -r . ~/.snapshots/1/snapshot`)
		}
		foreign := l.natives()
		ids := l.history(3)
		l.Run("prune", "--yes")
		l.wantNatives(len(foreign) + 1)
		l.Run("show", ids[2], "f")
		l.Run("purge", "--yes")
		if left := l.natives(); !slices.Equal(left, foreign) {
			t.Errorf("left: %q\nwant: %q", left, foreign)
		}
		other.Restore(others.ID)
	})
}

func TestOtherToolsSnapshotsInARootAreLeftOut(t *testing.T) {
	on(t, "btrfs", func(l *lab) {
		l.Sh(`echo 1 >f; mkdir .snapshots; btrfs subvolume snapshot -r . .snapshots/1`)
		s := l.snapshot()
		l.wantParts(s, ".=btrfs")
		if s.Uncovered.Reason(l.Path(".snapshots/1")) != "other-mount" {
			t.Errorf("uncovered: %v", s.Uncovered)
		}
	})
}

func TestASnapshotThatSomeoneDestroyedIsAnError(t *testing.T) {
	on(t, "btrfs zfs", func(l *lab) {
		id := l.history(1)[0]
		l.root(map[string]string{"zfs": `zfs destroy "$1"`, "btrfs": `btrfs subvolume delete "$1"`}[backend], l.wantNatives(1)[0])
		want := l.Tree()
		for _, command := range [][]string{{"restore", "--yes", id}, {"diff", id}, {"show", id, "f"}} {
			l.Try(command...).Exits(1).Says("destroyed")
		}
		l.Try("verify").Exits(1).Says(id)
		l.Check(want)
		s := l.snapshot()
		l.Sh(`rm f`)
		l.Restore(s.ID)
		l.Check(want)
		l.Run("delete", "--yes", id)
	})
}

func TestALostNestedPartCostsOnlyItself(t *testing.T) {
	on(t, "btrfs zfs", func(l *lab) {
		l.volume("child")
		l.Sh(`echo 1 | tee f child/f; chmod 750 child`)
		want, id := l.Tree(), l.snapshot().ID
		for _, native := range l.wantNatives(2) {
			l.root(`case $1 in
				*/child@*) zfs destroy "$1" ;;
				/*) [ -e "$1/child" ] || btrfs subvolume delete "$1" ;;
			esac`, native)
		}
		l.Sh(`rm f`)
		l.Try("diff", id).Exits(1).Says("destroyed")
		l.Try("restore", "--yes", id).Exits(1).Says("child")
		r := world.Decode[world.Restore](l.Try("restore", "--json", "--yes", "--force", id).Exits(3))
		if r.Skipped.Reason(l.Path("child")) != "damaged" {
			t.Errorf("skipped: %v", r.Skipped)
		}
		l.Check(want)
	})
}

func TestAKillBetweenTheSnapshotAndItsRecord(t *testing.T) {
	on(t, "zfs", func(l *lab) {
		l.history(1)
		l.Write(l.Top+"/bin/zfs", "#!/bin/sh\n/sbin/zfs \"$@\"; kill -9 $PPID\n")
		l.TrySh(`chmod +x ../../bin/zfs; snapguard snapshot`).Exits(137)
		l.Sh(`rm ../../bin/zfs`)
		l.wantNatives(2)
		l.Run("prune", "--yes")
		l.wantNatives(len(l.List().Snapshots))
		l.Run("verify")
	})
}

func TestAHeldSnapshotDoesNotKeepTheOthers(t *testing.T) {
	on(t, "zfs", func(l *lab) {
		l.Configure(keepNothing)
		l.history(1)
		held := l.wantNatives(1)[0]
		l.root(`zfs hold backup "$1"`, held)
		l.history(2)
		l.Try("prune", "--yes").Says(held)
		l.wantNatives(2)
		l.fix(l.Doctor().Want(l.World, "clean-up", "advice"))
		l.Run("prune", "--yes")
		l.wantNatives(1)
	})
}

func TestTheSnapshotBeforeAMassDeletionStays(t *testing.T) {
	on(t, "btrfs zfs", func(l *lab) {
		l.Configure(keepNothing)
		l.Sh(`mkdir d; touch d/{1..1200}`) // Too many to be counted at once.
		l.Run("snapshot")
		l.Sh(`rm -r d`)
		l.Run("snapshot")
		l.history(1)
		good := l.List().Snapshots[0].ID
		l.Run("prune", "--yes")
		l.Run("show", good, "d/1200")
	})
}

func TestCheckpointsRecordOnlyChanges(t *testing.T) {
	on(t, "btrfs zfs", func(l *lab) {
		l.Configure("[schedule]\nworkspace = \"@every 1s\"\n")
		l.Sh(`echo 1 >f; touch ../../run/wait`)
		session := l.Start(l.Command("snapguard", "wrap", "--no-home", "bash", "-c",
			`cat f; sleep 3; echo 2 >f; while [ -e ../../run/wait ]; do sleep 0.2; done; sleep 3`))
		checkpoints := func() (n int) {
			for _, s := range l.List().Snapshots {
				n += strings.Count(s.Trigger, "checkpoint")
			}
			return n
		}
		testenv.Eventually(t, "a checkpoint", func() bool { return checkpoints() > 0 })
		l.Sh(`rm ../../run/wait`)
		session.Wait().Exits(0)
		// One may have caught f empty.
		if n := checkpoints(); n > 2 || len(l.natives()) > n+2 {
			t.Errorf("%d checkpoints, and the native snapshots %q", n, l.natives())
		}
	})
}

func TestNoSnapshotIsTakenBelowTheFloor(t *testing.T) {
	on(t, "btrfs zfs", func(l *lab) {
		l.history(1)
		l.Configure("[store]\nmin_free = \"100%\"\n")
		l.Sh(`head -c 2M /dev/urandom >f`)
		l.Try("snapshot").Exits(1).Says("store.min_free")
		l.wantNatives(1)
	})
}

func TestHistoryIsNotGivenUpToADiskThatStaysFull(t *testing.T) {
	on(t, "btrfs zfs", func(l *lab) {
		l.history(8)
		l.Configure("[store]\nmin_free = \"100%\"\n")
		for range 3 {
			l.Run("prune", "--yes").Says("Nothing is due")
		}
		l.wantNatives(8)
	})
}
