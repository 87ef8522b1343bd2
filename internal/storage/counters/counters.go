// Package counters counts the work of every process on a store in one small file,
// from which the daemon serves its metrics. Counting never fails or holds up the
// work: a count that cannot be written is dropped, and a damaged file starts
// again from zero, which Prometheus takes as a restart. It imports only snap.
package counters

import (
	"maps"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/snapguard/snapguard/snap"
)

// A Result is how an operation ended.
type Result string

// The results. Partial is done except for some paths. Unchanged is a snapshot
// that found nothing to record.
const (
	OK        Result = "ok"
	Unchanged Result = "unchanged"
	Partial   Result = "partial"
	Failed    Result = "failed"
)

// Buckets are the upper bounds of Durations, in seconds.
var Buckets = [...]float64{.025, .1, .25, 1, 2.5, 10, 30, 120, 600}

// maxListed bounds the file. The oldest roots go first.
const maxListed = 200

// Counts are everything that has been counted.
type Counts struct {
	Snapshots map[snap.Trigger]map[Result]uint64
	Durations Durations
	Restores  map[Result]uint64
	// MassDeletions is how many were reported.
	MassDeletions uint64
	// LastVerify is zero if the store was never verified.
	LastVerify   time.Time `json:",omitzero"`
	VerifyFailed bool
	// Successes is keyed by Label.
	Successes map[string]time.Time
}

// Durations is a histogram of how long snapshots took. Its buckets are cumulative.
type Durations struct {
	Buckets [len(Buckets)]uint64
	Count   uint64
	Seconds float64
}

// LastSuccess returns when root was last captured or found unchanged, or zero.
func (c *Counts) LastSuccess(root string) time.Time { return c.Successes[Label(root)] }

// Label returns path as valid UTF-8, which JSON and Prometheus both insist on.
func Label(path string) string {
	if utf8.ValidString(path) {
		return path
	}
	return strconv.Quote(path)
}

// Snapshot counts one attempt that began at start. The roots are those that it
// captured or found unchanged.
func (f File) Snapshot(trigger snap.Trigger, result Result, start time.Time, took time.Duration, roots ...string) {
	f.update(func(c *Counts) {
		if c.Snapshots[trigger] == nil {
			c.Snapshots[trigger] = map[Result]uint64{}
		}
		c.Snapshots[trigger][result]++
		c.Durations.Count++
		c.Durations.Seconds += took.Seconds()
		for i, bound := range Buckets {
			if took.Seconds() <= bound {
				c.Durations.Buckets[i]++
			}
		}
		for _, root := range roots {
			c.Successes[Label(root)] = start.UTC()
		}
		for len(c.Successes) > maxListed {
			labels := slices.Collect(maps.Keys(c.Successes))
			oldest := slices.MinFunc(labels, func(a, b string) int { return c.Successes[a].Compare(c.Successes[b]) })
			delete(c.Successes, oldest)
		}
	})
}

// Restore counts one restore or undo that was applied.
func (f File) Restore(result Result) {
	f.update(func(c *Counts) { c.Restores[result]++ })
}

// Verify notes that the store, or a share of it, was verified.
func (f File) Verify(at time.Time, sound bool) {
	f.update(func(c *Counts) {
		c.LastVerify = at.UTC()
		c.VerifyFailed = !sound
	})
}

// MassDeletion counts one that was reported.
func (f File) MassDeletion() {
	f.update(func(c *Counts) { c.MassDeletions++ })
}
