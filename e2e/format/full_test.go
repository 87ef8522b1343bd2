package format

import (
	"slices"
	"testing"

	"github.com/snapguard/snapguard/internal/testing/world"
)

// The ids in format-1-full that have no label.
const (
	firstStep  = "zfgdkt"
	secondStep = "twgnqk"
	safety     = "gjdlsq"
)

// unpackFull unpacks format-1-full, and makes each of its trees beside it.
func unpackFull(t *testing.T) *world.World {
	t.Helper()
	w := unpack(t, "format-1-full.tar.gz", "full-tree.sh")
	w.Sh(`mkdir first; (cd first; bash ../tree.sh first)
		cp -a first second; (cd second; bash ../tree.sh second)
		cp -a second third; (cd third; bash ../tree.sh third)`)
	return w
}

func TestFullFormat1KeepsEveryRecord(t *testing.T) {
	t.Parallel()
	w := unpack(t, "format-1-full.tar.gz", "full-tree.sh")
	type step struct{ ID, Prompt, Tool, Call string }
	list := world.Decode[struct {
		Snapshots []struct {
			world.Snapshot
			Pinned bool
		}
		Sessions []struct{ Steps []step }
	}](w.Run("list", "--json"))

	type record struct {
		trigger, label, backend string
		pinned                  bool
	}
	var records []record
	for _, s := range list.Snapshots {
		records = append(records, record{s.Trigger, s.Label, s.Roots[0].Parts[0].Backend, s.Pinned})
	}
	wantRecords := []record{
		{"manual", "first", "copy", true},
		{"session-start", "", "copy", false},
		{"checkpoint", "", "copy", false},
		{"checkpoint", "", "copy", false},
		{"session-end", "", "copy", false},
		{"manual", "cloned", "reflink", false},
		{"manual", "native", "btrfs", false},
		{"before-restore", "", "copy", false},
		{"manual", "gaps", "copy", false},
	}
	if !slices.Equal(records, wantRecords) {
		t.Fatalf("the snapshots are %+v, want %+v", records, wantRecords)
	}

	wantSteps := []step{{firstStep, "grow the tree", "Bash", "make second"}, {secondStep, "grow the tree", "Bash", "make third"}}
	if len(list.Sessions) != 1 || !slices.Equal(list.Sessions[0].Steps, wantSteps) {
		t.Errorf("the sessions are %+v, want one with the steps %+v", list.Sessions, wantSteps)
	}

	uncovered := list.Snapshots[len(list.Snapshots)-1].Uncovered
	for name, want := range map[string]string{".cache": "excluded", "too-large": "too-large", "unreadable": "unreadable"} {
		if got := uncovered.Reason("/home/user/" + name); got != want {
			t.Errorf("the gap at %s is %q, want %q", name, got, want)
		}
	}
}

// The btrfs snapshot is no subvolume once unpacked, so btrfs_test.go restores it.
func TestFullFormat1RestoresAndTakesMore(t *testing.T) {
	t.Parallel()
	w := unpackFull(t)
	checkPortableSnapshots(w)

	w.Try("restore", "--yes", "--to", "from-native", "@native", recorded).Exits(1)
	w.Sh(`rm -r snapguard/sealed/store/btrfs/snapshots/*`)
	w.Run("delete", "--yes", "@native")
	w.Run("verify", "--json").Says(`"mended":[]`, `"unchecked_clones":1`)

	want := w.In("second").Sh(`echo added >file; snapguard snapshot -m added . >/dev/null; cat file`)
	w.Sh(`rm second/file; snapguard restore --yes @added second/file`)
	if got := w.Sh(`cat second/file`); got != want {
		t.Errorf("the new snapshot restored %q, want %q", got, want)
	}
	w.Run("prune", "--yes")
	w.Run("verify")
	checkRestore(w, "@first", "first")
	checkRestore(w, "@cloned", "third")
}

// checkPortableSnapshots reads each snapshot that is in packs and clones.
func checkPortableSnapshots(w *world.World) {
	w.T.Helper()
	checkRestore(w, "@first", "first")
	checkRestore(w, firstStep, "first")
	checkRestore(w, secondStep, "second")
	checkRestore(w, "end", "third")
	checkRestore(w, "@cloned", "third")
	w.Run("show", safety, recorded+"/file").Says("saved before the restore\n")
	w.Run("show", "@gaps", "/home/user/note").Says("kept\n")
	w.Try("show", "--json", "@gaps", "/home/user/too-large").Exits(1).Says(`"not-covered"`)
}
