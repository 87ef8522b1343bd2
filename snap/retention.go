package snap

import "time"

// Keep says how long snapshots are kept. Time is counted back from each root's
// newest snapshot, so neither a holiday nor a wrong clock empties the store.
type Keep struct {
	// All is how long every snapshot is kept.
	All time.Duration
	// Hourly, Daily and Weekly are how many hours, days and weeks keep one.
	Hourly, Daily, Weekly int
	// Sessions is how long the start and end of each session are kept, with
	// safety snapshots and the last snapshot before a mass deletion.
	Sessions time.Duration
}
