package catalog

import (
	"math/rand/v2"
	"os"

	"github.com/snapguard/snapguard/snap"
)

// With no vowels an id is never a word, such as "start" or "now".
const (
	idLetters = "bcdfghjklmnpqrstvwxz"
	idLength  = 6
)

// NewID returns an id that none of the snapshots or their sessions has.
func NewID(snapshots []snap.Snapshot) snap.ID {
	return newID(func(id snap.ID) bool {
		for i := range snapshots {
			if snapshots[i].ID == id || snapshots[i].Session.ID == id {
				return true
			}
		}
		return false
	})
}

// NewID returns an id that no snapshot or session in the catalog has.
func (c Catalog) NewID() (id snap.ID, err error) {
	if c.through(func(v *view, _ *os.File) bool { id = newID(v.rows.mayHave); return true }) {
		return id, nil
	}
	contents, err := c.Read()
	return NewID(contents.Snapshots), err
}

func newID(isTaken func(snap.ID) bool) snap.ID {
	for {
		var letters [idLength]byte
		for i := range letters {
			letters[i] = idLetters[rand.IntN(len(idLetters))]
		}
		if id := snap.ID(letters[:]); !isTaken(id) {
			return id
		}
	}
}
