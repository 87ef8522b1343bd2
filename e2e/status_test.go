package e2e

import (
	"slices"

	"github.com/snapguard/snapguard/internal/testing/world"
)

// Where a race or a seed decides what is left out, the exit status must still be
// the one that the output calls for.

// asListed requires of a restore or an undo with --json that its status is 3 if
// it lists a skipped path, and 0 if not.
func asListed(r world.Result) world.Restore {
	done := world.Decode[world.Restore](r)
	if len(done.Skipped) > 0 {
		r.Exits(3)
	} else {
		r.Exits(0)
	}
	return done
}

// snapshotAfter takes a snapshot, whose status must be 3 if it has a gap that the
// previous one had not, and 0 if not.
func snapshotAfter(w *world.World, previous world.Snapshot) world.Snapshot {
	w.T.Helper()
	r := w.Try("snapshot", "--json")
	s := world.Decode[world.Snapshot](r)
	if slices.ContainsFunc(s.Uncovered, func(gap world.Path) bool { return previous.Uncovered.Reason(gap.String()) != gap.Reason }) {
		r.Exits(3)
	} else {
		r.Exits(0)
	}
	return s
}
