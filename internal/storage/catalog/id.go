package catalog

import (
	"math/rand/v2"

	"github.com/snapguard/snapguard/snap"
)

// With no vowels an id is never a word, such as "start" or "now".
const (
	idLetters = "bcdfghjklmnpqrstvwxz"
	idLength  = 6
)

// NewID returns an id that none of the snapshots or their sessions has.
func NewID(snapshots []snap.Snapshot) snap.ID {
	var letters [idLength]byte
	for i := range letters {
		letters[i] = idLetters[rand.IntN(len(idLetters))]
	}
	id := snap.ID(letters[:])
	for i := range snapshots {
		if snapshots[i].ID == id || snapshots[i].Session.ID == id {
			return NewID(snapshots)
		}
	}
	return id
}
