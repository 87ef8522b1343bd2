package portable

import "github.com/snapguard/snapguard/snap"

// gone counts the files that one capture held and the next does not. What was
// moved is not gone. The count only feeds a warning, so damage lowers it
// instead of failing the capture.
func (s *Store) gone(before, after snap.Part) int64 {
	a, errA := s.Open(before)
	b, errB := s.Open(after)
	if errA != nil || errB != nil {
		return 0
	}
	left, arrived := map[snap.Digest]int64{}, map[snap.Digest]int64{}
	tally(a, b, left, arrived)
	var count int64
	for digest, files := range left {
		if digest.Known() {
			files = max(files-arrived[digest], 0)
		}
		count += files
	}
	return count
}

// tally adds up, by digest, the files at paths that only one side has.
func tally(a, b snap.Node, left, arrived map[snap.Digest]int64) {
	if a.Gap != 0 || b.Gap != 0 || a.Kind == b.Kind && (a.Kind != snap.Dir || a.Digest == b.Digest) {
		return
	}
	if a.Kind != b.Kind {
		var before, after snap.Totals
		before.Add(a.Entry)
		after.Add(b.Entry)
		left[a.Digest] += before.Files
		arrived[b.Digest] += after.Files
		return
	}
	as, errA := a.List()
	defer as.Close()
	bs, errB := b.List()
	defer bs.Close()
	if errA == nil && errB == nil {
		for _, name := range snap.Names(as, bs) {
			tally(as.Get(name), bs.Get(name), left, arrived)
		}
	}
}
