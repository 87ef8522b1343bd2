package daemon

import (
	"time"

	"github.com/snapguard/snapguard/internal/repo"
)

// A memory is what a daemon hands on to the next one. Without it, each root and a
// share of the store are looked at once too early, and an alarm may be repeated.
type memory struct {
	// Looked is when each root was last captured or found unchanged, by counters.Label.
	// The catalog does not show the latter.
	Looked map[string]time.Time
	// Verified is when a share of the store was last verified, and Shares how many have been.
	Verified time.Time
	Shares   int
	// Reported names the latest mass deletions that have been told of.
	Reported []string
}

const memoryNote repo.Note[memory] = "schedule"

// maxReported bounds the note. The oldest go first.
const maxReported = 200

// saveMemory leaves the daemon's own memory as it is, whether or not it succeeds.
func (d *daemon) saveMemory() {
	if !d.claim.Holds() {
		return
	}
	if err := memoryNote.Write(d.env.Repo, d.memory); err != nil {
		d.warnings.warn("the next daemon will not know what this one has done", "error", err)
	}
}
