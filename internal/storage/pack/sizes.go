package pack

// Sizes calls visit for every blob in every pack, with the bytes that it takes there.
func (s *Store) Sizes(visit func(id ID, bytes int64)) error {
	s.Refresh()
	packs, err := s.Packs()
	for i := 0; i < len(packs) && err == nil; i++ {
		var slots []slot
		slots, _, err = s.slotsOf(packs[i])
		for _, sl := range slots {
			visit(sl.id, int64(sl.length)+slotSize)
		}
	}
	return err
}
