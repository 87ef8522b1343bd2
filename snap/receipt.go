package snap

import "time"

// A Receipt is a vault's own word about a snapshot that it has accepted.
type Receipt struct {
	// Number rises with each snapshot that the vault accepts. It is never zero.
	Number uint64
	// Time is when it was first accepted, and Until when its hold ends, both by
	// the vault's clock.
	Time, Until time.Time
}
