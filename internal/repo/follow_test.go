package repo

import (
	"os"
	"testing"
	"time"

	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/snap"
)

// The records of newRepo have no identities, like those of the first release.
func TestOldRecordsAreFollowedByInodeAndAge(t *testing.T) {
	for name, c := range map[string]struct {
		age     time.Duration
		follows bool
	}{
		"the directory is older than its record": {0, true},
		"it was born later, so reuses the inode": {time.Hour, false},
	} {
		t.Run(name, func(t *testing.T) {
			r, ids := newRepo(t)
			var old string
			for _, id := range ids {
				testenv.Must(t, r.amend(t.Context(), id, func(s *snap.Snapshot) { s.Time, old = s.Time.Add(-c.age), s.Roots[0].Path }))
			}
			moved := testenv.Dir(t) + "/moved"
			testenv.Must(t, os.Rename(old, moved))
			defer func() { testenv.Must(t, os.Rename(moved, old)) }()
			want := old
			if c.follows {
				want = moved
			}

			r.Follow(Search{At: []string{moved}})
			checkRootsAt(t, r, want)
			other, err := Open(r.opts)
			testenv.Must(t, err)
			checkRootsAt(t, other, old)

			reader, err := r.Read(t.Context())
			testenv.Must(t, err)
			reader.Close()
			checkRootsAt(t, other, want)
		})
	}
}

func checkRootsAt(t *testing.T, r *Repo, path string) {
	t.Helper()
	snapshots, err := r.Snapshots()
	testenv.Must(t, err)
	if len(snapshots) != 2 || snapshots[0].Roots[0].Path != path || snapshots[1].Roots[0].Path != path {
		t.Fatalf("want two snapshots of %s, got %+v", path, snapshots)
	}
}
