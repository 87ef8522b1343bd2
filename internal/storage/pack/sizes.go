package pack

import (
	"errors"
	"io/fs"
)

// Sizes calls visit for every blob in every pack, with the bytes that it takes there.
func (s *Store) Sizes(visit func(id ID, bytes int64)) error {
	seen := map[Info]bool{}
	// The blobs of a pack that goes meanwhile are in a new one.
	for again := true; again; {
		again = false
		s.Refresh()
		packs, err := s.Packs()
		if err != nil {
			return err
		}
		for _, p := range packs {
			if seen[p] {
				continue
			}
			seen[p] = true
			slots, _, err := s.slotsOf(p)
			if errors.Is(err, fs.ErrNotExist) {
				again = true
			} else if err != nil {
				return err
			}
			for _, sl := range slots {
				visit(sl.id, int64(sl.length)+slotSize)
			}
		}
	}
	return nil
}
