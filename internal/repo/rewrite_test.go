package repo

import (
	"testing"

	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/snap"
)

func TestReplaceEntriesChangesOneSnapshotAndKeepsItsID(t *testing.T) {
	r, ids := newRepo(t)
	reader, err := r.Read(t.Context())
	testenv.Must(t, err)
	defer reader.Close()
	path := reader.Snapshots[0].Roots[0].Path + "/link"
	link := func(old snap.Entry) snap.Entry {
		return snap.Entry{Name: old.Name, Kind: snap.Symlink, Target: "there"}
	}
	testenv.Must(t, reader.ReplaceEntries(t.Context(), ids[0], Replacements{path: link}))
	after, err := r.Peek()
	testenv.Must(t, err)
	for i, want := range []string{"there", ""} {
		entry, err := after.Entry(&after.Snapshots[i], path)
		if err != nil || entry.Target != want || after.Snapshots[i].ID != ids[i] {
			t.Errorf("snapshot %d has %+v, %v", i, entry, err)
		}
	}
}
